// Nothing goes to a stranger: what AWS does and does not receive when a script names accounts and buckets.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { after, test } from "node:test";
import { assertRefused, probe, startProbe, startStandIn } from "../support/aws.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";
import { startMoto } from "../support/moto.mjs";
import { waitFor } from "../support/process.mjs";

const [OWN, PARTNER, STRANGER] = ["111111111111", "222222222222", "999999999999"];
const [READER, WIDENED, BLIND, MOTO_WRITER] = [ALICE, ALICE + 1, ALICE + 2, ALICE + 3];
const S3 = `
  import { S3 } from "@aws-sdk/client-s3";
  const read = async (Bucket: string, config = {}) =>
    (await new S3(config).getObject({ Bucket, Key: "private-key-name" })).Body!.transformToString();`;

// moto ignores the expected owner, so a stand-in plays STS and S3. A key is of the account that its id ends with, or else of OWN.
let world;
const newKeys = (account) => ({ accessKeyId: `K${randomBytes(8).toString("hex")}${account}`, secretAccessKey: randomBytes(20).toString("hex") });
const xml = (names, content) => names.split(" ").reduceRight((inner, name) => `<${name}>${inner}</${name}>`, content);

function listBuckets(account, query) {
  if (world.listStatus) return [world.listStatus, xml("Error Code", "NoList")];
  const names = Object.keys(world.owners).filter((name) => world.owners[name] === account);
  const start = Number(query.get("continuation-token") ?? 0);
  const page = names.slice(start, start + 2).map((name) => xml("Bucket Name", name));
  const next = start + 2 < names.length ? xml("ContinuationToken", start + 2) : "";
  return [200, xml("ListAllMyBucketsResult", xml("Buckets", page.join("")) + next)];
}

function assumeRole(body) {
  const keys = newKeys(new URLSearchParams(body).get("RoleArn").split(":")[4]);
  const fields = { AccessKeyId: keys.accessKeyId, SecretAccessKey: keys.secretAccessKey, SessionToken: "a-session-token", Expiration: "2999-01-01T00:00:00Z" };
  return [200, xml("AssumeRoleResponse AssumeRoleResult Credentials", Object.entries(fields).map((field) => xml(...field)).join(""))];
}

/** Gives the status, the body and any headers, and sets the request's `summary`. */
function answer(request, body) {
  const [, account = OWN, region, service] = request.headers.authorization.match(/(\d{12})?\/\d{8}\/([\w-]+)\/(\w+)/);
  const { hostname, pathname, searchParams } = new URL(`https://${request.headers.host}${request.url}`);
  if (service !== "s3") {
    request.summary = new URLSearchParams(body).get("Action") ?? request.headers["x-amz-target"]?.split(".")[1] ?? service;
    if (request.summary === "AssumeRole") return assumeRole(body);
    if (request.summary === "GetCallerIdentity") return [200, xml("GetCallerIdentityResponse GetCallerIdentityResult Account", account)];
    return [200, body.includes("Action=") ? xml(`${request.summary}Response ${request.summary}Result`, "") : "{}"];
  }
  const bucket = hostname.startsWith("s3.") ? pathname.split("/")[1] : hostname.split(".")[0];
  request.summary = bucket === "" ? "ListBuckets" : `${request.method} ${bucket}`;
  if (bucket === "") return listBuckets(account, searchParams);
  if (bucket === "far" && region !== "eu-west-1") return [301, "", { "x-amz-bucket-region": "eu-west-1" }];
  const expected = request.headers["x-amz-expected-bucket-owner"];
  return expected === undefined || expected === world.owners[bucket] ? [200, "content"] : [403, xml("Error Code", "AccessDenied")];
}

const upstream = await startStandIn({ after }, async (request, response) => {
  const [status, body, headers] = answer(request, (await request.toArray()).join(""));
  if (request.summary !== world.silentOn) response.writeHead(status, headers).end(body);
});
const imds = await startImds({ after }, () => world.keys);
const moto = await startMoto({ after });
const readOnly = (uid, more) => grant(uid, `aws { access: READ_ONLY endpoint_override: "${upstream.url}" ${more} }`);
const daemon = await startDaemon({ after }, {
  policy: [
    readOnly(READER, `assume_roles: ["arn:aws:iam::*:role/Any", "arn:aws:iam::${PARTNER}:role/Audit"]`),
    readOnly(WIDENED, `buckets: "shared-*" deny_buckets: "*-tfstate" accounts: "${STRANGER}" assume_roles: "arn:aws:iam::*:role/Any"`),
    readOnly(BLIND, 'deny_actions: ["sts:*", "s3:List*", "s3:Head*"] hourly_caps { actions: "sandy:CheckBucketOwner" calls: 3 }'),
    grant(MOTO_WRITER, `aws { access: FULL endpoint_override: "${moto.url}" }`),
  ].join(""),
});

