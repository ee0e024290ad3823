// Files in a freight company's buckets.

import { id, publicPem, secret } from "../../values.mjs";
import { base64, json, s3Object } from "../../wire.mjs";

const BINARY = "application/octet-stream";

export default [
  s3Object("portal environment file", BINARY, () => `«# Keep secrets out of this file where you can»\r
«PORT=4000»\r
SUPABASE_SERVICE_ROLE=${secret.jwt()}\r
DIRECT_URL="postgresql://postgres.ab12:${secret.human()}@«pooler.internal:6543/postgres?pgbouncer=true»"\r
ENCRYPTION_IV=${secret.hex()}\r
«ENCRYPTION_ALGORITHM=aes-256-gcm»\r
«REFRESH_TOKEN_EXPIRES_IN=30d»\r
«AUTH_TRUST_HOST=true»\r
PLAID_SECRET = ${secret.hex(30)}\r
«PLAID_PRODUCTS=auth,transactions»\r
STRIPE_SK=${secret.stripe()}\r
CLOUDINARY_URL=cloudinary://${id.digits(15)}:${secret.urlSafe(27)}@«haulage-media»\r
SEED_ADMIN_PASS='${secret.symbols()}'\r
«SEED_ADMIN_EMAIL=it@haulage.example»\r
SIGNING_KEY="${secret.privateKey("RSA").replaceAll("\n", "\\n")}"\r
«OKTA_API_TOKEN=<your token here>»\r
GTM_ID=«GTM-${id.upper(7)}»\r
`),
  s3Object("yard inventory variables", "text/yaml", () => `all:
  vars:
    «ansible_user: provision»
    ansible_ssh_pass: ${secret.human()}
    «ansible_ssh_private_key_file: ~/.ssh/yard.pem»
    «mysql_root_password: "{{ vault_mysql_root_password }}"»
    snmp_community: ${secret.alnum(14)}
    radius_secret: "${secret.symbols()}"  «# shared with the switches»
    cameras:
      - {«host: 10.60.0.21», user: viewer, password: ${secret.human()}, «fps: 15»}
      - url: rtsp://admin:${secret.human()}@«10.60.0.22:554/stream1»
    api_tokens:
      - ${secret.hex(40)}
      - ${secret.hex(40)}
    «password_max_days: 180»
    «apt_key_url: https://packages.haulage.example/gpg.key»
    backup_passphrase: ${secret.phrase()}
    «host_key_checking: accept-new»
`),
  s3Object("rating settings", "application/json", () => json({
    Logging: { LogLevel: { "Microsoft.AspNetCore.Authentication": "«Information»" } },
    ConnectionStrings: { Redis: `«rating-cache:6380»,password=${secret.base64()},«abortConnect=False»`, Db2: `«DATABASE=RATES;HOSTNAME=as400»;UID=RATER;PWD=${secret.upper(10)};` },
    Kestrel: { Certificates: { Default: { Path: "«/https/rating.pfx»", Password: secret.human(), Thumbprint: `«${id.hex(40).toUpperCase()}»` } } },
    Carriers: [{ Code: "«ODFL»", Key: secret.alnum(32) }, { Code: "«SAIA»", Credentials: { User: "«hlg-rating»", Secret: secret.password() } }],
    Identity: { Authority: "«https://login.microsoftonline.com/haulage.example»", PasswordHasher: "«IdentityV3»", TokenLifespan: "«01:30:00»" },
  }, 4)),
  s3Object("platform state", BINARY, () => json({
    version: 4, serial: 912, lineage: `«${id.uuid()}»`,
    outputs: { grafana_admin: { value: { password: secret.human(), url: "«https://grafana.haulage.example»" } }, broker_password: { value: secret.password(), type: "string" } },
    resources: Object.entries({
      aws_elasticache_replication_group: { auth_token: secret.alnum(64), auth_token_update_strategy: "«ROTATE»", id: "«tasks-redis»" },
      aws_ssm_parameter: { key_id: "«alias/aws/ssm»", name: "«/tms/license»", type: "SecureString", value: secret.alnum(40) },
      aws_key_pair: { fingerprint: `«${id.base64(32)}»`, key_name: "«yard-2025»", public_key: `ssh-ed25519 «${id.sshKey()}»` },
      aws_vpn_connection: { tunnel1_address: "«192.0.2.19»", tunnel1_preshared_key: secret.alnum() },
      github_repository_webhook: { configuration: [{ content_type: "json", secret: secret.hex(40), url: "«https://atlantis.haulage.example/events»" }], etag: `«${id.hex(64)}»` },
      helm_release: { chart: "«kube-prometheus-stack»", values: [`grafana:\n  adminPassword: ${secret.human()}\n  «defaultDashboardsTimezone: utc»\n`] },
      aws_instance: { get_password_data: false, id: `«i-0${id.hex(16)}»`, user_data: `«${id.hex(40)}»` },
    }).map(([type, attributes]) => ({ mode: "managed", type, name: "this", instances: [{ attributes, private: "bnVsbA==" }] })),
  }, 2)),
  s3Object("platform variables", BINARY, () => `«region             = "us-east-2"»
rds_master_pw      = "${secret.symbols()}"
pagerduty_token    = "${secret.urlSafe(20)}"
«kms_key_deletion_window = 30»
«create_random_password  = false»
«state_key          = "platform/terraform.tfstate"»
mq_users = [{ «username = "tms"», password = "${secret.human()}" }]
«oidc_thumbprint    = "${id.hex(40)}"»
«cluster_token = data.aws_eks_cluster_auth.main.token»
`),
  s3Object("broker properties", "text/plain", () => `«security.protocol=SASL_SSL»
sasl.jaas.config=«org.apache.kafka.common.security.scram.ScramLoginModule required» \\
  «username="mirror"» \\
  password="${secret.password()}";
ssl.truststore.password: ${secret.human()}
«ssl.keymanager.algorithm=SunX509»
«delegation.token.max.lifetime.ms=604800000»
delegation.token.secret.key=${secret.alnum(40)}
«ssl.client.auth=requested»
mail.smtp.pass=${secret.human()}
`),
  s3Object("sync tool INI", "text/plain", () => `[client]
«user = replicator»
password = ${secret.symbols()}
«default-auth = caching_sha2_password»
«key_buffer_size = 256M»
[b2]
«type = b2»
key = K005${secret.alnum(27)}
[sftp]
pass = ${secret.urlSafe(38)}
«key_file = /home/sync/.ssh/id_ed25519»
; old_password = ${secret.human()}
«env_auth = true»
`),
  s3Object("runner TOML", BINARY, () => `«concurrent = 12»
[[runners]]
  «name = "yard-docker"»
  token = "${secret.gitlab("rt")}"
  «token_obtained_at = 2025-02-11T08:00:00Z»
  environment = ["«DOCKER_DRIVER=overlay2»", "NEXUS_PASSWORD=${secret.human()}"]
  [runners.cache.s3]
    AccessKey = "«${id.accessKey()}»"
    SecretKey = "${secret.awsKey()}"
    «AuthenticationType = "access-key"»
`),
  s3Object("application server XML", "text/xml", () => `<Server>
  <Connector «port="8443"» «keystoreFile="conf/tms.jks"» keystorePass="${secret.human()}" «keyAlias="tms"» «clientAuth="want"»/>
  <Resource name="jdbc/tms" «auth="Container"» username="tms" password='${secret.password()}' «maxTotal="80"»/>
  <user «username="manager-ci"» password="${secret.human()}" «roles="manager-script"»/>
  <property>
    <name>«fs.azure.account.key.haulage.dfs.core.windows.net»</name>
    <value>${secret.azureKey()}</value>
  </property>
  <property>
    <name>hadoop.security.authentication</name>
    <value>«kerberos»</value>
  </property>
  <property name="hibernate.connection.password">${secret.human()}</property>
  <bean><property name="clientSecret" value="${secret.alnum(36)}"/><property name="password" value="«\${edi.password}»"/></bean>
  <passphrase><![CDATA[${secret.symbols()}]]></passphrase>
</Server>
`),
  s3Object("partner logins CSV", "text/csv", () => `"partner","host","username","password","last_rotated"\n${["acme", "borealis", "cascade"].map((name, index) => `"${name}","«sftp.${name}.example»","«hlg_${name}»","${secret.human()}","«2025-0${index + 2}-14»"\n`).join("")}`),
  s3Object("credential report CSV", "text/csv", () => `user,password_enabled,password_last_used,access_key_1_active,access_key_1_last_used_service\n${["kofi", "lena", "omar"].map((name, index) => `«${name},true,2025-11-2${index}T07:00:00+00:00,false,N/A»\n`).join("")}`),
  s3Object("scan events", "application/x-ndjson", () => [1, 2, 3, 4, 5].map(() => `${json({ event_id: `«${id.upper(26)}»`, key: `«trailer/${id.digits(6)}»`, photo_md5: `«${id.base64(16)}»`, weight_kg: 412 })}\n`).join("")),
  s3Object("warehouse setup SQL", "text/plain", () => `CREATE LOGIN «edi_loader» WITH PASSWORD = N'${secret.symbols()}', «CHECK_POLICY = OFF»;
CREATE MASTER KEY ENCRYPTION BY PASSWORD = '${secret.human()}';
ALTER USER «billing» IDENTIFIED BY "${secret.password()}" «ACCOUNT UNLOCK»;
CREATE STAGE «fuel_stage» CREDENTIALS=(AWS_KEY_ID='«${id.accessKey()}»' AWS_SECRET_KEY='${secret.awsKey()}');
ALTER TABLE drivers «ADD COLUMN password_reset_at timestamptz», «ADD FOREIGN KEY (depot_id) REFERENCES depots (id)»;
INSERT INTO settings (name, value) VALUES ('twilio_auth_token', '${secret.hex()}'), ('timezone', '«America/Chicago»');
`),
  s3Object("legacy PHP config", "application/x-httpd-php", () => `<?php
«define('DB_USER', 'tracking_web');»
define('DB_PASSWORD', '${secret.human()}');
define('SECURE_AUTH_KEY', '${secret.base64(48)}');
$config['smtp_pass'] = '${secret.symbols()}';
«$config['csrf_token_name'] = 'hlg_csrf';»
$ldap = ['host' => '«ldaps://dc1.haulage.example»', 'bind_password' => '${secret.human()}'];
«$password = $_POST['password'];»
«$apiKey = getenv('GEO_API_KEY');»
`),
  s3Object("nightly script", "application/x-sh", () => `#!/usr/bin/env bash
readonly DBPW="${secret.human()}"
«readonly KEY_FILE=/etc/backup/gpg.key»
«mysqldump -u backup -p"$DBPW" --routines tms» > tms.sql
gpg --batch --passphrase '${secret.phrase()}' «--symmetric tms.sql»
redis-cli -h «tasks-redis» -a '${secret.password()}' «BGSAVE»
az login --service-principal -u «${id.uuid()}» -p ${secret.urlSafe(40)} «--tenant haulage.example»
«aws s3api put-object --bucket haulage-backups --key "tms/$(date +%F).gpg"»
«sort --key=2 -u sizes.txt»
curl --header "JOB-TOKEN: ${secret.alnum(26)}" «https://git.haulage.example/api/v4/job»
`),
  s3Object("router Dockerfile", "text/plain", () => `FROM «golang:1.23-bookworm» AS build
ARG GH_TOKEN=${secret.github()}
«ARG SSH_PRIVATE_KEY»
RUN echo "machine «artifacts.haulage.example» login build password ${secret.password()}" > ~/.netrc
«ENV GOPRIVATE=git.haulage.example/*»
ENV MAXMIND_LICENSE_KEY="${secret.alnum(40)}" \\
    «OSRM_SHA256=${id.hex(64)}»
«COPY --from=build /etc/passwd /etc/passwd»
`),
  s3Object("registry logins", "application/json", () => json({ auths: { "«ghcr.io»": { auth: secret.basic("haulage-bot") }, "quay.io": { username: "«haulage+pull»", password: secret.upper(64) } }, credsStore: "«ecr-login»" }, "\t")),
  s3Object("mobile npmrc", BINARY, () => `«registry=https://pkgs.haulage.example/npm/»\n//pkgs.haulage.example/npm/:«username=mobile-ci»\n//pkgs.haulage.example/npm/:_password="${secret.base64(39)}"\n//registry.npmjs.org/:_authToken=${secret.npm()}\n«auth-type=legacy»\n`),
  s3Object("edge kubeconfig", BINARY, () => `kind: Config
«current-context: edge-memphis»
users:
- name: k3s
  user:
    client-key-data: ${base64(secret.privateKey("EC"))}
- name: rancher
  user:
    token: "kubeconfig-u-${id.hex(10)}:${secret.alnum(54)}"
- name: sso
  user:
    exec:
      «apiVersion: client.authentication.k8s.io/v1beta1»
      args:
      - «get-token»
      - «--oidc-issuer-url=https://dex.haulage.example»
      - --oidc-client-secret=${secret.alnum(28)}
`),
  s3Object("driver VPN profile", BINARY, () => `client\n«remote vpn.haulage.example 1194»\n«auth SHA512»\n«auth-user-pass»\n«key-direction 1»\n<ca>\n${publicPem()}\n</ca>\n<key>\n${secret.privateKey("ENCRYPTED")}\n</key>\n`),
  s3Object("handover notes", "text/markdown", () => `# Yard systems

«Passwords are kept in the team vault.» «The token expires after 12 hours», so sign in again each shift.

- Gate console: «https://gate.haulage.example»
- **Username:** «gatehouse»
- **Password:** \`${secret.human()}\`

The scale's Wi-Fi password is ${secret.human()}
«Key contacts: night dispatch, then the depot manager.»
`),
];
