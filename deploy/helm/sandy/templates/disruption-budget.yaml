apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "sandy.name" . }}
  labels: {{- include "sandy.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "sandy.selector" . | nindent 6 }}
