m:
  a: 1
  t: |2
      lead
    x
