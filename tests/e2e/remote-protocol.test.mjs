// MCP's Streamable HTTP transport, in each revision.
import assert from "node:assert/strict";
import { globSync, mkdtempSync, readFileSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

import { connectWithToken, groupGrant, messagesIn, startRemote } from "../support/front.mjs";
import { startSite } from "../support/oauth.mjs";
import { REPO } from "../support/paths.mjs";
import { run, waitFor } from "../support/process.mjs";

const people = { ada: { groups: ["sre"] }, bo: { groups: ["sre"] } };
const { signIn, daemon, front, agent } = await startRemote({ after }, { people, grants: groupGrant("sre") });

const shell = (id, command, more) => ({ jsonrpc: "2.0", id, method: "tools/call", params: { name: "sandy_shell", arguments: { command }, ...more } });
const runsOfType = (type) => daemon.audit().filter((record) => record.type === type);

/** Starts a call that never ends. Gives its `response`, and `outcome()`, which waits for its run to end. */
async function startEndless(user, id, signal) {
  const earlier = runsOfType("run_start").length;
  const response = user.post(shell(id, "sleep 600"), {}, signal);
  const { run: runId } = await waitFor("the run to start", () => runsOfType("run_start")[earlier]);
  const ending = () => runsOfType("run_end").find((record) => record.run === runId);
  return { response, ending, outcome: async () => (await waitFor("the run to end", ending)).data.outcome };
}

test("the tools are those of sandy-mcp, with two more for files", async (t) => {
  const remote = await connectWithToken(t, front.url, signIn.token("ada"));
  const hello = { jsonrpc: "2.0", id: 1, method: "initialize", params: { protocolVersion: "2025-11-25" } };
  const input = [hello, { jsonrpc: "2.0", id: 2, method: "tools/list" }].map((message) => `${JSON.stringify(message)}\n`).join("");
  const local = JSON.parse((await daemon.user().start("sandy-mcp", [], { input }).done).stdout.trim().split("\n")[1]).result;
  const names = ({ tools }) => tools.map((tool) => tool.name).toSorted();
  assert.deepEqual(names(await remote.listTools()), [...names(local), "sandy_delete", "sandy_files"].toSorted());
  assert.ok(remote.getInstructions().length <= 2048);
});

test("the current official client runs a command statelessly, with progress", async (t) => {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
  t.after(() => client.close());
  const headers = { authorization: `Bearer ${signIn.token("ada")}` };
  await client.connect(new StreamableHTTPClientTransport(new URL(front.url), { requestInit: { headers } }));
  const progress = [];
  const code = 'const { progress } = require("sandy"); progress("half way"); console.log(42)';
  const result = await client.callTool({ name: "sandy_run_sandbox", arguments: { code } }, { onprogress: ({ message }) => progress.push(message) });
  assert.match(result.structuredContent.output, /42/);
  assert.ok(progress.includes("half way"), String(progress));
});

test("a session keeps its revision and its client's limits, belongs to its user, and can be ended", async () => {
  const [old, small] = [agent("ada"), agent("ada")];
  await old.initialize("test", "2025-03-26");
  delete old.headers["mcp-protocol-version"];
  const batch = [shell(1, "echo one"), { jsonrpc: "2.0", id: 2, method: "ping" }];
  const answers = await (await old.post(batch)).json();
  assert.deepEqual(answers.map((answer) => answer.id).toSorted(), [1, 2]);
  assert.ok(answers.every((answer) => answer.result && !answer.result.structuredContent));
  assert.equal((await old.post(Array.from({ length: 9 }, (_, id) => ({ ...batch[1], id })))).status, 400);

  await small.initialize("Visual Studio Code");
  assert.equal((await small.post(batch)).status, 400);
  assert.ok(JSON.stringify(await small.call("sandy_shell", { command: "seq 5000" })).length < 8000);
  assert.ok(JSON.stringify(await agent("ada").call("sandy_shell", { command: "seq 5000" })).length > 8000);

  const session = { "mcp-session-id": small.headers["mcp-session-id"] };
  assert.equal((await agent("bo").request("ping", {}, session)).status, 404);
  assert.equal((await fetch(front.url, { method: "DELETE", headers: { ...agent("bo").headers, ...session } })).status, 404);
  assert.equal((await small.request("ping")).status, 200);
  assert.equal((await fetch(front.url, { method: "DELETE", headers: small.headers })).status, 200);
  assert.equal((await small.request("ping")).status, 404);
});

test("what is not a message for this server gets the transport's own status", async () => {
  const ada = agent("ada");
  const ping = { jsonrpc: "2.0", id: 1, method: "ping" };
  const cases = [
    [200, ping],
    [200, JSON.stringify(ping, null, 2).replaceAll("\n", "\r\n"), { "content-type": "Application/JSON; charset=utf-8", accept: "*/*" }],
    [202, { jsonrpc: "2.0", method: "notifications/initialized" }],
    [202, { jsonrpc: "2.0", id: 1, result: {} }],
    [400, "{"],
    [400, ""],
    [400, "7"],
    [400, { id: 1, method: "ping" }],
    [400, '{"jsonrpc":"2.0","id":1,"method":"ping","method":"tools/list"}'],
    [400, ping, { "mcp-protocol-version": "1999-01-01" }],
    [404, ping, { "mcp-session-id": "made-up" }],
    [406, ping, { accept: "text/html" }],
    [415, ping, { "content-type": "text/plain" }],
  ];
  for (const [status, message, headers] of cases) {
    assert.equal((await ada.post(message, headers)).status, status, JSON.stringify([message, headers]));
  }
  assert.equal((await fetch(front.url, { headers: ada.headers })).status, 405);
});

test("a call is cancelled by its own session's notice or by hanging up, and by nobody else", async () => {
  const [ada, adasOther, bo] = [agent("ada"), agent("ada"), agent("bo")];
  for (const user of [ada, adasOther, bo]) await user.initialize();
  const notice = { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 7 } };
  const first = await startEndless(ada, 7);
  for (const other of [adasOther, bo]) assert.equal((await other.post(notice)).status, 202);
  assert.equal((await bo.call("sandy_shell", { command: "true" })).exitCode, 0);
  assert.equal(first.ending(), undefined);
  await ada.post(notice);
  assert.equal(await first.outcome(), "cancelled");
  assert.deepEqual(messagesIn(await (await first.response).text()), []);

  const hangUp = new AbortController();
  const second = await startEndless(ada, 8, hangUp.signal);
  hangUp.abort();
  await assert.rejects(second.response.then((response) => response.text()));
  assert.equal(await second.outcome(), "cancelled");
});

