web: &d
  cpu: 8
api: *d
job:
  <<: *d
n: 2
