web:
  cpu: 1
  debug: true
api:
  cpu: 1
  debug: true
