a: 2
b:
  c: 1
