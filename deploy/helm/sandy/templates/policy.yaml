apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "sandy.name" . }}-policy
  labels: {{- include "sandy.labels" . | nindent 4 }}
data: {{- include "sandy.policyFiles" . | nindent 2 }}
