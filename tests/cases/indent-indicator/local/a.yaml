m:
    a: 1
