// Files in an online shop's buckets.

import { id, publicPem, secret } from "../../values.mjs";
import { base64, indented, json, s3Object } from "../../wire.mjs";

const BINARY = "binary/octet-stream";

export default [
  s3Object("blog .env", BINARY, () => `APP_NAME=«"Shop Blog"»
APP_KEY=base64:${secret.base64()}
«APP_DEBUG=false»
«DB_USERNAME=blog_rw»
DB_PASSWORD="${secret.symbols()}"
# DB_PASSWORD=${secret.human()}
«REDIS_PASSWORD=null»
MAIL_PASSWORD='${secret.phrase()}'
«MAIL_ENCRYPTION=tls»
«PUSHER_APP_SECRET=
PUSHER_PORT=443»
ANTHROPIC_API_KEY=${secret.anthropic()} «# rotated in March»
«CACHE_PASSWORD=\${REDIS_PASSWORD}»
«PASSPORT_PRIVATE_KEY_PATH=storage/oauth-private.key»
NONCE_SALT=${secret.base64(48)}
export FTP_PWD=${secret.human()}
AZURE_STORAGE=DefaultEndpointsProtocol=https;«AccountName=shopmedia»;AccountKey=${secret.azureKey()};«EndpointSuffix=core.windows.net»
«BCRYPT_ROUNDS=12»
`),
  s3Object("compose file", "application/x-yaml", () => `services:
  db:
    image: «postgres:16.4»
    environment:
      POSTGRES_PASSWORD: ${secret.human()}
      «POSTGRES_HOST_AUTH_METHOD: scram-sha-256»
  queue:
    environment:
      - «RABBITMQ_DEFAULT_USER=broker»
      - RABBITMQ_DEFAULT_PASS=${secret.human()}
      - "GF_SECURITY_ADMIN_PASSWORD=${secret.symbols()}"
      - «MYSQL_ROOT_PASSWORD_FILE=/run/secrets/mysql_root»
  api:
    secrets:
      - «api_signing_key»
    environment:
      «SESSION_SECRET: \${SESSION_SECRET}»
      LICENSE_TOKEN: >-
        ${secret.alnum(60)}
      APPLE_KEY: |
        ${indented(secret.privateKey("EC"), 8)}
      «APPLE_KEY_ID: ${id.upper(10)}»
`),
  s3Object("network state", "application/json", () => json({
    version: 4, terraform_version: "«1.9.8»", lineage: `«${id.uuid()}»`,
    outputs: { db_password: { value: secret.symbols(), type: "string", sensitive: true }, vpc_id: { value: `«vpc-0${id.hex(16)}»`, type: "string" } },
    resources: Object.entries({
      random_password: { bcrypt_hash: secret.bcrypt(), id: "none", length: 24, override_special: "«!#$%&*»", result: secret.password() },
      aws_db_instance: { address: "«stock.c9x2.eu-west-1.rds.amazonaws.com»", kms_key_id: `«arn:aws:kms:eu-west-1:111122223333:key/${id.uuid()}»`, password: secret.human(), resource_id: `«db-${id.upper(26)}»` },
      aws_iam_access_key: { id: `«${id.accessKey()}»`, secret: secret.awsKey(), ses_smtp_password_v4: secret.base64(33), user: "«ses-sender»" },
      tls_private_key: { algorithm: "RSA", private_key_pem: secret.privateKey("RSA"), public_key_fingerprint_sha256: `«SHA256:${id.alnum(43)}»`, public_key_pem: publicPem("PUBLIC KEY") },
      aws_secretsmanager_secret_version: { secret_id: "«prod/carrier/login»", secret_string: json({ username: "shop", password: secret.human() }), version_id: `«${id.uuid()}»` },
      aws_lambda_function: { s3_key: "«builds/resize-4.2.zip»", source_code_hash: `«${id.base64(32)}»` },
    }).map(([type, attributes]) => ({ mode: "managed", type, name: "main", instances: [{ schema_version: 0, attributes }] })),
  }, 2)),
  s3Object("pricing properties", "text/plain", () => `«spring.datasource.username=pricing»
spring.datasource.password=${secret.human()}
«spring.datasource.hikari.maximum-pool-size=20»
server.ssl.key-store-password = ${secret.password()}
«server.ssl.key-store=classpath:pricing.p12»
«spring.security.oauth2.client.registration.erp.authorization-grant-type=client_credentials»
spring.security.oauth2.client.registration.erp.client-secret=${secret.uuid()}
«spring.mail.password=\${MAIL_PASSWORD}»
schema.registry.basic.auth.user.info=${id.upper(16)}:${secret.base64(48)}
«basic.auth.credentials.source=USER_INFO»
«security.password.encoder=argon2id»
`),
  s3Object("credentials file", BINARY, () => `[default]\r
aws_access_key_id = «${id.accessKey()}»\r
aws_secret_access_key = ${secret.awsKey()}\r
[ci]\r
aws_session_token = ${secret.awsSession()}\r
«credential_source = Ec2InstanceMetadata»\r
«mfa_serial = arn:aws:iam::111122223333:mfa/ci»\r
`),
  s3Object("telegraf TOML", "application/toml", () => `[[outputs.influxdb_v2]]
  urls = ["«https://influx.internal:8086»"]
  token = "${secret.base64(64)}"
  «organization = "shop-sre"»
[[inputs.mysql]]
  servers = ["telegraf:${secret.human()}@«tcp(10.0.3.9:3306)»/"]
  «tls_key = "/etc/telegraf/key.pem"»
[[inputs.snmp]]
  «auth_protocol = "SHA"»
  auth_password = "${secret.human()}"
  «tag_keys = ["rack", "aisle"]»
`),
  s3Object("web.config", "application/xml", () => `<configuration>
  <connectionStrings>
    <add name="Erp" connectionString="«Data Source=erp-sql;Initial Catalog=Erp»;User ID=web;Password=${secret.human()};«Max Pool Size=200»" />
  </connectionStrings>
  <appSettings>
    <add key="«PayPalClientSecret»" value="${secret.urlSafe(64)}" />
    <add key="PayPalMode" value="«live-eu»" />
    <add key="TokenLifetimeMinutes" value="«1440»" />
  </appSettings>
  <machineKey validationKey="${secret.hex(128)}" decryptionKey="${secret.hex(48)}" «validation="HMACSHA256"» />
  <assemblyIdentity name="Newtonsoft.Json" «publicKeyToken="${id.hex(16)}"» />
  <server><username>«nexus-deployer»</username><password>${secret.password()}</password></server>
</configuration>
`),
  s3Object("access keys CSV", "text/csv", () => `User name,Password,Access key ID,Secret access key,Console login link
${["dana", "ravi"].map((user) => `«${user}.ops»,${secret.password()},«${id.accessKey()}»,${secret.awsKey()},https://shop.signin.aws.amazon.com/console`).join("\n")}
`),
  s3Object("orders CSV", "text/csv", () => `order_id,payment_intent,sku,checksum\n${[1, 2, 3, 4].map(() => `«${id.uuid()}»,«pi_3${id.alnum(23)}»,TEA-${id.digits(5)},«${id.hex(32)}»\n`).join("")}`),
  s3Object("bootstrap SQL", "application/sql", () => `CREATE USER «'returns'@'%'» IDENTIFIED BY '${secret.symbols()}';
CREATE TABLE accounts (id bigint «PRIMARY KEY AUTO_INCREMENT», «password varchar(255) NOT NULL», «api_token char(64) DEFAULT NULL»);
INSERT INTO accounts VALUES (1,'«root@shop.example»','${secret.bcrypt()}',NULL);
UPDATE carriers SET api_key = '${secret.alnum()}' WHERE «code = 'DHL'»;
CHANGE MASTER TO «MASTER_HOST='10.0.3.4'», MASTER_PASSWORD='${secret.human()}', «MASTER_AUTO_POSITION=1»;
`),
  s3Object("release script", "text/x-sh", () => `#!/bin/sh
«TOKEN="$(cat /run/secrets/token)"»
SIGN_PASS="\${SIGN_PASS:-${secret.human()}}"
«read -s -p "Password: " ANSWER»
curl «-H "Authorization: Bearer $TOKEN"» https://deploy.internal/start
curl -X POST -d '{"text":"«released»"}' ${secret.teamsWebhook()}
keytool -importcert «-keystore cacerts» -storepass ${secret.human()} «-noprompt»
twine upload -u __token__ -p ${secret.pypi()} «dist/*»
apt-key adv «--recv-keys ${id.hex(16).toUpperCase()}»
`),
  s3Object("storefront Dockerfile", BINARY, () => `FROM node:20@«${id.digest()}»
ENV FONTAWESOME_TOKEN ${secret.uuid()}
ENV «NODE_ENV=production» SESSION_KEY=${secret.alnum()}
RUN «--mount=type=secret,id=npmrc» npm ci
RUN pip install --index-url https://ci:${secret.password()}@«pypi.shop.example/simple» thumbor
`),
  s3Object("npmrc", BINARY, () => `«@shop:registry=https://npm.pkg.github.com»
//npm.pkg.github.com/:_authToken=${secret.github()}
//nexus.shop.example/:_auth=${secret.basic("npm")}
«//registry.npmjs.org/:_authToken=\${NPM_TOKEN}»
«always-auth=true»
`),
  s3Object("staging kubeconfig", BINARY, () => `apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: ${base64(publicPem())}
    server: «https://${id.hex(32).toUpperCase()}.gr7.eu-west-1.eks.amazonaws.com»
users:
- name: «staging-admin»
  user:
    client-certificate-data: ${base64(publicPem())}
    client-key-data: ${base64(secret.privateKey("RSA"))}
- name: ci
  user:
    token: ${secret.jwt()}
`),
  s3Object("wildcard PEM", "application/x-pem-file", () => `${publicPem()}\n${secret.privateKey()}\n`),
  s3Object("analytics service account", "application/json", () => json({
    type: "«service_account»", private_key_id: `«${id.hex(40)}»`, private_key: `${secret.privateKey()}\n`,
    client_email: "«export@shop-analytics.iam.gserviceaccount.com»", token_uri: "«https://oauth2.googleapis.com/token»",
  }, 2)),
];
