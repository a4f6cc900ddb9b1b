# Header prod
a: 1
b: 2
