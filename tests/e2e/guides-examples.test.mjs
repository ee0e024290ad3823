// Runs what the guides tell an agent to run, as the real shim serves it.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { after, test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { Desk, Shim } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { blocks, readGuides, startAccount, startShop, toolCalls } from "../support/guides.mjs";
import { skipKubernetes } from "../support/kubernetes.mjs";
import { startLoki } from "../support/loki.mjs";
import { skipPrometheus, startPrometheus } from "../support/prometheus.mjs";
import { skipSlow } from "../support/quick.mjs";
import { fixtureEntry, mcpGrant, writeConfig } from "../support/servers.mjs";
import { skipDebianTools } from "../support/tools.mjs";

const METRICS = "# HELP http_requests_total Requests served.\n# TYPE http_requests_total counter\nhttp_requests_total 9\n";
const logLine = (app, line) => ({ labels: { app }, nanos: BigInt(Date.now() - 600_000) * 1_000_000n, line });

const [moto, cluster, prometheus, loki] = await Promise.all([
  startAccount({ after }),
  skipKubernetes ? undefined : startShop({ after }),
  skipPrometheus ? undefined : startPrometheus({ after }, METRICS),
  startLoki({ after }, [logLine("checkout", "error: card declined"), logLine("checkout", "paid"), logLine("cart", "error: other")]),
]);
const rules = [
  mcpGrant(),
  `aws { access: READ_ONLY endpoint_override: "${moto.url}" }`,
  `kubernetes { server: "${cluster?.url ?? "https://127.0.0.1:1"}" access: READ_ONLY }`,
  `loki { url: "http://loki.internal:3100" connect_to: "127.0.0.1:${loki.port}" }`,
  prometheus ? `prometheus { url: "http://prometheus.internal:9090" connect_to: "127.0.0.1:${prometheus.port}" }` : "",
];
// moto has no LookupEvents.
const cloudTrail = await startStandIn({ after }, async (request, response) => {
  const event = (EventName) => ({ EventSource: "ecs.amazonaws.com", EventName, Username: "ada" });
  const first = { Events: [event("RunTask"), event("RunTask")], NextToken: "more" };
  response.end(JSON.stringify(String(await request.toArray()).includes("more") ? { Events: [event("UpdateService")] } : first));
});
const policy = grant(ALICE, rules.join(" ")) + grant(BOB, `aws { access: READ_ONLY endpoint_override: "${cloudTrail.url}" }`);
const daemon = await startDaemon({ after }, { policy });
const desk = new Desk(daemon);
writeConfig(desk, [fixtureEntry(daemon, { name: "tides" })]);
const { accessKeyId, secretAccessKey, sessionToken } = moto.credentials;
for (const user of [desk.user, daemon.user(BOB)]) {
  user.write(
    join(user.home, ".aws/credentials"),
    `[prod]\naws_access_key_id = ${accessKeyId}\naws_secret_access_key = ${secretAccessKey}\naws_session_token = ${sessionToken}\n`,
  );
}
cluster?.writeKubeconfig(desk.user);

const shim = new Shim({ after }, desk);
await shim.initialize();
const guides = await readGuides(shim);
const texts = new Set([...guides.values()].map(({ text }) => text));
const guide = (path) => guides.get(`sandy://skills/${path}`).text;

async function call(tool, args) {
  const result = await shim.call(tool, args);
  assert.ok(!result.isError, result.content[0].text);
  return result.structuredContent;
}

const { sessionName: session, scriptsPath, outputPath } = await call("sandy_create_session", {});
const saved = (name) => readFileSync(join(outputPath, name), "utf8");
const rows = (name) => saved(name).trim().split("\n").map((line) => JSON.parse(line));

// Each TypeScript block opens with "// its-name: ".
const snippets = new Map(
  [...texts].flatMap(blocks).filter(({ language }) => language === "ts").map(({ code }) => [code.match(/^\/\/ ([\w-]+): /)[1], code]),
);

