a: 2
s: |
  x
t: 1