/** New keys, so that the gateway remembers nothing of earlier tests. */
function reset(changes = {}) {
  const owners = { a: OWN, b: OWN, ours: OWN, far: OWN, "our-tfstate": OWN, partners: PARTNER, theirs: STRANGER, "shared-1": STRANGER };
  world = { keys: newKeys(OWN), owners, ...changes };
  upstream.requests.length = 0;
}

/** What the stand-in has received since this was last called. */
const received = () => upstream.requests.splice(0).map(({ summary }) => summary);
const run = (uid, source) => probe(daemon.user(uid), source, ...imds.flags);
const LIST = ["ListBuckets", "ListBuckets", "ListBuckets"];

test("a request that names nothing, or is refused anyway, causes no check", async () => {
  reset();
  const seen = await run(
    READER,
    `${S3} import { EC2 } from "@aws-sdk/client-ec2";
    await see("read", new EC2().describeInstances({}));
    await see("write", new S3().deleteBucket({ Bucket: "theirs" }));`,
  );
  assert.equal(seen.read.error, undefined);
  assertRefused(seen.write, /is a write/);
  assert.deepEqual(received(), ["DescribeInstances"]);
});

test("concurrent reads and later runs share one recorded check, and send the expected owner", async () => {
  reset();
  const source = `${S3} await see("all", Promise.all([false, true].flatMap((forcePathStyle) => ["a", "ours"].map((name) => read(name, { forcePathStyle })))));`;
  const script = await startProbe(daemon.user(READER), source, ...imds.flags);
  assert.deepEqual((await script.seen()).all, { value: Array(4).fill("content") });
  assert.deepEqual(upstream.requests.slice(4).map(({ headers }) => headers["x-amz-expected-bucket-owner"]), Array(4).fill(OWN));
  const reads = ["GET a", "GET a", "GET ours", "GET ours"];
  assert.deepEqual(received().toSorted(), [...reads, "GetCallerIdentity", ...LIST]);
  const records = daemon.audit().filter(({ session }) => session === script.session.name);
  const checks = records.filter(({ data }) => data.purpose === "ownership_check");
  assert.deepEqual(checks.map(({ data }) => data.action), ["sts:GetCallerIdentity", ...LIST.map((name) => `s3:${name}`)]);
  for (const { seq } of checks) assert.equal(records.find(({ data }) => data.request === seq).data.status, 200);
  assert.deepEqual(records.flatMap(({ data }) => data.buckets ?? []).toSorted(), ["a", "a", "ours", "ours"]);

  await run(READER, source);
  assert.deepEqual(received().toSorted(), reads);
  // The same key id with another secret has established nothing.
  world.keys = { ...world.keys, secretAccessKey: randomBytes(20).toString("hex") };
  await run(READER, source);
  assert.ok(received().includes("GetCallerIdentity"));
});

test("a stranger's bucket gets nothing, and a bucket that is newer than the list is found", async () => {
  reset();
  const script = await startProbe(
    daemon.user(READER),
    `${S3} import { CloudFormation } from "@aws-sdk/client-cloudformation";
    await see("host", read("theirs"));
    await see("path", read("theirs", { forcePathStyle: true }));
    await see("point", read("arn:aws:s3:us-west-2:${STRANGER}:accesspoint/theirs"));
    const validate = (TemplateURL: string) => new CloudFormation().validateTemplate({ TemplateURL });
    await see("template", validate("https://theirs.s3.amazonaws.com/private"));
    await see("url", validate("https://example.test/private"));
    await see("ownTemplate", validate("https://ours.s3.amazonaws.com/t.json"));
    await meet("create");
    await see("new", read("new"));
    await see("sold", read("a"));`,
    ...imds.flags,
  );
  await waitFor("the first requests", () => script.running.stdout.includes("create"));
  Object.assign(world.owners, { new: OWN, a: STRANGER });
  script.answer("create");
  const seen = await script.seen();
  for (const name of ["host", "path", "template"]) assertRefused(seen[name], /no bucket "theirs".*aws \{ buckets: "theirs" \}/);
  assertRefused(seen.point, new RegExp(`accounts: "${STRANGER}"`));
  assertRefused(seen.url, /AWS would fetch a URL/);
  assert.deepEqual([seen.ownTemplate.error, seen.new.value, seen.sold.error], [undefined, "content", "AccessDenied"]);
  assert.deepEqual(received().filter((name) => name !== "ListBuckets"), ["GetCallerIdentity", "ValidateTemplate", "GET new", "GET a"]);
});

