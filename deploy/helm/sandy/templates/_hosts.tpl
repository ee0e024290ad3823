{{/*
The names by which pods know each other, as JSON: `current` has the name of each pod in order, and `retired` those that
must never be used again. Each is the name of a Service that leads to one pod.

Every pod remembers users' homes by these names, and learns that a home has gone only from oidc.retired_hosts. So a pod
that comes back after it was retired takes a new name: sandy-2, then sandy-2-1, then sandy-2-2.
*/}}
{{- define "sandy.hosts" -}}
{{- $release := include "sandy.name" . -}}
{{- $names := dict -}}
{{- $retired := list -}}
{{- range $pod := .Values.retiredPods -}}
  {{- $first := printf "%s-%d" $release (int $pod) -}}
  {{- $retired = append $retired (get $names $first | default $first) -}}
  {{- $times := 0 -}}
  {{- range $retired }}{{ if hasPrefix (print $first "-") (print . "-") }}{{ $times = add1 $times }}{{ end }}{{ end -}}
  {{- $_ := set $names $first (printf "%s-%d" $first $times) -}}
{{- end -}}
{{- $current := list -}}
{{- range $pod := until (int .Values.replicas) -}}
  {{- $first := printf "%s-%d" $release $pod -}}
  {{- $current = append $current (get $names $first | default $first) -}}
{{- end -}}
{{ dict "current" $current "retired" $retired | toJson }}
{{- end }}

{{/* Refuses an upgrade that would leave users with a home that no pod answers to. It needs a cluster to look at. */}}
{{- define "sandy.checkHosts" -}}
{{- $release := include "sandy.name" . -}}
{{- $hosts := include "sandy.hosts" . | fromJson -}}
{{- $before := lookup "v1" "ConfigMap" .Release.Namespace (print $release "-hosts") | dig "data" dict -}}
{{- range $pod, $host := omit $before "retired" -}}
  {{- $name := trimSuffix ":8080" $host -}}
  {{- $number := trimPrefix (print $release "-") $pod | atoi -}}
  {{- $stays := lt $number (int $.Values.replicas) -}}
  {{- if and $stays (has $name $hosts.retired) -}}
    {{- fail (printf "retiredPods adds %d, but %s is running and would stay. Retire only pods that a lower `replicas` removes." $number $pod) -}}
  {{- else if not (or $stays (has $name $hosts.retired)) -}}
    {{- fail (printf "This would remove %s and strand its users. Add %d to retiredPods, which gives them new, empty homes." $pod $number) -}}
  {{- end -}}
{{- end -}}
{{- range $name := get $before "retired" | splitList " " | compact -}}
  {{- if not (has $name $hosts.retired) -}}
    {{- fail (printf "retiredPods no longer covers %s. Put the entry back, because pods may still remember that home." $name) -}}
  {{- end -}}
{{- end -}}
{{- end }}
