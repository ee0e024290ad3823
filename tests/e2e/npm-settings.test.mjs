// What the builder takes from root's npmrc files, and where their token may go.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { ALICE, Daemon, grant } from "../support/daemon.mjs";
import { REPO } from "../support/paths.mjs";
import { makeCa } from "../support/pki.mjs";
import { run } from "../support/process.mjs";
import { startRegistry } from "../support/registry.mjs";
import { configOf, hostingAs } from "../support/servers.mjs";

const ca = makeCa("registry");
const token = randomUUID();
const registry = await startRegistry({ after }, { tls: ca.server("127.0.0.1"), token });
const overridden = await startRegistry({ after });
const files = { "server.mjs": readFileSync(join(REPO, "tests/support/fixtures/server.mjs")) };
for (const name of ["@t/private", "@t/other"]) registry.publish({ name, bin: "server.mjs" }, files);

const env = { npm_config_registry: overridden.url, NPM_CONFIG_REGISTRY: overridden.url, no_proxy: "127.0.0.1", NO_PROXY: "127.0.0.1" };
const daemon = new Daemon({ policy: grant(ALICE, 'mcp { packages: "@t/*" tools: "*" }'), env });
after(() => daemon.destroy());
const [caFile, globalNpmrc, rootNpmrc] = ["ca.pem", "etc/npmrc", "root/.npmrc"].map((name) => join(daemon.root, name));
for (const folder of ["etc", "root"]) mkdirSync(join(daemon.root, folder));
writeFileSync(caFile, ca.cert);
writeFileSync(globalNpmrc, `@t:registry=${overridden.url}\r\ncafile = "${caFile}"\r\n${registry.url.replace("https:", "")}/:_authToken=${token}`);
// If npm got either of the last two settings, it would install nothing that can be used.
writeFileSync(rootNpmrc, `@t:registry = ${registry.url}\ndry-run=true\npackage-lock=false\n`);
const mounts = 'mount --bind "$0/etc" /usr/local/etc && mount -t overlay -o "lowerdir=$0/root:/root" npmrc /root';
await daemon.start(["unshare", "--mount", "sh", "-c", `${mounts} && exec "$@"`, daemon.root]);

const { gather } = await hostingAs({ after }, daemon.user());
const call = async (name, ...request) => (await gather(configOf({ name: "packaged", package: { spec: `${name}@1.0.0` }, allowedTools: ["echo", "read"] }), request))[0];

test("the files give the registry, its token and its CA, a later one wins, and nothing else applies", async () => {
  const { text, detail } = await call("@t/private", "echo", { text: "up" });
  assert.equal(text ?? detail, "up");
  assert.deepEqual(overridden.requests.filter((path) => path.startsWith("/@t/")), []);
});

test("the token reaches no server's sandbox, no error and no file of sandyd's", async () => {
  for (const path of ["/etc/npmrc.d/2", "/tmp/npmrc"]) assert.match((await call("@t/private", "read", { path })).detail, /ENOENT/);
  const { detail } = await call("@t/absent", "echo", { text: "up" });
  assert.match(detail, /404/);
  assert.ok(!(detail + daemon.log).includes(token));
  // Some registries have their token in the path.
  assert.doesNotMatch(detail, /https:\/\/[^/\s]+\//);
  const { stdout } = await run("grep", ["--recursive", "--files-with-matches", "--devices=skip", token, daemon.root]);
  assert.equal(stdout, `${globalNpmrc}\n`);
});

test("a CA file that others can change is not trusted", async () => {
  chmodSync(caFile, 0o666);
  assert.match((await call("@t/other", "echo", { text: "up" })).detail, /certificate/i);
  chmodSync(caFile, 0o644);
});

test("a file that others can change is ignored", async () => {
  chmodSync(rootNpmrc, 0o666);
  assert.match((await call("@t/other", "echo", { text: "up" })).detail, /404/);
  assert.ok(overridden.requests.includes("/@t/other"));
});
