# Licence 2023
a: 1
