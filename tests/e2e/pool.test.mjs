// What waits between runs costs no promise, and stays within its limits.
import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { ALICE, BOB, grant, keepSandboxesReady, startDaemon } from "../support/daemon.mjs";
import * as host from "../support/host.mjs";
import { waitFor } from "../support/process.mjs";
import { rpcAs } from "../support/rpc.mjs";
import { runnerFor } from "../support/snippets.mjs";

keepSandboxesReady();

const MB = 1 << 20;

/** A user's `snippet` and `script`, with what waits for them. */
async function client(t, daemon, uid = ALICE) {
  const user = daemon.user(uid);
  const call = await rpcAs(t, user);
  const status = async () => (await call("GetStatus")).warm;
  const ready = (count = 2) => waitFor(`${count} ready sandboxes`, async () => (await status()).readySandboxes === count);
  return { user, call, status, ready, ...(await runnerFor(t, user)) };
}

const runners = (daemon) => host.processes(daemon).filter(({ command }) => command.includes("runner.js"));
const keys = (name) => [{ name: "default", credentials: { accessKeyId: `AKIA${name}00000000000`, secretAccessKey: `secret-${name}` } }];

test("no global, module state, file, variable or random number passes from one run to the next", async (t) => {
  const alice = await client(t, await startDaemon(t));
  const source = `
    const fs = require("fs"), yaml = require("yaml");
    const files = ["/tmp/left", process.env.HOME + "/left"];
    const found = [globalThis.left, yaml.Document.left, Object.prototype.left, process.env.LEFT, ...files.map(fs.existsSync)];
    globalThis.left = yaml.Document.left = Object.prototype.left = process.env.LEFT = "yes";
    for (const file of files) fs.writeFileSync(file, "");
    console.log(JSON.stringify({ found, random: [Math.random(), crypto.randomUUID(), require("nanoid").nanoid()] }));`;
  const runs = [];
  for (let i = 0; i < 5; i++) {
    runs.push(await alice.snippet(source));
    await alice.ready();
  }
  assert.deepEqual(runs.map(({ warm }) => warm), [false, true, true, true, true]);
  assert.deepEqual((await alice.status()).packages.toSorted(), ["nanoid", "yaml"]);
  const seen = runs.map(({ stdout }) => JSON.parse(stdout));
  for (const { found } of seen) assert.deepEqual(found, [null, null, null, null, false, false]);
  assert.equal(new Set(seen.flatMap(({ random }) => random)).size, 15);
});

