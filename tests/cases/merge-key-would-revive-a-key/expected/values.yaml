web: &d
  cpu: 1
  debug: true
api:
  cpu: 1
