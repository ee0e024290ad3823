// A reload that narrows a grant ends only the work that used what it takes away.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";
import { rpcAs, runSnippet } from "../support/rpc.mjs";
import { configOf, fixtureServer, hostingAs } from "../support/servers.mjs";

const daemon = await startDaemon({ after });
const [alice, bob] = await Promise.all([ALICE, BOB].map((uid) => rpcAs({ after }, daemon.user(uid))));

// It stands in for AWS and for api.test. A request for /wait is answered only by `release`.
const waiting = [];
const upstream = await startStandIn({ after }, (request, response) => (request.url === "/wait" ? waiting.push(response) : response.end("{}")));
const release = () => waiting.splice(0).forEach((response) => response.end());
const untilWaiting = (count) => waitFor("the runs to wait", () => waiting.length === count);
const host = (name, more = "") => `egress { host: "${name}" port: 80 connect_to: "127.0.0.1:${upstream.port}" ${more} }`;
const WAIT = 'await fetch("http://api.test/wait");';

async function reload(fields) {
  const { json, stdout } = await daemon.reload(grant([ALICE, BOB], fields));
  assert.deepEqual(json.warnings, [], stdout);
  return [json.endedRuns ?? 0, json.endedServers ?? 0];
}

test("taking an action away ends the run that used it, and is refused to those that go on or are queued", async () => {
  const file = join(daemon.root, "keys.json");
  writeFileSync(file, JSON.stringify({ AccessKeyId: "AKID", SecretAccessKey: "made-up-for-this-test" }), { mode: 0o600 });
  const policy = (more) => `${host("api.test")} limits { concurrent_runs: 1 }
    aws { access: READ_ONLY endpoint_override: "${upstream.url}" credentials { name: "org" file: "${file}" } ${more} }`;
  await reload(policy('allow_actions: "sqs:CreateQueue"'));
  const call = (method) => `await new (require("@aws-sdk/client-sqs").SQS)().${method}.then(() => console.log("ok"), (error) => console.log(error.message));`;
  const [read, write] = [call("listQueues({})"), call('createQueue({ QueueName: "q" })')];
  const writer = runSnippet(alice, write + WAIT);
  const reader = runSnippet(bob, read + WAIT + write + read);
  await untilWaiting(2);
  const queued = runSnippet(bob, write);
  await waitFor("the third run", () => daemon.audit().filter(({ type }) => type === "run_start").length === 3);

  assert.deepEqual(await reload(policy("")), [1, 0]);
  const ended = await writer;
  assert.deepEqual([ended.outcome, ended.output], ["KILLED", "ok\n"]);
  assert.match(ended.detail, /narrowed your grant, which no longer allows sqs:CreateQueue/);
  release();
  assert.match((await reader).output, /^ok\nSandy refused sqs:CreateQueue: .*READ_ONLY.*\nok\n$/);
  assert.match((await queued).output, /^Sandy refused sqs:CreateQueue/);
  assert.equal(upstream.requests.filter(({ headers }) => headers["x-amz-target"]?.endsWith("CreateQueue")).length, 1);

  const holder = runSnippet(alice, WAIT);
  await untilWaiting(1);
  assert.deepEqual(await reload(host("api.test")), [1, 0]);
  assert.match((await holder).detail, /no longer allows the credentials "org"/);
  release();
});

test("a request in flight is cut off only if its own rule changes", async () => {
  await reload(host("other.test") + host("api.test"));
  const running = runSnippet(alice, WAIT);
  await untilWaiting(1);
  assert.deepEqual(await reload(host("api.test", 'path_prefixes: "/wait"')), [0, 0]);
  assert.deepEqual(await reload(host("api.test").replace("127.0.0.1", "localhost")), [1, 0]);
  assert.match((await running).detail, /whose settings changed for GET api.test:80\/wait/);
  release();
});

test("a server and a gather go on until something that they use is taken away", async (t) => {
  const mcp = (tools) => `mcp { programs: "node" tools: ${JSON.stringify(tools)} read_only_paths: "/var/tmp" }`;
  await reload(mcp(["fetch", "echo", "seen"]) + host("api.test") + host("other.test"));
  const hosting = await hostingAs(t, daemon.user());
  const config = configOf(fixtureServer(daemon, { hosts: ["api.test:80"] }));
  const wait = ["fetch", { url: "http://api.test/wait" }];
  const instanceOf = ({ text }) => JSON.parse(text).instance;

  const gathering = hosting.gather(config, ["seen"], wait, ["echo", { text: "late" }]);
  await untilWaiting(1);
  assert.deepEqual(await reload(mcp(["fetch", "seen"]) + host("api.test")), [0, 0]);
  release();
  const [first, fetched, echoed] = await gathering;
  assert.equal(fetched.outcome, "ok");
  assert.match(echoed.detail, /does not list the tool "echo"/);
  assert.equal(instanceOf((await hosting.gather(config, ["seen"]))[0]), instanceOf(first));

  const cutOff = hosting.gather(config, wait);
  await untilWaiting(1);
  assert.deepEqual(await reload(mcp(["seen"]) + host("api.test")), [0, 0]);
  assert.match((await cutOff)[0].detail, /given up/);
  release();
  assert.deepEqual(await reload(mcp(["seen"])), [0, 1]);
  assert.match((await waitFor("the stop", () => daemon.audit().find(({ type }) => type === "server_stop"))).data.cause, /the MCP server "fixture"/);
});

test("an open approval ends only with what it rests on", async (t) => {
  const policy = (tools) => `approvers { users: "21003" } mcp { programs: "node" read_only_paths: "/var/tmp" ${tools} }`;
  await reload(policy('tools: "seen" approve_tools: "echo"') + host("api.test"));
  const hosting = await hostingAs(t, daemon.user());
  const [{ approval }] = await hosting.gather(configOf(fixtureServer(daemon)), ["echo", { text: "change" }]);
  const state = async () => (await alice("ListApprovals", { ids: [approval] })).approvals[0].state;
  await reload(policy('approve_tools: "echo"'));
  assert.equal(await state(), "PENDING");
  await reload(policy('approve_tools: "write"'));
  assert.equal(await state(), "ENDED");
});
