// The builder behind the policy's proxy, on a private registry, and with no registry at all.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { after, test } from "node:test";

import { ALICE, Daemon, grant } from "../support/daemon.mjs";
import { startProxy } from "../support/egress.mjs";
import { REPO } from "../support/paths.mjs";
import { makeCa } from "../support/pki.mjs";
import { listen, run } from "../support/process.mjs";
import { skipSlow } from "../support/quick.mjs";
import { startRegistry } from "../support/registry.mjs";
import { configOf, hostingAs } from "../support/servers.mjs";

const ca = makeCa("corporate");
const client = ca.client("/CN=builder");
const token = `${randomBytes(12).toString("hex")};#`; // An npmrc would take these for the start of a comment.
const password = `p@ss:/%${randomBytes(12).toString("hex")}`;
const login = `builder:${password}`;

// Only the proxy knows these names, but for near.corp.test, which is also in the daemon's /etc/hosts.
const tls = { ...ca.server("npm.corp.test", "near.corp.test", "echo.corp.test", "127.0.0.1"), ca: ca.cert, requestCert: true };
const far = await startRegistry({ after }, { tls, token, origin: "https://npm.corp.test" });
const near = await startRegistry({ after }, { tls: { ...tls, requestCert: false }, host: "near.corp.test" });
const echo = createServer({ ...tls, requestCert: false }, ({ headers }, response) => {
  response.writeHead(403).end(JSON.stringify({ error: `${headers.authorization} and ${password} are not welcome` }));
});
after(() => echo.close());
const routes = { "npm.corp.test:443": far.port, "echo.corp.test:443": await listen(echo), [`near.corp.test:${near.port}`]: near.port };
const proxy = await startProxy({ after }, routes, login);
const files = { "server.mjs": readFileSync(join(REPO, "tests/support/fixtures/server.mjs")) };
for (const name of ["@far/a", "@far/b"]) far.publish({ name, bin: "server.mjs" }, files);
for (const name of ["@near/a", "@near/b"]) near.publish({ name, bin: "server.mjs" }, files);

const GRANT = grant(ALICE, 'mcp { packages: "*" tools: "*" }');
const env = { NPM_TOKEN: token, npm_config_registry: near.url, NPM_CONFIG_REGISTRY: near.url };
const daemon = new Daemon({ policy: GRANT, env });
after(() => daemon.destroy());
daemon.env.KEYS = daemon.root;
function file(name, text) {
  writeFileSync(join(daemon.root, name), text, { mode: 0o600 });
  return join(daemon.root, name);
}
mkdirSync(join(daemon.root, "etc"));
file("hosts", "127.0.0.1 localhost near.corp.test\n");
file("client.pem", client.cert);
const secretFiles = [file("client.key", client.key), file("login", login)];
const NPMRC = `
@far:registry=https://npm.corp.test
@echo:registry=https://echo.corp.test
@near:registry=${near.url}
@loopback:registry=https://127.0.0.1:${near.port}
https-proxy=http://127.0.0.1:${near.port}
//npm.corp.test/:_authToken=\${NPM_TOKEN}
//npm.corp.test/:certfile=\${KEYS}/client.pem
//npm.corp.test/:keyfile="${daemon.root}/client.key"
//echo.corp.test/:_authToken=\${NPM_TOKEN}
`;
file("etc/npmrc", NPMRC);
const mounts = 'mount --bind "$0/etc" /usr/local/etc && mount --bind "$0/hosts" /etc/hosts';
await daemon.start(["unshare", "--mount", "sh", "-c", `${mounts} && exec "$@"`, daemon.root]);

const PROXY = `proxy: "${proxy.url}" proxy_credentials_file: "${daemon.root}/login"`;
const CA = `extra_ca_files: "${file("ca.pem", ca.cert)}"`;
const setNetwork = async (fields) => assert.equal((await daemon.reload(`${GRANT} network { ${fields} }`)).code, 0);
const { gather } = await hostingAs({ after }, daemon.user());
async function install(name) {
  const [{ text, detail }] = await gather(configOf({ name: "packaged", package: { spec: `${name}@1.0.0` }, allowedTools: ["echo"] }), ["echo", { text: "up" }]);
  return text ?? detail;
}

