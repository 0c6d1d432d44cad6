variable "jobs" { type = list(object({ name = string, status = number })) }

resource "terraform_data" "job" {
  for_each = { for job in var.jobs : job.name => job }
  provisioner "local-exec" {
    command = "exit ${each.value.status}"
  }
}
