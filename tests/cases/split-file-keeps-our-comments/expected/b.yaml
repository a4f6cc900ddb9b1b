apiVersion: v1
kind: Service
metadata:
  name: b
spec:
  type: NodePort
