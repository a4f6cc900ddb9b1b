web: &d
  cpu: 1
  debug: true
api:
  <<: *d
