a: 1
s: |
  x
t: 1
