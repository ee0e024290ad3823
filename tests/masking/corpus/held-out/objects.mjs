// A video-streaming company's S3 objects: environment and config files, Terraform state, scripts, tables and manifests.

import { id, publicPem, secret } from "../values.mjs";
import { indented, json, s3Object } from "../wire.mjs";

export default [
  s3Object("streaming help centre env", "binary/octet-stream", () => `APP_NAME="«Reelhaven Help»"
APP_KEY=base64:${secret.base64()}
APP_URL=«https://help.reelhaven.example»
«BCRYPT_ROUNDS=12»

DB_HOST=«help.db.reelhaven.internal»
DB_USERNAME=«help_app»
DB_PASSWORD="${secret.symbols()}"
# before the November move
#DB_PASSWORD=${secret.human()}
«REDIS_PASSWORD=null»

MAILGUN_DOMAIN=«mg.reelhaven.example»
INTERCOM_IDENTITY_SECRET=${secret.urlSafe(40)}
RECAPTCHA_SECRET=6L${secret.urlSafe(38)}
SESSION_COOKIE=«reelhaven_help_session»
AWS_BUCKET=«help-attachments-prod»
AWS_SECRET_ACCESS_KEY=${secret.awsKey()}
MAILGUN_SECRET=key-${secret.hex()}
PUSHER_APP_ID=«${id.digits(7)}»
PUSHER_APP_SECRET=${secret.hex(20)}
ZENDESK_API_TOKEN=${secret.alnum(40)}
«PASSPORT_PRIVATE_KEY_PATH=storage/oauth-private.key»
«SANCTUM_TOKEN_EXPIRATION=10080»
`),
  s3Object("streaming compose file", "application/x-yaml", () => `services:
  asset-manager:
    image: «images.reelhaven.internal/mam:6.2.0»
    environment:
      - «KEYCLOAK_REALM=content-ops»
      - KEYCLOAK_CLIENT_SECRET=${secret.alnum()}
      - FRAMEIO_TOKEN=fio-u-${secret.urlSafe(64)}
      - FRAMEIO_PROJECT=«${id.uuid()}»
      - ICONIK_AUTH_TOKEN=${secret.jwt()}
      - SMB_PASS=${secret.human()}
      - PROXY_KEY_TEMPLATE=«proxies/{asset}/{rendition}.mp4»
      - MEILI_MASTER_KEY=${secret.password()}
    secrets:
      - «signiant_client_secret»
  db:
    environment:
      POSTGRES_PASSWORD_FILE: «/run/secrets/pg_password»
      POSTGRES_HOST_AUTH_METHOD: «scram-sha-256»
  broker:
    environment:
      RABBITMQ_DEFAULT_USER: «mam-jobs»
      RABBITMQ_DEFAULT_PASS: ${secret.human()}
      RABBITMQ_ERLANG_COOKIE: ${secret.upper(20)}
`),
  s3Object("streaming Flink properties", "text/plain", () => `# «Credentials are rotated every quarter by the data platform team»
bootstrap.servers=«kafka-1.reelhaven.internal:9096»
security.protocol=«SASL_SSL»
sasl.jaas.config=«org.apache.kafka.common.security.scram.ScramLoginModule» required \\
  username="«qoe-aggregator»" \\
  password="${secret.password()}";
ssl.truststore.location=«/opt/flink/tls/truststore.jks»
ssl.truststore.password=${secret.human()}
key.deserializer=«org.apache.kafka.common.serialization.ByteArrayDeserializer»
sink.influx.org=«${id.hex(16)}»
sink.influx.token=${secret.urlSafe(86)}==
«window.key.fields=cdn,asn,device_family»
geo.lookup.licenseKey=${secret.alnum(16)}
state.checkpoints.dir=«s3://reelhaven-flink/checkpoints/qoe»
s3.secret-key=${secret.awsKey()}
druid.basic.pwd = ${secret.human()}
`),
  s3Object("streaming CDN tool settings", "text/plain", () => `[akamai]
host = «edge-api.reelhaven.example»
client_secret = ${secret.base64()}
access_token = akab-${secret.alnum(33)}
«max-body = 131072»

[archive]
type = s3
«env_auth = false»
secret_access_key = ${secret.awsKey()}
sse_kms_key_id = «arn:aws:kms:us-west-2:444455556666:key/${id.uuid()}»
storage_class = «DEEP_ARCHIVE»

[post-house]
type = sftp
host = «xfer.posthouse.example»
pass = ${secret.urlSafe(38)}
key_file = «~/.ssh/posthouse_ed25519»
`),
  s3Object("streaming Terraform state", "application/json", () => {
    const resource = (type, name, attributes) => ({ mode: "managed", type, name, instances: [{ schema_version: 0, attributes, sensitive_attributes: [] }] });
    return json({ version: 4, terraform_version: "«1.9.8»", serial: 412, lineage: `«${id.uuid()}»`,
      outputs: { origin_shared_secret: { value: secret.alnum(40), type: "string", sensitive: true }, signing_key_group_id: { value: `«${id.uuid()}»`, type: "string" } },
      resources: [
        resource("random_password", "ratings", { bcrypt_hash: secret.bcrypt(), id: "none", length: 20, result: secret.symbols(), special: true }),
        resource("aws_elasticache_replication_group", "concurrency", { auth_token: secret.alnum(48), auth_token_update_strategy: "«ROTATE»", primary_endpoint_address: "«concurrency.cache.reelhaven.internal»" }),
        resource("aws_iam_access_key", "mailer", { secret: secret.awsKey(), ses_smtp_password_v4: secret.base64(33), status: "Active", user: "«ses-receipts»" }),
        resource("tls_private_key", "url_signing", { algorithm: "RSA", id: `«${id.hex(40)}»`, private_key_pem: secret.privateKey("RSA"), public_key_pem: publicPem("PUBLIC KEY") }),
        resource("aws_s3_object", "edge_bundle", { etag: `«${id.hex(32)}»`, key: "«edge/viewer-request-4.2.zip»", source_hash: `«${id.base64(32)}»`, version_id: `«${id.alnum(32)}»` }),
      ] }, 2);
  }),
  s3Object("streaming Terraform variables", "binary/octet-stream", () => `environment            = "«prod-us-west»"
cloudflare_zone_id     = "«${id.hex(32)}»"
cloudflare_api_token   = "${secret.urlSafe(40)}"
datadog_app_key        = "${secret.hex(40)}"
ssh_key_name           = "«bastion-2025-q4»"
okta_api_token         = "00${secret.urlSafe(40)}"
ratings_db_pw          = "${secret.human()}"
state_lock_table       = "«terraform-locks-media»"
«manage_master_user_password = true»
stadium_vpn = {
  peer_address = "«203.0.113.18»"
  tunnel1_psk  = "${secret.alnum()}"
}
mq_users = [
  { username = "«playout-automation»", password = "${secret.human()}" },
]
secret_names = ["«prod/live/zixi-receiver»", "«prod/live/speke»"]
`),
  s3Object("streaming release script", "application/x-sh", () => `#!/usr/bin/env bash
set -euo pipefail
CHANNEL_ID=«${id.digits(7)}»
ROKU_DEV_PASSWORD="\${ROKU_DEV_PASSWORD:-${secret.human()}}"
«TOKEN="$(cat /run/secrets/store_token)"»
export MATCH_PASSWORD='${secret.phrase()}'
export APP_STORE_CONNECT_ISSUER_ID=«${id.uuid()}»

security unlock-keychain -p ${secret.password()} «build.keychain-db»
openssl pkcs12 -in «certs/tizen-author.p12» -passin pass:${secret.human()} -nokeys -out author.crt
curl --digest «--user "rokudev:$ROKU_DEV_PASSWORD"» -F archive=@channel.zip «http://roku-lab-3.reelhaven.test/plugin_install»
curl «-H "Authorization: Bearer $TOKEN"» https://releases.reelhaven.internal/promote
curl -d '{"text":"«TV apps released»"}' ${secret.teamsWebhook()}
`),
  s3Object("streaming affiliate accounts", "text/csv", () => `affiliate,account_id,sftp_host,sftp_user,sftp_password,api_key,key_expires\n${["Harbour TV", "Metro Fibre", "Island Air"].map((name, index) =>
    `«${name}»,«${id.uuid()}»,«sftp${index + 1}.affiliates.example»,rh_aff${index},${secret.password()},${secret.hex()},«2026-0${index + 3}-28»`).join("\n")}\n`),
  s3Object("streaming inventory report", "text/csv", () => `Bucket,Key,VersionId,Size,ETag,EncryptionStatus\n${["the-secret-garden/trailer_1080p.mp4", "password-s01e03/audio_en.m4a", "token-of-love/poster.jpg"].map((key) =>
    `"reelhaven-vod","«titles/${key}»","«${id.alnum(32)}»","${id.digits(8)}","«${id.hex(32)}»","SSE-KMS"`).join("\n")}\n`),
  s3Object("streaming store service account", "application/json", () => json({
    type: "service_account", project_id: "«reelhaven-android-billing»", private_key_id: id.hex(40), private_key: `${secret.privateKey()}\n`, client_email: "«play-receipts@billing.reelhaven.example»", client_id: `«${id.digits(21)}»`, token_uri: "«https://oauth2.googleapis.com/token»",
  }, 2)),
  s3Object("streaming screener settings", "application/json", () => json({
    Logging: { LogLevel: { "Microsoft.AspNetCore.Authentication": "«Warning»" } },
    ConnectionStrings: { Main: `«Host=screeners.db.reelhaven.internal»;Username=screeners;Pwd=${secret.password()};«Maximum Pool Size=50»`, Cache: `«screeners.cache.reelhaven.internal:6380»,password=${secret.base64()},«abortConnect=False»` },
    Jwt: { Key: secret.alnum(64), Audience: "«awards-voters»", AccessTokenLifetime: "«00:20:00»" },
    Watermark: { Provider: "NexGuard", ProfileId: `«${id.uuid()}»`, ApiSecret: secret.hex(48) },
    Kestrel: { Certificates: { Default: { Path: "«/https/screeners.pfx»", Password: secret.human() } } },
    Messages: { ForgotPassword: "«Forgot your password?»", InvalidToken: "«This screening link has expired.»" },
  }, 2)),
  s3Object("streaming media server config", "application/xml", () => `<?xml version="1.0" encoding="UTF-8"?>
<Root version="1">
  <Application>
    <Name>«live-concerts»</Name>
    <SSLConfig>
      <KeyStorePath>«conf/ingest.reelhaven.example.jks»</KeyStorePath>
      <KeyStorePassword>${secret.human()}</KeyStorePassword>
      «<KeyStoreType>JKS</KeyStoreType>»
    </SSLConfig>
    <Properties>
      <Property>
        <Name>securitySecureTokenSharedSecret</Name>
        <Value>${secret.hex(16)}</Value>
      </Property>
      <Property>
        <Name>securitySecureTokenHashAlgorithm</Name>
        <Value>«SHA-256»</Value>
      </Property>
      <Property>
        <Name>securityPublishPasswordFile</Name>
        <Value>«conf/concerts/publish.password»</Value>
      </Property>
    </Properties>
    <Resource name="«jdbc/viewers»" username="wowza" password="${secret.password()}" «maxTotal="40"»/>
  </Application>
</Root>
`),
  s3Object("streaming encrypted playlist", "application/vnd.apple.mpegurl", () => `#EXTM3U
#EXT-X-VERSION:6
«#EXT-X-TARGETDURATION:6»
#EXT-X-KEY:«METHOD=SAMPLE-AES»,URI="«skd://${id.uuid()}»",KEYFORMAT="«com.apple.streamingkeydelivery»"
#EXT-X-KEY:METHOD=SAMPLE-AES-CTR,KEYID=«0x${id.hex(32)}»,KEYFORMAT="«urn:uuid:edef8ba9-79d6-4ace-a3c8-27dcd51d21ed»"
#EXT-X-DATERANGE:ID="break-4",START-DATE="2025-12-01T12:00:00Z",SCTE35-OUT=«0xFC30${id.hex(60).toUpperCase()}»
#EXTINF:6.006,
«video_2160p_${id.hex(12)}_00001.m4s»
#EXT-X-ENDLIST
`),
  s3Object("streaming cache node variables", "text/yaml", () => `---
ansible_user: «cache-provisioner»
ansible_become_pass: ${secret.human()}
ansible_ssh_private_key_file: «~/.ssh/embedded-caches»
varnish_secret: ${secret.uuid()}
snmp_community: ${secret.alnum(14)}
keepalived_auth_pass: ${secret.alnum(8)}
«keepalived_auth_type: PASS»
grafana_password: "«{{ vault_grafana_password }}»"
bgp_peers:
  - { asn: 64512, neighbor: «192.0.2.33», md5_password: "${secret.password()}" }
wireguard:
  private_key: ${secret.base64()}
  peers:
    - public_key: «${id.base64(32)}»
      endpoint: «fill.reelhaven.example:51820»
authorized_keys:
  - ssh-ed25519 «${id.sshKey()}» noc
tls_key: |
  ${indented(secret.privateKey("EC"), 2)}
«sshd_password_authentication: "no"»
`),
  s3Object("streaming metrics agent config", "application/toml", () => `[[inputs.snmp]]
  agents = ["«udp://ird-1.teleport.reelhaven.internal:161»"]
  auth_protocol = "«SHA256»"
  auth_password = "${secret.human()}"
  priv_password = "${secret.password()}"

[[inputs.http]]
  urls = ["«https://encoder-7.reelhaven.internal/api/live_events»"]
  headers = { "X-Auth-User" = "«telegraf-ro»", "X-Auth-Key" = "${secret.alnum(20)}" }
  tag_keys = ["«channel_name»"]
  json_time_key = "«sampled_at»"

[[outputs.influxdb_v2]]
  token = "«@{vault:influx_writer}»"
  bucket = "«contribution-feeds»"
`),
  s3Object("streaming failover runbook", "text/markdown", () => `# Live failover

«The encoder password is kept in the Broadcast vault.» «Ask the on-call engineer for a token.»

1. Open «https://conductor.reelhaven.internal» and sign in as \`operator\` with password \`${secret.human()}\`.
2. Switch the input to «stadium-b-srt».
3. Point the backup encoder at the simulcast:
   - Server: «rtmp://backup.simulcast.example/live2»
   - Stream key: ${secret.alnum(24)}
4. Run \`«kubectl -n live get secret srt-passphrase»\` to check that it exists.
5. Tell the channel: \`SLACK_BOT_TOKEN=${secret.slack()} ./announce.sh «C0${id.upper(9)}»\`
`),
];
