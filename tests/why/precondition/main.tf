variable "disks" { type = map(object({ size = number })) }

resource "terraform_data" "disk" {
  for_each = var.disks
  lifecycle {
    precondition {
      condition     = each.value.size <= 100
      error_message = "The disk is too large."
    }
  }
}
