variable "pools" {}

module "pool" {
  source   = "./pool"
  for_each = var.pools
  size     = each.value.size
}
