apiVersion: v1
kind: Service
metadata:
  name: a
spec:
  ports:
  - name: http
    port: 80
