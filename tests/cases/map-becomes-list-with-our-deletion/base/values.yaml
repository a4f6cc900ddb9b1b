env:
  A: a
  DEBUG: x
