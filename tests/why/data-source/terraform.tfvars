teams = {
  billing = { policy = "main.tf" }
  search  = { policy = "absent.json" }
}
