apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  type: ClusterIP
  ports:
  - name: http
    port: 80
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  type: NodePort
