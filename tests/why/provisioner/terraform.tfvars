jobs = [
  { name = "backup", status = 0 },
  { name = "log rotation", status = 3 },
]
