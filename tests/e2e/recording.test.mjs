// What the gateway keeps of each request and reply, and what it tells the audit log about them.
import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startProbe, startStandIn } from "../support/aws.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";

const [PASSWORD, INJECTED] = ["plum-tree", "injected"].map((word) => `${word}-${randomBytes(6).toString("hex")}`);
const [REAL_KEY, ROLE_KEY] = [randomBytes(20).toString("hex"), randomBytes(20).toString("hex")];
const LARGE = Buffer.alloc((16 << 20) + 1);
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

const ASSUMED = `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>role-key-id</AccessKeyId>
  <SecretAccessKey>${ROLE_KEY}</SecretAccessKey><SessionToken>token-${ROLE_KEY}</SessionToken>
  <Expiration>${new Date(Date.now() + 3_600_000).toISOString()}</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`;
const uploads = [];

const upstream = await startStandIn({ after }, async (request, response) => {
  const { url, headers } = request;
  const body = Buffer.concat(await request.toArray());
  if (url === "/upload") uploads.push(sha256(body));
  if (url === "/large") return response.end(LARGE);
  if (url === "/endless") return response.write("first\n");
  if (url === "/broken") return response.write("first\n", () => response.destroy());
  if (url.endsWith("/login")) return response.end(`password=${PASSWORD}\n`);
  if (body.includes("Action=AssumeRole")) return response.end(ASSUMED);
  if (body.includes("Action=")) return response.writeHead(400).end("<Response><Error><Code>InvalidInstanceID.NotFound</Code></Error></Response>");
  if (headers["x-amz-copy-source"]) return response.end("<Error><Code>AccessDenied</Code><Message>no</Message></Error>");
  if (headers["x-amz-target"]) return response.writeHead(400).end('{"__type":"com.amazonaws#ResourceNotFoundException","message":"no"}');
  return response.end("{}");
});
const daemon = await startDaemon({ after });
const user = daemon.user();
const secretFile = join(daemon.root, "injected");
writeFileSync(secretFile, INJECTED, { mode: 0o600 });
const to = `port: 80 connect_to: "127.0.0.1:${upstream.port}" methods: "*"`;
await daemon.reload(grant(ALICE, `
  aws { access: READ_ONLY endpoint_override: "${upstream.url}" buckets: "data" allow_actions: "s3:CopyObject"
        assume_roles: "arn:aws:iam::222222222222:role/reader" }
  egress { host: "wiki.test" ${to} }
  egress { host: "keyed.test" ${to} inject_header { name: "x-team" file: "${secretFile}" } }
  masking { unmasked_actions: "GET wiki.test:80/open/*" }`));
const profile = (name) => `[${name}]\naws_access_key_id = key-of-${name}\naws_secret_access_key = ${REAL_KEY}\n`;
user.write(join(user.home, ".aws/credentials"), profile("dev") + profile("prod"));

/** The run's requests as `exec show` gives them, each with the `response` record's data. */
async function requestsOf(session) {
  const records = daemon.audit().filter((record) => record.session === session.name);
  const { run } = records.find(({ type }) => type === "run_start");
  const { requests } = (await user.ctl("exec", "show", run, "--replies", "--json")).json;
  const dataOf = (matches) => records.find(matches)?.data;
  return requests
    .filter(({ purpose }) => !purpose)
    .map((shown) => Object.assign(shown, {
      digest: dataOf(({ seq }) => seq === shown.seq).requestSha256,
      response: dataOf(({ type, data }) => type === "response" && data.request === shown.seq),
    }));
}

async function sh(command) {
  const session = await user.session();
  const { code, stdout, stderr } = await user.ctl("sh", "--session", session.name, "-c", command);
  assert.equal(code, 0, stderr);
  return { stdout, requests: await requestsOf(session) };
}

test("a request is kept masked and in one form, with no credential", async () => {
  const { requests } = await sh(`
    curl -s 'http://keyed.test/api/v1/query?time=1&query=sum(up)+by+(job)&password=${PASSWORD}' -u ada:${PASSWORD} -A one
    curl -s 'http://keyed.test/api/v1/query?password=${PASSWORD}&query=sum%28up%29%20by%20%28job%29&time=1' -A two
    curl -s http://wiki.test/ -H 'X-Api-Key: ${PASSWORD}' -d '{"user":"ada","password":"${PASSWORD}"}'
    curl -s http://wiki.test/ -d 'Tags.1.Value=${PASSWORD}&Tags.1.Key=DB_PASSWORD'
    printf 'k8s\\0password=${PASSWORD}' | curl -s http://wiki.test/ --data-binary @-`);
  const [first, second, json, form, binary] = requests;
  assert.equal(first.request, "GET http://keyed.test/api/v1/query?password=[masked]&query=sum(up)%20by%20(job)&time=1\naccept: */*\n\n");
  assert.equal(first.digest, sha256(first.request));
  assert.equal(second.digest, first.digest);
  assert.equal(first.about, "sum(up) by (job)");
  assert.match(json.request, /\nx-api-key: \[masked\]\n\n\{"user":"ada","password":"\[masked\]"\}$/);
  assert.match(form.request, /\n\nTags\.1\.Value=\[masked\]&Tags\.1\.Key=DB_PASSWORD$/);
  assert.match(binary.request, /\n\n\[not kept: a body that is not text\]$/);
  assert.ok(upstream.requests.some(({ headers }) => headers["x-team"] === INJECTED));
  assert.doesNotMatch(JSON.stringify([requests, daemon.audit()]), new RegExp(`${PASSWORD}|${INJECTED}`));
});