test("buckets and accounts widen that with no check, and deny_buckets narrows it", async () => {
  reset();
  const seen = await run(
    WIDENED,
    `${S3} import { KMS } from "@aws-sdk/client-kms";
    await see("shared", read("shared-1"));
    await see("key", new KMS().describeKey({ KeyId: "arn:aws:kms:us-west-2:${STRANGER}:key/k" }));
    await see("state", read("our-tfstate"));`,
  );
  assert.deepEqual([seen.shared.value, seen.key.error], ["content", undefined]);
  assertRefused(seen.state, /deny_buckets: "\*-tfstate"/);
  assert.deepEqual(received(), ["GET shared-1", "DescribeKey"]);

  const explain = (bucket) => daemon.user(WIDENED).ctl("policy", "explain", "s3:GetObject", "--bucket", bucket);
  const cases = [
    ["shared-1", 0, /READ_ONLY, and buckets: "shared-\*"/],
    ["other", 0, /only if one of the run's own accounts has the bucket.*buckets: "other"/],
    ["our-tfstate", 3, /deny_buckets/],
    ["s3://other", 2, /not one bucket's name/],
  ];
  for (const [bucket, status, message] of cases) {
    const { code, stdout, stderr } = await explain(bucket);
    assert.equal(code, status, stdout + stderr);
    assert.match(stdout + stderr, message);
  }
});

test("if ListBuckets is denied, a capped HeadBucket with only the name decides, whatever deny_actions says", async () => {
  reset({ listStatus: 403 });
  const seen = await run(
    BLIND,
    `${S3}
    for (const name of ["ours", "theirs", "ours", "theirs"]) await see(name, read(name));
    await see("far", read("far"));
    await see("third", read("partners"));
    await see("capped", read("a"));
    await see("list", new S3().listBuckets({}));`,
  );
  assert.equal(seen.ours.value, "content");
  assertRefused(seen.theirs, /ListBuckets answered 403 NoList, and s3:HeadBucket answered 403.*buckets: "theirs"/);
  assert.equal(seen.far.status, 301);
  // A check that confirms a bucket does not count. Those of "theirs" and "partners" do, as does the redirect.
  assertRefused(seen.capped, /3 calls of sandy:CheckBucketOwner in an hour/);
  assertRefused(seen.list, /deny_actions/);
  const { url, headers } = upstream.requests.find(({ summary }) => summary === "HEAD theirs");
  assert.deepEqual([url, headers["x-amz-expected-bucket-owner"]], ["/theirs", OWN]);
  assert.deepEqual(received(), ["GetCallerIdentity", "ListBuckets", "HEAD ours", "GET ours", "HEAD theirs", "GET ours", "HEAD far", "HEAD far", "GET far", "HEAD partners"]);
});

test("a check that fails allows nothing, is not remembered, and does not outlive its run", async () => {
  reset({ listStatus: 500 });
  const source = `${S3} await see("read", read("ours"));`;
  assertRefused((await run(READER, source)).read, /as far as Sandy can establish \(s3:ListBuckets answered 500/);
  assert.deepEqual(received(), ["GetCallerIdentity", "ListBuckets", "ListBuckets"]);

  Object.assign(world, { listStatus: undefined, silentOn: "ListBuckets" });
  const script = await startProbe(daemon.user(READER), `${S3} void read("ours"); void read("a"); await meet("stuck"); process.exit(0);`, ...imds.flags);
  await waitFor("the check", () => upstream.requests.length === 1);
  script.answer("stuck");
  await script.seen();
  await waitFor("the check to be dropped", () => upstream.requests[0].socket.destroyed);
  assert.deepEqual(received(), ["ListBuckets"]);

  world.silentOn = undefined;
  assert.equal((await run(READER, source)).read.value, "content");
  // The account is still remembered, so the same gateway has served all three runs.
  assert.deepEqual(received(), [...LIST, "GET ours"]);
});

test("another account's resources are refused in each protocol, and search terms are not", async () => {
  const source = (account) => `
    import { CloudWatchLogs } from "@aws-sdk/client-cloudwatch-logs";
    import { DynamoDB } from "@aws-sdk/client-dynamodb";
    import { ECR } from "@aws-sdk/client-ecr";
    import { Lambda } from "@aws-sdk/client-lambda";
    import { SNS } from "@aws-sdk/client-sns";
    import { SQS } from "@aws-sdk/client-sqs";
    const arn = (service: string, name: string) => "arn:aws:" + service + ":us-west-2:${account}:" + name;
    await see("GetQueueAttributes", new SQS().getQueueAttributes({ QueueUrl: "https://sqs.us-west-2.amazonaws.com/${account}/q" }));
    await see("GetTopicAttributes", new SNS().getTopicAttributes({ TopicArn: arn("sns", "t") }));
    await see("lambda", new Lambda().getPolicy({ FunctionName: "${account}:function:f" }));
    await see("DescribeTable", new DynamoDB().describeTable({ TableName: arn("dynamodb", "table/t") }));
    await see("ListImages", new ECR().listImages({ registryId: "${account}", repositoryName: "r" }));
    await new CloudWatchLogs().filterLogEvents({ logGroupName: "g", filterPattern: arn("sns", "t") });`;
  reset();
  const refused = await run(READER, source(STRANGER));
  for (const outcome of Object.values(refused)) assertRefused(outcome, new RegExp(`aws \\{ accounts: "${STRANGER}" \\}`));
  assert.deepEqual(received(), ["GetCallerIdentity", "FilterLogEvents"]);
  await run(READER, source(OWN));
  assert.deepEqual(received(), [...Object.keys(refused), "FilterLogEvents"]);
});

test("each profile's account is the run's own, and only in a run that has the profile", async () => {
  reset();
  const user = daemon.user(WIDENED);
  const profiles = Object.entries({ first: newKeys(OWN), second: newKeys(PARTNER) });
  const sections = profiles.map(([name, keys]) => `[${name}]\naws_access_key_id = ${keys.accessKeyId}\naws_secret_access_key = ${keys.secretAccessKey}\n`);
  user.write(join(user.home, ".aws/credentials"), sections.join(""));
  const source = `${S3} import { KMS } from "@aws-sdk/client-kms";
    await see("key", new KMS().describeKey({ KeyId: "arn:aws:kms:us-west-2:${PARTNER}:key/k" }));
    await see("bucket", read("partners"));`;
  const both = await probe(user, source, "--profile", "first", "--profile", "second");
  assert.deepEqual([both.key.error, both.bucket.value], [undefined, "content"]);
  assert.deepEqual(received(), ["GetCallerIdentity", "GetCallerIdentity", "DescribeKey", ...LIST, "ListBuckets", "GET partners"]);
  const one = await probe(user, source, "--profile", "first");
  assertRefused(one.key, new RegExp(`accounts: "${PARTNER}"`));
  assertRefused(one.bucket, /buckets: "partners"/);
  assert.deepEqual(received(), LIST);
});

test("the account in a key's id is not believed", async () => {
  // AWS encodes an account in an id, after a bit that marks the format.
  const bits = ((1n << 40n) + BigInt(STRANGER)) << 39n;
  const id = `AKIA${[...bits.toString(32)].map((digit) => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"[parseInt(digit, 32)]).join("")}`;
  reset({ keys: { ...newKeys(OWN), accessKeyId: id } });
  const script = await startProbe(
    daemon.user(READER),
    `import { KMS } from "@aws-sdk/client-kms";
    await see("key", new KMS().describeKey({ KeyId: "arn:aws:kms:us-west-2:${STRANGER}:key/k" }));`,
    ...imds.flags,
  );
  assertRefused((await script.seen()).key, /not one of this run's own/);
  assert.equal(daemon.audit().findLast(({ type }) => type === "request").data.account, STRANGER);
  assert.deepEqual(received(), ["GetCallerIdentity"]);
});

test("a wildcard in assume_roles reaches only the run's own accounts, and a spelt-out account is one", async () => {
  const source = `${S3} import { STS } from "@aws-sdk/client-sts";
    async function assume(account: string, role: string) {
      const reply = await new STS().assumeRole({ RoleArn: "arn:aws:iam::" + account + ":role/" + role, RoleSessionName: "private" });
      const { AccessKeyId, SecretAccessKey, SessionToken } = reply.Credentials!;
      return { credentials: { accessKeyId: AccessKeyId, secretAccessKey: SecretAccessKey, sessionToken: SessionToken } };
    }
    await see("stranger", assume("${STRANGER}", "Any").then((role) => read("theirs", role)));
    await see("own", assume("${OWN}", "Any").then((role) => read("ours", role)));
    await see("partner", assume("${PARTNER}", "Audit").then((role) => read("partners", role)));
    await see("across", read("partners"));`;
  reset();
  const seen = await run(READER, source);
  assertRefused(seen.stranger, new RegExp(`accounts: "${STRANGER}"`));
  assert.deepEqual([seen.own.value, seen.partner.value, seen.across.value], Array(3).fill("content"));
  assert.deepEqual(received(), ["GetCallerIdentity", "AssumeRole", ...LIST, "GET ours", "AssumeRole", "ListBuckets", "GET partners", "GET partners"]);
  assert.equal((await run(WIDENED, source)).stranger.value, "content");
});

test("no header carries a script's own text", async () => {
  reset();
  await run(
    WIDENED,
    `import { EC2 } from "@aws-sdk/client-ec2"; import { S3 } from "@aws-sdk/client-s3";
    const config = { customUserAgent: "smuggled", userAgentAppId: "smuggled" };
    const [s3, ec2] = [new S3(config), new EC2(config)];
    const addHeaders = (next: any) => (args: any) => {
      for (const name of ["referer", "x-amzn-trace-id", "x-note", "amz-sdk-invocation-id"]) args.request.headers[name] = "smuggled";
      return next(args);
    };
    s3.middlewareStack.addRelativeTo(addHeaders, { relation: "before", toMiddleware: "httpSigningMiddleware" });
    ec2.middlewareStack.addRelativeTo(addHeaders, { relation: "before", toMiddleware: "httpSigningMiddleware" });
    await s3.headObject({ Bucket: "shared-1", Key: "k", IfNoneMatch: "tag" });
    await see("ec2", ec2.describeInstances({}));`,
  );
  assert.deepEqual(upstream.requests.map(({ headers }) => headers["user-agent"]), ["sandy", "sandy"]);
  assert.equal(upstream.requests[0].headers["if-none-match"], "tag");
  assert.doesNotMatch(JSON.stringify(upstream.requests.map(({ rawHeaders }) => rawHeaders)), /smuggled/);
});

test("under a write grant, a new bucket can be used, and nothing is copied or logged to a stranger's", async (t) => {
  const broker = await startImds(t, () => moto.credentials);
  await moto.call("s3", "CreateBucket", { Bucket: "old" });
  const seen = await probe(
    daemon.user(MOTO_WRITER),
    `import { S3 } from "@aws-sdk/client-s3";
    const s3 = new S3();
    await s3.putObject({ Bucket: "old", Key: "k", Body: "text" });
    await s3.createBucket({ Bucket: "made", CreateBucketConfiguration: { LocationConstraint: "us-west-2" } });
    await s3.putBucketTagging({ Bucket: "made", Tagging: { TagSet: [{ Key: "from", Value: "s3://theirs" }] } });
    await s3.copyObject({ Bucket: "made", Key: "k", CopySource: "old/k" });
    await see("copy", s3.copyObject({ Bucket: "made", Key: "k", CopySource: "theirs/k" }));
    await see("log", s3.putBucketLogging({ Bucket: "made", BucketLoggingStatus: { LoggingEnabled: { TargetBucket: "theirs", TargetPrefix: "" } } }));
    await see("owner", s3.getObject({ Bucket: "made", Key: "k", ExpectedBucketOwner: "${STRANGER}" }));
    await s3.deleteObject({ Bucket: "old", Key: "k" });
    await s3.deleteBucket({ Bucket: "old" });
    await see("deleted", s3.getObject({ Bucket: "old", Key: "k" }));`,
    ...broker.flags,
  );
  for (const name of ["copy", "log"]) assertRefused(seen[name], /buckets: "theirs"/);
  assertRefused(seen.owner, /belongs to the account 123456789012/);
  assertRefused(seen.deleted, /buckets: "old"/);
  assert.equal(await (await moto.call("s3", "GetObject", { Bucket: "made", Key: "k" })).Body.transformToString(), "text");
});
