locals {
  releases = yamldecode(file("${path.module}/releases.yaml"))
}

resource "time_static" "release" {
  for_each = local.releases
  rfc3339  = each.value.date
}
