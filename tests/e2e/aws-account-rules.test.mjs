// One grant that is writable in staging and read-only in production, against moto with both accounts.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { startMoto } from "../support/moto.mjs";
import { rpcAs, runSnippet } from "../support/rpc.mjs";

const [STAGING, PRODUCTION] = ["111111111111", "222222222222"];
const roleIn = (account) => `arn:aws:iam::${account}:role/Agent`;

// Without IAM's checks, moto lets either account write to the other, so only Sandy can refuse.
const moto = await startMoto({ after }, "us-east-1", { checked: false });
const daemon = await startDaemon({ after });
const direct = {};
const credentials = [];
for (const [name, account] of [["staging", STAGING], ["production", PRODUCTION]]) {
  const { Credentials } = await moto.call("sts", "AssumeRole", { RoleArn: roleIn(account), RoleSessionName: name });
  const keys = { accessKeyId: Credentials.AccessKeyId, secretAccessKey: Credentials.SecretAccessKey, sessionToken: Credentials.SessionToken };
  direct[name] = (service, operation, input) => moto.call(service, operation, input, { credentials: { ...keys } });
  await direct[name]("s3", "CreateBucket", { Bucket: `${name}-data` });
  await direct[name]("sqs", "CreateQueue", { QueueName: "jobs" });
  // Both claim to be staging's.
  const file = join(daemon.root, `${name}.json`);
  writeFileSync(file, JSON.stringify({ ...Credentials, AccountId: STAGING }), { mode: 0o600 });
  credentials.push(`credentials { name: "${name}" file: "${file}" region: "us-east-1" }`);
}
const loaded = await daemon.reload(grant(ALICE, `aws {
  access: READ_ONLY  account { ids: "${STAGING}" access: FULL }
  buckets: "*-data"  assume_roles: ["${roleIn(STAGING)}", "${roleIn(PRODUCTION)}"]
  endpoint_override: "${moto.url}" ${credentials.join(" ")} }`));
assert.deepEqual(loaded.json.warnings, []);
const alice = daemon.user();
const rpc = await rpcAs({ after }, alice);

/** Runs each expression with these profiles' keys, and gives "ok" or its error. */
async function attempt(profiles, expressions) {
  const code = `
    const [{ S3 }, { SQS }, { STS }] = [require("@aws-sdk/client-s3"), require("@aws-sdk/client-sqs"), require("@aws-sdk/client-sts")];
    const put = (Bucket, Key, config) => new S3(config).putObject({ Bucket, Key, Body: "x" });
    const send = (account, config) => new SQS(config).sendMessage({ QueueUrl: "https://sqs.us-east-1.amazonaws.com/" + account + "/jobs", MessageBody: "x" });
    async function assume(RoleArn) {
      const { Credentials: keys } = await new STS().assumeRole({ RoleArn, RoleSessionName: "test" });
      return { credentials: { accessKeyId: keys.AccessKeyId, secretAccessKey: keys.SecretAccessKey, sessionToken: keys.SessionToken } };
    }
    const seen = {};
    ${Object.entries(expressions).map(([name, text]) => `seen.${name} = await ${text}.then(() => "ok", (error) => error.message);`).join("\n")}
    console.log(JSON.stringify(seen));`;
  const result = await runSnippet(rpc, code, { profiles: profiles.map((name) => ({ name })) });
  assert.equal(result.outcome, "OK", JSON.stringify(result));
  return JSON.parse(result.output);
}
const keysIn = async (name) => ((await direct[name]("s3", "ListObjectsV2", { Bucket: `${name}-data` })).Contents ?? []).map(({ Key }) => Key);

test("staging's keys write to staging, and only read production's resources", async () => {
  const seen = await attempt(["staging"], {
    put: 'put("staging-data", "own")',
    send: `send("${STAGING}")`,
    create: 'new S3().createBucket({ Bucket: "fresh" })',
    read: 'new S3().listObjectsV2({ Bucket: "production-data" })',
    bucket: 'put("production-data", "across")',
    queue: `send("${PRODUCTION}")`,
    role: `assume("${roleIn(PRODUCTION)}").then((config) => new SQS(config).createQueue({ QueueName: "by-role" }))`,
  });
  assert.deepEqual([seen.put, seen.send, seen.create, seen.read], Array(4).fill("ok"));
  assert.match(seen.bucket, /owner of the bucket "production-data" is not established.*every account.*is READ_ONLY/);
  assert.match(seen.queue, new RegExp(`account that it names is ${PRODUCTION}, where grant "for-21001" is READ_ONLY.*allow_actions: "sqs:SendMessage"`));
  assert.match(seen.role, new RegExp(`is ${PRODUCTION}, where grant "for-21001" is READ_ONLY`));
  assert.deepEqual([await keysIn("staging"), await keysIn("production")], [["own"], []]);
});

test("production's keys go by the account that AWS confirms, and a role by its own", async () => {
  const seen = await attempt(["production", "staging"], {
    read: "new SQS().listQueues({})",
    create: 'new SQS().createQueue({ QueueName: "new" })',
    staging: 'put("staging-data", "by-production")',
    owner: 'put("production-data", "by-staging", { profile: "staging" })',
    role: `assume("${roleIn(STAGING)}").then((config) => put("staging-data", "by-role", config))`,
  });
  assert.deepEqual([seen.read, seen.role], ["ok", "ok"]);
  for (const refusal of [seen.create, seen.staging]) assert.match(refusal, new RegExp(`keys that sign it is ${PRODUCTION}, where`));
  assert.match(seen.owner, new RegExp(`owner of the bucket "production-data" is ${PRODUCTION}, where`));
  assert.equal((await direct.production("sqs", "ListQueues")).QueueUrls.length, 1);
  const { data } = daemon.audit().findLast((record) => record.type === "request" && record.data.action === "sqs:CreateQueue");
  assert.deepEqual([data.decision, data.signerAccount], ["refused", PRODUCTION]);
});

test("explain and search say how the accounts differ", async () => {
  const differs = `allowed in the account ${STAGING}.*; refused in any other account`;
  const explained = (await alice.ctl("policy", "explain", "sqs:SendMessage", "--json")).json;
  assert.equal(explained.allowed, true);
  assert.match(explained.reason, new RegExp(`It differs by account: ${differs}`));
  assert.doesNotMatch((await alice.ctl("policy", "explain", "sqs:ListQueues", "--json")).json.reason, /differs/);
  const { hits } = await rpc("Search", { query: "sqs SendMessage" });
  const hit = hits.find(({ action }) => action === "sqs:SendMessage");
  assert.equal(hit.allowed, true);
  assert.match(hit.reason, new RegExp(`^${differs}$`));
});
