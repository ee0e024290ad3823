// A sandbox that has preloaded libraries and rehearsed requests behaves as one that has not.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startStandIn } from "../support/aws.mjs";
import { ALICE, BOB, grant, keepSandboxesReady, startDaemon } from "../support/daemon.mjs";
import { processes } from "../support/host.mjs";
import { waitFor } from "../support/process.mjs";
import { runnerFor } from "../support/snippets.mjs";

keepSandboxesReady();

/** Warming yields the CPU to everything else, so on a busy machine it takes long. */
function untilWarm(user) {
  const isWarm = ({ warm }) => warm.readySandboxes > 0 && warm.warmingSandboxes === 0;
  return waitFor("the sandboxes to be ready", async () => isWarm((await sleep(200, user.ctl("check", "--json"))).json), 300);
}

const PROBE = `
  const files = Object.keys(require("module")._cache).join();
  const rehearsed = files.includes("credential-provider-imds") && files.includes("/undici/");
  const fs = require("fs");
  void Headers;
  const seen = {
    env: Object.keys(process.env).toSorted().map((name) => name + "=" + process.env[name]),
    globals: Object.keys(globalThis).filter((name) => name !== "awslambda"), // The SDK sets it as it loads.
    files: [fs.readdirSync("/tmp"), fs.readdirSync(process.env.HOME)],
    fetch: globalThis[Symbol.for("undici.globalDispatcher.1")].constructor.name,
    listeners: process.eventNames().map((name) => [String(name), process.listenerCount(name)]).toSorted(),
  };
  const { STS } = require("@aws-sdk/client-sts");
  for (const client of [new STS(), new STS({ profile: "second" })]) {
    console.log(await client.config.region(), (await client.getCallerIdentity()).Account);
  }
  const config = new (require("@kubernetes/client-node").KubeConfig)();
  config.loadFromDefault();
  console.log(config.getCurrentCluster().server, JSON.stringify(seen, null, 1));
  return rehearsed;`;

test("warm and cold runs see the same settings, and warming sends nothing out", async (t) => {
  const upstream = await startStandIn(t, ({ headers }, response) => {
    const key = headers.authorization.match(/Credential=AKIA(\w{5})/)[1];
    response.end(`<R><GetCallerIdentityResult><Account>${key}</Account></GetCallerIdentityResult></R>`);
  });
  const daemon = await startDaemon(t, { policy: grant(ALICE, `aws { access: READ_ONLY endpoint_override: "${upstream.url}" }`) });
  const alice = daemon.user();
  const { snippet, script } = await runnerFor(t, alice);
  const profile = (name, region, key) => ({ name, region, credentials: { accessKeyId: `AKIA${key}00000000000`, secretAccessKey: "secret" } });
  const profiles = [profile("first", "eu-west-1", "FIRST"), profile("second", "ap-south-1", "OTHER")];

  const cold = await snippet(PROBE, { profiles });
  assert.deepEqual([cold.error, cold.returned], ["", "false"]);
  assert.match(cold.stdout, /^eu-west-1 FIRST\nap-south-1 OTHER\nhttps:\/\/kubernetes\.sandy\.internal /);

  await untilWarm(alice);
  const warm = await snippet(PROBE, { profiles });
  assert.equal(warm.returned, "true");
  assert.deepEqual([warm.error, warm.stderr, warm.refusals], ["", "", []]);
  assert.equal(warm.stdout, cold.stdout);
  assert.equal(upstream.requests.length, 4);

  // Nothing is left running that would keep a script from ending, and both loaders give one instance.
  await untilWarm(alice);
  const ended = await script(
    `import { createRequire } from "node:module"; import { STS } from "@aws-sdk/client-sts";
    console.log(STS === createRequire(import.meta.url)("@aws-sdk/client-sts").STS, (await new STS().getCallerIdentity()).Account);`,
    { profiles },
  );
  assert.deepEqual([ended.outcome, ended.stdout], ["OK", "true FIRST\n"]);
});

test("V8 accepts the image's bytecode in a cold sandbox, and in one that has collected its garbage", async (t) => {
  const alice = (await startDaemon(t)).user();
  const { snippet } = await runnerFor(t, alice);
  const verdictsOn = async (client) => {
    const { error, returned } = await snippet(`
      const vm = require("vm"), { Script } = vm, verdicts = new Set();
      vm.Script = function (...args) {
        const script = new Script(...args);
        verdicts.add(script.cachedDataRejected);
        return script;
      };
      require("module").syncBuiltinESMExports();
      require("@aws-sdk/client-${client}");
      return [...verdicts, typeof gc, vm.runInNewContext("typeof gc")].join();`);
    return error + returned;
  };
  assert.match(await verdictsOn("sqs"), /^"?false,undefined,undefined"?$/);
  await untilWarm(alice);
  assert.match(await verdictsOn("sns"), /^"?false,undefined,undefined"?$/);
});

