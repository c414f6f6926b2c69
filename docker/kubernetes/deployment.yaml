# It needs a Secret named sortwire, with the keys tls.crt, tls.key and token.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sortwire
spec:
  replicas: 2
  # A client must find each new pod before the next old one stops. It looks when a connection has reached its age,
  # but at most every 30 s, and the cluster's DNS may then give an answer that is 30 s old.
  minReadySeconds: 100
  # A surge would need a spare GPU.
  strategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: sortwire
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sortwire
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # More than the drain delay and the grace period together.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: server
          image: sortwire:0.3.0
          args:
            # Under auto, a driver that is too old would leave the server running on the CPU.
            - --devices=0,cpu
            - --drain-delay=5
            - --max-connection-age=30
            - --log-format=json
            - --tls-cert=/etc/sortwire/tls.crt
            - --tls-key=/etc/sortwire/tls.key
            - --token-file=/etc/sortwire/token
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: health, containerPort: 50052}
            - {name: metrics, containerPort: 9464}
          resources:
            requests:
              cpu: "8"
            limits:
              memory: 32Gi
              nvidia.com/gpu: 1
          # These cannot speak TLS, and so have a port of their own.
          startupProbe:
            grpc: {port: 50052, service: liveness}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            grpc: {port: 50052, service: liveness}
            timeoutSeconds: 5
          readinessProbe:
            grpc: {port: 50052, service: readiness}
            periodSeconds: 2
            timeoutSeconds: 2
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: credentials, mountPath: /etc/sortwire, readOnly: true}
      volumes:
        - name: credentials
          secret:
            secretName: sortwire
            defaultMode: 0440
