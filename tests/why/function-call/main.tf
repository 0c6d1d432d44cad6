variable "networks" {}

locals {
  gateways = {
    for name, network in var.networks :
    name => cidrhost(network.cidr, 1)
  }
}

output "gateways" { value = local.gateways }
