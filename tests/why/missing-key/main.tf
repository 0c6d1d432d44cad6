variable "servers" { type = map(object({ size = string })) }

locals {
  cores = { small = 2, large = 8 }
}

resource "terraform_data" "server" {
  for_each = var.servers
  input    = local.cores[each.value.size]
}