test("a long upload arrives whole, and only its start is kept", async () => {
  const { stdout, requests } = await sh(`
    seq 400000 >/tmp/numbers && sha256sum </tmp/numbers
    curl -s http://wiki.test/upload -T /tmp/numbers
    curl -s http://wiki.test/upload -T - -H Expect: </tmp/numbers`);
  assert.deepEqual(uploads, Array(2).fill(stdout.slice(0, 64)));
  for (const { request } of requests) {
    assert.match(request, /\n\n1\n2\n3\n[^]*\n\[not kept: the rest of (2688895 bytes|the body)\]$/);
    assert.ok(request.length < 17_000);
  }
});

test("a reply is kept as far as it was sent, or else its digest says why not", async () => {
  const { requests } = await sh(`
    curl -s http://wiki.test/login http://wiki.test/open/login http://wiki.test/large >/dev/null
    curl -s http://wiki.test/broken
    read -r line < <(exec curl -sN http://wiki.test/endless); kill $!`);
  const [masked, unmasked, large, broken, endless] = requests;
  assert.equal(masked.reply, "password=[masked]\n");
  assert.deepEqual([unmasked.reply, unmasked.replySha256, unmasked.response.notKept], [undefined, undefined, "unmasked"]);
  assert.deepEqual([large.reply, large.response.notKept, large.replySha256], [undefined, "size", sha256(LARGE)]);
  assert.deepEqual([broken.reply, endless.reply], ["first\n", "first\n"]);
  assert.ok(broken.error && endless.error);
});

test("calls to AWS are kept with their identity, subject and error code, refused ones too", async () => {
  const run = await startProbe(user, `
    import { CloudWatchLogs } from "@aws-sdk/client-cloudwatch-logs";
    import { ElasticLoadBalancingV2 } from "@aws-sdk/client-elastic-load-balancing-v2";
    import { S3 } from "@aws-sdk/client-s3";
    import { STS } from "@aws-sdk/client-sts";
    const input = { logGroupName: "/ecs/web", filterPattern: "ERROR", limit: 5 };
    for (const profile of ["dev", "dev", "prod"]) await see("logs", new CloudWatchLogs({ profile }).filterLogEvents(input));
    await see("write", new CloudWatchLogs({ profile: "dev" }).deleteLogGroup({ logGroupName: "/ecs/web" }));
    await see("copy", new S3({ profile: "dev", maxAttempts: 1 }).copyObject({ Bucket: "data", Key: "a b/c.txt", CopySource: "data/old" }));
    const { Credentials: keys } = await new STS({ profile: "dev" }).assumeRole({ RoleArn: "arn:aws:iam::222222222222:role/reader", RoleSessionName: "look" });
    const credentials = { accessKeyId: keys!.AccessKeyId!, secretAccessKey: keys!.SecretAccessKey!, sessionToken: keys!.SessionToken! };
    await see("role", new STS({ credentials }).getCallerIdentity());
    const Conditions = [{ Field: "http-header", HttpHeaderConfig: { HttpHeaderName: "X-Origin", Values: ["plum-tree-${Date.now() % 9973}x"] } }];
    await see("rule", new ElasticLoadBalancingV2({ profile: "dev" }).modifyRule({ RuleArn: "rule", Conditions }));`, "--profile", "dev", "--profile", "prod");
  await run.seen();
  const requests = await requestsOf(run.session);
  const [dev, again, prod, refused, copy, assume, asRole, rule] = requests;
  assert.deepEqual([dev.about, dev.errorCode], ["/ecs/web, ERROR", "ResourceNotFoundException"]);
  assert.equal(again.digest, dev.digest);
  assert.equal(prod.request, dev.request.replace("sandy-identity: profile dev", "sandy-identity: profile prod"));
  assert.notEqual(prod.digest, dev.digest);
  assert.deepEqual([refused.decision, refused.about], ["refused", "/ecs/web"]);
  assert.match(refused.request, /DeleteLogGroup[^]*\{"logGroupName":"\/ecs\/web"\}$/);
  assert.deepEqual([copy.about, copy.status, copy.errorCode], ["data/a b/c.txt", 200, "AccessDenied"]);
  assert.match(assume.reply, /<AccessKeyId>ASIASANDY/);
  assert.match(asRole.request, /\nsandy-identity: role arn:aws:iam::222222222222:role\/reader\n/);
  assert.equal(asRole.errorCode, "InvalidInstanceID.NotFound");
  assert.match(rule.request, /HttpHeaderConfig\.Values\.member\.1=\[masked\]/);
  assert.doesNotMatch(JSON.stringify(requests), new RegExp(`${REAL_KEY}|${ROLE_KEY}|Signature=`));
});
