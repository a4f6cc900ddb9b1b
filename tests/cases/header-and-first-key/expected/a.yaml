# Header prod
first: 0
a: 1
b: 2
