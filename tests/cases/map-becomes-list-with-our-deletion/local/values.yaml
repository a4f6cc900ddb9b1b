env:
  A: a
