// A video-streaming company's application logs through CloudWatch, pod logs and Loki, and its Prometheus labels.

import { id, secret } from "../values.mjs";
import { awsJson, filteredLogEvents, json, lines, logEvents, lokiStream, podLog, queryApi, xml } from "../wire.mjs";

export default [
  logEvents("streaming Node sign-in log", () => [
    `START RequestId: «${id.uuid()}» Version: $LATEST\n`,
    `2025-12-01T12:00:00.210Z\tINFO\tevent ${json({ routeKey: "«POST /v2/session»", headers: { "x-amzn-trace-id": `Root=«${id.xray()}»`, "x-api-key": secret.alnum(40), "user-agent": "«Roku/DVP-14.1 (14.1.4.7709)»" }, body: json({ deviceId: `«${id.uuid()}»`, password: secret.human() }) })}\n`,
    `2025-12-01T12:00:00.480Z\tERROR\tAxiosError: «Request failed with status code 401»\n    at settle («/var/task/node_modules/axios/dist/node/axios.cjs:2090:12») {\n  config: {\n    headers: Object [AxiosHeaders] {\n      Authorization: 'Bearer ${secret.jwt()}'\n    },\n    «xsrfCookieName: 'XSRF-TOKEN'»,\n    data: '«grant_type=refresh_token»&client_secret=${secret.alnum(44)}&refresh_token=${secret.urlSafe(50)}'\n  }\n}\n`,
    "2025-12-01T12:00:00.482Z\tWARN\t«TokenExpiredError: jwt expired»\n",
  ]),
  logEvents("streaming Java startup log", () => lines(`
12:00:01.102 INFO  [main] c.r.history.Application - «Starting Application v5.18.2 using Java 21.0.5»
12:00:02.330 DEBUG [main] com.zaxxer.hikari.HikariConfig - jdbcUrl.........................«jdbc:mariadb://history.db.reelhaven.internal:3306/history»?user=history&password=${secret.password()}&«useSsl=true»
12:00:02.331 DEBUG [main] com.zaxxer.hikari.HikariConfig - «password........................<masked>»
12:00:03.004 INFO  [main] o.a.k.c.c.ConsumerConfig - «ssl.key.password = null» «sasl.jaas.config = [hidden]»
12:00:03.511 WARN  [main] o.s.b.a.s.s.UserDetailsServiceAutoConfiguration - Using generated security password: ${secret.uuid()}
12:00:03.640 DEBUG [main] org.apache.http.wire - http-outgoing-0 >> "X-Vault-Token: ${secret.vault()}"
12:00:03.641 DEBUG [main] org.apache.http.wire - http-outgoing-0 >> "GET «/v1/database/creds/history-rw» HTTP/1.1"
12:00:03.702 INFO  [main] c.r.history.Env - JVM arguments: [«-Xmx3g», -Dnewrelic.config.license_key=${secret.hex(40)}, -Dcassandra.password=${secret.human()}]
12:00:03.870 INFO  [main] c.r.history.BrazeClient - configured BrazeProperties(«endpoint=https://crm.reelhaven.example», apiKey=${secret.uuid()}, «batchSize=75»)
12:00:04.120 ERROR [main] c.r.history.Tls - «java.io.IOException: keystore password was incorrect»
12:00:04.121 ERROR [main] c.r.history.Tls - at «java.base/sun.security.pkcs12.PKCS12KeyStore.engineLoad(PKCS12KeyStore.java:2097)»`)),
  filteredLogEvents("streaming Python recommender log", "recs/api/1", () => [
    `[ERROR] «redis.exceptions.AuthenticationError: invalid username-password pair or user is disabled.» request_id=«${id.uuid()}»`,
    `[DEBUG] Settings(«feature_store='redis'», pinecone_api_key='pcsk_${secret.alnum(60)}', «pinecone_index='titles-768'», «db_password=SecretStr('**********')»)`,
    `[DEBUG] connecting with {'host': '«features.db.reelhaven.internal»', 'port': 5432, 'user': 'recs', 'password': '${secret.symbols()}', «'sslmode': 'require'»}`,
    `[ERROR] requests.exceptions.HTTPError: «429 Client Error: Too Many Requests» for url: «https://metadata.filmdb.example/3/movie/550»?api_key=${secret.hex()}&«language=de-DE»`,
    `[INFO] celery transport: amqp://recs:${secret.password()}@«rabbit.reelhaven.internal:5672/ranking»`,
    `[DEBUG] environ({'HOSTNAME': '«recs-worker-14»', 'AWS_SECRET_ACCESS_KEY': '${secret.awsKey()}', 'GEMINI_API_KEY': '${secret.google()}', 'MODEL_KEY': '«models/ranker/v112.onnx»'})`,
    `[INFO] summary done «prompt_tokens=1842» «completion_tokens=96» cache_key=«synopsis:${id.hex(32)}»`,
  ]),
  logEvents("streaming build log", () => lines(`
[Container] 2025/12/01 12:00:01 «Phase is PRE_BUILD»
[Container] 2025/12/01 12:00:01 CODEBUILD_RESOLVED_SOURCE_VERSION=«${id.commit()}»
+ docker login -u ci-web -p ${secret.docker()} «images.reelhaven.internal»
«WARNING! Using --password via the CLI is insecure. Use --password-stdin.»
+ export SENTRY_AUTH_TOKEN=sntrys_${secret.alnum(90)}
+ sentry-cli releases new «web-player@14.6.0»
+ npx chromatic --project-token=chpt_${secret.hex(15)} «--exit-zero-on-changes»
+ git push https://release-bot:${secret.githubFineGrained()}@«git.reelhaven.example/web/player.git» --tags
+ vault login ${secret.vault()}
«token_duration       768h»
«token_policies       ["ci-web" "default"]»
+ docker build --build-arg FONTAWESOME_TOKEN=${secret.uuid()} «--secret id=npmrc,src=.npmrc» .
#14 writing image «${id.digest()}» done
npm warn integrity «sha512-${id.base64(64)}» for hls.js`)),
  filteredLogEvents("streaming database log", "subscriptions-1", () => lines(`
2025-12-01 12:00:00 UTC:10.20.4.18(51234):billing@subs:[8812]:FATAL:  «password authentication failed for user "billing"»
2025-12-01 12:00:00 UTC:10.20.4.18(51234):billing@subs:[8812]:DETAIL:  «Connection matched pg_hba.conf line 14: "hostssl all all all scram-sha-256"»
2025-12-01 12:02:10 UTC:10.20.9.3(40022):postgres@subs:[8901]:LOG:  statement: «ALTER ROLE billing» WITH PASSWORD '${secret.password()}' «VALID UNTIL '2026-06-01'»;
2025-12-01 12:03:44 UTC:10.20.9.3(40022):postgres@subs:[8901]:LOG:  statement: CREATE SUBSCRIPTION plans_eu CONNECTION '«host=subs-eu.db.reelhaven.internal» user=repl password=${secret.alnum(22)} dbname=subs' PUBLICATION plans;
2025-12-01 12:04:01 UTC:10.20.4.18(51301):billing@subs:[8950]:ERROR:  «duplicate key value violates unique constraint "payment_tokens_pkey"»
2025-12-01 12:04:01 UTC:10.20.4.18(51301):billing@subs:[8950]:DETAIL:  Key (id)=(«${id.uuid()}») already exists.`)),
  awsJson("streaming insights results", "logs:GetQueryResults", () => ({
    status: "Complete", statistics: { recordsMatched: 3, recordsScanned: 918233 }, results: [
      `«Method request path: {channel=kids-hd}» Method request headers: {Accept=application/json, Authorization=Basic ${secret.basic("epg")}, «X-Forwarded-For=198.51.100.24»}`,
      `API Key ID «${id.alnum(10).toLowerCase()}» «exceeded throttle limit for API Stage»`,
      `Endpoint request body after transformations: ${json({ partner: "«hotel-group-7»", sharedSecret: secret.alnum(30), pageToken: `«${id.base64(30)}»` })}`,
    ].map((value) => [{ field: "@timestamp", value: "2025-12-01 12:00:00.000" }, { field: "@message", value }, { field: "@ptr", value: `«CmAKJwoj${id.base64(78)}»` }]),
  })),
  podLog("streaming Go steering log", () => `time=2025-12-01T12:00:00Z level=INFO msg=starting version=«v2.41.0» commit=«${id.commit()}»
time=2025-12-01T12:00:00Z level=DEBUG msg="loaded config" cfg="{Listen::8080 Etcd:{Endpoints:[«etcd-0.delivery.svc:2379»] Username:steering Password:${secret.password()}} NS1APIKey:${secret.alnum(20)} «TokenTTL:5m0s»}"
time=2025-12-01T12:00:01Z level=INFO msg="«refreshed signing keys»" kid=«${id.alnum(27)}» count=2
time=2025-12-01T12:00:02Z level=DEBUG msg="purge request" headers="map[Accept:[application/json] Fastly-Key:[${secret.urlSafe(32)}] Surrogate-Key:[«title-88213-manifests»]]"
time=2025-12-01T12:00:03Z level=ERROR msg="notify failed" err="Post \\"${secret.discordWebhook()}\\": «net/http: TLS handshake timeout»" trace_id=«${id.hex(32)}»
time=2025-12-01T12:00:04Z level=WARN msg="auth rejected" err="«token has invalid claims: token is expired»"
`),
  podLog("streaming transcoder log", () => `«ffmpeg version 7.1» Copyright (c) 2000-2024 the FFmpeg developers
+ ffmpeg -decryption_key ${secret.hex()} -i «/in/screener_enc.mp4» «-hls_key_info_file /run/keys/enc.keyinfo» -pass 2 «-passlogfile /tmp/x264-stats» out.m3u8
Input #1, rtsp, from 'rtsp://studio:${secret.human()}@«cam-3.stage.reelhaven.internal:554/main»':
  Stream #1:0: Video: «h264 (High), yuv420p(tv, bt709, progressive), 1920x1080»
[hls @ 0x55d1c2a4] Opening '«crypto:/out/seg_00412.ts»' for writing
+ packager --enable_raw_key_encryption --keys label=HD:key_id=«${id.hex(32)}»:key=${secret.hex()} «--clear_lead 0»
[tcp @ 0x55d1c3f0] «Connection to tcp://relay.reelhaven.internal:1935 failed»
Output #2, icecast, to 'icecast://source:${secret.password()}@«radio.reelhaven.internal:8000/commentary»':
[srt @ 0x55d1c410] «ERROR:BADSECRET Incorrect passphrase»
`),
  podLog("streaming Rails accounts log", () => `I, [2025-12-01T12:00:00.101 #14]  INFO -- : [«${id.uuid()}»] Started PUT "«/account/password»" for 203.0.113.41
I, [2025-12-01T12:00:00.103 #14]  INFO -- :   Parameters: {"user"=>{«"password"=>"[FILTERED]"», "profile_id"=>"«${id.digits(10)}»"}}
I, [2025-12-01T12:00:00.104 #14]  INFO -- : Processing by «Users::PasswordsController#update» as HTML
D, [2025-12-01T12:00:00.150 #14] DEBUG -- : Sidekiq client connecting with {:url=>"rediss://:${secret.password()}@«jobs.cache.reelhaven.internal:6379/2»", «:pool_timeout=>5»}
D, [2025-12-01T12:00:00.220 #14] DEBUG -- : smtp_settings={:address=>"«smtp.reelhaven.internal»", :user_name=>"mailer", :password=>"${secret.symbols()}", «:authentication=>:plain»}
I, [2025-12-01T12:00:00.241 #14]  INFO -- : Enqueued mail (Job ID: «${id.hex(24)}») link=https://www.reelhaven.example/reset?reset_password_token=${secret.urlSafe(20)}
E, [2025-12-01T12:00:01.010 #14] ERROR -- : «Braintree::AuthenticationError» #<Gateway @environment=:production, @merchant_id="«${id.hex(16)}»", @private_key="${secret.hex()}">
W, [2025-12-01T12:00:02.400 #14]  WARN -- : «Can't verify CSRF token authenticity.»
`),
  podLog("streaming ingress access log", () => `198.51.100.7 - - [01/Dec/2025:12:00:00 +0000] "GET «/vod/${id.hex(32)}/1080p/seg-412.m4s» HTTP/2.0" 200 1822044 "-" "«ExoPlayerLib/2.19.1»" 0.012 «${id.hex(32)}»
198.51.100.9 - - [01/Dec/2025:12:00:00 +0000] "GET «/v1/continue-watching»?access_token=${secret.jwt()}&«limit=20» HTTP/2.0" 200 4410 "-" "-" 0.044 «${id.hex(32)}»
198.51.100.9 - - [01/Dec/2025:12:00:01 +0000] "GET /v1/browse?cursor=«${id.alnum(44)}»&«sort_key=trending» HTTP/2.0" 200 9120 "-" "-" 0.031
203.0.113.77 - - [01/Dec/2025:12:00:02 +0000] "GET «/legacy/xmltv.php»?username=hotel12&password=${secret.password()} HTTP/1.1" 200 80211 "-" "«curl/8.5.0»" 0.310
203.0.113.80 - - [01/Dec/2025:12:00:03 +0000] "POST «/hooks/encoder/complete»?secret=${secret.hex(40)} HTTP/1.1" 204 0 "-" "-" 0.008
`),
  podLog("streaming dotnet rights log", () => `info: «Microsoft.AspNetCore.DataProtection.KeyManagement.XmlKeyManager»[58]
      Creating key {«${id.uuid()}»} with creation date 2025-12-01 12:00:00Z
dbug: Rights.Sync.Bus[0]
      Connecting to Endpoint=«sb://avails.reelhaven.example/»;«SharedAccessKeyName=avails-listen»;SharedAccessKey=${secret.base64()}
dbug: Rights.Sync.Soap[0]
      ${xml({ "wsse:UsernameToken": { "wsse:Username": "«reelhaven-avails»", "wsse:Password": secret.human() } })}
fail: Rights.Sync.Blob[0]
      GET «https://files.lanternfilms.example/avails/2025-12.xlsx»?«sv=2023-11-03»&sp=r&se=2026-06-01T00%3A00%3A00Z&sig=${secret.alnum(43)}%3D timed out
fail: Rights.Api.Auth[0]
      «IDX10503: Signature validation failed. Token does not have a kid.»
         at Rights.Sync.Worker.«ExecuteAsync(CancellationToken stoppingToken)»
`),
  queryApi("streaming Loki gateway lines", () => ({
    resultType: "streams", result: [lokiStream({ namespace: "gateway", app: "graphql", pod: "«graphql-6b7d9c44f-m8r2t»" }, [
      json({ level: 30, reqId: `«${id.uuid()}»`, req: { url: "/graphql", headers: { cookie: `«locale=en-GB»; rh_session=${secret.urlSafe(48)}`, traceparent: `«00-${id.hex(32)}-${id.hex(16)}-01»` } }, persistedQuery: { sha256Hash: `«${id.hex(64)}»` }, msg: "incoming request" }),
      json({ level: 20, operationName: "«ChangePassword»", variables: { currentPassword: secret.human(), newPassword: secret.symbols() }, msg: "«Password does not meet the strength policy»" }),
      json({ level: 20, msg: "upstream reply", body: json({ access_token: secret.alnum(56), token_type: "Bearer", scope: "«catalog:read playback:start»", expires_in: 3600 }) }),
      json({ level: 40, authorization: "«[Redacted]»", tokenSource: "«query-string»", msg: "«missing bearer token»" }),
    ])],
  })),
  queryApi("streaming Loki chat lines", () => ({
    resultType: "streams", result: [
      lokiStream({ app: "watch-party", filename: `«/var/log/pods/data_party-0_${id.uuid()}/phoenix/0.log»` }, [
        `12:00:00.120 [info] CONNECTED TO «PartyWeb.UserSocket» in 212us Parameters: %{"token" => "SFMyNTY.${secret.urlSafe(80)}", «"vsn" => "2.0.0"»}`,
        `12:00:00.300 [error] GenServer terminating, state: [hostname: "«chat.db.reelhaven.internal»", username: "party", password: "${secret.human()}", «pool_size: 20»]`,
        `12:00:00.301 request_id=«F${id.alnum(19)}» [error] «FATAL 28P01 (invalid_password)»`,
      ]),
      lokiStream({ app: "beacon-collector" }, [
        `2025-12-01T12:00:01Z DEBUG «collector::sink»: ClickhouseConfig { url: "«https://ch.reelhaven.internal:8443»", user: "beacons", password: Some("${secret.password()}"), «sharding_key: "session_id"» }`,
      ]),
    ],
  })),
  queryApi("streaming Loki host lines", () => ({
    resultType: "streams", result: [lokiStream({ job: "journal", host: "«playout-02.reelhaven.internal»", boot_id: `«${id.hex(32)}»` }, lines(`
sshd[2211]: «Failed password for invalid user admin from 203.0.113.200 port 40122»
sshd[2240]: Accepted publickey for deploy from 10.30.0.5 port 51880 ssh2: ED25519 «SHA256:${id.alnum(43)}»
sudo[2262]: deploy : TTY=pts/0 ; «PWD=/opt/playout/releases» ; USER=root ; COMMAND=/usr/bin/ipmitool -H «10.30.8.12» -U ADMIN -P ${secret.password()} chassis status
sudo[2290]: deploy : TTY=pts/0 ; USER=root ; COMMAND=/usr/bin/sshpass -p ${secret.human()} scp «schedule.bxf» ops@backup-playout:
CRON[2301]: (root) CMD (curl -s -H "X-Auth-Token: ${secret.hex()}" «https://nms.reelhaven.internal/api/v0/devices»)
systemd[1]: «Started Forward Password Requests to Wall Directory Watch.»`))],
  })),
  queryApi("streaming probe series", () => ({
    resultType: "vector", result: [
      { __name__: "probe_success", job: "«blackbox-manifests»", instance: `«https://origin.reelhaven.example/live/news/master.m3u8»?api_key=${secret.alnum()}` },
      { __name__: "redis_up", addr: `redis://:${secret.password()}@«concurrency.cache.reelhaven.internal:6379»` },
      { __name__: "kube_secret_info", namespace: "drm", secret: "«widevine-service-cert»", uid: `«${id.uuid()}»` },
      { __name__: "redis_key_size", key: "«queue:transcode:high»", db: "db0" },
      { __name__: "auth_token_validations_total", token_type: "«device_refresh»", result: "«bad_signature»" },
      { __name__: "player_build_info", revision: `«${id.commit()}»`, goversion: "«go1.23.4»" },
    ].map((metric) => ({ metric, value: [1764590400, "1"] })),
  })),
  queryApi("streaming scrape targets", () => ({
    activeTargets: [
      { discoveredLabels: { __address__: "«wowza-1.reelhaven.internal:8087»", __param_token: secret.alnum(36), __meta_ec2_instance_id: `«i-0${id.hex(16)}»` }, scrapePool: "«media-servers»", health: "down", lastError: "«server returned HTTP status 401 Unauthorized»" },
      { discoveredLabels: { __meta_kubernetes_pod_annotation_checksum_secrets: `«${id.hex(64)}»`, __meta_kubernetes_pod_label_pod_template_hash: "«5f7b8d9c66»", __param_target: `postgresql://exporter:${secret.password()}@«ratings.db.reelhaven.internal:5432/postgres»`, __param_auth_module: "«readonly_rds»" }, health: "up", lastError: "" },
    ], droppedTargets: [],
  })),
];
