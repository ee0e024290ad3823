// An online shop's logs, from CloudWatch, pods and Loki.

import { id, secret } from "../../values.mjs";
import { awsJson, filteredLogEvents, json, lines, logEvents, lokiStream, podLog, queryApi } from "../../wire.mjs";

export default [
  logEvents("node function log", () => [
    `START RequestId: «${id.uuid()}» Version: $LATEST\n`,
    `INFO\tconfig {\n  host: '«orders.internal»',\n  password: '${secret.human()}',\n  «connectionLimit: 10»,\n  apiKey: '${secret.alnum()}',\n  «token: undefined»\n}\n`,
    `INFO\tevent ${json({ path: "«/v1/login»", headers: { authorization: `Bearer ${secret.jwt()}`, "x-api-key": secret.alnum(40), cookie: `connect.sid=s%3A${secret.alnum()}`, "x-amzn-trace-id": `«Root=${id.xray()}»` }, body: json({ email: "«ana@example.com»", password: secret.symbols() }) })}\n`,
    `ERROR\tAxiosError: «Request failed with status code 401» _header: 'POST /v1/charges HTTP/1.1\\r\\nAuthorization: Bearer ${secret.stripe("rk")}\\r\\n«User-Agent: axios/1.7.7»\\r\\n'`,
    "ERROR\t«JsonWebTokenError: invalid signature»\n    at «/var/task/node_modules/jsonwebtoken/verify.js:171:19»",
    "WARN\t«TokenExpiredError: jwt expired»", "ERROR\t«SyntaxError: Unexpected token < in JSON at position 0»",
    `INFO\tusage «{"prompt_tokens":1841,"completion_tokens":212}» id=«chatcmpl-${id.alnum(29)}»`,
    `INFO\tsent «reset link to user 88412»: https://shop.example/reset?token=${secret.hex(48)}`,
    `REPORT RequestId: «${id.uuid()}»\t«Duration: 812.44 ms»\tXRAY TraceId: «${id.xray()}»\tSegmentId: «${id.hex(16)}»`,
  ]),
  filteredLogEvents("python worker log", "worker/app/1", () => lines(`
[DEBUG] settings: {'DB_USER': '«worker_rw»', 'DB_PASSWORD': '${secret.symbols()}', «'TOKEN_LEEWAY': 30», 'SENTRY_AUTH_TOKEN': '${secret.hex(64)}'}
[ERROR] psycopg2.OperationalError: FATAL:  «password authentication failed for user "worker"»
[INFO] connecting with dsn «host=stock-db port=5432» user=stock password=${secret.human()} «sslmode=require»
[INFO] Settings(«env='prod'», secret_key='${secret.urlSafe(50)}', «smtp_password=SecretStr('**********')», «algorithm='HS256'»)
[DEBUG] urllib3: "GET «/maps/api/geocode/json?address=Dublin»&key=${secret.google()} HTTP/1.1" 200
[ERROR] botocore.exceptions.ClientError: «(ExpiredToken) when calling the PutObject operation: The provided token has expired.»
[ERROR] «KeyError: 'access_token'»
  File "/app/auth.py", line 41, in refresh: «token = response.json()["token"]»
[DEBUG] Response body: b'<AccessKeyId>«${id.sessionKey()}»</AccessKeyId><SecretAccessKey>${secret.awsKey()}</SecretAccessKey><SessionToken>${secret.awsSession()}</SessionToken>'
[INFO] Task «orders.tasks.capture[${id.uuid()}]» succeeded in 0.41s
[INFO] cache miss «key=product:88213:price:EUR»
[ERROR] 404 Client Error for url: https://api.telegram.org/bot${secret.telegram()}/«sendMessage»
[INFO] fetching page 4 «next_token=${id.alnum(48)}»
[WARNING] «Invalid password: too short»
[INFO] created user «tmp_support» with password ${secret.password()}`)),
  logEvents("build log", () => lines(`
[Container] 2025/12/01 12:00:03 «CODEBUILD_RESOLVED_SOURCE_VERSION=${id.commit()}»
+ export TF_VAR_db_password=${secret.human()}
+ git clone https://x-access-token:${secret.github("s")}@«github.com/shop/infra.git»
+ curl -s -H 'PRIVATE-TOKEN: ${secret.gitlab()}' «https://git.shop.example/api/v4/projects/41»
+ helm upgrade cart ./chart --set db.password=${secret.password()},«image.tag=4.12.0» «--timeout 10m»
+ kubectl create secret generic «smtp-login» --from-literal=password=${secret.human()}
+ aws configure set aws_secret_access_key ${secret.awsKey()}
Step 4/12 : ARG GITHUB_PAT=${secret.githubFineGrained()}
«WARNING! Your password will be stored unencrypted in /root/.docker/config.json.»
4.12.0: digest: «${id.digest()}» size: 2841
npm http fetch GET 200 «https://registry.npmjs.org/js-tokens/-/js-tokens-4.0.0.tgz» integrity «sha512-${id.base64(64)}»
      ~ «master_password = (sensitive value)»
«aws_secretsmanager_secret.db: Refreshing state...» [id=«arn:aws:secretsmanager:eu-west-1:111122223333:secret:db-Xk29fa»]
«PASS: TestPasswordPolicy (0.02s)»
+ docker run «-p 8080:80» -e ADMIN_SECRET=${secret.human()} «-u 1000:1000» smoke`)),
  awsJson("gateway insights", "logs:GetQueryResults", () => ({
    results: [
      { path: "«/v2/cart»", "headers.authorization": `Bearer ${secret.urlSafe(48)}`, requestId: `«${id.base64(11)}»` },
      { "@message": `10.0.1.4 "GET /feed.xml?«format=rss»&api_key=${secret.hex()}&«page=2» HTTP/1.1" 200 "«Mozilla/5.0 (X11; Linux x86_64)»"` },
      { "@message": `POST /oauth/token «grant_type=client_credentials»&«client_id=warehouse-sync»&client_secret=${secret.alnum(40)}` },
      { password: secret.human(), username: "«j.okafor»", total_tokens: "«918273»" },
      { "@message": `redirect https://shop-invoices.s3.amazonaws.com/«2025/inv-4471.pdf»?AWSAccessKeyId=«${id.accessKey()}»&Signature=${secret.alnum(27)}%3D&«Expires=1764594000»` },
    ].map((row) => Object.entries({ ...row, "@ptr": `«CmAKJwoj${id.base64(72)}»` }).map(([field, value]) => ({ field, value }))),
    statistics: { bytesScanned: 8812342, recordsMatched: 5, recordsScanned: 41022 }, status: "Complete",
  })),
  podLog("spring service log", () => `Picked up JAVA_TOOL_OPTIONS: «-Xmx1536m» -Dspring.redis.password=${secret.human()} «-Dserver.ssl.key-alias=cart»
12:00:01.114  WARN UserDetailsServiceAutoConfiguration : Using generated security password: ${secret.uuid()}
12:00:01.530 DEBUG HikariConfig : jdbcUrl.........jdbc:sqlserver://«erp-db:1433»;user=cart;password=${secret.password()};«encrypt=true»
12:00:02.002  INFO ProducerConfig values:
\t«ssl.key.password = null»
\t«sasl.jaas.config = [hidden]»
\t«ssl.keystore.type = JKS»
\t«sasl.oauthbearer.token.endpoint.url = https://idp.shop.example/token»
12:00:03.420  INFO [cart,«${id.hex(32)}»,«${id.hex(16)}»] LoginRequest(«username=mlopez», password=${secret.human()}, «rememberMe=true»)
12:00:03.771 DEBUG org.apache.http.headers : http-outgoing-3 >> Authorization: Basic ${secret.basic("erp")}
12:00:03.790 DEBUG org.apache.http.headers : http-outgoing-3 << Set-Cookie: JSESSIONID=${secret.hex()}; «Path=/; HttpOnly»
12:00:03.801 DEBUG org.apache.http.wire : >> "<wsse:Username>«shop_edi»</wsse:Username><wsse:Password Type="PasswordText">${secret.human()}</wsse:Password>"
«org.springframework.security.authentication.BadCredentialsException: Bad credentials»
\tat «org.springframework.security.web.authentication.UsernamePasswordAuthenticationFilter.attemptAuthentication(UsernamePasswordAuthenticationFilter.java:85)»
12:00:05.000 ERROR «duplicate key value violates unique constraint "cart_pkey"» Detail: «Key (id)=(99120) already exists.»
12:00:06.000  INFO «Refreshing token: expires in 300 seconds»
`),
  podLog("go service log", () => `level=info msg="starting" version=«v1.42.0» commit=«${id.commit()}»
level=debug msg="loaded config" cfg="{«Addr::8080» DBPassword:${secret.human()} «TokenTTL:15m0s» SigningKey:${secret.hex(64)}}"
level=error msg="dial failed" dsn="stock:${secret.password()}@«tcp(stock-db:3306)/stock?parseTime=true»"
level=debug msg="request" headers="map[Accept:[«application/json»] X-Auth-Token:[${secret.alnum()}]]"
level=warn msg="«failed to refresh token: context deadline exceeded»" «auth_method=kubernetes» trace_id=«${id.hex(32)}»
level=info msg="renewed lease" lease_id=«database/creds/stock/${id.alnum(24)}» «token_ttl=2764800»
{"level":"error","msg":"Post \\"${secret.discordWebhook()}\\": «dial tcp: i/o timeout»","caller":"«notify/send.go:88»"}
{"level":"info","msg":"vault login","client_token":"${secret.vault()}","policies":["«stock-read»"],"traceparent":"«00-${id.hex(32)}-${id.hex(16)}-01»"}
E1201 12:00:09.120 reflector.go:150] «failed to list *v1.Secret: secrets is forbidden»: User "«system:serviceaccount:shop:stock»"
`),
  queryApi("shop streams", () => ({
    resultType: "streams",
    result: [
      lokiStream({ app: "backoffice", pod: "«backoffice-6f7c8d9b4-qq2lm»" }, lines(`
[«${id.uuid()}»] Parameters: {"user"=>{"email"=>"«li@example.com»", «"password"=>"[FILTERED]"», "api_secret"=>"${secret.hex(40)}"}}
User Load (0.8ms) «SELECT "users".* FROM "users" WHERE "users"."reset_password_token" = $1»
«Can't verify CSRF token authenticity.»
Redis::CannotConnectError (redis://:${secret.human()}@«jobs-redis:6379/2»)
PHP Warning: Array ( [db_user] => «wp_blog» [db_pass] => ${secret.human()} )`)),
      lokiStream({ job: "postgres", filename: "«/var/log/postgresql/postgresql.log»" }, lines(`
LOG:  statement: CREATE ROLE «analyst» LOGIN PASSWORD '${secret.human()}' «VALID UNTIL '2026-06-01'»;
LOG:  «connection authenticated: identity="app" method=scram-sha-256»
DETAIL:  «Password does not match for user "metabase".»`)),
      lokiStream({ job: "syslog" }, lines(`
sshd[811]: «Failed password for invalid user admin from 198.51.100.7» port 50122 ssh2
sshd[902]: Accepted publickey for ops: ED25519 «SHA256:${id.alnum(43)}»
sudo: ops : TTY=pts/0 ; «PWD=/home/ops» ; USER=root ; COMMAND=/usr/bin/mysqladmin --password=${secret.human()} «flush-hosts»
kubeadm join «10.0.0.10:6443» --token ${id.hex(6)}.${secret.hex(16)} --discovery-token-ca-cert-hash «${id.digest()}»`)),
    ],
  })),
];
