// OAuth for remote servers: `sandyctl login`, and what uses the login. Everything here is on loopback.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { globSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { after, test } from "node:test";

import { APPROVERS, approverOn } from "../support/approver.mjs";
import { deadPort, Desk } from "../support/clients.mjs";
import { ALICE, BOB, Daemon, grant } from "../support/daemon.mjs";
import { Browser, PROTECTED_TOOLS, SCOPE, startProtectedServer, startProvider, startSelfContainedServer, startSite } from "../support/oauth.mjs";
import { makeCa } from "../support/pki.mjs";
import { waitFor } from "../support/process.mjs";
import { skipSlow } from "../support/quick.mjs";
import { fixtureEntry, mcpGrant, placeFixture, writeConfig } from "../support/servers.mjs";
import { assertHas, Workbench } from "../support/workbench.mjs";

const CLIENT_SECRET = `${randomBytes(16).toString("hex")}+:%`;
const REDIRECT_URI = `http://localhost:${await deadPort()}/back`;
const TO_PROVIDER = ["--allow-host", "localhost"];
const ca = makeCa("oauth");
const provider = await startProvider({ after }, ca, {
  clients: [
    { client_id: "desk", client_secret: CLIENT_SECRET, redirect_uris: [REDIRECT_URI], grant_types: ["authorization_code", "refresh_token"] },
    { client_id: "robot", client_secret: CLIENT_SECRET, response_types: [], grant_types: ["client_credentials"] },
  ],
});
const [server, ownProvider] = await Promise.all([startProtectedServer({ after }, ca, provider), startSelfContainedServer({ after })]);

const daemon = new Daemon();
after(() => daemon.destroy());
const caFile = join(daemon.root, "ca.pem");
writeFileSync(caFile, ca.cert, { mode: 0o644 });
const remotes = [server, ownProvider].map(({ port }) => `remote { host: "127.0.0.1" port: ${port} }`).join(" ");
const alicesGrant = grant(ALICE, `${mcpGrant(`${remotes} approve_tools: "change"`)} ${APPROVERS}`);
writeFileSync(daemon.policyPath, `network { extra_ca_files: "${caFile}" } ${alicesGrant} ${grant(BOB)}`);
await daemon.start();

/** A desk with a home of its own, whose config has the server "far" with these changes, and `others`. */
function newDesk(changes = {}, others = []) {
  const desk = new Desk(daemon);
  Object.assign(desk.user.env, { HOME: desk.tmp, SSL_CERT_FILE: caFile, CLIENT_SECRET });
  const entry = { name: "far", transport: "http", url: `${server.origin}/mcp`, auth: { type: "oauth" }, allowed_tools: PROTECTED_TOOLS, ...changes };
  writeConfig(desk, [entry, ...others], { sandbox: { allowed_network: [new URL(entry.url).host], allowed_paths: [placeFixture(daemon).folder, desk.tmp] } });
  return desk;
}

/** Starts `sandyctl login`, and waits for the address that it prints. */
async function startLogin(desk, ...flags) {
  const { command, args, env } = desk.user.command("sandyctl", ["login", "far", ...flags]);
  const child = spawn(command, args, { cwd: desk.cwd, env });
  after(() => child.kill());
  const login = { printed: "", paste: (line) => child.stdin.write(`${line}\n`) };
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (login.printed += text));
  login.done = once(child, "close").then(([code]) => (login.code = code));
  await waitFor("an address", () => /^ {2}http.*\n/m.test(login.printed) || login.code !== undefined);
  login.url = login.printed.match(/^ {2}(http.*)$/m)?.[1];
  assert.ok(login.url, login.printed);
  return login;
}

/** With a browser on the same machine. */
async function logIn(desk, account, ...flags) {
  const [login, browser] = [await startLogin(desk, ...flags), new Browser(ca, account)];
  assert.equal((await browser.open(await browser.approve(login.url))).status, 200);
  assert.equal(await login.done, 0, login.printed);
  return login;
}

const loginFiles = (desk) => globSync(join(desk.tmp, ".local/state/sandy/logins/*.json"));
const stored = (desk) => JSON.parse(readFileSync(loginFiles(desk)[0], "utf8"));
const expire = (desk) => writeFileSync(loginFiles(desk)[0], JSON.stringify({ ...stored(desk), renewAtMs: 1, expiresAtMs: 1 }));

/** Gives the claim's text, or else the gap's detail. */
async function call(desk, tool = "whoami", name = "far") {
  desk.write(`${name}-${tool}.json`, JSON.stringify({ goal: "test", gather: [{ id: "t", server: name, tool }] }));
  const { claims, gaps } = (await desk.ctl(["run", "--json", `${name}-${tool}.json`])).json;
  return claims[0]?.text ?? gaps[0].detail;
}

