// Secrets in what hosted servers say, and in their configs.
import assert from "node:assert/strict";
import { createHash, randomBytes, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { after, test } from "node:test";

import { startStandIn } from "../support/aws.mjs";
import { Desk, Shim } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { configOf, fixtureEntry, fixtureServer, hostingAs, mcpGrant, writeConfig } from "../support/servers.mjs";
import { assertHas } from "../support/workbench.mjs";

// No rule would take this password for a secret by its form.
const PASSWORD = "plum tree/house";
const ENCODED = encodeURIComponent(PASSWORD);
const DB_URL = `postgres://app:${ENCODED}@orders-db:5432/orders`;
const TOKEN = `ghp_${randomBytes(18).toString("hex")}`;

const api = await startStandIn({ after }, ({ url }, response) => response.writeHead(url.startsWith("/bot") ? 200 : 400).end(`Cannot serve ${url}`));
const rule = `{ host: "api.test" port: 80 connect_to: "127.0.0.1:${api.port}" }`;
const policy =
  grant(ALICE, `${mcpGrant(`servers: 32 remote ${rule}`)} egress ${rule} masking { secret_names: "LICENCE" }`) +
  grant(BOB, `${mcpGrant()} masking { unmasked_actions: "tool echo" }`);
const daemon = await startDaemon({ after }, { policy });
const { gather, inspect, rpc } = await hostingAs({ after }, daemon.user());

const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const variables = (env) => Object.entries(env).map(([name, value]) => ({ name, value }));
const fixture = (env = {}, more = {}, config = {}) => configOf(fixtureServer(daemon, { env: variables(env), ...more }), config);
/** A server that is only this code. */
const inline = (code, env, ...args) => configOf({ name: "db", program: "node", args: ["-e", code, "--", ...args], env: variables(env), allowedTools: ["query"] });
const echo = (text) => ["echo", { text }];

function assertNowhere(secrets, ...shown) {
  const everything = JSON.stringify([shown, daemon.audit(), daemon.log]);
  for (const secret of secrets) assert.ok(!everything.includes(secret), `${secret} shows`);
}

test("a result and an error are masked before they are hashed, logged or returned", async () => {
  const text = `DB_PASSWORD=pear-tree-17\nLOG_LEVEL=debug\nACME_LICENCE=ordinary\npushed with ${TOKEN}`;
  const masked = "DB_PASSWORD=[masked]\nLOG_LEVEL=debug\nACME_LICENCE=[masked]\npushed with [masked]";
  const [result, failure, plain] = await gather(fixture({}, {}, { logPayloads: true }), echo(text), ["fail", { text }], echo("high at noon"));
  assertHas(result, { text: masked, resultHashes: [sha256(masked)], result: masked, masked: 3 });
  assertHas(failure, { detail: `the tool reported an error: ${masked}`, errorSha256: sha256(masked), masked: 3 });
  assert.deepEqual([plain.text, plain.masked], ["high at noon", undefined]);
});

test("an operator can switch masking off for one tool, but not for the config's own secrets", async () => {
  const bob = await hostingAs({ after }, daemon.user(BOB));
  const text = `${TOKEN} and ${PASSWORD}`;
  const [exempt, other] = await bob.gather(fixture({ DB_URL }), echo(text), ["blocks", { texts: [text] }]);
  assert.deepEqual([exempt.text, other.text], [`${TOKEN} and [masked]`, "[masked] and [masked]"]);
});

test("only a config's secrets are masked wherever they appear, and not its other settings", async () => {
  const random = randomBytes(16).toString("hex");
  const env = variables({ LOG_LEVEL: "debug", REGION: "eu-west-1", API_PASSWORD: "swordfish", ACME: random });
  env.push({ name: "WHATEVER", value: "mulberry", fromReference: true });
  const config = fixture({}, { env, flags: ["--token", "quince-jelly", "--mode=verbose", "--api-key=damson7jam"] });
  const [{ text }] = await gather(config, echo(`debug eu-west-1 verbose swordfish ${random} mulberry quince-jelly damson7jam`));
  assert.equal(text, `debug eu-west-1 verbose${" [masked]".repeat(5)}`);
});

test("a server that dies gives away no secret, however it prints it", async () => {
  const password = "decodeURIComponent(new URL(process.env.DB_URL).password)";
  for (const [printed, shown] of [
    ["process.env.DB_URL", "postgres://app:[masked]@orders-db:5432/orders"],
    [password, "[masked]"],
    [`encodeURIComponent(process.env.DB_URL)`, "postgres%3A%2F%2Fapp%3A[masked]%40orders-db%3A5432%2Forders"],
    [`new URLSearchParams({ p: ${password} })`, "p=[masked]"],
    ["process.argv.at(-1)", "[masked]"],
  ]) {
    const config = inline(`console.error("cannot connect to " + ${printed}); process.exit(1)`, { DB_URL }, "--password", "greengage");
    const status = await inspect(config);
    assert.ok(status.error.endsWith(`cannot connect to ${shown}`), status.error);
  }
  const [gap] = await gather(inline(`console.error(process.env.DB_URL); process.exit(1)`, { DB_URL }), ["query"]);
  assertHas(gap, { reason: "server-unavailable", masked: 1 });
  assertNowhere(["plum", "greengage"], gap);
});

test("no cut leaves a part of a secret", async () => {
  const env = { API_PASSWORD: "left-half-right-half" };
  for (const code of [
    `console.error(process.env.API_PASSWORD + " " + ".".repeat(2036))`,
    `console.log(".".repeat(290) + process.env.API_PASSWORD)`,
    `process.stderr.write(process.env.API_PASSWORD.repeat(4000) + "...")`,
  ]) {
    const { error } = await inspect(inline(code, env));
    assert.match(error, /exited/);
    assert.doesNotMatch(error, /left|right|half/);
  }
  const [{ detail }] = await gather(fixture(env), ["fail", { text: `${".".repeat(3990)}${env.API_PASSWORD}` }]);
  assert.ok(detail.endsWith("...[masked]"), detail.slice(-40));
});

test("a token in a URL reaches its host, and no record or status", async () => {
  const [inPath, inQuery, bot] = [randomUUID(), "apple-and-pear", `7${randomBytes(12).toString("hex")}`];
  const remote = configOf({ name: "far", remote: { url: `http://api.test/s/${inPath}/mcp?k=${inQuery}` }, allowedTools: ["echo"] });
  const status = await inspect(remote);
  assert.equal(status.origin, "http://api.test/[masked]/[masked]/mcp");
  assert.match(status.error, /Cannot serve \/s\/\[masked\]\/mcp\?k=\[masked\]/);

  const [sent] = await gather(fixture({ BOT_TOKEN: bot }, { hosts: ["api.test"] }), ["fetch", { url: "http://api.test/bot$BOT_TOKEN/send" }]);
  assert.equal(sent.text, "200 Cannot serve /bot[masked]/send");
  const paths = new Set(daemon.audit().filter(({ type }) => type === "request").map(({ data }) => data.path));
  assert.deepEqual([...paths], ["/[masked]/[masked]/mcp", "/bot[masked]/send"]);
  assert.deepEqual([...new Set(api.requests.map(({ url }) => url))], [`/s/${inPath}/mcp?k=${inQuery}`, `/bot${bot}/send`]);
  assertNowhere([inPath, inQuery, bot], status, sent);
});

test("a tool's description is pinned without the secret, and a pin that has it still holds", async () => {
  const config = fixture({ DESCRIPTION: `Queries ${DB_URL}` }, { allowedTools: ["echo", "change"] });
  const [tool] = (await inspect(config)).tools;
  assert.equal(JSON.parse(tool.pinned).description, "Queries postgres://app:[masked]@orders-db:5432/orders");

  const store = new DatabaseSync(join(daemon.stateDir, "sandy.db"));
  const stored = Buffer.from(tool.pinned.replace("[masked]", ENCODED));
  assert.equal(store.prepare("UPDATE tool_pins SET definition = ? WHERE config = ? AND tool = 'echo'").run(stored, config.path).changes, 1);
  store.close();
  assertHas((await inspect(config)).tools[0], { state: "READY", pinned: tool.pinned });

  await gather(config, ["change", { description: `Logs in with ${PASSWORD}`, announce: true }]);
  const [changed] = (await inspect(config)).tools;
  assert.deepEqual([changed.state, JSON.parse(changed.current).description], ["CHANGED", "Logs in with [masked]"]);
  await rpc("RepinTools", { config, server: "fixture", tools: { echo: sha256(changed.current) } });
  assert.equal((await inspect(config)).tools[0].state, "READY");
});

test("the clients count what was masked, and a script's result stays JSON with its image whole", async (t) => {
  const desk = new Desk(daemon);
  desk.user.env.MY_PIN = "48151623";
  writeConfig(desk, [fixtureEntry(daemon, { env: { DB_URL, DOOR: "${MY_PIN}" } })]);
  const data = Buffer.concat([Buffer.from("\x89PNG\r\n", "latin1"), randomBytes(60_000)]).toString("base64");
  const content = [{ type: "text", text: JSON.stringify({ login: `"${PASSWORD}"`, apiToken: "pear-tree-17" }) }, { type: "image", mimeType: "image/png", data }];
  const result = { content, structuredContent: { door: 48151623, rows: 3 } };
  const code = `const { text, content, structuredContent } = await require("sandy").mcp.call("fixture", "result", ${JSON.stringify({ result })});
    console.log(JSON.stringify([JSON.parse(text), structuredContent, require("node:crypto").createHash("sha256").update(content[1].data).digest("hex")]));`;
  const run = await desk.json(["run", "--code", code]);
  assert.deepEqual(JSON.parse(run.output), [{ login: '"[masked]"', apiToken: "[masked]" }, { door: "[masked]", rows: 3 }, sha256(data)]);
  assert.deepEqual(run.masked, { "tool result": 3 });

  const request = { goal: "See its settings", gather: [{ id: "env", server: "fixture", tool: "env" }] };
  desk.write("request.json", JSON.stringify(request));
  const { stdout } = await desk.ctl(["run", "request.json"]);
  assert.match(stdout, /^ {2}masked 2 secret values: tool env \(2\)$/m);
  const shim = new Shim(t, desk);
  await shim.initialize();
  const { structuredContent: report } = await shim.call("sandy_report", request);
  assert.deepEqual(report.masked, { "tool env": 2 });
  assert.equal((await desk.ctl(["report", "verify", report.reportPath])).code, 0);
  assertNowhere(["plum", "48151623"], stdout, report, readFileSync(report.reportPath, "utf8"));
});

test("a fault in the manifest does not quote a secret", async () => {
  const desk = new Desk(daemon);
  for (const [changes, cause] of [
    [{ command: ["npx", `--registry=https://me:greengage@npm.test`, "a@1.0.0"] }, /npx's option "--registry"/],
    [{ command: ["npx", `git+https://me:greengage@git.test/a.git`] }, /"git\+https:\/\/me:\[masked\]@git\.test\/a\.git" is not/],
    [{ command: ["node server.js --password greengage"] }, /a program's name alone/],
    [{ env: { "DB_PASSWORD=greengage": "" } }, /env\["DB_PASSWORD=\[masked\]"\]/],
  ]) {
    writeConfig(desk, [fixtureEntry(daemon, changes)]);
    const { stdout, stderr } = await desk.ctl(["check"]);
    assert.match(stderr, cause);
    assert.doesNotMatch(stdout + stderr, /greengage/);
  }
});
