variable "key_id" { type = string }

resource "terraform_data" "encryption" {
  count = var.key_id == "" ? 0 : 1
}
