parts = [
  { text = "one", type = "text/plain" },
  { text = "two", type = "" },
]
