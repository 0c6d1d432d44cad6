variable "names" {
  type = map(object({ length = number, upper = optional(bool, false) }))
}

resource "random_string" "name" {
  for_each = var.names
  length   = each.value.length
  upper    = each.value.upper
}
