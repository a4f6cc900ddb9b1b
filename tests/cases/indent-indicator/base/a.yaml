m:
  a: 1
