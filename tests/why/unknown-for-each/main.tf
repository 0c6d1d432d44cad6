variable "zones" {}

resource "terraform_data" "network" {}
resource "terraform_data" "gateway" {}

locals {
  subnets = { for zone in var.zones : "${terraform_data.network.id}-${zone}" => terraform_data.gateway.id }
}

resource "terraform_data" "subnet" {
  for_each = local.subnets
}
