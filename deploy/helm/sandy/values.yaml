# docs/kubernetes-setup.md shows how to use these.

image:
  # Required: where you pushed the image that scripts/container-image built.
  repository: ""
  # By default, the chart's appVersion. A digest, if you give one, takes its place.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required: where users reach Sandy, such as https://sandy.example.com.
url: ""

oidc:
  # Required: your provider, exactly as its tokens' `iss` has it, and what their `aud` must include.
  issuer: ""
  audience: ""

# Required: the text of the policy, with at least one grant. A change is reloaded, and restarts nothing.
# The chart itself sets oidc's issuer, audience, url, front_user, hosts and retired_hosts, and host.drain_seconds.
# An `oidc` block here can add any other field.
policy: ""

# The names of Secrets that the policy refers to. Each key becomes /etc/sandy-secrets/SECRET/KEY, which only root
# in sandyd's container can read.
secrets: []

# For a grant's mcp.config: the content of sandy.json and of its manifest, by file name. Each becomes JSON in
# /etc/sandy-servers. A change applies to the next call, and restarts nothing.
serverConfig: {}

replicas: 2
# When you lower `replicas`, add the number of each pod that goes, so that its users get a new home. Never remove an
# entry. If the same pod goes a second time, add its number again.
retiredPods: []

# How long a stopping pod gives its calls, and after that its async runs, to finish.
drainSeconds: 20

storage:
  size: 50Gi
  # By default, the cluster's. Its volumes must be local or block devices, and not NFS.
  className: ""

resources:
  # Every sandbox, gateway and shim counts against this container. Together they get nine tenths of its memory limit.
  sandyd:
    requests: { cpu: "2", memory: 8Gi }
    limits: { memory: 8Gi }
  front:
    requests: { cpu: 100m, memory: 128Mi }
    limits: { memory: 1Gi }
  # For each of the containers `reloader` and `metrics`, and for the check of the policy.
  helpers:
    requests: { cpu: 10m, memory: 32Mi }
    limits: { memory: 128Mi }

# The most connections that each pod's front takes at once.
maxConnections: 1024

# A Secret of type kubernetes.io/tls, with a certificate for the host in `url`. With it, the pods serve HTTPS, to the
# ingress and to each other. Without it, users' tokens cross the cluster's network in plain HTTP.
tlsSecret: ""

service:
  annotations: {}

ingress:
  enabled: false
  className: ""
  annotations: {}
  # The Secret with the ingress's certificate, unless the controller has one of its own.
  tlsSecret: ""

networkPolicy:
  enabled: true
  # Required: the peers that may reach the front besides Sandy's own pods. Name only your ingress controller or proxy,
  # because the front believes their X-Forwarded-For.
  from: []
  # The peers that may read the metrics.
  metricsFrom: []
  # If you give any rules, the pods can reach only what those allow, each other, and DNS.
  egress: []

metrics:
  enabled: true
  # Makes a PodMonitor for the Prometheus operator, with these labels.
  podMonitor: { enabled: false, labels: {} }

serviceAccount:
  annotations: {}
  # Gives sandyd's container, and no other, the account's token in /etc/sandy-tokens/service-account.
  mountToken: false
  # ClusterRoles to bind to the account, such as `view`.
  clusterRoles: []
  # Gives sandyd's container, and no other, a token for this audience in /etc/sandy-tokens/web-identity/token.
  # For AWS, it is sts.amazonaws.com.
  webIdentityAudience: ""

# For sandyd's container only. The runtimes' default profiles forbid pivot_root and mounts, with which every jail is built.
# You can name profiles of your own that allow those.
sandydProfiles:
  seccompProfile: { type: Unconfined }
  appArmorProfile: { type: Unconfined }

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# By default, the pods prefer different nodes.
affinity: {}
