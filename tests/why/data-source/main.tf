variable "teams" {}

module "team" {
  source   = "./team"
  for_each = var.teams
  policy   = each.value.policy
}
