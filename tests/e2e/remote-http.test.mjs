// sandy-mcp-http as an HTTP server: where it will listen, what it bounds, and how it stops.
import assert from "node:assert/strict";
import { once } from "node:events";
import { chownSync, readFileSync, writeFileSync } from "node:fs";
import * as https from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { ALICE, grant } from "../support/daemon.mjs";
import { Agent, groupGrant, startFront, startRemote } from "../support/front.mjs";
import { makeCa } from "../support/pki.mjs";
import { waitFor } from "../support/process.mjs";
import { FRONT } from "../support/sign-in.mjs";

const setUp = { people: { ada: { groups: ["sre"] }, bo: { groups: ["sre"] } }, grants: grant(ALICE) + groupGrant("sre") };
const { signIn, daemon, front, agent } = await startRemote({ after }, setUp);
const PING = '{"jsonrpc":"2.0","id":1,"method":"ping"}';

/** A connection whose `heard` grows, and whose `closed` resolves to all that it heard. */
async function open(server) {
  const socket = connect(new URL(server.origin).port, "127.0.0.1").on("error", () => {});
  socket.heard = "";
  socket.setEncoding("latin1").on("data", (text) => (socket.heard += text));
  socket.ended = new Promise((resolve) => socket.on("close", () => resolve(socket.heard)));
  await once(socket, "connect");
  return socket;
}

const head = (more, subject = "ada") =>
  `POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer ${signIn.token(subject)}\r\nContent-Type: application/json\r\n${more}\r\n`;

async function statusOf(bytes) {
  const socket = await open(front);
  socket.write(bytes);
  const [, status] = await waitFor("a response", () => socket.heard.match(/^HTTP\/1.1 (\d+)/));
  socket.destroy();
  return Number(status);
}

