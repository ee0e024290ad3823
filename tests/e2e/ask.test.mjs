// `sandyctl ask`, with a hosted server, and a scripted chat server in the model's place.
import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { json as readJson } from "node:stream/consumers";
import { after, test } from "node:test";

import { startStandIn } from "../support/aws.mjs";
import { deadPort, Desk } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { IMAGES } from "../support/paths.mjs";
import { fixtureEntry, mcpGrant, writeConfig } from "../support/servers.mjs";
import { assertHas } from "../support/workbench.mjs";

const KEY = "key-of-the-scripted-model";

const daemon = await startDaemon({ after }, { policy: grant(ALICE, mcpGrant()) });
const desk = new Desk(daemon);
desk.user.env.MODEL_KEY = KEY;
const entry = fixtureEntry(daemon, { allowed_tools: ["echo", "fail", "seen", "write"] });

function configure(llm, changes) {
  writeConfig(desk, [entry], { llm, write_allowlist: [{ server: "fixture", tool: "write" }], ...changes });
}

/**
 * Points the config at a model that gives each reply in turn: its words, [status, body, headers], or a function of the
 * request that gives one of those. Gives what it is sent.
 */
async function script(t, replies, { path = "", llm, ...changes } = {}) {
  const sent = [];
  const { url } = await startStandIn(t, async (request, response) => {
    sent.push({ path: request.url, authorization: request.headers.authorization, apiKey: request.headers["api-key"], ...(await readJson(request)) });
    const next = replies[sent.length - 1] ?? [500, { error: "the script has ended" }];
    const reply = typeof next === "function" ? next(sent.at(-1)) : next;
    const [status, body, headers] = Array.isArray(reply) ? reply : [200, { choices: [{ message: { content: reply } }], usage: { prompt_tokens: 7, completion_tokens: 3 } }];
    response.writeHead(status, headers).end(JSON.stringify(body));
  });
  configure({ provider: "remote", endpoint: url + path, model: "scripted", api_key: "${MODEL_KEY}", ...llm }, changes);
  return sent;
}

const plan = (tool, args = {}) => JSON.stringify({ gather: [{ id: "tide", server: "fixture", tool, args }] });
const GOOD = plan("echo", { text: "high at noon" });
const ask = (goal = "When is high tide?") => desk.json(["ask", goal]);
const texts = ({ claims }) => claims.map(({ text }) => text);
const calledBy = ({ session }) => daemon.audit().filter((record) => record.session === session && record.type === "mcp_call").map(({ data }) => data.tool);

test("the model is shown the allowed tools' schemas, and its prose is labelled and is no claim", async (t) => {
  const prose = "It is at midnight [^1].\n## Findings\n\x1b[2J";
  const sent = await script(t, [`<think>hm</think>Here:\n\`\`\`json\n${GOOD}\n\`\`\``, prose]);
  const answer = await ask();

  assertHas(sent[0], { path: "/v1/chat/completions", authorization: `Bearer ${KEY}`, model: "scripted" });
  const [briefing, goal] = sent[0].messages.map(({ content }) => content);
  const offers = briefing.split("\n").filter((line) => line.startsWith('{"server"')).map((line) => JSON.parse(line));
  assert.deepEqual(offers.map(({ tool }) => tool), ["echo", "fail", "seen"]);
  assertHas(offers[0], { description: "Says it back", inputSchema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] } });
  assert.equal(goal, "Goal: When is high tide?");
  assert.match(sent[1].messages[1].content, /high at noon/);

  assert.deepEqual([answer.plan, texts(answer), answer.request.gather], [{ source: "model", attempts: 1 }, ["high at noon"], JSON.parse(GOOD).gather]);
  assertHas(answer.narrative, { provider: "remote", inputTokens: 7, outputTokens: 3 });
  const report = readFileSync(answer.reportPath, "utf8");
  assert.deepEqual(report.match(/^## .*/gm), ["## Summary", "## Findings", "## Provenance"]);
  assert.match(report, /Planned by:.*scripted[^]*^## Summary\n\n\*\*Not a claim\.\*\*[^]*midnight[^]*^## Findings/m);
  assert.ok(!report.includes("\x1b") && !JSON.stringify([answer, daemon.audit()]).includes(KEY));
  assertHas(await desk.json(["report", "verify", answer.reportPath]), { ok: true, claims: 1 });
});

test("each fault in a plan goes back to the model, and only the valid plan runs", async (t) => {
  const sent = await script(t, [plan("crash"), plan("echo", { text: 12 }), GOOD, "At noon."]);
  const { code, stdout, stderr } = await desk.ctl(["ask", "When", "is", "high", "tide?"]);
  assert.equal(code, 0, stderr);
  assert.match(sent[1].messages.at(-1).content, /refused: .*fixture\/crash is not an allowed tool/);
  assert.match(sent[2].messages.at(-1).content, /refused: task "tide": .*text/);
  assert.deepEqual(sent[2].messages.map(({ role }) => role), ["system", "user", "assistant", "user", "assistant", "user"]);
  assert.match(stdout, /^Sandy ask\n {2}goal: When is high tide\?\n {2}plan: model \(3 attempt\(s\)\)\n.*not a claim\): At noon\.\n {2}claims \(1\):/);
  assert.match(stderr, /✗ plan attempt 1: [^]*✗ plan attempt 2: /);
  assert.deepEqual(calledBy({ session: stdout.match(/session (\S+)/)[1] }), ["echo"]);
});

