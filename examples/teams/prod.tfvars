teams = {
  billing = {
    members = ["u1", "u2"]
  }
  search = {
    members = 4
  }
}
