# Header v1
a: 1
b: 2
