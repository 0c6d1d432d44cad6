networks = {
  core = { cidr = "10.0.0.0/16" }
  edge = { cidr = "10.1.0.0/33" }
}
