apiVersion: v1
kind: Service
metadata:
  name: echo-warehouse
spec:
  selector: {app.kubernetes.io/name: echo-warehouse}
  ports:
    - {name: http, port: 8080, targetPort: http}
