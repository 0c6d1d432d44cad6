variable "size" {
  type = number
  validation {
    condition     = var.size % 2 == 1
    error_message = "The size must be odd."
  }
}
