apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sortwire
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: sortwire
