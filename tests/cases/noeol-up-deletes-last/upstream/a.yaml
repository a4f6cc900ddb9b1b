a: 1
s: |
  x
