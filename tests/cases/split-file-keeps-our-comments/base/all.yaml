apiVersion: v1
kind: Service
metadata:
  name: a
spec:
  ports:
  - name: http
    port: 80
---
apiVersion: v1
kind: Service
metadata:
  name: b
spec:
  type: NodePort
