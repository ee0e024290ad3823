// Remote servers, on both transports: the real server-everything, behind a TLS front that wants a token.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:https";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { after, test } from "node:test";

import { ALICE, Daemon, grant } from "../support/daemon.mjs";
import { REPO } from "../support/paths.mjs";
import { makeCa } from "../support/pki.mjs";
import { listen, start, waitFor } from "../support/process.mjs";
import { configOf, fixtureServer, hostingAs, mcpGrant } from "../support/servers.mjs";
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
/** Each answers one tools/call in the server's place. */
const mishaps = [];
const front = createServer(ca.server("mcp.test", "held.test"), async (incoming, response) => {
  const { method, url, headers } = incoming;
  const body = Buffer.concat(await incoming.toArray());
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

const remote = (url, more, config) => configOf({ name: "far", remote: { url, token: TOKEN, ...more }, allowedTools: ["echo"] }, config);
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

test("an operator's token takes the place of the user's", async () => {
  assertHas(await echo(remote("https://held.test/mcp")), { text: "Echo: far" });
  assert.doesNotMatch((await alice.ctl("policy", "show")).stdout, /\/token/);
});

test("a remote server that cannot be used says why", async () => {
  for (const [config, cause] of [
    [remote("https://mcp.test/mcp", { token: "wrong-token" }), /401/],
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