test("sandboxes start from one snapshot, but share no random numbers", async (t) => {
  const { snippet } = await runnerFor(t, (await startDaemon(t)).user());
  // A library's numbers do not follow from the run's seed.
  const code = `const asLibrary = (text) => require("vm").runInThisContext(text, { filename: "library.js" });
    console.log(asLibrary("Math.random()"), asLibrary("crypto.randomUUID()"), require("crypto").randomBytes(16).toString("hex"));`;
  const drawn = `${(await snippet(code)).stdout}${(await snippet(code)).stdout}`.trim().split(/\s/);
  assert.equal(new Set(drawn).size, 6, drawn.join());
});

test("every way to import an AWS client gives the same classes, in a cold sandbox and in a warm one", async (t) => {
  const alice = (await startDaemon(t)).user();
  const { script } = await runnerFor(t, alice);
  const source = `import { SQS, SQSClient as Plain } from "@aws-sdk/client-sqs";
import * as all from "@aws-sdk/client-sqs";
const later = await import("@aws-sdk/client-sqs");
console.log(SQS === all.SQS, Plain === later.SQSClient, "ListQueuesCommand" in later, Object.getOwnPropertySymbols(SQS.prototype));
console.log(typeof SQS.prototype.listQueues, Object.keys(SQS.prototype).length > 20, new Error().stack?.split("\\n")[1]);`;
  const expected = /^true true true \[\]\nfunction true .*\/main\.ts:5:86\)?\n$/;
  assert.match((await script(source)).stdout, expected);
  await untilWarm(alice);
  assert.match((await script(source)).stdout, expected);

  const missing = await script('// @ts-ignore\nimport { SQS, NoSuchCommand } from "@aws-sdk/client-sqs";\nconsole.log(SQS.name, NoSuchCommand);');
  assert.equal(missing.stdout, "");
  assert.match(missing.stderr, /SyntaxError: .*'@aws-sdk\/client-sqs' .*'NoSuchCommand'/);
});

test("a script that makes much garbage fits in a small memory limit", async (t) => {
  const { snippet } = await runnerFor(t, (await startDaemon(t, { policy: grant(ALICE, "limits { memory_mb: 64 }") })).user());
  const { error, returned } = await snippet("let last; for (let i = 0; i < 3e5; i++) last = new Array(100).fill(i); return last[0];");
  assert.deepEqual([error, returned], ["", "299999"]);
});

test("a helper may import an allowed AWS client that was not preloaded, and no other", async (t) => {
  const alice = (await startDaemon(t, { policy: grant(ALICE, 'libraries: "@aws-sdk/client-s*" limits { warm_mb: 0 }') })).user();
  const { script } = await runnerFor(t, alice);
  const session = await alice.session();
  const viaHelper = (name) => {
    const helper = `import { ${name} } from "@aws-sdk/client-${name.toLowerCase()}"; console.log(${name}.name);`;
    const files = Object.entries({ "main.ts": 'import "./helper.js";', "helper.ts": helper });
    return script("", { session, script: "main.ts", files: files.map(([path, text]) => ({ path, content: Buffer.from(text) })) });
  };
  const allowed = await viaHelper("SQS");
  assert.deepEqual([allowed.stderr, allowed.stdout], ["", "SQS\n"]);
  assert.match((await viaHelper("IAM")).stderr, /Module '@aws-sdk\/client-iam' not available in sandbox/);
});

test("a busy user's sandboxes that never finish warming do not hold up another user's", async (t) => {
  const daemon = await startDaemon(t, { policy: grant([ALICE, BOB], "limits { warm_mb: 2000 }") });
  const [alice, bob] = [daemon.user(ALICE), daemon.user(BOB)];
  const runners = () => processes(daemon).filter(({ command }) => /^\S*node .*runner\.js/.test(command));
  const busy = bob.start("sandyctl", ["run", "--timeout", "600", "--code", 'console.log("on"); await new Promise(() => setInterval(Date, 1000));']);
  t.after(() => busy.stop());
  await waitFor("the long run", () => busy.stdout.includes("on"));
  assert.equal((await bob.ctl("run", "--code", 'require("@kubernetes/client-node");')).code, 0);
  // Stopping them stands in for runs that leave them no CPU time.
  await waitFor("two sandboxes to be stopped as they warm", () => {
    for (const { pid } of runners()) process.kill(pid, "SIGSTOP");
    return runners().length === 3;
  });
  for (const { pid } of runners()) process.kill(pid, "SIGSTOP");

  assert.equal((await alice.ctl("run", "--code", "1")).code, 0);
  await untilWarm(alice);
});