const snippet = async (desk, code) => (await desk.ctl(["run", "--json", "--code", `const { mcp } = require("sandy"); ${code}`])).json;
const WHOAMI = 'return (await mcp.call("far", "whoami", {})).text';

test("a server that needs a login fails alone, and says what to run", async (t) => {
  const desk = newDesk({}, [fixtureEntry(daemon)]);
  const remedy = new RegExp(`it needs a login; run \`sandyctl login far -c ${desk.path("sandy.json")}\``);
  server.requests.length = 0;
  const { stdout } = await desk.ctl(["check"]);
  assert.match(stdout, remedy);
  assert.match(stdout, /✓ fixture/);
  assert.match(stdout, /is left out: it would expose .*logins, which holds credentials or OAuth tokens/);
  assert.match(await call(desk), remedy);
  assert.match(JSON.stringify(await snippet(desk, WHOAMI)), remedy);
  const searched = await desk.ctl(["search", "--library", "mcp:far", "whoami"]);
  assert.match(searched.stdout + searched.stderr, remedy);
  const bench = await Workbench.open(t, desk);
  assert.match((await bench.tool("sandy_status", {})).text, remedy);
  assert.deepEqual(server.requests, []);
});

test("after a login, the gateway adds the token, and nothing shows it", async (t) => {
  const desk = newDesk({}, [fixtureEntry(daemon)]);
  const login = await logIn(desk);
  assertHas(Object.fromEntries(new URL(login.url).searchParams), { code_challenge_method: "S256", resource: server.origin, scope: `${SCOPE} offline_access` });
  const [file] = loginFiles(desk);
  assert.deepEqual([file, dirname(file)].map((path) => statSync(path).mode & 0o777), [0o600, 0o700]);

  assert.equal(await call(desk), "ada");
  assert.equal((await snippet(desk, WHOAMI)).returnValue, "ada");
  const leaked = await call(desk, "leak");
  assert.match(leaked, /withheld|cut off/);
  const status = await (await Workbench.open(t, desk)).tool("sandy_status", {});
  assert.deepEqual(JSON.parse(status.text).mcp.connected, ["far", "fixture"]);
  const shown = JSON.stringify([login.printed, leaked, status, daemon.audit(), daemon.log]);
  for (const token of [stored(desk).accessToken, stored(desk).refreshToken]) assert.ok(!shown.includes(token));

  expire(desk);
  server.requests.length = provider.requests.length = 0;
  await call(desk, "echo", "fixture");
  assert.equal((await snippet(desk, "return 1")).returnValue, "1");
  assert.deepEqual([server.requests, provider.requests], [[], []], "work that does not use the server sends nothing for it");

  writeConfig(desk, [{ name: "far", transport: "http", url: `${server.origin}/mcp?other`, auth: { type: "oauth" }, allowed_tools: ["whoami"] }], {
    sandbox: { allowed_network: [`127.0.0.1:${server.port}`] },
  });
  assert.match(await call(desk), /it needs a login/);
});

test("over SSH the address is pasted, and only this login's counts", async () => {
  const desk = newDesk({ transport: "sse", url: `${server.origin}/sse` });
  const [login, browser] = [await startLogin(desk), new Browser(ca, "grace")];
  const address = await browser.approve(login.url);
  const stale = address.replace("state=", "state=old");
  assert.equal((await browser.open(stale)).status, 400);
  for (const line of [stale, login.url]) login.paste(line);
  await waitFor("two complaints", () => login.printed.split("Paste the whole").length === 3);
  login.paste(` ${address}\r`);
  assert.equal(await login.done, 0, login.printed);
  assert.equal(await call(desk), "grace");
});

test("an import logs in to list the tools, and that login then serves the config", async () => {
  const desk = newDesk();
  writeConfig(desk, []);
  const args = ["import", "--url", `${server.origin}/mcp`, "--name", "far", "--oauth", "--all-tools", "--apply", "--yes"];
  assert.match((await desk.ctl(args)).stderr, /name them with --tools: it needs a login, and there is no terminal/);

  const line = [join(daemon.root, "bin/sandyctl"), ...args].join(" ");
  const { command, args: all, env } = desk.user.command("script", ["--quiet", "--return", "--command", line, "/dev/null"]);
  const child = spawn(command, all, { cwd: desk.cwd, env });
  after(() => child.kill());
  const closed = once(child, "close");
  let printed = "";
  child.stdout.on("data", (text) => (printed += text));
  const [, url] = await waitFor("an address", () => printed.match(/^ {2}(http\S*)\r\n/m));
  const browser = new Browser(ca, "ida");
  await browser.open(await browser.approve(url));
  assert.deepEqual(await closed, [0, null], printed);
  assert.match(printed, /applied: yes; next, run `sandyctl check`/);
  assert.equal(await call(desk), "ida");
});

