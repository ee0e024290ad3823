{{- $scheme := ternary "http" "https" (empty .Values.tlsSecret) -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "sandy.name" . }}
  labels: {{- include "sandy.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  selector: {{- include "sandy.selector" . | nindent 4 }}
  ports:
    - { name: front, port: 8080, targetPort: front, appProtocol: {{ $scheme }} }
