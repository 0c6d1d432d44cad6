variable "teams" { type = any }
