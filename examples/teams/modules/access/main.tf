variable "groups" { type = any }

output "sizes" {
  value = { for name, g in var.groups : name => length(g.members) }
}
