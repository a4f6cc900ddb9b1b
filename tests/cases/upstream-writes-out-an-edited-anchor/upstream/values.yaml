web:
  cpu: 1
api:
  cpu: 1
job:
  cpu: 1
n: 2
