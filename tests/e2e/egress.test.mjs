// Egress rules, against servers on loopback. No name is looked up: each made-up one has a connect_to, goes
// to the test's own proxy, or is in a hosts file that only the test's daemon sees.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { probe, startProbe, startStandIn } from "../support/aws.mjs";
import { deadPort } from "../support/clients.mjs";
import { ALICE, BOB, Daemon, grant, startDaemon } from "../support/daemon.mjs";
import { HTTP, assertReply, auditedRequests, startProxy } from "../support/egress.mjs";
import { makeCa } from "../support/pki.mjs";
import { listen, waitFor } from "../support/process.mjs";

const SECRET = "s3cr3t/Zk29+vLm4Qp7Xc1Rt8Yb3Nf6Hs0Wd5Gj";
const PROXY_LOGIN = "sandy:pr0xy-w0rd";

const folder = mkdtempSync("/var/tmp/sandy-test-");
after(() => rmSync(folder, { recursive: true }));
function file(name, content, mode = 0o600) {
  writeFileSync(join(folder, name), content, { mode });
  return join(folder, name);
}

/** Answers with the method, host, target and body that arrived, except on a few paths that misbehave. */
async function serve(request, response) {
  const { pathname, searchParams } = new URL(`http://server${request.url}`);
  const said = request.headers.authorization ?? "nothing";
  const special = {
    "/hang": () => {},
    "/redirect": () => response.writeHead(302, { location: searchParams.get("to") }).end(),
    "/echo": () => response.end(said),
    "/echo-base64": () => response.end(Buffer.from(said).toString("base64")),
    "/echo-escaped": () => response.end(encodeURIComponent(said)),
    "/echo-gzip": () => response.setHeader("content-encoding", "gzip").end(gzipSync(said)),
    "/echo-header": () => response.setHeader("x-said", said).end(),
    "/echo-chunks": () => response.write(said.slice(0, 20), () => response.end(said.slice(20))),
  }[pathname];
  if (special) special();
  else response.end(`${request.method} ${request.headers.host} ${request.url} ${await text(request)}`.trim());
}

const ca = makeCa("the company");
const certified = ca.server("api.test", "keyed.test", "*.wild.test", "far.test", "near.test", "tunnel.test");
const [plain, second, secure, untrusted] = await Promise.all(
  [undefined, undefined, certified, makeCa("a stranger").server("untrusted.test")].map((tls) => startStandIn({ after }, serve, tls)),
);
// Speaks first, as databases do, and answers only once the client has finished writing.
const shouter = createServer({ allowHalfOpen: true }, (socket) => {
  let heard = "";
  socket.write("hello ");
  socket.on("error", () => {}).on("data", (bytes) => (heard += bytes)).on("end", () => socket.end(heard.toUpperCase()));
});
const shouterPort = await listen(shouter);
after(() => shouter.close());

const rule = (host, port, fields = "") => `egress { host: "${host}" port: ${port} ${fields} }\n`;
const to = (port) => `connect_to: "127.0.0.1:${port}"`;
const inject = (path) => `inject_header { name: "Authorization" prefix: "Bearer " file: "${path}" }`;
const CA_FILE = `extra_ca_files: "${file("ca.pem", ca.cert, 0o644)}"`;
const rules = [
  `egress { host: "api.test" ${to(secure.port)} }`,
  rule("plain.test", 80, to(plain.port)),
  rule("*.wild.test", 443, to(secure.port)),
  rule("narrow.test", 8080, `${to(plain.port)} path_prefixes: "/api"`),
  rule("narrow.test", 8080, `${to(plain.port)} path_prefixes: "/inbox/" methods: "POST"`),
  rule("keyed.test", 443, `${to(secure.port)} ${inject(file("secret", `${SECRET}\n`))}`),
  rule("careless.test", 80, `${to(plain.port)} ${inject(file("open-secret", SECRET, 0o644))}`),
  rule("misnamed.test", 443, to(secure.port)),
  rule("untrusted.test", 443, to(untrusted.port)),
  rule("down.test", 80, to(await deadPort())),
  rule("db.test", 5432, `${to(shouterPort)} opaque_tcp: true`),
  rule("web-only.test", 5432, to(shouterPort)),
  rule("tunnel.test", 443, `${to(secure.port)} opaque_tcp: true`),
  rule("127.0.0.1", plain.port),
  rule("localhost", plain.port),
];
const bobsRule = rule("localhost", plain.port, 'private_cidrs: "127.0.0.0/8"');
const daemon = await startDaemon({ after }, { policy: `${grant(ALICE, rules.join(""))}${grant(BOB, bobsRule)}network { ${CA_FILE} }` });
const alice = daemon.user();