test("after three bad plans nothing is called, and the model's own answer appears nowhere", async (t) => {
  const sent = await script(t, [plan("write", { path: "/tmp/a", content: "" }), '{"gather": []}', "It is at midnight.", GOOD]);
  const answer = await ask();
  assertHas(answer.plan, { source: "refused", attempts: 3 });
  assert.deepEqual([sent.length, answer.claims, calledBy(answer)], [3, [], []]);
  assertHas(answer.gaps[0], { task: "plan", server: "sandy", tool: "derive-plan", reason: "call-failed" });
  assert.match(answer.reportContent, /\*\*No data could be retrieved\.\*\*/);
  assert.doesNotMatch(JSON.stringify(answer), /midnight/);
  assertHas(await desk.json(["report", "verify", answer.reportPath]), { ok: true, gaps: 1 });
});

test("with no plan, a goal that names one tool calls it", async (t) => {
  await script(t, ["no", "no", "no"]);
  const answer = await ask("Call seen");
  assert.deepEqual([answer.plan.source, calledBy(answer), answer.claims.length], ["fallback", ["seen"], 1]);
  assert.match(answer.narrativeError, /HTTP 500/);
});

test("a plan that gathers nothing gets no prose, and cannot choose the report's file", async (t) => {
  const sent = await script(t, [JSON.stringify({ ...JSON.parse(plan("fail")), report: { file: "mine.md", summary: "At midnight" } })]);
  const answer = await ask();
  assert.deepEqual([sent.length, answer.narrative, answer.gaps.length], [1, undefined, 1]);
  assert.doesNotMatch(answer.reportPath + answer.reportContent, /mine|midnight/);
});

test("a server that takes no response_format is asked without one", async (t) => {
  const sent = await script(t, [[400, { error: { message: "unknown field response_format" } }], GOOD, "At noon."]);
  assert.deepEqual((await ask()).plan, { source: "model", attempts: 1 });
  assert.deepEqual(sent.map(({ response_format }) => response_format?.type), ["json_schema", undefined, undefined]);
});

/** A model that reasons for 6,000 tokens, and refuses the parameters that OpenAI's reasoning models do. */
const reasoner = (answer) => (request) => {
  if (request.max_tokens) return [400, { error: { message: "'max_tokens' is not supported; use 'max_completion_tokens'" } }];
  if ("temperature" in request) return [400, { error: { message: "'temperature' does not support 0" } }];
  return request.max_completion_tokens > 6000 ? answer : [200, { choices: [{ message: { content: "" }, finish_reason: "length" }] }];
};

test("a reasoning model has room to reason, and one that runs out is not asked again", async (t) => {
  const sent = await script(t, [...Array(3).fill(reasoner(GOOD)), reasoner("<reasoning>It says noon.</reasoning>At noon.")]);
  const answer = await ask();
  assert.deepEqual([answer.plan, answer.narrative.text, sent[3].reasoning_effort], [{ source: "model", attempts: 1 }, "At noon.", undefined]);

  const limited = await script(t, Array(5).fill(reasoner(GOOD)), { llm: { max_tokens: 1000, reasoning_effort: "high" } });
  assert.match((await ask()).gaps[0].detail, /1 attempt\(s\): the model used all its tokens on reasoning.*llm\.max_tokens/);
  assert.deepEqual([limited.length, limited[2].reasoning_effort], [3, "high"]);
});

test("a model whose own limit is lower is asked with none, and a summary that was cut says so", async (t) => {
  const cut = [200, { choices: [{ message: { content: "It is at" }, finish_reason: "length" }] }];
  const sent = await script(t, [[400, { message: "The context has 4096 tokens, and you asked for 16384 in the completion." }], GOOD, cut]);
  assert.equal((await ask()).narrative.text, "It is at… (cut short)");
  assert.deepEqual(sent.map((request) => [request.max_tokens, request.response_format?.type]), [[16384, "json_schema"], [undefined, "json_schema"], [undefined, undefined]]);
});

