disks = {
  boot = { size = 20 }
  data = { size = 500 }
}