/** Makes each named attempt in turn. `arrived` has the requests that reached any server meanwhile. */
async function attempt(attempts, { user = alice, prelude = "" } = {}) {
  const servers = [plain, second, secure, untrusted];
  for (const server of servers) server.requests.length = 0;
  const lines = Object.entries(attempts).map(([name, code]) => `await see(${JSON.stringify(name)}, ${code});`);
  const started = await startProbe(user, [HTTP, prelude, ...lines].join("\n"));
  return { ...started, seen: await started.seen(), arrived: servers.flatMap((server) => server.requests) };
}

const urls = (requests) => requests.map(({ url }) => url);

test("fetch, node:https and node:http work unmodified", async () => {
  const { seen } = await attempt({
    fetch: 'get("https://api.test/a%20b?q=x+y&q=%2F")',
    head: 'get("https://api.test/", { method: "HEAD" })',
    https: 'send("https://api.test/b")',
    http: 'send("http://plain.test/c")',
    plainFetch: 'get("http://plain.test/d/")',
  });
  assertReply(seen.fetch, 200, "GET api.test /a%20b?q=x+y&q=%2F");
  assertReply(seen.head, 200, "");
  assertReply(seen.https, 200, "GET api.test /b");
  assertReply(seen.http, 200, "GET plain.test /c");
  assertReply(seen.plainFetch, 200, "GET plain.test /d/");
});

test("a wildcard matches only at label boundaries", async () => {
  const refused = ["wild.test", "awild.test", "a.wild.test.other.test", "a.api.test"];
  const { seen } = await attempt(Object.fromEntries(["a.wild.test", ...refused].map((host) => [host, `get("https://${host}/")`])));
  assertReply(seen["a.wild.test"], 200, "GET a.wild.test /");
  for (const host of refused) assert.equal(seen[host].code, "ENOTFOUND", host);
});

test("a rule covers only its port, methods and host", async () => {
  const { seen, arrived } = await attempt({
    post: 'get("http://narrow.test:8080/inbox/new", { method: "POST", body: "letter" })',
    postElsewhere: 'get("http://narrow.test:8080/api", { method: "POST", body: "letter" })',
    getInbox: 'get("http://narrow.test:8080/inbox/new")',
    byDefault: 'get("https://api.test/", { method: "DELETE" })',
    otherRulesPort: 'get("http://narrow.test/api")',
    unlistedPort: 'get("http://narrow.test:8081/api")',
    otherHost: 'send("https://api.test/", { servername: "api.test", headers: { host: "keyed.test" } })',
  });
  assertReply(seen.post, 200, "POST narrow.test:8080 /inbox/new letter");
  for (const name of ["postElsewhere", "getInbox", "byDefault"]) assertReply(seen[name], 403, /does not list this/);
  assertReply(seen.otherRulesPort, 403, /port 80/);
  assertReply(seen.otherHost, 403, /Host/);
  assertReply(seen.unlistedPort, 403, /granted on port 8080, not on port 8081/);
  assert.deepEqual(urls(arrived), ["/inbox/new"]);
});

test("a path prefix covers whole segments, however a path is spelt", async () => {
  const allowed = ["/api", "/api/", "/api/v1?next=/../admin", "/%61pi/v1", "/api/projects/shop%2fweb"];
  const refused = ["/", "/apis", "/API", "/admin?/api", "//api", "/api%2fv1", "http://narrow.test:8080/admin"];
  for (const up of ["../", "%2e%2e/", ".%2E/", "..%2f", "v1%2f..%2f..%2f", "..\\", "..%5c", "%252e%252e/", "..;/", "v1/../../"]) {
    refused.push(`/api/${up}admin`);
  }
  const ask = (path) => [path, `send("http://narrow.test:8080", { path: ${JSON.stringify(path)} })`];
  const { seen, arrived } = await attempt(Object.fromEntries([...allowed, ...refused].map(ask)));
  for (const path of refused) assertReply(seen[path], 403, /path|target/);
  assert.deepEqual(urls(arrived), ["/api", "/api/", "/api/v1?next=/../admin", "/api/v1", "/api/projects/shop%2Fweb"]);
});

