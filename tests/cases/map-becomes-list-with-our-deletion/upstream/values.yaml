env:
- {name: A, value: a}
- {name: DEBUG, value: x}
