# Licence 2023
first: 0
a: 1
