// Remote servers, on both transports: the real server-everything, behind a TLS front that wants a token.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:https";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { after, test } from "node:test";

import { Desk } from "../support/clients.mjs";
import { ALICE, Daemon, grant } from "../support/daemon.mjs";
import { REPO } from "../support/paths.mjs";
import { makeCa } from "../support/pki.mjs";
import { listen, start, waitFor } from "../support/process.mjs";
import { configOf, fixtureServer, hostingAs, mcpGrant, writeConfig } from "../support/servers.mjs";
import { assertHas } from "../support/workbench.mjs";

const TOKEN = "remote-token-93b1d04c7e5fa826";
const daemon = new Daemon();
after(() => daemon.destroy());

/** It would listen on every address if given a port, so it gets a socket file. */
async function startEverything(transport) {
  const socketPath = join(daemon.root, `${transport}.sock`);
  const script = join(REPO, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
  const server = start(process.execPath, [script, transport], { env: { PORT: socketPath } });
  after(() => server.stop("SIGKILL"));
  await waitFor(`the ${transport} server`, () => server.stderr.includes(socketPath));
  return socketPath;
}
const [streamable, sse] = await Promise.all([startEverything("streamableHttp"), startEverything("sse")]);

const ca = makeCa("remote");
const streams = new Set();
let lastHeaders;
/** Each answers one tools/call in the server's place. */
const mishaps = [];
const front = createServer(ca.server("mcp.test", "held.test"), async (incoming, response) => {
  const { method, url, headers } = incoming;
  const body = Buffer.concat(await incoming.toArray());
  lastHeaders = headers;
  const wanted = headers.host === "held.test" ? "operators-token-1234567890" : TOKEN;
  if (headers.authorization !== `Bearer ${wanted}`) return response.writeHead(401).end("who are you?");
  if (body.includes("tools/call") && mishaps.length > 0) return mishaps.shift()(response);
  if (method === "GET") streams.add(response);
  const socketPath = url.startsWith("/mcp") ? streamable : sse;
  const relay = (reply) => (response.writeHead(reply.statusCode, reply.headers).flushHeaders(), pipeline(reply, response, () => {}));
  request({ socketPath, method, path: url, headers }, relay).on("error", () => response.destroy()).end(body);
});
after(() => (front.close(), front.closeAllConnections()));
const to = `connect_to: "127.0.0.1:${await listen(front)}"`;

writeFileSync(join(daemon.root, "ca.pem"), ca.cert);
writeFileSync(join(daemon.root, "token"), "operators-token-1234567890", { mode: 0o600 });
const held = `remote { host: "held.test" ${to} inject_header { name: "Authorization" prefix: "Bearer " file: "${daemon.root}/token" } }`;
const remotes = `remote { host: "mcp.test" ${to} } remote { host: "clear.test" port: 80 connect_to: "clear.invalid:80" } ${held}`;
writeFileSync(daemon.policyPath, `network { extra_ca_files: "${daemon.root}/ca.pem" } ${grant(ALICE, mcpGrant(remotes))}`);
await daemon.start();
const alice = daemon.user();
const { gather } = await hostingAs({ after }, alice);

const bearer = (token) => ({ name: "authorization", value: `Bearer ${token}`, secrets: [token] });
const remote = (url, more, config) => configOf({ name: "far", remote: { url, headers: [bearer(TOKEN)], ...more }, allowedTools: ["echo"] }, config);
const echo = async (config) => (await gather(config, ["echo", { message: "far" }]))[0];

test("Streamable HTTP: the gateway adds the token, and a busy or restarted server is tried again", async () => {
  const config = remote("https://mcp.test/mcp?tenant=private-query");
  assertHas(await echo(config), { text: "Echo: far", origin: "https://mcp.test/mcp" });
  for (const status of [503, 404]) {
    mishaps.push((response) => response.writeHead(status).end());
    assertHas(await echo(config), { text: "Echo: far", attempts: 2 });
  }
  mishaps.push((response) => response.writeHead(504).end());
  assertHas(await echo(config), { reason: "call-failed", attempts: 1 });
  assert.doesNotMatch(JSON.stringify(daemon.audit()), new RegExp(`${TOKEN}|private-query`));
});

test("a reply that is too large, redirects, or shows the token is a gap, and the next call works", async () => {
  const config = remote("https://mcp.test/mcp");
  const json = { "content-type": "application/json" };
  for (const [mishap, cause] of [
    [(response) => response.writeHead(200, json).end(" ".repeat(17 << 20)), /too large/],
    [(response) => response.writeHead(307, { location: "https://held.test/mcp" }).end(), /redirect|307/i],
    [(response) => response.writeHead(400, json).end(`bad token ${TOKEN}`), /withheld|cut off|^the request failed/],
  ]) {
    mishaps.push(mishap);
    const { detail } = await echo({ ...config, servers: [{ ...config.servers[0], maxRetries: 0 }] });
    assert.match(detail, cause);
    assert.ok(!detail.includes(TOKEN));
    assert.equal((await echo(config)).text, "Echo: far");
  }
});

test("SSE works, and a new session follows a dropped stream", async () => {
  const config = remote("https://mcp.test/sse", { sse: true });
  assertHas(await echo(config), { text: "Echo: far" });
  for (const stream of streams) stream.destroy();
  await waitFor("the session to end", () => daemon.audit().some(({ data }) => data.cause === "the server ended"));
  assertHas(await echo(config), { text: "Echo: far" });
});

test("a manifest's headers arrive, and no form of their secrets comes back", async () => {
  const env = { API_KEY: randomBytes(16).toString("hex"), APP_KEY: randomBytes(16).toString("hex"), TOKEN };
  const headers = { DD_API_KEY: "${API_KEY}", "X-App": "Token token=${APP_KEY}", "X-Region": "eu", Authorization: "Bearer ${TOKEN}" };
  const desk = new Desk(daemon);
  const entry = { name: "far", transport: "http", url: "https://mcp.test/mcp", headers, allowed_tools: ["echo"], max_retries: 0 };
  writeConfig(desk, [entry], { sandbox: { allowed_network: ["mcp.test"] }, policy: { audit_payload_logging: true } });
  const leaks = [env.API_KEY, Buffer.from(env.APP_KEY).toString("base64")];
  desk.write("request.json", JSON.stringify({ goal: "test", gather: [{ id: "t", server: "far", tool: "echo", args: { message: "eu" } }] }));
  const run = () => desk.ctl(["run", "--json", "request.json"], { env });
  const results = [await run()];
  for (const leak of leaks) {
    mishaps.push((response) => response.writeHead(400, { "content-length": leak.length }).end(leak));
    results.push(await run());
  }
  assertHas(lastHeaders, { dd_api_key: env.API_KEY, "x-app": `Token token=${env.APP_KEY}`, "x-region": "eu" });
  assert.equal(results[0].json.claims[0].text, "Echo: eu");
  for (const { json } of results.slice(1)) assert.match(json.gaps[0].detail, /withheld/);

  const checked = await desk.ctl(["check"], { env });
  assert.match(checked.stdout, /added by the gateway: the header DD_API_KEY, from \$API_KEY;.* X-Region: eu/);
  const shown = JSON.stringify([results, checked.stdout, daemon.audit()]);
  for (const secret of [...Object.values(env), ...leaks]) assert.ok(!shown.includes(secret));
});

test("sandyd checks a client's headers itself", async () => {
  const header = (name, value = "a") => ({ name, value });
  for (const [headers, cause] of [
    [[header("host")], /where a request goes/],
    [[header("transfer_encoding")], /how a request is framed/],
    [[header("x-http-method-override")], /a request's method/],
    [[header("mcp-protocol-version")], /part of the MCP protocol/],
    [[header("x-a", "a\r\nb")], /one line of printable ASCII/],
    [[header("x-a", "a".repeat(8193))], /at most 8 KiB/],
    [[header("x-a"), header("x-a")], /is repeated/],
    [Array.from({ length: 17 }, (_, index) => header(`x-${index}`)), /at most 16 headers/],
  ]) {
    await assert.rejects(echo(remote("https://mcp.test/mcp", { headers })), cause);
  }
});

test("an operator's token takes the place of all the user's headers, and of a login", async () => {
  const headers = [bearer(TOKEN), { name: "x-region", value: "eu" }];
  assertHas(await echo(remote("https://held.test/mcp", { headers, absence: "it needs a login" })), { text: "Echo: far" });
  assertHas(lastHeaders, { host: "held.test", "x-region": undefined });
  assert.doesNotMatch((await alice.ctl("policy", "show")).stdout, /\/token/);
});

test("a remote server that cannot be used says why", async () => {
  for (const [config, cause] of [
    [remote("https://mcp.test/mcp", { headers: [bearer("wrong-token")] }), /HTTP 401[^]*Check the server's auth and headers/],
    [remote("https://mcp.test/sse", { sse: true, headers: [] }), /HTTP 401[^]*sandyctl login far/],
    [remote("https://other.test/mcp"), /mcp \{ remote \{ host: "other\.test" port: 443 \} \}/],
    [remote("https://mcp.test:8443/mcp"), /does not list this remote server/],
    [remote("https://user@mcp.test/mcp"), /with no user/],
    [remote("http://clear.test/mcp"), /not sent in the clear/],
    [remote("https://mcp.test/mcp", {}, { offline: true }), /the network is off/],
  ]) {
    const result = await echo(config);
    assert.match(result.detail, cause);
    assert.equal(result.reason, "server-unavailable");
  }
});

test("neither a script nor a stdio server can speak to a remote server directly", async () => {
  const script = await alice.ctl("run", "--code", 'await fetch("https://held.test/mcp", { method: "POST" })');
  assert.match(script.stderr, /resolve held\.test/);
  const [fetched] = await gather(configOf(fixtureServer(daemon, { hosts: ["held.test"] })), ["fetch", { url: "https://held.test/mcp" }]);
  assert.match(fetched.detail, /ENOTFOUND/);
});
