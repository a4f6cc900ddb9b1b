apiVersion: v1
kind: ConfigMap
metadata:
  name: c
  namespace: l
data:
  b: z
