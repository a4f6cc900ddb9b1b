web: &d
  cpu: 1
api: *d
job:
  <<: *d
n: 1
