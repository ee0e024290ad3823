// mcp.call: scripts that call a config's servers.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { after, test } from "node:test";

import { Desk } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { fixtureEntry, FIXTURE_TOOLS, mcpGrant, writeConfig } from "../support/servers.mjs";
import { assertHas } from "../support/workbench.mjs";

const daemon = await startDaemon({ after }, { policy: grant(ALICE, `${mcpGrant()} limits { requests: 60 }`) });
const desk = new Desk(daemon);
const entry = fixtureEntry(daemon, { allowed_tools: FIXTURE_TOOLS.filter((tool) => tool !== "env") });
writeConfig(desk, [entry], { write_allowlist: [{ server: "fixture", tool: "write" }] });

const snippet = async (code, ...flags) => (await desk.ctl(["run", "--json", "--code", `const { mcp, Evidence } = require("sandy"); ${code}`, ...flags])).json;
const callsOf = ({ runId }) => daemon.audit().filter(({ type, run }) => type === "mcp_call" && run === runId).map(({ data }) => data);

test("a type-checked script reduces a big result, and the call is recorded under its run", async () => {
  desk.write(
    "main.ts",
    `import { mcp } from "sandy";
    const big = await mcp.call("fixture", "huge", { mb: 12, b: { z: 1, 10: 2, 9: 3 } });
    const { structuredContent } = await mcp.call<{ n: number }>("fixture", "result", { result: { content: [], structuredContent: { n: 4 } } });
    console.log(big.text.length, big.content[0]?.type, structuredContent?.n);`,
  );
  const run = (await desk.ctl(["run", "--json", "--script", "main.ts"])).json;
  assert.equal(run.output.trim(), `${12 << 20} text 4`);
  const argsHash = createHash("sha256").update('{"b":{"10":2,"9":3,"z":1},"mb":12}').digest("hex");
  assertHas(callsOf(run)[0], { tool: "huge", outcome: "ok", argsHash });
});

test("a number in a structured result keeps its digits, for a script and in a claim's text", async () => {
  const run = await snippet(`
    const result = { content: [], structuredContent: { id: "#1234567890123456789#", price: "#1.50#" } };
    const { structuredContent } = await mcp.call("fixture", "result", { result });
    return [structuredContent, typeof structuredContent.id];`);
  assert.equal(run.returnValue, '[{"id":1234567890123456789,"price":1.5},"bigint"]');
  assert.deepEqual(callsOf(run)[0].resultHashes, [createHash("sha256").update('{"id":1234567890123456789,"price":1.50}').digest("hex")]);
});

test("many calls at once each get their own answer, with evidence and output in between", async () => {
  const { name } = await desk.json(["session", "create"]);
  const run = await snippet(
    `const calls = Array.from({ length: 30 }, (_, i) => mcp.call("fixture", "echo", { text: String(i).repeat(20000) }));
    for (let i = 0; i < 20; i++) Evidence.append({ hypotheses: [], summary: "meanwhile" });
    const wrong = (await Promise.all(calls)).filter(({ text }, i) => text !== String(i).repeat(20000));
    console.log("wrong:", wrong.length);`,
    "--session",
    name,
  );
  assert.match(run.output, /wrong: 0$/m);
  assert.equal(callsOf(run).length, 30);
});

test("the allowlist holds for scripts, and bad calls throw", async () => {
  const run = await snippet(`
    const calls = [["fixture", "env"], ["fixture", "write"], ["absent", "echo"], ["fixture", "fail"], ["fixture", "echo", []], ["fixture", "echo", { text: "x".repeat(220000) }]];
    for (const call of calls) console.log(await mcp.call(...call).catch((error) => error.message));
    console.log((await mcp.call("fixture", "seen")).text);`);
  const lines = run.output.trim().split("\n");
  const causes = [/not in the server's allowed_tools/, /write_allowlist/, /no server named "absent"/, /reported an error: it went wrong/, /args must be an object/, /at most 204800/];
  for (const [index, cause] of causes.entries()) assert.match(lines[index], cause);
  assert.deepEqual(JSON.parse(lines[6]).calls.filter((tool) => tool === "env" || tool === "write"), []);
});

test("a run that ends or times out gives up its calls, on record", async () => {
  const run = await snippet(`void mcp.call("fixture", "huge", { mb: 8 }); void mcp.call("fixture", "hang"); for (;;);`, "--timeout", "3");
  assert.equal(run.outcome, "timeout");
  assert.match(callsOf(run).find(({ tool }) => tool === "hang").error, /given up/);
});

test("calls count against the grant's limit on requests", async () => {
  const run = await snippet(`for (;;) await mcp.call("fixture", "env").catch(() => {});`);
  assert.equal(run.outcome, "limit_exceeded");
  assert.equal(callsOf(run).length, 60);
});

test("with no config, or a broken one, only a call fails", async () => {
  const bare = new Desk(daemon);
  const code = `console.log(await require("sandy").mcp.call("a", "b").catch((error) => error.message))`;
  const run = await bare.json(["run", "--code", code]);
  assert.match(run.output, /sandy\.json/);
  assertHas(callsOf(run)[0], { server: "a", tool: "b", reason: "server-unavailable" });
  bare.write("sandy.json", "{");
  assertHas(await bare.ctl(["run", "--code", "console.log(1)"]), { code: 0, stdout: "1\n" });
});
