apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  ports:
  - name: http
    port: 443
    targetPort: 8080
