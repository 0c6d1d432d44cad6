variable "parts" { type = list(object({ text = string, type = string })) }

data "cloudinit_config" "boot" {
  dynamic "part" {
    for_each = var.parts
    content {
      content      = part.value.text
      content_type = part.value.type
    }
  }
}
