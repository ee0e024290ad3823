// A host whose clock is hours away from AWS's. AWS is a stand-in with a clock of its own, behind a proxy that looks nothing up.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { probe, startStandIn } from "../support/aws.mjs";
import { ALICE, Daemon, grant } from "../support/daemon.mjs";
import { HTTP, assertReply, startProxy } from "../support/egress.mjs";
import { startImds } from "../support/imds.mjs";
import { makeCa } from "../support/pki.mjs";

const HOUR = 3_600_000;
const APS = "aps-workspaces.us-west-2.amazonaws.com";
const HOSTS = ["sts.us-west-2.amazonaws.com", "s3.us-west-2.amazonaws.com", "own.s3.us-west-2.amazonaws.com", APS];
const ca = makeCa("Amazon");
const xml = (names, content) => names.split(" ").reduceRight((inner, name) => `<${name}>${inner}</${name}>`, content);

/** Refuses what was not signed within five minutes of its own time. `statuses` lists its answers. */
async function startAws(t, ahead, tls) {
  const statuses = [];
  const answer = ({ headers }, response) => {
    const now = Date.now() + ahead;
    const signed = Date.parse(headers["x-amz-date"]?.replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:"));
    statuses.push(Math.abs(signed - now) < 300_000 ? 200 : 403);
    response.writeHead(statuses.at(-1), { date: new Date(now).toUTCString() });
    const isSts = headers.host.startsWith("sts.");
    if (statuses.at(-1) === 403) response.end(isSts ? xml("ErrorResponse Error Code", "SignatureDoesNotMatch") : xml("Error Code", "RequestTimeTooSkewed"));
    else if (isSts) response.end(xml("GetCallerIdentityResponse GetCallerIdentityResult Account", "111111111111"));
    else response.end(headers.host.startsWith("s3.") ? xml("ListAllMyBucketsResult Buckets Bucket Name", "own") : "content");
  };
  return { ...(await startStandIn(t, answer, tls)), statuses };
}

/** `fields` are those of the grant. `see(source)` runs a probe. */
async function setUp(t, ahead, fields) {
  const aws = await startAws(t, ahead, ca.server(...HOSTS));
  const proxy = await startProxy(t, Object.fromEntries(HOSTS.map((host) => [`${host}:443`, aws.port])));
  const keys = { accessKeyId: randomBytes(10).toString("hex"), secretAccessKey: randomBytes(20).toString("hex") };
  const imds = await startImds(t, () => keys);
  const daemon = new Daemon();
  t.after(() => daemon.destroy());
  writeFileSync(join(daemon.root, "ca.pem"), ca.cert, { mode: 0o644 });
  writeFileSync(daemon.policyPath, `${grant(ALICE, fields)} network { proxy: "${proxy.url}" extra_ca_files: "${daemon.root}/ca.pem" }`);
  await daemon.start();
  return { aws, see: (source) => probe(daemon.user(), source, "--region", "us-west-2", ...imds.flags) };
}

const READ_ONLY = "aws { access: READ_ONLY }";
const STS = `import { STS } from "@aws-sdk/client-sts";
  const account = async (config = {}) => (await new STS(config).getCallerIdentity()).Account;`;

for (const hours of [2, -2]) {
  test(`the SDK's retry succeeds when AWS is ${hours} hours ahead, and a new client needs none`, async (t) => {
    const { aws, see } = await setUp(t, hours * HOUR, READ_ONLY);
    const seen = await see(`${STS} await see("first", account()); await see("second", account({ maxAttempts: 1 }));`);
    assert.deepEqual(seen, { first: { value: "111111111111" }, second: { value: "111111111111" } });
    assert.deepEqual(aws.statuses, [403, 200, 200]);
  });
}

test("the grant's override corrects the time too", async (t) => {
  const override = await startAws(t, HOUR);
  const { aws, see } = await setUp(t, 0, `aws { access: READ_ONLY endpoint_override: "${override.url}" }`);
  assert.equal((await see(`${STS} await see("account", account());`)).account.value, "111111111111");
  assert.deepEqual([override.statuses, aws.statuses], [[403, 200], []]);
});

test("a check of ownership that is the first request is sent again", async (t) => {
  const { aws, see } = await setUp(t, 2 * HOUR, READ_ONLY);
  const seen = await see(`import { S3 } from "@aws-sdk/client-s3";
    await see("read", new S3({ maxAttempts: 1 }).getObject({ Bucket: "own", Key: "a" }).then(({ Body }) => Body!.transformToString()));`);
  assert.deepEqual(seen.read, { value: "content" });
  assert.deepEqual(aws.statuses, [403, 200, 200, 200]);
});

test("a query to Amazon Managed Prometheus that is the first request is sent again", async (t) => {
  const { aws, see } = await setUp(t, -2 * HOUR, `aws {} prometheus { url: "https://${APS}/workspaces/ws-1" sigv4 {} }`);
  const query = `get("https://${APS}/workspaces/ws-1/api/v1/query", { method: "POST", body: new URLSearchParams({ query: "up" }) })`;
  const seen = await see(`${HTTP} await see("first", ${query}); await see("second", ${query});`);
  for (const name of ["first", "second"]) assertReply(seen[name], 200, "content");
  assert.deepEqual(aws.statuses, [403, 200, 200]);
});

test("neither another host nor the script can change the time", async (t) => {
  const other = await startAws(t, 5 * HOUR, ca.server("other.test", "signed.test"));
  const to = `connect_to: "127.0.0.1:${other.port}"`;
  const rules = `egress { host: "other.test" ${to} } prometheus { url: "https://signed.test" ${to} sigv4 { region: "us-west-2" } }`;
  const { aws, see } = await setUp(t, 0, `${READ_ONLY} ${rules}`);
  await see(`${HTTP} ${STS}
    await get("https://other.test/");
    await get("https://signed.test/api/v1/query?query=up");
    await account({ maxAttempts: 1, systemClockOffset: ${5 * HOUR} });
    await see("account", account({ maxAttempts: 1 }));`);
  assert.deepEqual([other.statuses, aws.statuses], [[403, 403], [200, 200]]);
});
