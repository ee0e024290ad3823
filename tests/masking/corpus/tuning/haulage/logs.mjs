// A freight company's logs, from CloudWatch, pods and Loki.

import { id, secret } from "../../values.mjs";
import { awsJson, filteredLogEvents, json, lines, logEvents, lokiStream, podLog, queryApi } from "../../wire.mjs";

export default [
  logEvents("dotnet service log", () => [
    `info: Startup[0] Using connection «Host=loads-pg;Port=5432»;Username=loads;Password=${secret.symbols()};«Pooling=true»`,
    "fail: JwtBearerHandler[1] «IDX10223: Lifetime validation failed. The token is expired.» ValidTo: '«12/01/2025 09:12:44»'",
    `info: JwtBearerHandler[7] «IDX10503: Signature validation failed.» Keys tried: KeyId: '«${id.alnum(27)}»'`,
    "   at «Loads.Api.TokenService.RefreshAsync(String refreshToken, CancellationToken cancellationToken)» in «/src/Auth/TokenService.cs:line 74»",
    json({ "@t": "2025-12-01T09:13:00Z", "@mt": "«Calling {Carrier} with {ApiKey}»", Carrier: "«Estes»", ApiKey: secret.uuid(), "@tr": `«${id.hex(32)}»`, ConnectionId: `«0HN${id.upper(10)}»` }),
    `dbug: SmtpOptions { «Host = smtp.office365.com», «UserName = noreply@haulage.example», Password = ${secret.human()}, «UseSsl = True» }`,
    `info: HttpClient[100] Sending PUT «https://haulagedocs.blob.core.windows.net/bol/88120.pdf»?«sv=2022-11-02»&«se=2025-12-02T00%3A00%3A00Z»&sp=w&sig=${secret.alnum(43)}%3D`,
    `info: Request starting GET «/hubs/dispatch?id=${id.alnum(22)}»&access_token=${secret.jwt()}`,
    "warn: «Login failed for user 'loads_ro'. Reason: Password did not match that for the login provided.»",
    `warn: DataProtection[35] «No XML encryptor configured. Key {${id.uuid()}} may be persisted in unencrypted form.»`,
  ]),
  filteredLogEvents("API execution log", "e4d909c290d0fb1c", () => lines(`
Extended Request Id: «${id.base64(11)}»
API Key ID: «${id.hex(10)}»
«API Key authorized because method 'POST /tenders' requires API Key»
Method request headers: {«Accept=application/xml», x-partner-token=${secret.alnum(36)}, «X-Forwarded-For=203.0.113.9»}
Method request body before transformations: <Login><UserId>«SCAC-HLGE»</UserId><Password>${secret.human()}</Password><AccessLicenseNumber>${secret.hex(16)}</AccessLicenseNumber></Login>
Endpoint request headers: {X-Amz-Security-Token=${secret.awsSession()}, «X-Amz-Source-Arn=arn:aws:execute-api:us-east-2:444455556666:a1b2c3/prod/POST/tenders»}
Endpoint response body: {"accessToken": "${secret.urlSafe(64)}", «"expiresIn": 7199», «"tokenType": "bearer"», "nextPageToken": "«${id.alnum(44)}»"}
Method request query string: {«scac=HLGE», pwd=${secret.human()}}
Endpoint response headers: {«WWW-Authenticate=Bearer realm="tenders", error="invalid_token"», x-amzn-RequestId=«${id.uuid()}»}`)),
  logEvents("pipeline task log", () => lines(`
[2025-12-01, 02:00:04 UTC] {base.py:84} INFO - «Using connection ID 'tms_oracle' for task execution.»
[2025-12-01, 02:00:04 UTC] {base.py:73} INFO - Host: «ora.internal», Login: «etl_reader», «Password: ***», extra: {'wallet_password': '${secret.human()}'}
[2025-12-01, 02:00:05 UTC] {subprocess.py:75} INFO - Running command: ['sqoop', 'import', '--username', '«sqoop_svc»', '--password', '${secret.human()}', '--split-by', '«LOAD_KEY»']
[2025-12-01, 02:00:09 UTC] {sql.py:470} INFO - COPY fuel FROM '«s3://haulage-etl/fuel/manifest»' CREDENTIALS 'aws_access_key_id=«${id.accessKey()}»;aws_secret_access_key=${secret.awsKey()}' «GZIP MANIFEST»
[2025-12-01, 02:00:11 UTC] {logging_mixin.py:188} INFO - environ({'AIRFLOW_HOME': '«/usr/local/airflow»', 'DBT_ENV_SECRET_PASS': '${secret.password()}', 'GPG_KEY': '«${id.hex(40).toUpperCase()}»', 'AIRFLOW_CONN_DW': 'redshift://dbt:${secret.urlEncoded()}@«dw.internal:5439»'})
[2025-12-01, 02:00:12 UTC] {logging_mixin.py:188} INFO - Namespace(«dry_run=False», token='${secret.hex(40)}', «key_column='pro_number'»)
[2025-12-01, 02:00:14 UTC] {taskinstance.py:2905} ERROR - «snowflake.connector.errors.DatabaseError: 250001 (08001): Incorrect username or password was specified.»
    «conn = connect(user=user, password=password, account=account)»
[2025-12-01, 02:00:15 UTC] {logging_mixin.py:188} INFO - send: b'GET /v1/trips HTTP/1.1\\r\\nHost: «api.eld.example»\\r\\nX-Api-Key: ${secret.alnum(40)}\\r\\n«Accept-Encoding: gzip»\\r\\n\\r\\n'
[2025-12-01, 02:00:16 UTC] {xcom.py:200} INFO - «Pushed key=return_value» for «run_id=scheduled__2025-12-01T02:00:00+00:00»
[2025-12-01, 02:00:17 UTC] {util.py:31} INFO - Got token: ${secret.alnum(48)}
[2025-12-01, 02:00:18 UTC] {credentials.py:1147} INFO - «Found credentials from IAM Role: mwaa-execution»`)),
  awsJson("audit insights", "logs:GetQueryResults", () => ({
    results: [
      { "@message": `20251201 09:00:01,tms,admin,10.40.2.7,QUERY,tms,'SET PASSWORD FOR «yard@localhost» = "${secret.human()}"',0` },
      { "@message": `LOG:  statement: CREATE USER MAPPING «FOR reports SERVER tms» OPTIONS (user '«fdw_user»', password '${secret.symbols()}')` },
      { "@message": "LOG:  duration: 912.4 ms  statement: «SELECT id FROM api_tokens WHERE token_hash = $1 AND revoked_at IS NULL»" },
      { "detail.clientSecret": secret.alnum(44), "detail.clientId": `«${id.uuid()}»`, "detail.authFlow": "«USER_SRP_AUTH»" },
      { "@message": json({ verb: "create", objectRef: { resource: "serviceaccounts", subresource: "token", name: "«ebs-csi-controller-sa»" }, auditID: `«${id.uuid()}»`, annotations: { "authorization.k8s.io/decision": "«forbid»", "authentication.kubernetes.io/credential-id": `«JTI=${id.uuid()}»` } }) },
    ].map((row) => Object.entries({ ...row, "@ptr": `«Cl8KJgoi${id.base64(66)}»` }).map(([field, value]) => ({ field, value }))),
    status: "Complete",
  })),
  podLog("runner log", () => `Running with gitlab-runner 17.5.2 («${id.hex(8)}»)
\u001b[32;1m$ «echo "$CI_REGISTRY_PASSWORD" | docker login -u gitlab-ci-token --password-stdin»\u001b[0;m
\u001b[0KDEPLOY_TOKEN=${secret.gitlab("dt")}\u001b[0m
declare -x ARM_CLIENT_SECRET="${secret.urlSafe(40)}"
declare -x ARM_SUBSCRIPTION_ID="«${id.uuid()}»"
declare -x CI_COMMIT_SHA="«${id.commit()}»"
declare -x «CI_JOB_TOKEN="[MASKED]"»
+ argocd login «argocd.internal» --username ci --password ${secret.password()} «--grpc-web»
+ mvn deploy -Dsonar.login=${secret.hex(40)} «-Dsonar.projectKey=haulage:router»
+ echo ${secret.docker()} | docker login -u «haulageci» --password-stdin
> Authorization: token ${secret.github("o")}
< «x-oauth-scopes: repo, read:org»
< «x-github-request-id: C4A2:1F3B:${id.hex(7).toUpperCase()}»
changed: [yard-01] => {"ansible_become_pass": "${secret.human()}", "checksum": "«${id.hex(40)}»", «"update_password": "on_create"»}
TASK [users : «Set password expiry for service accounts»] ****
      + client_secret = "${secret.alnum(34)}"
      + «key_usage     = "ENCRYPT_DECRYPT"»
      + «secret_id     = (known after apply)»
go: downloading «github.com/golang-jwt/jwt/v5 v5.2.1» «h1:${id.base64(32)}»
Restoring cache for «key yarn-${id.hex(40)}-protected»
«remote: HTTP Basic: Access denied. The provided password or token is incorrect»
`),
  podLog("tools' first start", () => `«Jenkins initial setup is required.» Please use the following password to proceed to installation:

${secret.hex()}

This may also be found at: «/var/jenkins_home/secrets/initialAdminPassword»
[Note] [Entrypoint]: GENERATED ROOT PASSWORD: ${secret.base64(24)}
[I ServerApp] «http://127.0.0.1:8888/lab»?token=${secret.hex(48)}
Unseal Key 1: ${secret.base64(33)}
Root Token: ${secret.vault()}
«Key Shares: 5», Cluster ID: «${id.uuid()}»
RootUser: «yard-minio»
RootPass: ${secret.human()}
«Password for the elastic user must be at least 6 characters»
`),
  podLog("gateway log in Rust and Elixir", () => `2025-12-01T09:30:00Z  INFO gateway: Config { «listen: 0.0.0.0:5027», nats_token: Some("${secret.alnum(30)}"), «tls_key: "/etc/gw/key.pem"», db_password: "${secret.human()}", «api_secret: None» }
2025-12-01T09:30:02Z  WARN gateway: «auth failed: unknown device» imei=«${id.digits(15)}» frame=«${id.hex(56)}»
2025-12-01T09:30:03Z  INFO gateway: connecting to mqtts://bridge:${secret.password()}@«emqx.fleet.svc:8883»
2025-12-01T09:30:04Z  INFO gateway: «token bucket empty, retry_after=250ms» partition_key=«1FUJGLDR${id.digits(9)}»
09:30:05.120 request_id=«F${id.alnum(19)}» [error] GenServer terminating, state: [hostname: "«pg.fleet.svc»", password: "${secret.human()}", «pool_size: 15»]
09:30:06.004 [info] Parameters: %{"driver" => "«D-20417»", "secret" => "${secret.alnum(22)}", «"remember_token" => "[FILTERED]"»}
09:30:07.300 [debug] stream «resume_token=${id.hex(60).toUpperCase()}» «checkpoint=${id.digits(20)}»
`),
  queryApi("fleet streams", () => ({
    resultType: "streams",
    result: [
      lokiStream({ container: "ingress", cluster: "«yard-ohio»" }, lines(`
203.0.113.5 - - "GET «/track/HLG4471902»?«lang=es»&apiKey=${secret.alnum()} HTTP/2.0" 200 «${id.hex(32)}»
203.0.113.8 - - "GET /legacy/login.php?«user=yardclerk»&passwd=${secret.human()} HTTP/1.1" 302 "«Zebra TC52»"
203.0.113.9 - - "GET «/api/loads?pageToken=${id.alnum(36)}&sortKey=pickup» HTTP/2.0" 200
203.0.113.9 - - "POST «/api/v2/auth/password/reset» HTTP/2.0" 429
203.0.113.2 - - "GET /sso?next=https%3A%2F%2F«tms.haulage.example»%2Fcb%3Faccess_token%3D${secret.alnum(40)} HTTP/2.0" 302
203.0.113.4 - - "GET «/docs/pod-7712.pdf»?Expires=1764600000&Signature=${secret.urlSafe(120)}&Key-Pair-Id=«K${id.upper(13)}» HTTP/2.0" 200`)),
      lokiStream({ app: "notifier", detected_level: "error" }, [
        json({ level: 50, err: { message: "«Unauthorized: token revoked»", config: { auth: { username: "«haulage-sms»", password: secret.hex() }, headers: { Authorization: `Bearer ${secret.sendgrid()}` } } }, reqId: `«${id.uuid()}»` }),
        json({ level: 30, msg: "«summarised delivery note»", input_tokens: 812, messageId: `«msg_01${id.alnum(22)}»`, tokenId: `«tok_${id.alnum(14)}»`, sessionCount: 4, author: "«dispatch-bot»" }),
        json({ log: `${json({ msg: "login", body: json({ username: "«r.alvarez»", newPassword: secret.symbols() }) })}\n`, stream: "stdout" }),
        `Error: «Incorrect API key provided» for client created with ${secret.anthropic()}`,
        `slack post failed «channel_not_found» token=${secret.slack()} «attempt=3»`,
      ]),
      lokiStream({ unit: "«cron.service»" }, lines(`
CRON[4410]: (root) CMD (PGPASSWORD='${secret.human()}' pg_dump «-h trips-db -p 5432» trips)
CRON[4415]: (root) CMD (ldapsearch -D «cn=sync,dc=haulage» -w ${secret.human()} «-b ou=drivers»)
CRON[4418]: «pam_unix(cron:session): session opened for user root(uid=0)»
passwd[977]: «pam_unix(passwd:chauthtok): password changed for yardclerk»
chage[981]: «changed password expiry for backup»`)),
    ],
  })),
];
