{{- $rules := .Values.networkPolicy -}}
{{- if $rules.enabled -}}
{{- if not $rules.from -}}
{{- fail "Set networkPolicy.from to the peers that may reach Sandy, such as your ingress controller's namespace." -}}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "sandy.name" . }}
  labels: {{- include "sandy.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "sandy.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if $rules.egress }}, Egress{{ end }}]
  ingress:
    - ports: [{ port: 8080 }]
      from:
        - podSelector:
            matchLabels: {{- include "sandy.selector" . | nindent 14 }}
        {{- toYaml $rules.from | nindent 8 }}
    {{- if and .Values.metrics.enabled $rules.metricsFrom }}
    - ports: [{ port: 9464 }]
      from: {{ toJson $rules.metricsFrom }}
    {{- end }}
  {{- with $rules.egress }}
  egress:
    - ports: [{ port: 8080 }]
      to:
        - podSelector:
            matchLabels: {{- include "sandy.selector" $ | nindent 14 }}
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