test("it refuses to start in a way that would be unsafe, or that the policy does not allow", async () => {
  const attempts = [
    [FRONT, ["--listen", "192.0.2.1:8080"], 2, /plain HTTP would expose users' tokens.*--behind-proxy/],
    [FRONT, ["--listen", "8080"], 2, /must be HOST:PORT/],
    [FRONT, ["--listen", "127.0.0.1:0", "--tls-cert", "/none", "--tls-key", "/none"], 2, /cannot read a PEM certificate/],
    [FRONT, ["--listen", "127.0.0.1:0", "--behind-proxy"], 3, /must give the `url`/],
    [FRONT, ["--listen", "127.0.0.1:0", "--socket", "/none"], 4, /cannot reach sandyd/],
    [FRONT, ["--listen", new URL(front.origin).host], 1, /cannot listen on .* in use/],
    [ALICE, ["--listen", "127.0.0.1:0"], 3, /only the policy's oidc\.front_user/],
    [0, ["--listen", "127.0.0.1:0"], 2, /must not run as root/],
  ];
  for (const [uid, flags, code, message] of attempts) {
    const ended = await daemon.user(uid).start("sandy-mcp-http", flags).done;
    assert.match(ended.stderr, message);
    assert.equal(ended.code, code, ended.stderr);
  }
});

test("another site's page is refused, by its Origin or by the name that it pointed at loopback", async () => {
  for (const origin of ["https://evil.example", "null", `${front.origin}.evil.example`, "http://127.0.0.1:1", ""]) {
    assert.equal((await agent("ada").request("ping", {}, { origin })).status, 403, origin);
  }
  assert.equal((await agent("ada").request("ping", {}, { origin: front.origin })).status, 200);
  const request = `${head(`Content-Length: ${PING.length}\r\n`)}${PING}`;
  assert.equal(await statusOf(request), 200);
  assert.equal(await statusOf(request.replace("Host: 127.0.0.1", "Host: evil.example")), 403);
});

test("a request that is too large or ambiguous is refused before its body is read", async () => {
  const chunked = head("Transfer-Encoding: chunked\r\n");
  const cases = [
    [200, `${chunked}${PING.length.toString(16)}\r\n${PING}\r\n0\r\n\r\n`],
    [100, head(`Content-Length: ${PING.length}\r\nExpect: 100-continue\r\n`)],
    [413, head("Content-Length: 4194305\r\nExpect: 100-continue\r\n")],
    [413, head("Content-Length: 99999999999\r\n")],
    [413, `${chunked}${`100000\r\n${"x".repeat(1 << 20)}\r\n`.repeat(5)}`],
    [413, `${chunked}1;${"x".repeat(100_000)}`],
    [401, "POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 1000\r\n\r\n"],
    [431, head(`X-Padding: ${"x".repeat(50_000)}\r\n`)],
    [400, head("Content-Length: 5\r\nTransfer-Encoding: chunked\r\n")],
    [400, head("Content-Length: 5\r\nContent-Length: 6\r\n")],
    [400, head("Transfer-Encoding: gzip\r\n")],
    [400, head("Host: 127.0.0.1\r\n")],
    [400, "\u0016\u0003\u0001 not HTTP\r\n\r\n"],
    [401, `${head(`Authorization: Bearer ${signIn.token("bo")}\r\nContent-Length: ${PING.length}\r\n`)}${PING}`],
    [404, "GET /elsewhere HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"],
  ];
  for (const [status, bytes] of cases) assert.equal(await statusOf(bytes), status, bytes.slice(-100));
});

test("headers count against their limit however they are cut into pieces", async () => {
  const socket = await open(front);
  socket.setNoDelay().write("POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nX");
  for (let sent = 0; sent < 100 && !socket.heard; sent++) {
    socket.write(`-Padding: ${"x".repeat(1000)}\r\nX`);
    await sleep(2);
  }
  socket.write(": end\r\n\r\n");
  assert.match(await socket.ended, /^HTTP\/1.1 431/);
});

test("one user's large bodies have a budget, and small ones still pass", async (t) => {
  const holders = await Promise.all(Array.from({ length: 4 }, () => open(front)));
  t.after(() => holders.forEach((socket) => socket.destroy()));
  const large = (subject) => head("Content-Length: 4194304\r\nExpect: 100-continue\r\n", subject);
  for (const socket of holders) socket.write(large("ada"));
  await waitFor("all to be admitted", () => holders.every((socket) => socket.heard.startsWith("HTTP/1.1 100")));
  assert.deepEqual([await statusOf(large("ada")), await statusOf(large("bo"))], [429, 100]);
  assert.equal((await agent("ada").request("ping")).status, 200);
});

test("the unread body of a refused request is never taken for the next request", async () => {
  const socket = await open(front);
  const hidden = `${head(`Content-Length: ${PING.length}\r\n`)}${PING}`;
  socket.write(`POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: ${hidden.length}\r\n\r\n${hidden}`);
  assert.deepEqual((await socket.ended).match(/HTTP\/1.1 \d+/g), ["HTTP/1.1 401"]);
});

test("idle connections give way to a user's, and never outnumber the limit", async (t) => {
  const small = await startFront(t, daemon, ["--max-connections", "8"]);
  const idlers = [];
  t.after(() => idlers.forEach((socket) => socket.destroy()));
  for (let count = 0; count < 30; count++) {
    idlers.push(await open(small));
    idlers.at(-1).write("POST /mcp HTTP/1.1\r\nHo");
  }
  await waitFor("the surplus to be closed", () => idlers.filter((socket) => !socket.closed).length <= 8, 5);
  assert.equal((await new Agent(small.url, signIn.token("ada")).request("ping")).status, 200);
});

test("connections whose clients read nothing give way too", async (t) => {
  const small = await startFront(t, daemon, ["--max-connections", "8"]);
  const deaf = await Promise.all(Array.from({ length: 8 }, () => open(small)));
  t.after(() => deaf.forEach((socket) => socket.destroy()));
  const requests = "GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".repeat(100_000);
  for (const socket of deaf) socket.pause().end(requests);
  let cpuTime;
  await waitFor("the front to be stuck writing to all of them", async () => {
    await sleep(300);
    const before = cpuTime;
    cpuTime = readFileSync(`/proc/${small.pid}/stat`, "utf8").split(" ").slice(13, 15).join();
    return cpuTime === before;
  });
  assert.equal((await new Agent(small.url, signIn.token("ada")).request("ping")).status, 200);
});

test("floods are refused for each user and for each stranger's address, and nobody else notices", async (t) => {
  const own = await startRemote(t, { ...setUp, oidc: 'url: "https://sandy.example.com"', flags: ["--behind-proxy"] });
  const floodUntilRefused = async (send) => {
    for (let round = 0; round < 400; round++) {
      const refused = (await Promise.all(Array.from({ length: 50 }, send))).find((response) => response.status === 429);
      if (refused) return refused;
    }
  };
  const stranger = new Agent(own.front.url);
  const from = (address) => stranger.request("ping", {}, { "x-forwarded-for": `${Math.random()}, ${address}` });
  let port = 1024;
  assert.ok((await floodUntilRefused(() => from(`198.51.100.7:${port++}`))).headers.has("retry-after"));
  assert.ok(await floodUntilRefused(() => from(`2001:db8::${(port++).toString(16)}`)));
  const expired = Array.from({ length: 30 }, () => own.agent("ada", { exp: 1 }).request("ping", {}, { "x-forwarded-for": "2001:db8::1" }));
  assert.deepEqual(new Set((await Promise.all(expired)).map((answer) => answer.status)), new Set([401]));
  const challenge = await from("198.51.100.8");
  assert.match(challenge.headers.get("www-authenticate"), /resource_metadata="https:\/\/sandy\.example\.com\/\.well-known/);

  const ada = own.agent("ada");
  assert.ok(await floodUntilRefused(() => ada.post({ jsonrpc: "2.0", method: "notifications/initialized" })));
  assert.equal((await own.agent("bo").request("ping", {}, { "x-forwarded-for": "198.51.100.7" })).status, 200);
});

test("it serves HTTPS, and reads a renewed certificate on SIGHUP", async (t) => {
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(daemon.root, name));
  const install = (ca) => {
    const issued = ca.server("127.0.0.1");
    writeFileSync(cert, issued.cert);
    writeFileSync(key, issued.key, { mode: 0o600 });
    chownSync(key, FRONT, FRONT);
  };
  const [first, second] = [makeCa("first"), makeCa("second")];
  install(first);
  const secure = await startFront(t, daemon, ["--tls-cert", cert, "--tls-key", key]);
  const ping = async (ca) => {
    const { headers } = agent("ada");
    const [response] = await once(https.request(secure.url, { method: "POST", headers, ca: ca.cert, agent: false }).end(PING), "response");
    return response.resume().statusCode;
  };
  assert.equal(await ping(first), 200);
  await assert.rejects(fetch(secure.url.replace("https", "http")));
  install(second);
  secure.child.kill("SIGHUP");
  await waitFor("the reload", () => secure.stderr.includes("read the certificate again"));
  assert.equal(await ping(second), 200);
  await assert.rejects(ping(first));
});

test("on SIGTERM, the front and sandyd both let a call in progress finish, and take no new one", async (t) => {
  const own = await startRemote(t, setUp);
  const ada = own.agent("ada");
  const { sessionName: session } = await ada.call("sandy_create_session");
  const call = ada.call("sandy_shell", { session, command: 'until [ -e "$SANDY_OUTPUT/go" ]; do sleep 0.05; done; echo finished' });
  const { uid } = await waitFor("the run", () => own.daemon.audit().find((record) => record.type === "run_start"));

  own.daemon.stop("SIGTERM");
  await waitFor("the front to be unready", async () => (await fetch(`${own.front.origin}/readyz`)).status === 503);
  const refused = await ada.request("ping");
  assert.deepEqual([refused.status, refused.headers.get("retry-after")], [503, "2"]);
  own.front.stop("SIGTERM");
  await waitFor("the front to stop listening", () => fetch(`${own.front.origin}/healthz`).then(() => false, () => true));

  writeFileSync(join(own.daemon.stateDir, `homes/${uid}/home/.sandy/${session}/output/go`), "");
  assert.equal((await call).output, "finished\n");
  assert.deepEqual([(await own.front.done).code, (await own.daemon.process.done).code], [0, 0]);
});
