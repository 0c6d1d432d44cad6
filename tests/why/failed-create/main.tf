variable "reports" {
  type = list(object({ folder = string, text = string }))
}

resource "local_file" "report" {
  count    = length(var.reports)
  filename = "${var.reports[count.index].folder}/report.txt"
  content  = var.reports[count.index].text
}
