// A video-streaming company's Kubernetes replies: workloads, ConfigMaps, Helm values, custom resources, events and tables.

import { id, publicPem, secret } from "../values.mjs";
import { base64, indented, json, kubernetes, map, metadata, pairs, watch } from "../wire.mjs";

const image = (name) => `«images.reelhaven.internal/${name}:${id.hex(12)}»`;
const configMap = (name, namespace, data) => ({ kind: "ConfigMap", apiVersion: "v1", metadata: metadata(name, namespace), data });
const fromSecret = (name, source, key) => ({ name, valueFrom: { secretKeyRef: { name: `«${source}»`, key: `«${key}»` } } });

export default [
  kubernetes("streaming licence proxy pod", "get pods", () => ({
    kind: "Pod", apiVersion: "v1", metadata: metadata("«licence-proxy-7c9f6d58b4-x2lqp»", "drm", { annotations: { "checksum/secret": `«${id.hex(64)}»`, "vault.hashicorp.com/agent-inject-secret-fairplay": "«kv/data/drm/fairplay»" } }),
    spec: { automountServiceAccountToken: true, imagePullSecrets: [{ name: "«internal-pull-creds»" }], containers: [{ name: "proxy", image: image("licence-proxy"), env: [...pairs(`
      RUST_LOG=info,hyper=warn
      WIDEVINE_SIGNING_KEY=${secret.base64()}
      PLAYREADY_KEY_SEED=${secret.base64(30)}
      FAIRPLAY_ASK=${secret.hex()}
      FAIRPLAY_PRIVATE_KEY_FILE=/vault/secrets/fps.pem
      EZDRM_PASSWORD=${secret.human()}
      LICENCE_RENEWAL_URL=https://drm.reelhaven.example/renew
      ADMIN_BEARER=${secret.urlSafe(40)}
      KEY_SYSTEMS=com.widevine.alpha,com.microsoft.playready
      DATABASE_URL=postgres://licences:${secret.password()}@«pgbouncer.drm.svc:6432/licences»`), fromSecret("AXINOM_COMMUNICATION_KEY", "axinom-prod", "communication-key")] }] },
    status: { phase: "Running", containerStatuses: [{ name: "proxy", restartCount: 3, containerID: `«containerd://${id.hex(64)}»` }] },
  })),
  kubernetes("streaming billing deployment", "get deployments.apps", () => {
    const containers = [{ name: "puma", image: "images.reelhaven.internal/billing:8.4.1", env: [
      { name: "RAILS_ENV", value: "production" }, { name: "SECRET_KEY_BASE", value: secret.hex(128) }, { name: "STRIPE_SECRET_KEY", value: secret.stripe() }, { name: "STRIPE_WEBHOOK_SECRET", value: secret.stripeWebhook() }, { name: "SIDEKIQ_WEB_PW", value: secret.human() },
    ] }];
    const applied = json({ apiVersion: "apps/v1", kind: "Deployment", spec: { template: { spec: { containers } } } });
    containers[0].env.push(...pairs(`STRIPE_PRICE_PREMIUM=price_1${id.alnum(23)}\nSTRIPE_PUBLISHABLE_KEY=pk_live_${id.alnum(24)}\nPASSWORD_RESET_URL=https://www.reelhaven.example/account/reset`));
    return { kind: "Deployment", apiVersion: "apps/v1", metadata: metadata("billing", "commerce", { annotations: { "kubectl.kubernetes.io/last-applied-configuration": `${applied}\n`, "secret.reloader.stakater.com/reload": "«billing-db,billing-tls»" } }), spec: { replicas: 6, template: { spec: { containers } } }, status: { conditions: [{ type: "Progressing", reason: "«ProgressDeadlineExceeded»" }] } };
  }),
  kubernetes("streaming tools pods", "list pods", () => ({
    kind: "PodList", apiVersion: "v1", metadata: { continue: `«${base64(json({ v: "meta.k8s.io/v1", rv: 88123411, start: "tools/turn-1" }))}»` }, items: [
      { metadata: metadata("dashboards-gate-0", "tools"), spec: { containers: [{ name: "oauth2-proxy", image: image("oauth2-proxy"), args: ["--provider=oidc", `--client-id=«0oa${id.alnum(17)}»`, `--client-secret=${secret.urlSafe(64)}`, `--cookie-secret=${secret.urlSafe(32)}`, "«--pass-access-token=true»", "«--cookie-name=_rh_gate»"] }] } },
      { metadata: metadata("turn-0", "tools"), spec: { containers: [{ name: "coturn", image: image("coturn"), args: ["«--use-auth-secret»", "--static-auth-secret", secret.hex(48), "--realm", "«party.reelhaven.example»", "«--pkey=/tls/tls.key»"] }] } },
      { metadata: metadata("tunnel-0", "tools"), spec: { containers: [{ name: "cloudflared", args: ["tunnel", "«--no-autoupdate»", "run", "--token", `eyJhIjoi${secret.alnum(140)}`] }] } },
    ],
  })),
  kubernetes("streaming resume point stores", "list statefulsets.apps", () => ({
    kind: "StatefulSetList", apiVersion: "apps/v1", metadata: {}, items: [
      { metadata: metadata("bookmarks", "data"), spec: { template: { spec: { containers: [{ name: "valkey", command: ["valkey-server", "--requirepass", secret.password(), "--maxmemory-policy", "«allkeys-lru»", "--tls-key-file", "«/certs/server.key»"] }] } } } },
      { metadata: metadata("thumbs", "data"), spec: { template: { spec: { containers: [{ name: "minio", env: pairs(`MINIO_ROOT_USER=thumbs-admin\nMINIO_ROOT_PASSWORD=${secret.human()}\nMINIO_PROMETHEUS_AUTH_TYPE=public`) }] } } } },
      { metadata: metadata("trending", "data"), spec: { template: { spec: { containers: [{ name: "neo4j", env: pairs(`NEO4J_AUTH=neo4j/${secret.password()}\nNEO4J_dbms_security_auth__enabled=true`) }, { name: "loader", env: pairs(`ELASTIC_PASSWORD=${secret.alnum(24)}\nTYPESENSE_API_KEY=${secret.alnum(48)}\nCHECKPOINT_KEY=trending/last-offset`) }] } } } },
      { metadata: metadata("watch-party", "data"), spec: { template: { spec: { containers: [{ name: "phoenix", env: pairs(`RELEASE_COOKIE=${secret.upper(40)}\nRELEASE_DISTRIBUTION=name\nLIVEKIT_API_SECRET=${secret.alnum(43)}\nPHX_HOST=chat.reelhaven.example`), livenessProbe: { httpGet: { path: "«/internal/healthz»", port: 4000, httpHeaders: [{ name: "X-Health-Token", value: secret.alnum(24) }] } } }] } } } },
    ],
  })),
  kubernetes("streaming backup cron job", "get cronjobs.batch", () => ({
    kind: "CronJob", apiVersion: "batch/v1", metadata: metadata("catalog-backup", "catalog"), spec: { schedule: "«17 3 * * *»", jobTemplate: { spec: { template: { spec: { containers: [{ name: "dump", image: image("db-tools"), command: ["/bin/sh", "-c",
      `set -e\nPGPASSWORD='${secret.symbols()}' pg_dump «-h catalog-ro.catalog.svc» -U backup -Fc titles > /work-dir/titles.dump\nmongodump --uri "mongodb+srv://backup:${secret.password()}@«editorial.reelhaven.internal/cms?authSource=admin»"\n«restic backup --password-file /etc/restic/password» /work-dir\ncurl -fsS -u reporter:${secret.alnum(20)} «https://status.reelhaven.internal/api/jobs/backup»\n`],
    env: [...pairs("RESTIC_REPOSITORY=s3:s3.amazonaws.com/reelhaven-backups/restic"), fromSecret("AWS_SECRET_ACCESS_KEY", "backup-writer", "secret-access-key")] }] } } } } },
  })),
  kubernetes("streaming edge nginx config", "get configmaps", () => configMap("edge-nginx", "delivery", {
    "default.conf": `server {
  listen 443 ssl;
  ssl_certificate_key «/etc/nginx/tls/edge.key»;
  «server_tokens off»;
  proxy_cache_key «$scheme$host$uri$slice_range»;
  location /hls/ {
    secure_link $arg_md5,$arg_expires;
    secure_link_md5 "$secure_link_expires$uri ${secret.alnum(24)}";
    proxy_pass «http://vod-packager.delivery.svc:8080»;
    proxy_set_header X-Origin-Secret "${secret.hex(40)}";
  }
  location /beacon {
    proxy_set_header Authorization "Bearer ${secret.urlSafe(48)}";
    auth_basic_user_file «/etc/nginx/auth/users»;
  }
}
`,
    "mediamtx.yml": `«authMethod: internal»\nauthInternalUsers:\n  - user: «studio-b»\n    pass: ${secret.human()}\npathDefaults:\n  srtPublishPassphrase: ${secret.password()}\n  «recordSegmentDuration: 1h»\n`,
  })),
  kubernetes("streaming catalog config", "get configmaps", () => configMap("catalog-api", "catalog", {
    "application.yaml": `spring:
  cassandra:
    contact-points: «scylla-client.data.svc»
    keyspace-name: «title_metadata»
    username: «catalog_rw»
    password: ${secret.password()}
  kafka:
    producer:
      key-serializer: «org.apache.kafka.common.serialization.StringSerializer»
    properties:
      sasl.jaas.config: >-
        «org.apache.kafka.common.security.plain.PlainLoginModule» required
        username="catalog" password="${secret.base64(48)}";
      basic.auth.credentials.source: «USER_INFO»
      basic.auth.user.info: registry-user:${secret.alnum(40)}
  datasource:
    password: «\${CATALOG_DB_PASSWORD}»
  security.oauth2.resourceserver.jwt.jwk-set-uri: «https://auth.reelhaven.example/.well-known/jwks.json»
unleash:
  api-token: "*:production.${secret.hex(56)}"
`,
  })),
  kubernetes("streaming monitoring config", "list configmaps", () => ({
    kind: "ConfigMapList", apiVersion: "v1", metadata: {}, items: [
      configMap("alertmanager", "monitoring", { "alertmanager.yml": `global:\n  smtp_smarthost: «mail.reelhaven.internal:587»\n  smtp_auth_password: ${secret.human()}\nreceivers:\n- name: «playback-oncall»\n  slack_configs:\n  - api_url: ${secret.slackWebhook()}\n    channel: '«#qoe-alerts»'\n  telegram_configs:\n  - bot_token: ${secret.telegram()}\n  opsgenie_configs:\n  - api_key_file: «/etc/alertmanager/secrets/opsgenie»\n` }),
      configMap("otel-collector", "monitoring", { "relay.yaml": `exporters:\n  otlphttp:\n    endpoint: «https://traces.apm.example:4318»\n    headers:\n      api-key: ${secret.hex(40)}\n  prometheusremotewrite:\n    headers:\n      X-Scope-OrgID: «playback-prod»\n      Authorization: Basic ${secret.basic("metrics")}\nextensions:\n  bearertokenauth:\n    filename: «/var/run/secrets/kubernetes.io/serviceaccount/token»\n` }),
      configMap("fluent-bit", "monitoring", { "fluent-bit.conf": `[OUTPUT]\n    Name          es\n    Host          «logs-es.reelhaven.internal»\n    HTTP_User     shipper\n    HTTP_Passwd   ${secret.password()}\n    Time_Key      «@timestamp»\n[OUTPUT]\n    Name          splunk\n    Match         «audit.drm.*»\n    Splunk_Token  ${secret.uuid()}\n` }),
      configMap("kube-root-ca.crt", "monitoring", { "ca.crt": publicPem() }),
    ],
  })),
  watch("streaming ad stitcher settings", "configmaps", () => [
    { type: "MODIFIED", object: configMap("ad-stitcher-env", "ads", map(`
      FREEWHEEL_NETWORK_ID=${id.digits(6)}
      FREEWHEEL_API_PASSWORD=${secret.human()}
      VAST_CACHE_KEY_VERSION=v7
      CONVIVA_GATEWAY=https://qoe-gateway.reelhaven.example
      MAXMIND_LICENSE_KEY=${secret.alnum(34)}_mmk
      SESSION_TOKEN_HEADER=X-Stitch-Session
      SPRINGSERVE_AUTH=${secret.alnum(36)}
      UID2_CLIENT_SECRET=${secret.base64()}
      AEROSPIKE_PASSWD=${secret.password()}
      AEROSPIKE_NAMESPACE=frequency-caps
      TARGETING_KEYS=genre,rating,dma
      BYPASS_ADS_FOR_PLANS=premium,family
      SEASON_PASS_SKU=sports-pass-2526
      NATS_URL=nats://${secret.alnum(30)}@«nats.ads.svc:4222»
      TRACKING_HMAC_KEY=${secret.base64()}`)) },
  ]),
  kubernetes("streaming analytics application", "get applications.argoproj.io", () => ({
    apiVersion: "argoproj.io/v1alpha1", kind: "Application", metadata: metadata("qoe-dashboards", "argocd"), spec: { source: { repoURL: "«https://git.reelhaven.example/platform/charts.git»", path: "grafana", helm: {
      parameters: pairs(`image.tag=11.3.1\nimageRenderer.env.AUTH_TOKEN=${secret.alnum(26)}\ningress.tls[0].secretName=qoe-wildcard-tls`),
      values: `adminUser: «noc-admin»\nadminPassword: ${secret.human()}\nenvFromSecret: «grafana-okta»\ngrafana.ini:\n  auth.generic_oauth:\n    client_secret: «$__file{/etc/secrets/okta/client_secret}»\n    token_url: «https://sso.reelhaven.example/oauth2/v1/token»\n  security:\n    secret_key: ${secret.alnum(20)}\ndatasources:\n  datasources.yaml:\n    datasources:\n      - name: ClickHouse\n        uid: «P${id.hex(16).toUpperCase()}»\n        secureJsonData:\n          password: "${secret.symbols()}"\n      - name: Mimir\n        secureJsonData:\n          httpHeaderValue1: Bearer ${secret.grafana()}\n`,
    } } }, status: { sync: { status: "OutOfSync", revision: `«${id.commit()}»` } },
  })),
  kubernetes("streaming scheduler release", "get helmreleases.helm.toolkit.fluxcd.io", () => ({
    apiVersion: "helm.toolkit.fluxcd.io/v2", kind: "HelmRelease", metadata: metadata("airflow", "data"), spec: { interval: "10m", values: {
      fernetKey: `${secret.urlSafe()}=`, webserverSecretKeySecretName: "«airflow-webserver-key»", executor: "«KubernetesExecutor»",
      webserver: { defaultUser: { role: "Admin", username: "«data-oncall»", password: secret.human() } }, config: { smtp: { smtp_host: "«relay.reelhaven.internal»", smtp_password: secret.password() } },
      data: { metadataConnection: { host: "«airflow.db.reelhaven.internal»", user: "airflow", pass: secret.human(), sslmode: "require" } },
      redis: { auth: { existingSecret: "«airflow-broker»", existingSecretPasswordKey: "«redis-password»" } },
      dags: { gitSync: { repo: `https://oauth2:${secret.gitlab()}@«git.reelhaven.example/data/dags.git»`, rev: `«${id.commit()}»` } },
      extraEnv: `- name: AIRFLOW_VAR_AMPLITUDE_SECRET_KEY\n  value: "${secret.hex()}"\n- name: AIRFLOW__SECRETS__BACKEND\n  value: «airflow.providers.hashicorp.secrets.vault.VaultBackend»\n`,
    } }, status: { lastAttemptedConfigDigest: `«${id.digest()}»` },
  })),
  kubernetes("streaming change connectors", "list kafkaconnectors.kafka.strimzi.io", () => ({
    apiVersion: "kafka.strimzi.io/v1beta2", kind: "KafkaConnectorList", metadata: {}, items: [
      { metadata: metadata("subscriptions-cdc", "kafka"), spec: { class: "«io.debezium.connector.mysql.MySqlConnector»", config: map(`database.hostname=subs.db.reelhaven.internal\ndatabase.password=${secret.password()}\nmessage.key.columns=subs.plans:plan_id\nkey.converter=io.confluent.connect.avro.AvroConverter\nssl.truststore.password=\${secrets:kafka/cluster-ca:ca.password}`) } },
      { metadata: metadata("plays-sink", "kafka"), spec: { config: map(`snowflake.user.name=KAFKA_PLAYS\nsnowflake.private.key=MIIE${secret.base64(180)}\nsnowflake.private.key.passphrase=${secret.phrase()}\nbuffer.count.records=10000`) } },
    ],
  })),
  kubernetes("streaming external secret", "get externalsecrets.external-secrets.io", () => ({
    apiVersion: "external-secrets.io/v1", kind: "ExternalSecret", metadata: metadata("cdn-purge", "delivery"), spec: { refreshInterval: "1h", secretStoreRef: { kind: "ClusterSecretStore", name: "«aws-prod-west»" },
      data: [{ secretKey: "«akamaiClientSecret»", remoteRef: { key: "«prod/cdn/akamai-edgegrid»", property: "client_secret", version: `«uuid/${id.uuid()}»` } }], target: { name: "«cdn-purge-credentials»", template: { data: { password: "«{{ .fastlyToken | toString }}»" } } } },
    status: { syncedResourceVersion: `«4-${id.hex(32)}»`, conditions: [{ type: "Ready", status: "False", reason: "«SecretSyncedError»", message: "«could not get secret data from provider»" }] },
  })),
  kubernetes("streaming playback events", "list events", () => ({
    kind: "EventList", apiVersion: "v1", metadata: {}, items: [
      ["FailedMount", 'MountVolume.SetUp failed for volume "signing" : «secret "manifest-signing-v3" not found»'],
      ["Failed", "Error: «couldn't find key DB_PASSWORD in Secret playback/steering-db»"],
      ["Unhealthy", `Readiness probe failed: Get "http://10.42.7.19:8080/ready?token=${secret.alnum(28)}": «context deadline exceeded»`],
      ["GitOperationFailed", `failed to checkout: unable to clone 'https://x-access-token:${secret.github("s")}@«git.reelhaven.example/playback/deploy»': «authentication required»`],
    ].map(([reason, message]) => ({ metadata: metadata(`«steering.${id.hex(16)}»`, "playback"), type: "Warning", count: 4, reason, message })),
  })),
  kubernetes("streaming certificate table", "list certificates.cert-manager.io", () => ({
    kind: "Table", apiVersion: "meta.k8s.io/v1", metadata: {}, columnDefinitions: ["Name", "Ready", "Secret", "Status"].map((name) => ({ name, type: "string" })), rows: [
      { cells: ["«playback-api»", "True", "«play-reelhaven-example-tls»", "«Certificate is up to date and has not expired»"] },
      { cells: ["«token-service»", "False", "«tokens-mtls-2025»", "«Issuing certificate as Secret does not contain a private key»"] },
    ],
  })),
  kubernetes("streaming dubbing workflow", "get workflows.argoproj.io", () => ({
    apiVersion: "argoproj.io/v1alpha1", kind: "Workflow", metadata: metadata("«dub-episode-9kz4w»", "localisation"), spec: {
      arguments: { parameters: pairs(`title-id=tt-${id.digits(9)}\nelevenlabs-api-key=sk_${secret.hex(48)}\nvoice-id=${id.alnum(20)}\noutput-key=dubs/pt-BR/s02e04.wav`) },
      templates: [{ name: "review", script: { image: image("dub-tools"), command: ["python"], source: `import os, anthropic, paramiko\nclient = anthropic.Anthropic(api_key="${secret.anthropic()}")\n«token = os.environ["MAM_TOKEN"]»\nssh = paramiko.SSHClient()\nssh.connect("«mix.dubstage.example»", username="delivery", password="${secret.human()}")\nreview(client, «max_tokens=2048»)\n` } }],
      volumes: [{ name: "key", secret: { secretName: "«dubstage-known-hosts»" } }],
    },
  })),
  kubernetes("streaming gateway consumers", "get configmaps", () => configMap("kong-declarative", "gateway", {
    "kong.yml": `_format_version: "3.0"\nconsumers:\n  - username: «set-top-boxes»\n    custom_id: «${id.uuid()}»\n    keyauth_credentials:\n      - key: ${secret.alnum()}\n  - username: «hotel-tv»\n    jwt_secrets:\n      - algorithm: RS256\n        rsa_public_key: |\n          ${indented(publicPem("PUBLIC KEY"), 10)}\nplugins:\n  - name: key-auth\n    config:\n      «key_names: [x-device-key]»\n      «hide_credentials: true»\n  - name: rate-limiting\n    config:\n      redis_password: ${secret.human()}\n`,
  })),
];
