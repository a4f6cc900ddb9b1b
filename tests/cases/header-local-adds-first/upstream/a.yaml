# Licence 2024
a: 1