test("every TypeScript block and file passes the type check", async () => {
  const files = [...guides].filter(([uri]) => uri.endsWith(".ts")).map(([uri, { text }]) => [basename(uri, ".ts"), text]);
  const sources = new Map([...snippets, ...files, ["control", "export const wrong: number = '';"]]);
  for (const [name, code] of sources) desk.write(join(scriptsPath, `${name}.ts`), code);
  const content = [...sources.keys()].map((name) => `import "./${name}.js";`).join("\n");
  const { outcome, output } = await call("sandy_run", { session, script: "all.ts", content });
  assert.equal(outcome, "type_error");
  assert.deepEqual(output.match(/^\S+(?=\(\d+,\d+\): error)/gm), ["scripts/control.ts"], output);
});

async function runExample(script, args) {
  const content = guide(`mcp/resources/examples/${script}`);
  const { outcome, output } = await call("sandy_run", { session, script, content, args, profile: "prod" });
  assert.equal(outcome, "ok", output);
  const { dataFile, summary } = rows("evidence.jsonl").at(-1);
  const hash = createHash("sha256").update(saved(dataFile)).digest("hex");
  assert.ok(daemon.audit().some((record) => JSON.stringify(record).includes(hash)), "the finished file's hash is audited");
  return { output, summary, data: rows(dataFile) };
}

test("ec2_describe.ts counts the instances of the run's region, or of those named", async () => {
  assert.equal((await runExample("ec2_describe.ts", [])).summary, "4 instances in us-west-2");
  const { output, data } = await runExample("ec2_describe.ts", ["us-west-2", "eu-west-1"]);
  assert.match(output, /^3 us-west-2 t3.micro running\n1 us-west-2 m5.large stopped\n1 eu-west-1 c5.large running/m);
  assert.equal(new Set(data.map(({ id }) => id)).size, 5);
});

test("ecs_services.ts finds the service that is short of tasks", async () => {
  const { output, summary, data } = await runExample("ecs_services.ts", []);
  assert.deepEqual(output.match(/^shop\/.*/gm), ["shop/web-11: 0 of 3 tasks"]);
  assert.deepEqual([summary, data.length], ["1 of 12 services are short of tasks", 12]);
});

