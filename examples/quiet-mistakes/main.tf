variable "service" {
  description = "The service to run."
  type = object({
    name    = string
    version = string
    port    = optional(number, 8080)
  })
}

variable "tags" {
  type    = map(string)
  default = {}
}

resource "terraform_data" "service" {
  input = merge(var.service, { tags = var.tags })
}
