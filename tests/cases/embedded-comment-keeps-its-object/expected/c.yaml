kind: ConfigMap
metadata:
  name: x
data:
  app.yaml: |
    a: 1
    # Ours.
    b: 2
