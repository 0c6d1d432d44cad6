reports = [
  {
    text   = "first"
    folder = "daily"
  },
  {
    text   = "second"
    folder = "main.tf/weekly"
  },
]
