// A freight company's cluster, and its Prometheus.

import { reply } from "../../labels.mjs";
import { id, publicPem, secret } from "../../values.mjs";
import { base64, goJson, gzipBase64, indented, json, kubernetes, map, metadata, pairs, queryApi, watch } from "../../wire.mjs";

const workload = (name, spec) => ({ metadata: metadata(name, "fleet"), spec: { template: { spec } } });

export default [
  kubernetes("fleet stateful sets", "list statefulsets.apps", () => ({
    kind: "StatefulSetList", apiVersion: "apps/v1", metadata: { resourceVersion: "5120997" },
    items: [
      workload("emqx", {
        volumes: [{ name: "sa", projected: { sources: [{ serviceAccountToken: { audience: "«sts.amazonaws.com»", expirationSeconds: 86400, path: "token" } }] } }, { name: "s", csi: { volumeAttributes: { secretProviderClass: "«emqx-aws-secrets»" } } }],
        containers: [{ name: "emqx", env: pairs(`EMQX_NODE__COOKIE=${secret.alnum(24)}\nEMQX_DASHBOARD__DEFAULT_PASSWORD=${secret.human()}\nEMQX_AUTHENTICATION__1__MECHANISM=password_based\nEMQX_LISTENERS__SSL__DEFAULT__KEYFILE=/mounted/cert/tls.key`), envFrom: [{ secretRef: { name: "«emqx-extra-env»" } }] }],
        affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: "«topology.kubernetes.io/zone»" }] } },
      }),
      workload("graph", {
        initContainers: [{ name: "seed", command: ["sh", "-c", `s3cmd «--host=minio:9000» --secret_key=${secret.awsKey()} get s3://graph/seed.cypher && wget --http-password=${secret.human()} «https://maps.internal/roads.pbf»`] }],
        containers: [{ name: "neo4j", image: "«neo4j:5.24-enterprise»", env: pairs(`NEO4J_AUTH=neo4j/${secret.human()}\nNEO4J_ACCEPT_LICENSE_AGREEMENT=yes\nNEO4J_dbms_security_auth__lock__time=5s`) }],
      }),
      workload("consul", { containers: [{ name: "consul", args: ["agent", `-encrypt=${secret.base64()}`, "«-bootstrap-expect=3»", "«-datacenter=ohio»"] }] }),
      workload("cassandra", { containers: [{
        name: "db", env: pairs(`CASSANDRA_KEYSPACE=positions\nCASSANDRA_NUM_TOKENS=16\nCASSANDRA_AUTHENTICATOR=PasswordAuthenticator\nCASSANDRA_PASSWORD=${secret.password()}\nJMX_PASS=${secret.human()}`),
        readinessProbe: { exec: { command: ["cqlsh", "-u", "probe", "--password", secret.human(), "-e", "«describe cluster»"] } },
      }] }),
    ],
  })),
  watch("router pod changes", "pods", () => [
    ["ADDED", `GRAPHHOPPER_KEY=${secret.uuid()}\nCACHE_KEY_VERSION=2025-11b\nSENTINEL_PASSWORD=${secret.human()}`],
    ["MODIFIED", `CLICKHOUSE_DSN=clickhouse://router:${secret.password()}@«ch.fleet.svc:9000/trips»\nGOMEMLIMIT=900MiB\nUNLEASH_API_TOKEN=default:production.${secret.hex(56)}`],
    ["DELETED", `ELASTIC_APM_SECRET_TOKEN=${secret.alnum(18)}\nGOOGLE_APPLICATION_CREDENTIALS=/var/secrets/google/key.json\nADMIN_TOKEN=$(BOOTSTRAP_TOKEN)`],
  ].map(([type, variables]) => ({ type, object: {
    kind: "Pod", apiVersion: "v1", metadata: metadata(`«router-${id.hex(10)}-${id.hex(5)}»`, "fleet", { annotations: { "cni.projectcalico.org/containerID": `«${id.hex(64)}»` } }),
    spec: { containers: [{ name: "router", env: pairs(variables) }] },
  } }))),
  kubernetes("cron job table", "list cronjobs.batch", () => ({
    kind: "Table", apiVersion: "meta.k8s.io/v1", metadata: {}, columnDefinitions: [{ name: "Name", type: "string" }, { name: "Schedule", type: "string" }],
    rows: [{ cells: ["«rotate-api-tokens»", "«17 3 * * 0»"], object: {
      kind: "CronJob", apiVersion: "batch/v1",
      metadata: metadata("rotate", "fleet", { annotations: { "kubectl.kubernetes.io/last-applied-configuration": `${goJson({ kind: "CronJob", spec: { jobTemplate: { spec: { template: { spec: { containers: [{
        args: [`curl -fsS --user rotator:${secret.human()} «https://keys.internal/rotate» && curl -H 'X-Vault-Token: ${secret.vault()}' «$VAULT_ADDR/v1/sys/health»`],
        env: pairs(`MASTER_KEY=${secret.hex(64)}\nKEY_MAX_AGE=2160h\nTOKEN_AUDIENCE=fleet-internal`),
      }] } } } } } })}\n` } }),
    } }],
  })),
  kubernetes("fleet config maps", "list configmaps", () => ({
    kind: "ConfigMapList", apiVersion: "v1", metadata: { resourceVersion: "5121010" },
    items: Object.entries({
      "aws-auth": { mapRoles: "- rolearn: «arn:aws:iam::444455556666:role/yard-nodes»\n  username: «system:node:{{EC2PrivateDNSName}}»\n" },
      pgbouncer: { "pgbouncer.ini": `[databases]\ntrips = «host=trips-db» user=pool password=${secret.human()}\n[pgbouncer]\n«auth_type = scram-sha-256»\n«auth_file = /etc/pgbouncer/userlist.txt»\n` },
      collector: { "relay.yaml": `exporters:\n  otlp:\n    endpoint: «otlp.nr-data.net:4317»\n    headers:\n      api-key: ${secret.hex(40)}\n  signalfx:\n    «access_token: \${env:SFX_TOKEN}»\nprocessors:\n  attributes:\n    actions:\n      - «key: http.request.header.authorization»\n        «action: delete»\n` },
      dex: { "config.yaml": `staticClients:\n- id: «argo-workflows»\n  secret: ${secret.alnum(28)}\n- id: kiali\n  «secretEnv: KIALI_CLIENT_SECRET»\nconnectors:\n- config:\n    bindPW: ${secret.symbols()}\n«enablePasswordDB: true»\nexpiry:\n  «idTokens: 24h»\n  «signingKeys: 6h»\n` },
      superset: { "superset_config.py": `SECRET_KEY = "${secret.base64(42)}"\n«AUTH_TYPE = AUTH_OAUTH»\n«SMTP_PASSWORD = os.environ["SMTP_PASSWORD"]»\nMAPBOX_API_KEY = 'sk.${secret.urlSafe(80)}'\n«ROW_LIMIT = 50000»\n` },
      haproxy: { "haproxy.cfg": `listen stats\n  «bind *:8404»\n  stats auth admin:${secret.human()}\nuserlist ops\n  user yard insecure-password ${secret.password()}\n` },
      logstash: { "main.conf": `output {\n  elasticsearch {\n    «user => "logstash_writer"»\n    password => "${secret.human()}"\n    «index => "gps-%{+YYYY.MM}"»\n  }\n}\n` },
      telemetry: map(`INFLUX_TOKEN=${secret.urlSafe(86)}==\nINFLUX_BUCKET=engine-metrics\nS3_ACCESS_KEY=${id.accessKey()}\nS3_SECRET_KEY=${secret.awsKey()}\nsmtp-password=${secret.human()}\npassword-expiry-days=90\nSHARD_KEY=vehicle_vin`),
    }).map(([name, data]) => ({ metadata: metadata(name, "fleet"), data })),
  })),
  kubernetes("registry release", "list configmaps", () => ({
    kind: "ConfigMapList", apiVersion: "v1", metadata: {},
    items: [{ metadata: metadata("«sh.helm.release.v1.harbor.v12»", "registry"), data: { release: gzipBase64(goJson({
      name: "harbor", info: { notes: "«Get the password with: kubectl get secret harbor-core -o jsonpath={.data.password}»" },
      chart: { values: { existingSecretAdminPasswordKey: "«HARBOR_ADMIN_PASSWORD»", logLevel: "«warning»" } },
      config: { harborAdminPassword: secret.human(), secretKey: secret.alnum(16), externalURL: "«https://registry.haulage.example»", persistence: { s3: { accesskey: `«${id.accessKey()}»`, secretkey: secret.awsKey() } } },
      manifest: `kind: Secret\ntype: «kubernetes.io/tls»\ndata:\n  tls.crt: ${base64(publicPem())}\n  tls.key: ${base64(secret.privateKey("RSA"))}\n---\nkind: Deployment\nspec:\n  env:\n    - name: CORE_SECRET\n      value: "${secret.alnum(16)}"\n    - name: TOKEN_SERVICE_URL\n      value: "«http://core/service/token»"\n`,
    })) } }],
  })),
  kubernetes("change capture connector", "get kafkaconnectors.kafka.strimzi.io", () => ({
    apiVersion: "kafka.strimzi.io/v1beta2", kind: "KafkaConnector", metadata: metadata("trips-cdc", "kafka"),
    spec: { config: map(`database.password=${secret.human()}\ndatabase.user=debezium_ro\nkey.converter=io.confluent.connect.avro.AvroConverter\nmessage.key.columns=public.trips:trip_id\nproducer.override.ssl.truststore.password=\${file:/opt/kafka/creds.properties:truststore}\nsnowflake.private.key=MIIE${secret.base64(300)}`) },
  })),
  kubernetes("customer route", "get routes.route.openshift.io", () => ({
    apiVersion: "route.openshift.io/v1", kind: "Route", metadata: metadata("customers", "fleet"), spec: { host: "«my.haulage.example»", tls: { certificate: publicPem(), key: secret.privateKey(), termination: "«reencrypt»" } },
  })),
  kubernetes("ingress release", "get helmreleases.helm.toolkit.fluxcd.io", () => ({
    apiVersion: "helm.toolkit.fluxcd.io/v2", kind: "HelmRelease", metadata: metadata("external-dns", "edge"),
    spec: { values: { cloudflare: { apiToken: secret.urlSafe(40), email: "«dns@haulage.example»" }, txtOwnerId: "«yard-cluster»", rfc2136: { tsigKeyname: "«externaldns-key»", tsigSecret: secret.base64(), tsigSecretAlg: "«hmac-sha256»" } }, valuesFrom: [{ kind: "Secret", valuesKey: "«overrides.yaml»" }] },
    status: { lastAttemptedConfigDigest: `«${id.digest()}»` },
  })),
  kubernetes("external secrets", "list externalsecrets.external-secrets.io", () => ({
    apiVersion: "external-secrets.io/v1beta1", kind: "ExternalSecretList", metadata: { continue: "" },
    items: [{ metadata: metadata("trips", "fleet"), spec: { data: [{ remoteRef: { key: "«fleet/prod/trips-db»", property: "«writer_password»" }, secretKey: "«PGPASSWORD»" }], secretStoreRef: { name: "«aws-store»" }, target: { template: { data: { url: "«postgres://trips:{{ .password }}@trips-db/trips»" } } } } }],
  })),
  kubernetes("fleet events", "list events", () => ({
    kind: "EventList", apiVersion: "v1", metadata: {},
    items: [
      "«Error: couldn't find key api-token in Secret fleet/router»", '«MountVolume.SetUp failed for volume "kube-api-access-7xk2p" : failed to fetch token: serviceaccounts "router" not found»',
      "«Failed to pull image: authorization failed: no basic auth credentials»", `Readiness probe failed: Get "«http://10.42.3.9:8080/ready»?auth_token=${secret.alnum(24)}": «connection refused»`,
    ].map((message) => ({ metadata: metadata(`«router.${id.hex(16)}»`, "fleet"), message, type: "Warning" })),
  })),
  queryApi("fleet targets", () => ({
    activeTargets: [
      { labels: map("job=reefer-units\nauth=snmpv3_priv\nmodule=if_mib_walk"), scrapeUrl: `«http://gw.internal:9116/probe»?«target=10.8.1.4»&password=${secret.password()}`, health: "up" },
      { discoveredLabels: map(`__meta_ec2_instance_id=i-0${id.hex(16)}\n__meta_ec2_tag_AdminPassword=${secret.human()}\n__meta_ec2_tag_KeyOwner=network-team\n__meta_consul_service_id=_nomad-task-${id.uuid()}`), lastError: "«unable to read authorization credentials file /etc/prom/token: no such file»", health: "down" },
    ],
  })),
  queryApi("fleet series", () => [
    `__name__=vault_token_count_by_auth\nauth_method=approle-login\nmount_point=auth/approle/`,
    `__name__=http_client_requests_seconds_count\nuri=«/v8/routes?transportMode=truck»&apikey=${secret.urlSafe()}`,
    `__name__=celery_broker_up\nbroker=redis://:${secret.human()}@«tasks-redis:6379/0»`,
    `__name__=container_memory_rss\nid=/kubepods/burstable/pod${id.uuid()}/${id.hex(64)}\nimage=docker.io/library/vault@${id.digest()}`,
    `__name__=certmanager_certificate_ready_status\nsecret_name=wildcard-haulage-tls\nserial=${id.hex(36)}`,
    `__name__=kafka_connect_connector_info\nconnection_password=${secret.password()}\nconnector=fuel-sink`,
  ].map((labels) => map(labels))),
  queryApi("fleet rules", () => ({
    groups: [{ name: "auth", rules: [{
      name: "«TokenRefreshFailing»", query: '«rate(oauth_token_refresh_total{result="error",grant="password"}[5m]) > 0.1»',
      annotations: { summary: "«Token refresh is failing for {{ $labels.carrier }}»", dashboard: `«https://grafana.haulage.example/d/${id.alnum(9)}/auth»?auth_token=${secret.jwt()}` },
    }] }],
  })),
  reply("metrics gateway config", { host: true }, "text/plain", () => `blocks_storage:\n  s3:\n    access_key_id: «${id.accessKey()}»\n    secret_access_key: ${secret.awsKey()}\n    «signature_version: v4»\ningester:\n  ring:\n    «num_tokens: 128»\n    «tokens_file_path: /data/tokens»\nruler:\n  «basic_auth_password: '********'»\n  tls_key: |\n    ${indented(secret.privateKey("EC"), 4)}\n«multitenancy_enabled: true»\n`),
  reply("service actuator", { host: true }, "application/vnd.spring-boot.actuator.v3+json", () => json({
    activeProfiles: ["«prod-ohio»"],
    propertySources: [{ name: "systemEnvironment", properties: { TOLL_API_SECRET: { value: secret.alnum(30), origin: "«System Environment Property»" }, "toll.token.header": { value: "«X-Toll-Auth»" }, "spring.ldap.password": { value: secret.human() } } }],
  })),
];