test("a declared loopback server is reachable, and a second one is not", async () => {
  const hosts = ["127.0.0.1", "localhost", "[::1]"];
  const { seen, arrived } = await attempt({
    declared: `get("${plain.url}/first")`,
    named: `get("http://plain.test:${second.port}/second")`,
    ...Object.fromEntries(hosts.map((host) => [host, `get("http://${host}:${second.port}/second")`])),
  });
  assertReply(seen.declared, 200, /first/);
  assertReply(seen.named, 403, /granted on port 80,/);
  for (const host of hosts) assert.match(seen[host].code, /^(ECONNREFUSED|EADDRNOTAVAIL|ENETUNREACH)$/, host);
  assert.deepEqual(urls(arrived), ["/first"]);
  assert.equal((await fetch(second.url)).status, 200);
});

test("a name that resolves to loopback needs private_cidrs", async () => {
  const attempts = { local: `get("http://localhost:${plain.port}/")` };
  const without = await attempt(attempts);
  assertReply(without.seen.local, 403, /private_cidrs/);
  assert.deepEqual(without.arrived, []);
  assertReply((await attempt(attempts, { user: daemon.user(BOB) })).seen.local, 200, /^GET localhost/);
});

test("an injected header replaces the script's, and goes only to its rule's host", async () => {
  const { seen, arrived } = await attempt({
    own: 'get("https://keyed.test/own", { headers: { authorization: "Bearer mine" } })',
    redirected: 'get("https://keyed.test/redirect?to=https://api.test/landed")',
    readable: 'get("http://careless.test/")',
  });
  assertReply(seen.redirected, 200, "GET api.test /landed");
  assert.deepEqual(
    arrived.map(({ headersDistinct }) => headersDistinct.authorization),
    [[`Bearer ${SECRET}`], [`Bearer ${SECRET}`], undefined],
  );
  assertReply(seen.readable, 403, /the secret for careless.test/);
});

test("a server that echoes the injected header does not reveal it", async () => {
  const whole = ["echo", "echo-base64", "echo-escaped", "echo-gzip"];
  const ask = (path) => [path, `send("https://keyed.test/${path}")`];
  const { seen, arrived } = await attempt({
    ...Object.fromEntries([...whole, "echo-header", "echo-chunks"].map(ask)),
    control: 'get("https://api.test/echo", { headers: { authorization: "mine" } })',
  });
  assert.equal(arrived.filter(({ headers }) => headers.authorization === `Bearer ${SECRET}`).length, 6);
  assertReply(seen.control, 200, "mine");
  for (const path of whole) assertReply(seen[path], 502, /withheld/);
  assert.equal(seen["echo-header"].value.headers["x-said"], undefined);
  assert.notEqual(seen["echo-chunks"].value?.status, 200);
  const everything = JSON.stringify(seen) + daemon.log + readFileSync(join(daemon.stateDir, "audit.jsonl"), "utf8");
  assert.ok(!everything.includes(SECRET.slice(-16)));
});

test("each step of a redirect is decided anew", async () => {
  const via = (target) => `get("https://api.test/redirect?to=${target}")`;
  const { seen, arrived } = await attempt({
    granted: via("http://narrow.test:8080/api"),
    path: via("http://narrow.test:8080/admin"),
    name: via("https://other.test/"),
    address: via(`${second.url}/`),
  });
  assertReply(seen.granted, 200, "GET narrow.test:8080 /api");
  assertReply(seen.path, 403, /path_prefixes/);
  assert.deepEqual([seen.name.code, seen.address.code], ["ENOTFOUND", "ECONNREFUSED"]);
  assert.deepEqual(urls(arrived).filter((url) => !url.startsWith("/redirect")), ["/api"]);
});

test("bytes are relayed only under opaque_tcp", async () => {
  let connections = 0;
  shouter.on("connection", () => connections++);
  const { seen, session } = await attempt(
    {
      opaque: 'text(connect(5432, "db.test").end("select 1"))',
      notOpaque: 'text(connect(5432, "web-only.test").end("select 1\\r\\n\\r\\n"))',
      // The script sees the server's own certificate, which only this CA vouches for.
      ownTls: `send("https://tunnel.test/any", { method: "DELETE", ca: ${JSON.stringify(ca.cert)} })`,
    },
    { prelude: 'import { connect } from "node:net";' },
  );
  assert.equal(seen.opaque.value, "hello SELECT 1");
  assert.doesNotMatch(seen.notOpaque.value ?? "", /hello/);
  assert.equal(connections, 1);
  assertReply(seen.ownTls, 200, "DELETE tunnel.test /any");
  assert.equal(auditedRequests(daemon, session)[0].action, "connect to db.test:5432");
});

