variable "seed" {}
variable "lowest_port" {}

resource "random_integer" "port" {
  seed = var.seed
  min  = var.lowest_port
  max  = 9000
}
