// AWS names that resolve to private addresses. Only the test's own resolver is asked, and only loopback is dialled.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { test } from "node:test";
import { assertRefused, probe } from "../support/aws.mjs";
import { ALICE, Daemon, grant } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";
import { makeCa } from "../support/pki.mjs";
import { run } from "../support/process.mjs";
import { resolvingBy, spareLoopbackAddress, startResolver } from "../support/resolver.mjs";

const policyWith = (line = "", more = "") => grant(ALICE, `aws { access: READ_ONLY ${line} }`) + more;
const lineIn = (text) => text.match(/private_cidrs: .*$/)[0];

/** `doctor(...flags)` gives the finding on AWS's addresses, with the exit code. */
async function setUp(t, addressOf) {
  const resolver = await startResolver(t, addressOf);
  const daemon = new Daemon({ policy: policyWith() });
  t.after(() => daemon.destroy());
  const [wrapper, ...words] = resolvingBy(resolver, daemon.root).wrapper;
  await daemon.start([wrapper, ...words]);
  const alice = daemon.user();
  async function doctor(...flags) {
    const { command, args, cwd, env } = alice.command("sandyctl", ["doctor", "--json", ...flags]);
    const { code, json } = await run(wrapper, [...words, command, ...args], { cwd, env: { ...env, PATH: process.env.PATH } });
    return { code, ...json.checks.find(({ check }) => check === "aws-dns") };
  }
  const reload = async (policy) => assert.equal((await daemon.reload(policy)).code, 0);
  return { resolver, daemon, alice, doctor, reload };
}

test("the doctor finds VPC endpoints, and its line fixes the grant", async (t) => {
  const inVpc = { "logs.eu-west-1.amazonaws.com": "10.20.1.5", "ssm.eu-west-1.amazonaws.com": "10.20.130.9" };
  const { alice, doctor, reload } = await setUp(t, (name) => inVpc[name] ?? "52.94.0.1");
  assert.equal((await doctor("--region", "us-east-1")).result, "ok");

  alice.write(join(alice.home, ".aws/config"), "[profile work]\nregion = eu-west-1\n");
  const found = await doctor();
  assert.deepEqual([found.code, found.result], [1, "failed"]);
  assert.match(found.detail, /^logs\.eu-west-1\.amazonaws\.com resolves to 10\.20\.1\.5/);
  assert.match(found.fix, /aws block of the grant "for-21001".*: private_cidrs: "10\.20\.0\.0\/16"$/);

  await reload(policyWith(lineIn(found.fix)));
  const fixed = await doctor();
  assert.deepEqual([fixed.code, fixed.result], [0, "ok"]);
});

test("the doctor looks up nothing that the gateway would not", async (t) => {
  const { resolver, doctor, reload } = await setUp(t);
  assert.match((await doctor()).detail, /--region/);
  assert.match((await doctor("--region", "a.test/")).detail, /invalid region/);
  const proxy = (more = "") => policyWith("", `network { proxy: "http://127.0.0.1:1" ${more} }`);
  for (const policy of [grant(ALICE), policyWith('endpoint_override: "http://127.0.0.1:1"'), proxy()]) {
    await reload(policy);
    assert.equal((await doctor("--region", "eu-west-1")).result, "skipped", policy);
  }
  assert.deepEqual(resolver.heard, []);

  await reload(proxy('no_proxy: "sts.eu-west-1.amazonaws.com"'));
  const unresolved = await doctor("--region", "eu-west-1");
  assert.deepEqual([unresolved.code, unresolved.result], [0, "warning"]);
  assert.deepEqual([...new Set(resolver.heard)], ["sts.eu-west-1.amazonaws.com"]);
});

test("the refusal names the line, with which the call succeeds", async (t) => {
  const address = spareLoopbackAddress();
  const ca = makeCa("Amazon");
  const endpoint = createServer(ca.server("logs.eu-west-1.amazonaws.com"), (request, response) => response.end('{"logGroups":[]}'));
  await once(endpoint.listen(443, address), "listening");
  t.after(() => endpoint.close().closeAllConnections());
  const { daemon, alice, reload } = await setUp(t, () => address);
  const keys = { accessKeyId: randomBytes(10).toString("hex"), secretAccessKey: randomBytes(20).toString("hex") };
  const imds = await startImds(t, () => keys);
  const source = `import { CloudWatchLogs } from "@aws-sdk/client-cloudwatch-logs";
    await see("groups", new CloudWatchLogs().describeLogGroups().then(({ logGroups }) => logGroups));`;
  const call = async () => (await probe(alice, source, "--region", "eu-west-1", ...imds.flags)).groups;

  const refused = await call();
  assertRefused(refused, /VPC endpoint.* the grant's aws block: private_cidrs: /);
  writeFileSync(join(daemon.root, "ca.pem"), ca.cert, { mode: 0o644 });
  await reload(policyWith(lineIn(refused.message), `network { extra_ca_files: "${daemon.root}/ca.pem" }`));
  assert.deepEqual(await call(), { value: [] });
});
