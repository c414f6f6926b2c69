# Headless, so that its name resolves to each ready pod and clients do the balancing.
apiVersion: v1
kind: Service
metadata:
  name: sortwire
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: sortwire
  ports:
    - {name: grpc, port: 50051, appProtocol: grpc}
