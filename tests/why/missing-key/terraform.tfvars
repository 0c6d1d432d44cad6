servers = {
  api = { size = "small" }
  web = { size = "medium" }
}
