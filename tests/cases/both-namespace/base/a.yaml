apiVersion: v1
kind: ConfigMap
metadata:
  name: c
  namespace: a
data:
  b: x