test("a certificate must be for the host, and from a CA that is trusted", async (t) => {
  const { seen, arrived } = await attempt({
    misnamed: 'get("https://misnamed.test/")',
    untrusted: 'send("https://untrusted.test/", { rejectUnauthorized: false })',
  });
  assertReply(seen.misnamed, 502, /certificate is not trusted: hostname mismatch/);
  assertReply(seen.untrusted, 502, /certificate is not trusted/);
  assert.deepEqual(arrived, []);

  const withoutCa = await startDaemon(t, { policy: grant(ALICE, rules[0]) });
  const { api } = await probe(withoutCa.user(), `${HTTP} await see("api", get("https://api.test/"));`);
  assertReply(api, 502, /certificate is not trusted/);
});

test("a server that is down or hangs holds up nothing else, and is dropped with the run", async () => {
  plain.requests.length = 0;
  const started = await startProbe(
    alice,
    `${HTTP}
    void get("http://plain.test/hang");
    await see("down", get("http://down.test/"));
    await see("other", get("http://plain.test/other"));
    await meet("hanging");
    process.exit(0);`,
  );
  const hung = await waitFor("the request to hang", () => plain.requests.find(({ url }) => url === "/hang"));
  await waitFor("the other requests", () => started.running.stdout.includes("hanging"));
  assert.ok(!hung.socket.destroyed);
  started.answer("hanging");
  const seen = await started.seen();
  assertReply(seen.down, 502, /refused/i);
  assertReply(seen.other, 200, /other/);
  await waitFor("the gateway to hang up", () => hung.socket.destroyed);
});

test("the result and the audit log list what was refused", async () => {
  const result = await alice.run(`
    await fetch("https://api.test/fine?token=private");
    for (const _ of [1, 2]) await fetch("https://api.test/items", { method: "PUT" });
    await fetch("https://other.test/").catch(() => {});`);
  assert.equal(result.outcome, "ok");
  assert.deepEqual(
    result.refused.map(({ action, count }) => [action, count]),
    [["PUT api.test:443/items", 2], ["resolve other.test", 1]],
  );
  assert.match(result.refused[0].reason, /methods: "PUT"/);
  assert.deepEqual(
    auditedRequests(daemon, result.session).map(({ action, decision }) => `${decision} ${action}`),
    ["allowed GET api.test:443/fine", ...Array(2).fill("refused PUT api.test:443/items"), "refused resolve other.test"],
  );
});

test("an upstream proxy gets its credentials, and all but no_proxy and connect_to", async (t) => {
  const routes = { "far.test:443": secure.port, "far.test:80": plain.port, "far.test:5432": shouterPort, "liar.test:443": secure.port };
  const proxy = await startProxy(t, routes, PROXY_LOGIN);
  const grants = [
    ...[443, 80].map((port) => rule("far.test", port)),
    rule("far.test", 5432, "opaque_tcp: true"),
    ...["liar.test", "blocked.test"].map((host) => rule(host, 443)),
    rule("near.test", secure.port, 'private_cidrs: "127.0.0.0/8"'),
    rules[0],
  ];
  const hosts = file("hosts", "127.0.0.1 localhost near.test\n", 0o644);
  async function userBehind(login) {
    const network = `network { proxy: "${proxy.url}" proxy_credentials_file: "${login}" no_proxy: "near.test" ${CA_FILE} }`;
    const own = new Daemon({ policy: grant(ALICE, grants.join("")) + network });
    t.after(() => own.destroy());
    await own.start(["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', hosts]);
    return own.user();
  }

  const { seen, arrived } = await attempt(
    {
      tls: 'get("https://far.test/a")',
      plain: 'get("http://far.test/b")',
      opaque: 'text(connect(5432, "far.test").end("c"))',
      liar: 'get("https://liar.test/")',
      blocked: 'get("https://blocked.test/")',
      noProxy: `get("https://near.test:${secure.port}/d")`,
      connectTo: 'get("https://api.test/e")',
    },
    { user: await userBehind(file("login", PROXY_LOGIN)), prelude: 'import { connect } from "node:net";' },
  );
  for (const name of ["tls", "plain", "noProxy", "connectTo"]) assertReply(seen[name], 200, /^GET/);
  assert.equal(seen.opaque.value, "hello C");
  assertReply(seen.liar, 502, /certificate is not trusted/);
  assertReply(seen.blocked, 502, /403 to CONNECT/);
  assert.deepEqual(proxy.targets, [...Object.keys(routes), "blocked.test:443"]);
  assert.ok(arrived.every(({ headers }) => headers["proxy-authorization"] === undefined));

  const wrong = await attempt({ tls: 'get("https://far.test/")' }, { user: await userBehind(file("wrong", "sandy:wrong")) });
  assertReply(wrong.seen.tls, 502, /407.*proxy_credentials_file/);
});
