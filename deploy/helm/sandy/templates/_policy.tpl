{{/* The data of the policy's ConfigMap. sandyd reads the chart's part first, and then yours. */}}
{{- define "sandy.policyFiles" -}}
{{- $hosts := include "sandy.hosts" . | fromJson -}}
chart.txtpb: |
  operators: "sandy-reloader"
  {{- if .Values.metrics.enabled }}
  metrics { readers: "sandy-metrics" }
  {{- end }}
  host { drain_seconds: {{ .Values.drainSeconds }} }
  oidc {
    issuer: {{ required "Set oidc.issuer to your provider's URL, exactly as its tokens' `iss` has it." .Values.oidc.issuer | quote }}
    audience: {{ required "Set oidc.audience to the `aud` that your provider puts in tokens for Sandy." .Values.oidc.audience | quote }}
    url: {{ required "Set url to where users reach Sandy, such as https://sandy.example.com." .Values.url | quote }}
    front_user: "sandy-http"
    {{- range $hosts.current }}
    hosts: "{{ . }}:8080"
    {{- end }}
    {{- range $hosts.retired }}
    retired_hosts: "{{ . }}:8080"
    {{- end }}
  }
values.txtpb: {{ required "Set policy to the text of a policy with at least one grant, for example with --set-file policy=FILE." .Values.policy | toYaml }}
{{- end }}

{{/*
The volume for /etc/sandy. Takes the ConfigMap's name. sandyd refuses a file that anyone but root could replace. The top of
a plain configMap volume is open to all, but that of a projected one is also sticky, and so passes that check.
*/}}
{{- define "sandy.policyVolume" -}}
name: policy
projected:
  defaultMode: 0444
  sources:
    - configMap:
        name: {{ . }}
        items:
          - { key: chart.txtpb, path: policy.txtpb }
          - { key: values.txtpb, path: policy.d/values.txtpb }
{{- end }}
