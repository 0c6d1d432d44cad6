service = {
  name    = "api"
  version = 1.10
  prot    = 9090
}

tags = { team = "core" }
