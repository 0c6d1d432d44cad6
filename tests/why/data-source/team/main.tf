variable "policy" { type = string }

data "local_file" "policy" {
  filename = var.policy
}
