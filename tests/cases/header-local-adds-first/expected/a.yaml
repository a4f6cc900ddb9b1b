# Licence 2024
first: 0
a: 1
