{{- /* Nothing in the pod's template may depend on `replicas`, `retiredPods`, `policy` or `serverConfig`, or a change to those would restart every pod. */ -}}
{{- $name := include "sandy.name" . -}}
{{- $account := .Values.serviceAccount -}}
{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tlsSecret) -}}
{{- $unlistSeconds := 5 -}}
{{- if not (dig "limits" "memory" "" .Values.resources.sandyd) -}}
{{- fail "Set resources.sandyd.limits.memory. Without it, sandboxes could take nine tenths of the node's memory." -}}
{{- end -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "sandy.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ $name }}
  # The pods share nothing, so one that is down must not keep another from starting. Upgrades still go one at a time.
  podManagementPolicy: Parallel
  # The calls that waited for one pod get through before the next one stops.
  minReadySeconds: 5
  selector:
    matchLabels: {{- include "sandy.selector" . | nindent 6 }}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: { storage: {{ .Values.storage.size | quote }} }
  template:
    metadata:
      labels:
        {{- include "sandy.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        kubectl.kubernetes.io/default-container: sandyd
        # EKS would otherwise give the account's AWS token to every container, the front's included.
        eks.amazonaws.com/skip-containers: sandyd,front,reloader,metrics
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- include "sandy.podBasics" . | nindent 6 }}
      serviceAccountName: {{ $name }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
      {{- if .Values.affinity }}
      affinity: {{ toJson .Values.affinity }}
      {{- else }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "sandy.selector" . | nindent 20 }}
      {{- end }}
      # A pod stops in three steps: the Services drop it, the front finishes its calls, and sandyd finishes its async runs.
      terminationGracePeriodSeconds: {{ add $unlistSeconds (mul 2 .Values.drainSeconds) 15 }}

      initContainers:
        - name: sandyd
          # This makes it a sidecar, which starts before the other containers and stops after them.
          restartPolicy: Always
          {{- include "sandy.image" . | nindent 10 }}
          securityContext:
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # docs/kubernetes-setup.md says what each is for.
              add: [CHOWN, DAC_OVERRIDE, FOWNER, KILL, NET_ADMIN, SETGID, SETPCAP, SETUID, SYS_ADMIN, SYS_CHROOT, SYS_PTRACE]
            {{- toYaml .Values.sandydProfiles | nindent 12 }}
          resources: {{ toJson .Values.resources.sandyd }}
          # sandyd checks its database before it listens, which takes a while if that is large.
          startupProbe:
            exec: { command: [sandyctl, image, show] }
            periodSeconds: 1
            timeoutSeconds: 10
            failureThreshold: 600
          livenessProbe:
            exec: { command: [sandyctl, image, show] }
            periodSeconds: 20
            timeoutSeconds: 20
          volumeMounts:
            - { name: state, mountPath: /var/lib/sandy }
            - { name: socket, mountPath: /run/sandy }
            - { name: uid-locks, mountPath: /run/sandy-uids }
            - { name: policy, mountPath: /etc/sandy, readOnly: true }
            - { name: servers, mountPath: /etc/sandy-servers, readOnly: true }
            {{- range $index, $secret := .Values.secrets }}
            - { name: secret-{{ $index }}, mountPath: /etc/sandy-secrets/{{ $secret }}, readOnly: true }
            {{- end }}
            {{- if or $account.mountToken $account.webIdentityAudience }}
            - { name: tokens, mountPath: /etc/sandy-tokens, readOnly: true }
            {{- end }}

      containers:
        - name: front
          {{- include "sandy.image" . | nindent 10 }}
          args:
            - start-front
            - --listen=0.0.0.0:8080
            - --behind-proxy
            - --drain-seconds={{ .Values.drainSeconds }}
            - --max-connections={{ .Values.maxConnections }}
            {{- if .Values.tlsSecret }}
            - --tls-cert=/etc/sandy-tls/tls.crt
            - --tls-key=/etc/sandy-tls/tls.key
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
          ports:
            - { name: front, containerPort: 8080 }
          {{- include "sandy.unprivileged" 10001 | nindent 10 }}
          resources: {{ toJson .Values.resources.front }}
          readinessProbe:
            httpGet: { path: /readyz, port: front, scheme: {{ $scheme }} }
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: front, scheme: {{ $scheme }} }
            periodSeconds: 20
            timeoutSeconds: 20
          lifecycle:
            preStop:
              sleep: { seconds: {{ $unlistSeconds }} }
          volumeMounts:
            - { name: socket, mountPath: /run/sandy, readOnly: true }
            - { name: hosts, mountPath: /etc/sandy-hosts, readOnly: true }
            {{- if .Values.tlsSecret }}
            - { name: tls, mountPath: /etc/sandy-tls, readOnly: true }
            {{- end }}

        - name: reloader
          {{- include "sandy.image" . | nindent 10 }}
          args: [reload-policy]
          {{- include "sandy.unprivileged" 10003 | nindent 10 }}
          resources: {{ toJson .Values.resources.helpers }}
          volumeMounts:
            - { name: socket, mountPath: /run/sandy, readOnly: true }
            - { name: policy, mountPath: /etc/sandy, readOnly: true }
        {{- if .Values.metrics.enabled }}

        - name: metrics
          {{- include "sandy.image" . | nindent 10 }}
          args: [sandy-metrics, --listen=0.0.0.0:9464]
          ports:
            - { name: metrics, containerPort: 9464 }
          {{- include "sandy.unprivileged" 10002 | nindent 10 }}
          resources: {{ toJson .Values.resources.helpers }}
          volumeMounts:
            - { name: socket, mountPath: /run/sandy, readOnly: true }
        {{- end }}

      # The pod sets no fsGroup, because that would open these volumes to a group, and sandyd would refuse them.
      volumes:
        - name: socket
          emptyDir: { medium: Memory, sizeLimit: 1Mi }
        - name: uid-locks
          emptyDir: { medium: Memory, sizeLimit: 1Mi }
        - name: servers
          projected:
            defaultMode: 0444
            sources:
              - configMap: { name: {{ $name }}-servers }
        - name: hosts
          configMap: { name: {{ $name }}-hosts }
        - {{ include "sandy.policyVolume" (print $name "-policy") | nindent 10 | trim }}
        {{- range $index, $secret := .Values.secrets }}
        - name: secret-{{ $index }}
          secret: { secretName: {{ $secret | quote }}, defaultMode: 0400 }
        {{- end }}
        {{- with .Values.tlsSecret }}
        - name: tls
          secret: { secretName: {{ . | quote }}, defaultMode: 0444 }
        {{- end }}
        {{- if or $account.mountToken $account.webIdentityAudience }}
        - name: tokens
          projected:
            defaultMode: 0400
            sources:
              {{- if $account.mountToken }}
              - serviceAccountToken: { path: service-account/token }
              - configMap:
                  name: kube-root-ca.crt
                  items: [{ key: ca.crt, path: service-account/ca.crt }]
              {{- end }}
              {{- with $account.webIdentityAudience }}
              - serviceAccountToken: { path: web-identity/token, audience: {{ . | quote }} }
              {{- end }}
        {{- end }}
