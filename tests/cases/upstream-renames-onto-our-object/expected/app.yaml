apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  type: NodePort
  ports:
  - name: http
    port: 80