test("a run's credentials, placeholders and folders are gone for the next", async (t) => {
  const upstream = await startStandIn(t, ({ headers }, response) => {
    response.end(`<R><GetCallerIdentityResult><Account>${headers.authorization.match(/AKIA(\w{5})/)[1]}</Account></GetCallerIdentityResult></R>`);
  });
  const alice = await client(t, await startDaemon(t, { policy: grant(ALICE, `aws { access: READ_ONLY endpoint_override: "${upstream.url}" }`) }));
  const ask = (options = "") => `
    const client = new (require("@aws-sdk/client-sts").STS)({ maxAttempts: 1, ${options} });
    const { Account } = await client.getCallerIdentity();
    console.log(JSON.stringify({ Account, credentials: await client.config.credentials() }));`;
  await alice.snippet(ask(), { profiles: keys("FIRST") });
  await alice.ready();
  const session = await alice.user.session();
  const first = await alice.snippet(`${ask()} require("fs").writeFileSync("output/mine", "");`, { session, profiles: keys("FIRST") });
  const { Account, credentials } = JSON.parse(first.stdout);
  assert.deepEqual([first.warm, Account], [true, "FIRST"]);

  const next = async (code, request) => {
    await alice.ready();
    const result = await alice.snippet(code, request);
    assert.ok(result.warm);
    return result;
  };
  assert.equal(JSON.parse((await next(ask(), { profiles: keys("OTHER") })).stdout).Account, "OTHER");
  assert.equal(upstream.requests.length, 3);
  assert.equal((await next(ask())).outcome, "SCRIPT_ERROR");
  const replayed = await next(ask(`credentials: ${JSON.stringify(credentials)}`), { profiles: keys("FIRST") });
  assert.match(replayed.refusals[0].reason, /keys that are not this run's/);
  assert.equal(upstream.requests.length, 3);
  assert.equal((await next('return require("fs").readdirSync("output")')).returned, "[]");
});

test("a script that claims to be done is killed, and each sandbox serves once", async (t) => {
  const daemon = await startDaemon(t);
  const alice = await client(t, daemon);
  await alice.snippet("");
  await alice.ready();
  const before = runners(daemon).map(({ pid }) => pid);
  const session = await alice.user.session();
  // It says that it is done, as the runner would, and goes on writing.
  const { outcome } = await alice.snippet(
    `const fs = require("fs");
    fs.writeFileSync("output/late", "");
    fs.writeSync(3, Buffer.from([2, 0, 0, 0, 0x22, 0]));
    for (;;) fs.appendFileSync("output/late", "x");`,
    { session },
  );
  assert.equal(outcome, "OK");
  await waitFor("the used sandbox to go", () => before.filter(host.isAlive).length === 1);
  await alice.snippet("");
  await waitFor("the other to go", () => !before.some(host.isAlive));
});

test("warm and cold runs give the same results", async (t) => {
  const daemon = await startDaemon(t, { policy: grant(ALICE) + grant(BOB, "limits { warm_mb: 0 }") });
  const [warm, cold] = [await client(t, daemon), await client(t, daemon, BOB)];
  const scripts = [
    'import { mean } from "simple-statistics"; console.log(mean([1, 2]), { a: [new Map([[1, 2]])] }); process.exitCode = 3;',
    'import { EC2 } from "@aws-sdk/client-ec2"; await new EC2({ maxAttempts: 1 }).describeInstances().catch((error) => console.log(error.name));',
    'import { EC2Client } from "@aws-sdk/client-ec2"; const count: number = new EC2Client();',
    'await fetch("https://example.invalid").catch((error) => console.error(error.cause.code));',
    'console.log("before");\nthrow new RangeError("thrown");',
  ];
  // Which of Node's own frames a stack shows depends on the turn of its event loop.
  const comparable = (run) => ({ ...run, id: "", warm: false, stderr: run.stderr.replace(/^ +at .*\(node:.*\n/gm, "") });
  await warm.snippet("");
  for (const source of scripts) {
    for (const kind of ["script", "snippet"]) {
      await warm.ready();
      const [a, b] = [await warm[kind](source), await cold[kind](source)];
      assert.deepEqual([a.warm, b.warm], [true, false]);
      assert.deepEqual(comparable(a), comparable(b), `${kind}: ${source}`);
    }
  }
  await waitFor("the pool to let go", async () => (await cold.status()).memoryBytes === 0);
});

test("each user's sandboxes wait under their own grant, and serve no one else", async (t) => {
  const daemon = await startDaemon(t, { policy: grant(ALICE) + grant(BOB, "limits { concurrent_runs: 1 }") });
  const [alice, bob] = [await client(t, daemon), await client(t, daemon, BOB)];
  await alice.snippet('require("yaml")');
  await alice.ready();
  assert.equal((await bob.status()).readySandboxes, 0);
  assert.equal((await bob.snippet("")).warm, false);
  await bob.ready(1);
  assert.deepEqual([(await bob.status()).packages, (await alice.status()).readySandboxes], [[], 2]);
  assert.equal(new Set(runners(daemon).map(({ field }) => field("Uid"))).size, 3);
});

test("a ready sandbox holds the grant's limits", async (t) => {
  const alice = await client(t, await startDaemon(t, { policy: grant(ALICE, "limits { memory_mb: 128 }") }));
  await alice.snippet('require("yaml"); require("nanoid");');
  assert.equal((await alice.status()).packages.length, 1);
  for (const [code, request, expected] of [
    ["const held = []; for (;;) held.push(Buffer.alloc(1 << 20, 1));", {}, "OUT_OF_MEMORY"],
    ["for (;;);", { timeoutMs: 200 }, "TIMEOUT"],
  ]) {
    await alice.ready();
    const { warm, outcome } = await alice.snippet(code, request);
    assert.deepEqual([warm, outcome], [true, expected]);
  }
});

test("a new policy retires what was prepared under the old one", async (t) => {
  const daemon = await startDaemon(t);
  let alice = await client(t, daemon);
  await alice.script('import "yaml";');
  await alice.ready();
  const prepared = host.processes(daemon).map(({ pid }) => pid);
  await daemon.stop();
  assert.ok(!prepared.some(host.isAlive));
  writeFileSync(daemon.policyPath, grant(ALICE, 'libraries: "arquero"'));
  alice = await client(t, await daemon.start());
  const result = await alice.snippet('require("yaml")');
  assert.equal(result.warm, false);
  assert.match(result.error, /libraries: "yaml"/);
});

test("a user's limit and the host's bound what waits", async (t) => {
  for (const [policy, users] of [
    [grant(ALICE, "limits { warm_mb: 150 }") + "warm { sandboxes: 16 }", [ALICE]],
    [grant([ALICE, BOB]) + "warm { sandboxes: 16 memory_mb: 150 }", [ALICE, BOB]],
  ]) {
    const daemon = await startDaemon(t, { policy });
    const clients = await Promise.all(users.map((uid) => client(t, daemon, uid)));
    for (const { snippet } of clients) await snippet("");
    let unchanged = 0;
    const statuses = await waitFor("the pool to come to rest", async () => {
      const now = await Promise.all(clients.map(({ status }) => status()));
      const resting = now.some(({ readySandboxes }) => readySandboxes > 0) && now.every(({ warmingSandboxes }) => warmingSandboxes === 0);
      unchanged = resting ? unchanged + 1 : 0;
      return unchanged === 25 && now;
    });
    assert.ok(statuses.reduce((sum, { memoryBytes }) => sum + memoryBytes, 0) <= 150 * MB);
    const resident = runners(daemon).reduce((sum, { field }) => sum + parseInt(field("RssAnon")) * 1024, 0);
    assert.ok(resident > 0 && resident <= 150 * MB, `${resident} bytes`);
    await daemon.stop();
  }
});

test("a sandbox warms at the lowest CPU weight, and has the usual one when it is ready or claimed", async (t) => {
  const daemon = await startDaemon(t);
  const alice = await client(t, daemon);
  const weights = () => host.cpuWeights(daemon);
  await alice.snippet('require("@aws-sdk/client-ec2"); require("@kubernetes/client-node");');
  await waitFor("a sandbox in the background", () => weights().includes("least"));
  await alice.ready();
  assert.deepEqual(new Set(weights()), new Set(["usual"]));
});

test("whatever is killed while it waits is replaced, and the next run works", async (t) => {
  const daemon = await startDaemon(t);
  const alice = await client(t, daemon);
  for (const victim of [/runner\.js/, /^\/sandy-gateway/, /checker\.js/]) {
    await alice.script("");
    await alice.ready();
    const victims = host.processes(daemon).filter(({ command }) => victim.test(command));
    assert.notDeepEqual(victims, []);
    for (const { pid } of victims) process.kill(pid, "SIGKILL");
    await waitFor("sandyd to notice", () => victims.every(({ pid }) => !existsSync(`/proc/${pid}`)) && host.hasNoEmptyJail(daemon));
    const { outcome, stdout } = await alice.script('console.log("fine")');
    assert.deepEqual([outcome, stdout], ["OK", "fine\n"]);
  }
});

test("an idle user's sandboxes, checker, searcher and gateway all go", async (t) => {
  const daemon = await startDaemon(t, { policy: `${grant(ALICE)} warm { idle_seconds: 3 }` });
  const alice = await client(t, daemon);
  await alice.call("Search", { query: "list pods" });
  await alice.script("");
  assert.notDeepEqual(host.processes(daemon), []);
  await waitFor("the idle time", () => host.processes(daemon).length === 0 && host.jailCgroups(daemon).length === 0);
  assert.equal((await alice.status()).memoryBytes, 0);
  assert.equal((await alice.script("")).warm, false);
});
