{{- include "sandy.checkHosts" . -}}
{{- $name := include "sandy.name" . -}}
{{- $hosts := include "sandy.hosts" . | fromJson -}}
# Tells each pod's front which entry of oidc.hosts is its own, and the next upgrade which names were in use.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-hosts
  labels: {{- include "sandy.labels" . | nindent 4 }}
data:
  retired: {{ join " " $hosts.retired | quote }}
  {{- range $pod, $host := $hosts.current }}
  {{ $name }}-{{ $pod }}: "{{ $host }}:8080"
  {{- end }}
{{- range $pod, $host := $hosts.current }}
---
# A Service's address outlasts its pod's. With the pod's own address, a cached DNS answer could send users' tokens to
# whichever pod got that address next.
apiVersion: v1
kind: Service
metadata:
  name: {{ $host }}
  labels: {{- include "sandy.labels" $ | nindent 4 }}
spec:
  selector:
    {{- include "sandy.selector" $ | nindent 4 }}
    statefulset.kubernetes.io/pod-name: {{ $name }}-{{ $pod }}
  ports:
    - { name: front, port: 8080, targetPort: front }
{{- end }}