// All that each block prints. They run in this order, after the examples.
const PRINTS = {
  "instances-by-zone": /^zone,count\nus-west-2a,3\neu-west-1a,1$/,
  "detached-volumes": /^\[--> evidence\[H1\] .*\n2 detached volumes hold 120 GiB$/,
  "set-hypothesis": /id: 'H1',[^]*status: 'confirmed'/,
  "encryption-coverage": /^eu-west-1: 1 of 1 .*\nus-west-2: 5 of 6 volumes are unencrypted\nread (\d+) of \1 regions$/,
  headroom: /^15 weeks left\nr² 1.00, from 6 weeks$/,
  "open-security-groups": /^sg-\w+ ssh tcp 22-22\nsg-\w+ six everything\n4 groups read$/,
  "stopped-tasks": /^\[ \[ 'web:1: out of memory \[app=\w+\]', 2 \] \]$/,
  "bucket-public-blocks": /^ajar: partial\nbare: missing\n3 buckets read$/,
  "active-access-keys": /^ada: made 0 days ago, last use not on record$/,
  "open-trust": /^admin: no condition$/,
  "cpu-peak": /^\{ value: 97, at: \S+ \}$/,
  "error-lines": /^ERROR no database\n\S+ bytes scanned$/,
  "cost-movers": /^-30.00 Storage\n2.50 Compute$/,
  "unhealthy-pods": /^cart\/app: 7 restarts, CrashLoopBackOff after OOMKilled\nqueued Pending no node fits\n3 pods read$/,
  "warning-events": /^9x cart BackOff: again$/,
  "request-metrics": /^http_requests_total: Requests served.\nrig: 100% of targets are up$/,
  "error-volume": /^\{ app: 'checkout' \} 1\n\S+ error: card declined$/,
};
const SKIPS = { "unhealthy-pods": skipKubernetes, "warning-events": skipKubernetes, "request-metrics": skipPrometheus };

test("every block is run", () => {
  assert.deepEqual([...snippets.keys()].toSorted(), [...Object.keys(PRINTS), "recent-changes"].toSorted());
});

test("the block recent-changes runs as a script", async () => {
  const { outcome, output } = await daemon.user(BOB).run(snippets.get("recent-changes"), "--profile", "prod");
  assert.equal(outcome, "ok", output);
  assert.match(output, /UpdateService by ada', 1 \],\s+\[ 'ecs.amazonaws.com RunTask by ada', 2 \]/);
});

for (const [name, expected] of Object.entries(PRINTS)) {
  test(`the block ${name} runs as a snippet`, { skip: SKIPS[name] }, async () => {
    const result = await call("sandy_run_sandbox", { code: snippets.get(name), session, profile: "prod", timeout: 120_000 });
    assert.ok(result.success, JSON.stringify(result));
    assert.match(result.output.trim(), expected);
  });
}

// Each bash or Python block opens with "# its-name: ".
const commands = new Map(
  [...texts].flatMap(blocks).filter(({ language }) => /^(bash|python)$/.test(language)).map((block) => [block.code.match(/^# ([\w-]+): /)[1], block]),
);
// What each prints, and why it may be skipped. The AWS CLI is slow to start.
const COMMANDS = {
  "instances-by-type": [/^3 t3.micro$/],
  "unattached-volumes": [/^\[--> listing volumes$[^]*^2 detached volumes hold 120 GiB$/m],
  "instances-by-region": [/^4 in us-west-2, 1 in eu-west-1$/m],
  "pod-triage": [/^cart +0\/1 +CrashLoopBackOff +7[^]*Warning +BackOff +pod\/cart/m, skipKubernetes],
  "targets-up": [/^rig 1$/, skipPrometheus],
  "latest-errors": [/^error: card declined$/],
  "instance-states": [/^3 running\n +1 stopped$/, skipSlow],
  "service-counts": [/^web-11\t0\t3$/, skipSlow],
  "bucket-block": [/"RestrictPublicBuckets": false/, skipSlow],
  "user-keys": [/^Active\t20/, skipSlow],
  "recent-errors": [/^\S+ ERROR no database$/, skipSlow],
};

test("every command and Python block is run", () => {
  assert.deepEqual([...commands.keys()].toSorted(), Object.keys(COMMANDS).toSorted());
});

for (const [name, [expected, skip]] of Object.entries(COMMANDS)) {
  test(`the block ${name} runs`, { skip: skip || skipDebianTools }, async () => {
    const { language, code } = commands.get(name);
    const [tool, args] = language === "python" ? ["sandy_run", { script: "block.py", content: code }] : ["sandy_shell", { command: code }];
    const { exitCode, output } = await call(tool, { ...args, session, profile: "prod" });
    assert.equal(exitCode, 0, output);
    assert.match(output.trim(), expected);
  });
}

test("the calls in the skill's first page work, in order", { skip: skipDebianTools }, async () => {
  const results = [];
  const last = (field) => results.findLast((result) => result[field])[field];
  for (const [tool, args] of toolCalls(guide("mcp/SKILL.md"))) {
    if (args.executionId) args.executionId = last("executionId");
    if (args.session) args.session = last("sessionName");
    if (args.gather) args.gather[0].tool = "seen";
    results.push(await call(tool, args));
  }
  const [access, account, , run, , status, search, , cached, tested, report, ...others] = results;
  assert.deepEqual(access.profiles, [{ name: "prod" }]);
  assert.equal(account.output, '"123456789012"\n');
  assert.deepEqual([status.state, status.output], ["completed", "done\n"]);
  assert.ok(search.results.some(({ name }) => name === "listNamespacedPod"));
  assert.deepEqual([cached.returnValue, tested.summary.passed], ["2", 1]);
  assert.deepEqual([run.output.trim(), report.claims.length, others], ["hello", 1, []]);
});

test("a read-only grant decides each action as the guides say", async () => {
  const lines = [...texts].flatMap((text) => [...text.matchAll(/^- (Allowed|Refused): (.*)/gm)]);
  assert.ok(lines.length >= 16);
  for (const [, verdict, list] of lines) {
    for (const [, action] of list.matchAll(/`(.+?)`/g)) {
      const { allowed, reason } = (await desk.ctl(["--json", "policy", "explain", ...action.split(" ")])).json;
      assert.equal(allowed, verdict === "Allowed", `${action}: ${reason}`);
    }
  }
});
