{{- /*
Checks the policy before Helm changes anything. A running pod would keep its old policy in place of a bad one, but could
not start again. If the check fails, its pod stays, so that its log can be read.
*/ -}}
{{- $name := printf "%s-policy-check" (include "sandy.name" .) -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "0"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
data: {{- include "sandy.policyFiles" . | nindent 2 }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ $name }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  {{- include "sandy.podBasics" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: check
      {{- include "sandy.image" . | nindent 6 }}
      command: [sandyctl, policy, check, /etc/sandy/policy.txtpb]
      {{- include "sandy.unprivileged" 10003 | nindent 6 }}
      resources: {{ toJson .Values.resources.helpers }}
      volumeMounts:
        - { name: policy, mountPath: /etc/sandy, readOnly: true }
  volumes:
    - {{ include "sandy.policyVolume" $name | nindent 6 | trim }}
