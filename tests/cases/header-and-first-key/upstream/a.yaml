# Header v1
first: 0
a: 1
b: 2
