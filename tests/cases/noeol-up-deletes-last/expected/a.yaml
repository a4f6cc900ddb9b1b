a: 2
s: |
  x
