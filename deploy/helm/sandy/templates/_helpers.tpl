{{/* Pods and their Services are named after the release, with a number added. */}}
{{- define "sandy.name" -}}
{{- if not (regexMatch "^[a-z][-a-z0-9]{0,39}$" .Release.Name) -}}
{{- fail "The release's name must start with a letter, and have at most 40 letters, digits and hyphens." -}}
{{- end -}}
{{ .Release.Name }}
{{- end }}

{{- define "sandy.selector" -}}
app.kubernetes.io/name: sandy
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "sandy.labels" -}}
{{ include "sandy.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "sandy.image" -}}
{{- $image := .Values.image -}}
{{- $repository := required "Set image.repository to where you pushed the image that scripts/container-image built." $image.repository -}}
{{- $version := ternary (printf ":%s" ($image.tag | default .Chart.AppVersion)) (printf "@%s" $image.digest) (empty $image.digest) -}}
image: {{ print $repository $version | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- end }}

{{/* What the StatefulSet's pods and the check of the policy have in common. */}}
{{- define "sandy.podBasics" -}}
automountServiceAccountToken: false
enableServiceLinks: false
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- end }}

{{/* The security context of a container with no privilege. Takes the id of one of the image's accounts. */}}
{{- define "sandy.unprivileged" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: {{ . }}
  runAsGroup: {{ . }}
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
  seccompProfile: { type: RuntimeDefault }
{{- end }}
