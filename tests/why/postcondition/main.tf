variable "tiers" { type = map(string) }

resource "terraform_data" "tier" {
  for_each = var.tiers
  input    = each.value
  lifecycle {
    postcondition {
      condition     = self.input != "retired" || self.id == ""
      error_message = "The tier is retired."
    }
  }
}