test("a call that takes long becomes a stream, so that a proxy does not time it out", async () => {
  const ada = agent("ada");
  const { response, outcome } = await startEndless(ada, 1);
  assert.equal((await response).headers.get("content-type"), "text/event-stream");
  await daemon.user(0).ctl("exec", "cancel", runsOfType("run_start").at(-1).run);
  assert.equal(messagesIn(await (await response).text()).at(-1).result.structuredContent.outcome, await outcome());
});

// The suite cannot sign in, so it goes through a relay that adds a token and changes nothing else.
async function startSignedInRelay(scope) {
  const site = await startSite(scope);
  site.handle = (request, response) => {
    const headers = [...request.rawHeaders, "authorization", `Bearer ${signIn.token("ada")}`];
    const onward = httpRequest(front.origin + request.url, { method: request.method, headers });
    onward.on("response", (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.rawHeaders)));
    request.pipe(onward.on("error", () => response.destroy()));
  };
  return `${site.origin}/mcp`;
}

// Its other scenarios, and a few checks in these, need its own fixture tools, prompts and resources, or features that Sandy does not advertise.
const needsFixture = ({ errorMessage }) => /^Not testable: server does not list the diagnostic tool|^prompts\/list returned/.test(errorMessage);
const SCENARIOS = {
  "2025-11-25": ["server-initialize", "server-session-lifecycle", "ping", "tools-list", "resources-list", "server-sse-multiple-streams", "dns-rebinding-protection"],
  "2026-07-28": ["server-stateless", "tools-list", "resources-list", "sep-2164-resource-not-found", "caching", "http-header-validation", "dns-rebinding-protection"],
};

for (const [revision, scenarios] of Object.entries(SCENARIOS)) {
  test(`the official conformance suite's protocol checks pass for ${revision}`, async (t) => {
    const folder = mkdtempSync(join(daemon.root, "conformance-"));
    const suite = join(REPO, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
    const flags = ["--url", await startSignedInRelay(t), "--suite", "all", "--spec-version", revision, "--timeout", "10000", "-o", folder];
    await run(process.execPath, [suite, "server", ...flags]);
    for (const scenario of scenarios) {
      const [file] = globSync(`${folder}/server-${scenario}-2*/checks.json`);
      const checks = JSON.parse(readFileSync(file, "utf8"));
      const unmet = checks.filter((check) => ["FAILURE", "WARNING"].includes(check.status) && !needsFixture(check));
      assert.deepEqual(unmet.map(({ id, errorMessage }) => `${scenario}: ${id}: ${errorMessage}`), []);
      const passed = checks.filter(({ status }) => status === "SUCCESS").length;
      assert.ok(passed > 0, scenario);
      t.diagnostic(`${scenario}: ${passed} checks passed, and ${checks.filter(needsFixture).length} need the suite's own fixtures`);
    }
  });
}