test("a package comes through the policy's proxy, from a registry with a private CA, a token and a client certificate", async () => {
  await setNetwork(PROXY);
  assert.match(await install("@far/a"), /cannot reach the registry https:\/\/npm\.corp\.test: its certificate is not trusted.*network\.extra_ca_files/);
  await setNetwork(`${PROXY} ${CA}`);
  assert.equal(await install("@far/a"), "up");
  assert.deepEqual(new Set(proxy.targets), new Set(["npm.corp.test:443"]));
});

test("no secret reaches an error, the log, or a file of sandyd's, even if the registry repeats it", async () => {
  const detail = await install("@echo/a");
  assert.match(detail, /Bearer \[hidden\] and \[hidden\] are not welcome/);
  const secrets = [token, password, encodeURIComponent(password), client.key.split("\n")[1]];
  for (const secret of secrets) assert.ok(!(detail + daemon.log).includes(secret));
  const { stdout } = await run("grep", ["--recursive", "--files-with-matches", "--devices=skip", "--fixed-strings", secrets.join("\n"), daemon.root]);
  assert.deepEqual(stdout.trim().split("\n").toSorted(), secretFiles);
});

test("no_proxy means to the builder what it means to the gateway", { skip: skipSlow }, async () => {
  // To npm itself, this name would also cover the names beneath it.
  await setNetwork(`${PROXY} ${CA} no_proxy: "corp.test"`);
  assert.equal(await install("@near/a"), "up");
  assert.ok(proxy.targets.splice(0).includes(`near.corp.test:${near.port}`));
  await setNetwork(`${PROXY} ${CA} no_proxy: "10.0.0.0/8" no_proxy: "*.corp.test"`);
  assert.equal(await install("@near/b"), "up");
  assert.match(await install("@loopback/absent"), /404/);
  assert.deepEqual(proxy.targets, []);
});

test("each missing credential is named", { skip: skipSlow }, async () => {
  await setNetwork(`proxy: "${proxy.url}" ${CA}`);
  assert.match(await install("@far/b"), /407[^]*network\.proxy_credentials_file/);
  await setNetwork(`${PROXY} ${CA}`);
  file("etc/npmrc", NPMRC.replace("NPM_TOKEN", "OTHER_TOKEN"));
  assert.match(await install("@far/b"), /401[^]*uses \$\{OTHER_TOKEN\}, which sandyd's environment lacks/);
  file("etc/npmrc", NPMRC);
  chmodSync(secretFiles[0], 0o666);
  assert.match(await install("@far/b"), /cannot use a keyfile of root's npmrc/);
  assert.match(daemon.log, /client\.key/);
  chmodSync(secretFiles[0], 0o600);

  // An npmrc's `ca` replaces the host's CAs, but not the policy's.
  file("etc/npmrc", `${NPMRC}ca=${JSON.stringify(makeCa("other").cert)}\n`);
  assert.equal(await install("@far/b"), "up");
});

test("a build on a host with no network gives up at its first try, and names the ways out", async (t) => {
  const registry = "https://127.0.0.1:4873";
  const alone = new Daemon({ images: null, env: { npm_config_registry: registry, NPM_CONFIG_REGISTRY: registry } });
  t.after(() => alone.destroy());
  await alone.start(["unshare", "--net"]);
  const { code, stderr } = await alone.user().ctl("image", "create");
  assert.equal(code, 1);
  assert.match(stderr, /cannot reach the registry https:\/\/127\.0\.0\.1:4873: there is no route[^]*policy's `network`.*\/etc\/npmrc.*sandyctl image import/);
  assert.doesNotMatch(stderr, /attempt \d/);
});
