module "access" {
  source = "./modules/access"
  groups = var.teams
}

output "sizes" {
  value = module.access.sizes
}