test("a redirect from another issuer, or a refusal, ends the login with nothing stored", { skip: skipSlow }, async () => {
  for (const [edit, cause] of [
    [(query) => query.set("iss", server.origin), /does not name .* as its issuer/],
    [(query) => query.delete("iss"), /does not name .* as its issuer/],
    [(query) => query.set("error", "access_denied"), /the provider answered "access_denied"/],
    [(query) => query.set("code", "mistyped"), /answered HTTP 400, invalid_grant/],
  ]) {
    const desk = newDesk();
    const login = await startLogin(desk);
    const address = new URL(await new Browser(ca).approve(login.url));
    edit(address.searchParams);
    login.paste(address.href);
    assert.notEqual(await login.done, 0);
    assert.match(login.printed, cause);
    assert.deepEqual(loginFiles(desk), []);
  }
});

test("parallel clients share one refresh, a revoked token heals, and logout revokes", async () => {
  const desk = newDesk();
  await logIn(desk);
  const first = stored(desk);
  expire(desk);
  provider.grants.length = 0;
  assert.deepEqual(await Promise.all([snippet(desk, WHOAMI), snippet(desk, WHOAMI), snippet(desk, WHOAMI)].map(async (run) => (await run).returnValue)), ["ada", "ada", "ada"]);
  assert.deepEqual(provider.grants, ["refresh_token"]);
  assert.notEqual(stored(desk).refreshToken, first.refreshToken);

  await (await provider.findToken(stored(desk).accessToken)).destroy();
  assert.equal(await call(desk), "ada");
  assert.deepEqual(provider.grants, ["refresh_token", "refresh_token"]);

  const { accessToken, refreshToken } = stored(desk);
  const known = async () => [await provider.findToken(accessToken), await provider.oidc.RefreshToken.find(refreshToken)].map(Boolean);
  assert.deepEqual(await known(), [true, true]);
  assert.deepEqual(await desk.json(["logout", "far"]), { server: "far", removed: 1, revoked: 1 });
  assert.deepEqual([await known(), loginFiles(desk)], [[false, false], []]);
  assert.match(await call(desk), /it needs a login/);
});

test("a provider that is down keeps the login, and one that has ended it asks for another", async (t) => {
  const desk = newDesk();
  await logIn(desk);
  expire(desk);
  const down = t.mock.method(provider, "handle", (_, response) => response.writeHead(503).end(JSON.stringify({ error_description: stored(desk).refreshToken })));
  const failure = await call(desk);
  assert.match(failure, /could not be renewed: .* answered HTTP 503; if this lasts, run `sandyctl login far/);
  assert.ok(!failure.includes(stored(desk).refreshToken));
  down.mock.restore();

  await (await provider.oidc.RefreshToken.find(stored(desk).refreshToken)).destroy();
  assert.match(await call(desk), /its login has expired or was revoked; run `sandyctl login far/);
});

test("an approval outlasts a refresh, but not the login", async (t) => {
  const [desk, bob] = [newDesk({ headers: { "X-Region": "eu" } }), await approverOn(t, daemon)];
  await logIn(desk);
  const { form } = await bob.approve(await call(desk, "change"));
  assert.match(form, /server-header: x-region=eu\nserver-header: authorization=\[masked\]\n/);
  const before = stored(desk).accessToken;
  expire(desk);
  assert.equal(await call(desk, "change"), "changed");
  assert.notEqual(stored(desk).accessToken, before);

  const approved = await bob.approve(await call(desk, "change"));
  await logIn(desk, "grace");
  assert.notEqual((await bob.pendingIn(await call(desk, "change"))).id, approved.id);
});

test("a configured client logs in at its own redirect address, and its secret is not stored", { skip: skipSlow }, async () => {
  const desk = newDesk({ auth: { type: "oauth", client_id: "desk", client_secret: "${CLIENT_SECRET}", redirect_uri: REDIRECT_URI, scopes: [SCOPE] } });
  assert.match((await desk.ctl(["login", "far"])).stderr, /would send your \$CLIENT_SECRET to https:/);
  const squatter = createServer().listen(new URL(REDIRECT_URI).port, "127.0.0.1");
  await once(squatter, "listening");
  assert.match((await desk.ctl(["login", "far", ...TO_PROVIDER])).stderr, /cannot listen on port \d+ of auth.redirect_uri: it is taken/);
  await once(squatter.close(), "close");
  await logIn(desk, undefined, ...TO_PROVIDER);
  expire(desk);
  assert.equal(await call(desk), "ada");
  assert.ok(!JSON.stringify(stored(desk)).includes(CLIENT_SECRET));
});

