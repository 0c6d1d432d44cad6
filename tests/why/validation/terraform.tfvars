pools = {
  blue  = { size = 3 }
  green = { size = 4 }
}
