apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "sandy.name" . }}-servers
  labels: {{- include "sandy.labels" . | nindent 4 }}
data:
  {{- range $file, $content := .Values.serverConfig }}
  {{ $file | quote }}: {{ toJson $content | quote }}
  {{- end }}