test("client credentials need no browser, and go nowhere before a login", async () => {
  const desk = newDesk({ auth: { type: "oauth", client_id: "robot", client_secret: "${CLIENT_SECRET}", token_url: `${provider.origin}/token`, scopes: SCOPE } });
  provider.requests.length = 0;
  assert.match(await call(desk), /it needs a login/);
  assert.deepEqual(provider.requests, []);
  const unasked = await desk.ctl(["login", "far"], { env: { CLIENT_SECRET: "wrong" } });
  assert.deepEqual([unasked.code, unasked.stderr.includes(`would send your $CLIENT_SECRET to ${provider.origin}`)], [3, true]);
  assert.match((await desk.ctl(["login", "far", ...TO_PROVIDER], { env: { CLIENT_SECRET: "wrong" } })).stderr, /invalid_client/);
  assertHas(await desk.json(["login", "far", ...TO_PROVIDER]), { provider: provider.origin, renews: true });
  await (await provider.findToken(stored(desk).accessToken)).destroy();
  assert.equal(await call(desk), "robot");

  // Once the grant no longer lists the server, the client contacts neither it nor its provider.
  const policy = readFileSync(daemon.policyPath, "utf8");
  await daemon.reload(grant(ALICE, mcpGrant()));
  expire(desk);
  provider.requests.length = 0;
  const refusal = await call(desk);
  await daemon.reload(policy);
  assert.deepEqual([/does not list this remote server/.test(refusal), provider.requests], [true, []]);
});

test("the SDK's own provider works, found through the well-known paths", { skip: skipSlow }, async () => {
  const desk = newDesk({ url: `${ownProvider.origin}/mcp` });
  assert.match((await logIn(desk)).printed, /gave no refresh token/);
  assert.equal(await call(desk), stored(desk).clientId);
  expire(desk);
  assert.match(await call(desk), /its login has expired/);
  assert.match((await desk.ctl(["logout", "far"])).stderr, /may stay valid until they expire/);
});

test("the device flow", { skip: skipSlow }, async () => {
  const desk = newDesk();
  const login = await startLogin(desk, "--device");
  await new Browser(ca, "lin").approve(login.url, { user_code: login.printed.match(/the code "(.+)"/)[1] });
  assert.equal(await login.done, 0, login.printed);
  assert.equal(await call(desk), "lin");
});

test("metadata that is wrong or unsafe stops a login before anything is sent there", async (t) => {
  const [plain, mock] = await Promise.all([startSite(t), startSite(t, ca.server("127.0.0.1"))]);
  const good = { ...server.metadata };
  t.after(() => (server.metadata = good));
  const issuer = `${mock.origin}/tenant`;
  const sound = { issuer, authorization_endpoint: `${issuer}/a`, token_endpoint: `${issuer}/t`, registration_endpoint: `${issuer}/r`, code_challenge_methods_supported: ["S256"] };
  const desk = newDesk();
  for (const [ofServer, ofProvider, cause] of [
    [{}, {}, /could not register itself: .* HTTP 404/],
    [{ resource: provider.origin }, {}, /is that of another resource/],
    [{ authorization_servers: [plain.origin] }, {}, /OAuth needs https/],
    [{ authorization_servers: [`${mock.origin}/moved`] }, {}, /OAuth needs https/],
    [{ authorization_servers: "none" }, {}, /lists no authorization_servers/],
    [{}, { issuer: provider.origin }, /is that of another issuer/],
    [{}, { token_endpoint: plain.origin }, /token_endpoint: Sandy refuses .* OAuth needs https/],
    [{}, { authorization_endpoint: "not a URL" }, /authorization_endpoint: it is not an http or https URL/],
    [{}, { code_challenge_methods_supported: ["plain"] }, /does not offer PKCE with S256/],
    [{}, { registration_endpoint: null }, /put that in auth\.client_id/],
  ]) {
    server.metadata = { ...good, authorization_servers: [issuer], ...ofServer };
    mock.handle = ({ url }, response) => {
      if (url === "/tenant/.well-known/openid-configuration") return response.end(JSON.stringify({ ...sound, ...ofProvider }));
      return url.includes("moved") ? response.writeHead(302, { location: plain.origin }).end() : response.writeHead(404).end();
    };
    const { code, stderr } = await desk.ctl(["login", "far"]);
    assert.match(stderr, cause);
    assert.notEqual(code, 0);
  }
  assert.deepEqual(plain.requests, []);
  assert.match((await desk.ctl(["login", "far"], { env: { SSL_CERT_FILE: "" } })).stderr, /certificate/);
  assert.match((await desk.ctl(["login", "near"])).stderr, /has no remote server named "near"; it has: far/);
});
