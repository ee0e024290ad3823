// An online shop's cluster, and its Prometheus.

import { id, publicPem, secret } from "../../values.mjs";
import { base64, goJson, gzipBase64, json, kubernetes, map, metadata, pairs, queryApi, watch } from "../../wire.mjs";

const pod = (name, container, annotations) => ({
  metadata: metadata(`«${name}»`, "shop", { annotations }),
  spec: { containers: [container] },
  status: { phase: "Running", containerStatuses: [{ name: container.name, imageID: `registry.shop.example/app@«${id.digest()}»`, containerID: `«containerd://${id.hex(64)}»` }] },
});

export default [
  kubernetes("shop pods", "list pods", () => ({
    kind: "PodList", apiVersion: "v1", metadata: { resourceVersion: "88123401", continue: `«${btoa(json({ v: "meta.k8s.io/v1", rv: 88123401, start: "shop/search\0" }))}»` },
    items: [
      pod("cart-7d9f8b6c5d-x2k4q", {
        name: "cart", image: "«registry.shop.example/cart:4.12.0»",
        env: [
          ...pairs(`
            SPRING_DATASOURCE_PASSWORD=${secret.human()}
            SPRING_DATASOURCE_URL=jdbc:postgresql://cart-db:5432/cart?sslmode=require
            MONGO_URI=mongodb+srv://cart:${secret.password()}@«cluster0.ab1cd.mongodb.net/cart?authSource=admin»
            KAFKA_SASL_JAAS_CONFIG=«org.apache.kafka.common.security.plain.PlainLoginModule» required username="cart" password="${secret.base64(48)}";
            KAFKA_KEY_SERIALIZER=org.apache.kafka.common.serialization.StringSerializer
            OTEL_EXPORTER_OTLP_HEADERS=x-honeycomb-team=${secret.alnum(22)}
            LAUNCHDARKLY_SDK_KEY=sdk-${secret.uuid()}
            AWS_WEB_IDENTITY_TOKEN_FILE=/var/run/secrets/eks.amazonaws.com/serviceaccount/token
            AUDIT_DB=postgres://audit:$(AUDIT_PASSWORD)@audit-db/audit`),
          { name: "AUDIT_PASSWORD", valueFrom: { secretKeyRef: { name: "«audit-db-credentials»", key: "«postgres-password»" } } },
        ],
        livenessProbe: { httpGet: { path: "«/actuator/health»", port: 8080, httpHeaders: [{ name: "X-Health-Token", value: secret.alnum(20) }] } },
      }, map(`checksum/secret=${id.hex(64)}\nvault.hashicorp.com/agent-inject-secret-db=database/creds/cart\nad.datadoghq.com/cart.instances=[{"host":"«%%host%%»","password":"${secret.human()}"}]`)),
      pod("oauth2-proxy-5c7b9d-m8wzt", {
        name: "proxy", image: "«quay.io/oauth2-proxy/oauth2-proxy:v7.6.0»",
        args: [`--client-id=«${id.digits(12)}-${id.hex(32)}.apps.googleusercontent.com»`, `--client-secret=${secret.googleClient()}`, `--cookie-secret=${secret.urlSafe()}`, "«--pass-access-token=true»", "«--cookie-expire=168h»", "«--tls-key-file=/tls/tls.key»"],
      }),
      pod("backup-29410560-hq7vn", {
        name: "backup", command: ["/bin/sh", "-c", `MYSQL_PWD=${secret.human()} mysqldump «--single-transaction» shop | openssl enc -aes-256-cbc -pass pass:${secret.password()} > «/backup/shop.enc»`],
        env: pairs(`RESTIC_PASSWORD=${secret.phrase()}\nRESTIC_REPOSITORY=s3:s3.amazonaws.com/shop-backups\nMYSQL_ALLOW_EMPTY_PASSWORD=no`),
      }),
    ],
  })),
  kubernetes("search deployment", "get deployments.apps", () => {
    const env = pairs(`MEILI_MASTER_KEY=${secret.alnum()}\nS3_SECRET=${secret.awsKey()}`);
    const applied = pairs(`OLD_ADMIN_PASSWORD=${secret.human()}\nMEILI_ENV=production\nMEILI_MAX_INDEXING_MEMORY=2GiB`);
    const spec = (variables) => ({ template: { spec: { containers: [{ name: "search", env: variables }] } } });
    return {
      kind: "Deployment", apiVersion: "apps/v1",
      metadata: metadata("search", "shop", { annotations: {
        "kubectl.kubernetes.io/last-applied-configuration": `${goJson({ apiVersion: "apps/v1", kind: "Deployment", spec: spec([...env, ...applied]) })}\n`,
        "kubernetes.io/change-cause": `kubectl set env deploy/search INDEXER_TOKEN=${secret.hex(40)} «--record=true»`,
      } }),
      spec: { template: { spec: {
        volumes: [{ name: "tls", secret: { secretName: "«search-tls»", defaultMode: 420 } }], containers: [{ name: "search", env }],
        imagePullSecrets: [{ name: "«regcred»" }], tolerations: [{ key: "«node.kubernetes.io/not-ready»", operator: "Exists" }],
      } } },
    };
  }),
  kubernetes("shop config maps", "list configmaps", () => ({
    kind: "ConfigMapList", apiVersion: "v1", metadata: { resourceVersion: "88123455" },
    items: Object.entries({
      "kube-root-ca.crt": { "ca.crt": publicPem() },
      flags: map(`AUTH_ENABLED=true\nCSRF_TOKEN_HEADER=X-CSRF-Token\nRECAPTCHA_SECRET=${secret.urlSafe(40)}\nrabbitmq.password=${secret.human()}\nerlangCookie=${secret.upper(20)}\nSORT_KEY=created_at`),
      nginx: { "default.conf": `server {\n  «ssl_certificate_key /etc/tls/tls.key;»\n  location /api {\n    «proxy_pass http://orders:8080;»\n    proxy_set_header X-Api-Key "${secret.alnum()}";\n    «proxy_set_header Authorization $http_authorization;»\n    «auth_basic "Restricted area";»\n  }\n}\n` },
      redis: { "redis.conf": `«maxmemory 2gb»\nrequirepass ${secret.human()}\nmasterauth ${secret.password()}\n«notify-keyspace-events Ex»\n` },
      "fluent-bit": { "output.conf": `[OUTPUT]\n    Name         es\n    HTTP_User    «fluent_writer»\n    HTTP_Passwd  ${secret.human()}\n    Time_Key     «@timestamp»\n[OUTPUT]\n    Name         splunk\n    Splunk_Token ${secret.uuid()}\n` },
      grafana: { "datasources.yaml": `datasources:\n  - name: «Orders replica»\n    «basicAuth: true»\n    secureJsonData:\n      basicAuthPassword: ${secret.human()}\n      httpHeaderValue1: 'Bearer ${secret.grafana()}'\n      password: «$__env{PG_PASSWORD}»\n` },
    }).map(([name, data]) => ({ metadata: metadata(name, "shop"), data })),
  })),
  kubernetes("postgres release", "get configmaps", () => ({
    kind: "ConfigMap", apiVersion: "v1", metadata: metadata("«sh.helm.release.v1.pg.v7»", "shop", { labels: { owner: "helm", status: "deployed" } }),
    data: { release: gzipBase64(goJson({
      name: "pg", info: { description: "«Upgrade complete»" },
      chart: { metadata: { version: "«15.5.38»" }, templates: [{ name: "templates/secrets.yaml", data: base64("data:\n  password: «{{ .Values.auth.password | b64enc | quote }}»\n") }] },
      config: { auth: { postgresPassword: secret.human(), replicationPassword: secret.password(), existingSecret: "«pg-users»", database: "«inventory»" } },
      manifest: `---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: «pg-postgresql»\ntype: Opaque\ndata:\n  metrics-password: "${base64(secret.password())}"\n  ldap-bind: "${base64(secret.human())}"\n`, version: 7,
    })) },
  })),
  watch("payment config changes", "configmaps", () => ["ADDED", "MODIFIED"].map((type, index) => ({
    type, object: { kind: "ConfigMap", apiVersion: "v1", metadata: metadata("payments", "shop"), data: {
      "application.yml": `adyen:\n  api-key: ${secret.base64(60)}\n  hmac-key: "${secret.hex(64)}"\n  «timeout: ${index + 4}500ms»\n  «token-refresh-interval: ${index + 5}m»\n`,
    } },
  }))),
  kubernetes("ingress table", "list ingresses.networking.k8s.io", () => ({
    kind: "Table", apiVersion: "meta.k8s.io/v1", metadata: { resourceVersion: "88123460" }, columnDefinitions: [{ name: "Name", type: "string" }, { name: "Hosts", type: "string" }],
    rows: [{ cells: ["admin", "«admin.shop.example»"], object: { kind: "PartialObjectMetadata", apiVersion: "meta.k8s.io/v1", metadata: metadata("admin", "shop", { annotations: map(`
      nginx.ingress.kubernetes.io/auth-secret=admin-htpasswd
      nginx.ingress.kubernetes.io/auth-url=https://sso.shop.example/oauth2/auth
      nginx.ingress.kubernetes.io/configuration-snippet=proxy_set_header Authorization "Basic ${secret.basic("admin")}";
      cert-manager.io/private-key-algorithm=ECDSA`) }) } }],
  })),
  kubernetes("argo application", "get applications.argoproj.io", () => ({
    apiVersion: "argoproj.io/v1alpha1", kind: "Application", metadata: metadata("minio", "argocd"),
    spec: { source: {
      helm: { parameters: pairs(`auth.rootPassword=${secret.human()}\nauth.rootUser=minio-admin\nimage.tag=2024.10.2-debian-12-r0`), values: `oidc:\n  clientSecret: ${secret.alnum()}\n  «claimName: policy»\n` },
      repoURL: `https://oauth2:${secret.gitlab()}@«git.shop.example/platform/charts.git»`,
    } },
    status: { sync: { revision: `«${id.commit()}»` }, conditions: [{ message: '«secret "minio-tls" not found»' }] },
  })),
  queryApi("shop scrape config", () => ({
    yaml: `global:\n  «scrape_interval: 30s»\nscrape_configs:\n- job_name: kubelet\n  authorization:\n    «type: Bearer»\n    «credentials_file: /var/run/secrets/kubernetes.io/serviceaccount/token»\n- job_name: minio\n  basic_auth:\n    «password: <secret>»\n  params:\n    token:\n    - ${secret.alnum()}\n  proxy_url: http://prom:${secret.human()}@«squid.internal:3128»\nremote_write:\n- url: «https://metric-api.eu.newrelic.com/prometheus/v1/write»?X-License-Key=${secret.hex(40)}\n`,
  })),
  queryApi("shop targets", () => ({
    activeTargets: [{
      discoveredLabels: map(`__address__=10.0.7.21:9187\n__meta_kubernetes_pod_uid=${id.uuid()}\n__meta_kubernetes_pod_annotation_checksum_secrets=${id.hex(64)}\n__param_api_key=${secret.hex()}`),
      scrapeUrl: `http://«10.0.7.22:9121»/scrape?target=redis://default:${secret.password()}@«sessions:6379»`, lastError: "«server returned HTTP status 401 Unauthorized»", health: "down",
    }],
  })),
  queryApi("shop series", () => ({
    resultType: "vector",
    result: [
      `__name__=kube_secret_info\nsecret=checkout-stripe\nuid=${id.uuid()}`,
      `__name__=llm_tokens_total\ntoken_type=completion\napi_key_id=key_${id.alnum(16)}`,
      `__name__=probe_success\ninstance=«https://status.shop.example/ping»?access_token=${secret.alnum()}`,
      `__name__=pg_up\nserver=postgresql://exporter:${secret.human()}@«stock-db:5432»`,
      `__name__=build_info\nrevision=${id.commit()}\nauth=mutual-tls\nkey=cart:sessions`,
    ].map((labels) => ({ metric: map(labels), value: [1764590400, "1"] })),
  })),
];