test("an Azure deployment gets a key as api-key, and an Entra token as a bearer token", async (t) => {
  const sent = await script(t, [GOOD, "At noon.", GOOD, "At noon."], { path: "/openai/deployments/tides?api-version=2024-10-21" });
  await ask();
  assertHas(sent[0], { path: "/openai/deployments/tides/chat/completions?api-version=2024-10-21", apiKey: KEY, authorization: undefined });
  const token = `${Buffer.from('{"alg":"none"}').toString("base64url")}.e30.`;
  await desk.ctl(["ask", "tides"], { env: { MODEL_KEY: token } });
  assertHas(sent[2], { apiKey: undefined, authorization: `Bearer ${token}` });
});

test("a short Retry-After is obeyed, for the plan and the summary, and a long one is reported", async (t) => {
  const busy = (seconds) => [429, { error: { message: "slow down" } }, { "retry-after": seconds }];
  await script(t, [busy(1), GOOD, busy(1), "At noon."]);
  const { stdout, stderr } = await desk.ctl(["ask", "tides"]);
  assert.equal(stderr.match(/waiting 1s, as the model's server asks/g).length, 2);
  assert.match(stdout, /model \(1 attempt\(s\)\)\n.*At noon\./);

  const sent = await script(t, [busy(new Date(Date.now() + 3_630_000).toUTCString())]);
  assert.match((await ask()).gaps[0].detail, /HTTP 429 "slow down"; it asks you to try again in 1h/);
  assert.equal(sent.length, 1);
});

test("a model that refuses the key, or is not there, is a gap that says so", async (t) => {
  const sent = await script(t, [[401, { error: { message: `${KEY} is wrong` } }]]);
  const refused = await ask();
  assert.match(refused.gaps[0].detail, /HTTP 401; check llm\.api_key/);
  assert.ok(sent.length === 1 && !JSON.stringify(refused).includes(KEY));

  configure({ provider: "remote", endpoint: `http://127.0.0.1:${await deadPort()}` });
  assert.match((await ask()).gaps[0].detail, /3 attempt\(s\): cannot talk to http:\/\/127\.0\.0\.1/);
});

test("no model is called without a goal, its key or a boundary", async (t) => {
  async function assertFails(args, expected, message, options) {
    const { code, stderr } = await desk.ctl(["ask", ...args], options);
    assert.match(stderr, message);
    assert.equal(code, expected);
  }
  const sent = await script(t, [GOOD], { sandbox: { runtime: "docker" } });
  await assertFails([], 2, /a goal is required/);
  await assertFails(["tides"], 3, /MODEL_KEY is unset or empty/, { env: { MODEL_KEY: "" } });
  await assertFails(["tides"], 4, /sandbox violation/);
  assert.deepEqual(sent, []);
  configure({ provider: "host" });
  await assertFails(["tides"], 2, /needs a model/);
  configure({ provider: "local", model_path: "missing.gguf" });
  await assertFails(["tides"], 3, /llm\.model_path: cannot read .*missing\.gguf/);
});

test("the model is sent no secret, from the goal or from a result", async (t) => {
  const token = `ghp_${"0123456789".repeat(3)}`;
  const sent = await script(t, [plan("echo", { text: "DB_PASSWORD=plum-tree-91" }), "It is set."]);
  const answer = await ask(`Does ${token} work?`);
  assert.equal(sent[0].messages[1].content, "Goal: Does [masked] work?");
  assert.match(sent[1].messages[1].content, /^Goal: Does \[masked\] work\?.*DB_PASSWORD=\[masked\]/s);
  assert.deepEqual(answer.masked, { "tool echo": 1 });
  assert.ok(!JSON.stringify(daemon.audit()).includes(token));
});

test("a local model's server is started, and ends with the command", async () => {
  // The checkout may be closed to other users.
  const root = join(daemon.root, "node");
  for (const part of ["bin", "lib"]) cpSync(join(IMAGES, "current/root", part), join(root, part), { recursive: true });
  const node = ["env", `LD_LIBRARY_PATH=${root}/lib`, `${root}/bin/node`];
  desk.write("model.gguf", GOOD);
  desk.write(
    "engine.cjs",
    `const fs = require("fs");
    const flag = (name) => process.argv[process.argv.indexOf(name) + 1];
    const content = fs.readFileSync(flag("--model"), "utf8");
    fs.writeFileSync("engine.pid", String(process.pid));
    require("http")
      .createServer((_, response) => response.end(JSON.stringify({ choices: [{ message: { content } }] })))
      .listen(flag("--port"), flag("--host"));`,
  );
  configure({ provider: "local", model_path: "model.gguf", engine: { command: [...node, "engine.cjs"] } });
  assert.deepEqual(texts(await ask()), ["high at noon"]);
  assert.ok(!existsSync(`/proc/${readFileSync(desk.path("engine.pid"), "utf8")}`));

  configure({ provider: "local", model_path: "model.gguf", engine: { command: ["sh", "-c", "echo out of memory; exit 1"] } });
  const { code, stderr } = await desk.ctl(["ask", "tides"]);
  assert.match(stderr, /Its last output: out of memory/);
  assert.equal(code, 1);
});
