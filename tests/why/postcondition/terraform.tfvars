tiers = {
  api = "standard"
  web = "retired"
}
