names = {
  api = { length = 8 }
  web = { length = 0 }
}
