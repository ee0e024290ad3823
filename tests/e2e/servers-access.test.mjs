// What a hosted server can reach: hosts, secrets, folders and programs.
import assert from "node:assert/strict";
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { after, describe, test } from "node:test";

import { ALICE, BOB, Daemon, grant } from "../support/daemon.mjs";
import { makeCa } from "../support/pki.mjs";
import { listen, waitFor } from "../support/process.mjs";
import { configOf, fixtureServer, folderAt, hostingAs, mcpGrant } from "../support/servers.mjs";
import { assertHas } from "../support/workbench.mjs";

const SECRET = "users-own-secret-5f1c9e77a2b04d63";
const ca = makeCa("upstream");
const received = [];
const upstream = createServer(ca.server("api.test", "b.wild.test", "c.wild.test", "operator.test"), ({ url, headers }, response) => {
  received.push({ url, headers });
  response.end({ "/echo": JSON.stringify(headers), "/stored": SECRET }[url] ?? "hello");
});
after(() => upstream.close());
const to = `connect_to: "127.0.0.1:${await listen(upstream)}"`;

const daemon = new Daemon();
const inTmp = mkdtempSync("/tmp/sandy-shared-");
after(() => (rmSync(inTmp, { recursive: true }), daemon.destroy()));
const [alice, bob] = [daemon.user(), daemon.user(BOB)];
const root = (name, content, mode) => (writeFileSync(join(daemon.root, name), content, { mode }), join(daemon.root, name));
const operatorRule = `host: "operator.test" ${to} inject_header { name: "Authorization" file: "${root("token", "operators-secret", 0o600)}" }`;
const mcp = mcpGrant(`servers: 32 programs: "/usr/bin/perl" read_only_paths: "${inTmp}" writable_paths: "${alice.home}/rw" writable_paths: "${daemon.root}/roots"`);
writeFileSync(
  daemon.policyPath,
  `network { extra_ca_files: "${root("ca.pem", ca.cert, 0o644)}" }` +
    grant(ALICE, `${mcp} masking { unmasked_actions: "tool env" } limits { output_mb: 1 } aws { access: READ_ONLY } egress { host: "api.test" ${to} } egress { host: "*.wild.test" ${to} } egress { ${operatorRule} }`),
);
await daemon.start();
const { gather, inspect } = await hostingAs({ after }, alice);

const fixture = (changes, more) => configOf(fixtureServer(daemon, { maxConcurrentCalls: 8, ...changes }), more);
const get = (url, more) => ["fetch", { url, ...more }];
const requestsFor = (path) => received.filter(({ url }) => url.startsWith(path));

describe("hosts", { concurrency: 2 }, () => {
  test("a server reaches only what the config and the grant both allow", async () => {
    const config = fixture({ hosts: ["b.wild.test", "ungranted.test", "operator.test", "*.amazonaws.com"] });
    const hosts = ["b.wild.test", "c.wild.test", "api.test", "ungranted.test", "operator.test", "sts.amazonaws.com"];
    const [allowed, ...refused] = await gather(config, ...hosts.map((host) => get(`https://${host}/both`)));
    assert.equal(allowed.text, "200 hello");
    for (const { detail } of refused) assert.match(detail, /ENOTFOUND\nSince this server started, Sandy has refused it: resolve .*allowed_network/);
    assert.match((await gather(config, get("https://b.wild.test/both", { method: "POST" })))[0].detail, /403 .*does not list this method/);
    assert.equal(requestsFor("/both").length, 1);

    const status = await inspect(config);
    assert.deepEqual(status.hosts, ["b.wild.test:443"]);
    assert.deepEqual(status.withheld.map((line) => line.split(":")[0]), ["host ungranted.test", "host operator.test", "host *.amazonaws.com"]);
    const record = daemon.audit().find(({ type, data }) => type === "request" && data.path === "/both");
    assertHas(record.data, { mcpServer: "fixture", host: "b.wild.test" });
  });

  test("with no hosts in the config, or offline, it reaches nothing, and calls that need none work", async () => {
    const online = fixture({ hosts: ["api.test"] });
    assert.equal((await gather(online, get("https://api.test/offline")))[0].text, "200 hello");
    const [needs, local] = await gather({ ...online, offline: true }, get("https://api.test/offline"), ["echo", { text: "local" }]);
    assert.match(needs.detail, /resolve api\.test \(the network is off\)/);
    assert.equal(local.text, "local");
    assert.match((await gather(fixture(), get("https://api.test/offline")))[0].detail, /ENOTFOUND/);
    assert.equal(requestsFor("/offline").length, 1);
  });

  test("a bound secret is a placeholder inside, and is real only in an authentication header to its host", async () => {
    const env = [{ name: "KEY", value: SECRET, hosts: ["api.test"] }, { name: "AGENT", value: "plain=value" }];
    const config = fixture({ hosts: ["api.test", "b.wild.test"], env });
    const bearer = { headers: { authorization: "Bearer $KEY" } };
    const results = await gather(
      config,
      ["env"],
      get("https://api.test/secret/bearer", bearer),
      get("https://api.test/secret/key", { headers: { "x-api-key": "$KEY" } }),
      get("https://api.test/secret/basic", { basic: "me:$KEY" }),
      get("https://b.wild.test/secret/elsewhere", bearer),
      get("https://api.test/secret/query?key=$KEY"),
      get("https://api.test/secret/agent", { headers: { "user-agent": "$KEY" } }),
      get("https://api.test/secret/forged", { headers: { authorization: `sandy-secret-${"0".repeat(32)}` } }),
      get("https://api.test/echo", bearer),
      get("https://api.test/stored"),
      get("https://api.test/secret/kept", { headers: { "idempotency-key": "$KEY" } }),
    );
    const inside = JSON.parse(results[0].text);
    assert.match(inside.KEY, /^sandy-secret-[0-9a-f]{32}$/);
    assert.equal(inside.AGENT, "plain=value");
    const sent = Object.fromEntries(requestsFor("/secret").map(({ url, headers }) => [url, headers.authorization ?? headers["x-api-key"]]));
    assert.deepEqual(sent, { "/secret/bearer": `Bearer ${SECRET}`, "/secret/key": SECRET, "/secret/basic": `Basic ${btoa(`me:${SECRET}`)}` });
    const causes = [/403 .*not bound to this host/, /403 .*placeholder is in the URL/, /403 .*user-agent/, /403 .*was not given/, /502 .*withheld/, /502 .*withheld/, /403 .*idempotency-key/];
    for (const [index, cause] of causes.entries()) assert.match(results[4 + index].detail, cause);
    assert.ok(!JSON.stringify([results, daemon.audit(), daemon.log]).includes(SECRET));

    env[0].value = `${SECRET}-rotated`;
    await gather(config, get("https://api.test/rotated", bearer));
    assert.equal(requestsFor("/rotated")[0].headers.authorization, `Bearer ${SECRET}-rotated`, "a server that is up gets a changed secret");
  });
});

describe("folders", { concurrency: 2 }, () => {
  const at = (name) => join(alice.home, name);
  const read = (path) => ["read", { path }];
  const write = (path) => ["write", { path, content: "new" }];
  for (const name of ["ro/a", "rw/data/a", "rw/project/a", "unlisted/a"]) alice.write(at(name), name);

  test("a folder is read-only or writable as the grant says, and nothing else is there", async () => {
    chmodSync(inTmp, 0o755);
    writeFileSync(join(inTmp, "a"), "in /tmp");
    const config = fixture({ folders: [folderAt(at("ro"), "/data/in"), folderAt(at("rw/data")), folderAt(inTmp)] });
    const results = await gather(config, read("/data/in/a"), write(at("rw/data/b")), read(join(inTmp, "a")), write("/data/in/b"), write(at("rw/b")), read(at("unlisted/a")));
    assert.deepEqual(results.map(({ text, detail }) => text ?? /E[A-Z]+/.exec(detail)[0]), ["ro/a", "written", "in /tmp", "EROFS", "EROFS", "ENOENT"]);
    assert.deepEqual([readFileSync(at("rw/data/b"), "utf8"), statSync(at("rw/data/b")).uid], ["new", ALICE]);
  });

  test("a folder that is not granted, clashes or holds the config is withheld, with the reason", async () => {
    const folders = [folderAt("/var/log"), folderAt(at("ro"), "/etc/ro"), folderAt(at("ro"), "/a/../b"), folderAt(at("rw/project")), folderAt(at("ro"), at("rw/project/inner"))];
    const config = fixture({ folders }, { path: at("rw/project/sandy.json") });
    const { withheld, writablePaths, error } = await inspect(config);
    assert.deepEqual([error, writablePaths], ["", []]);
    const causes = [/not a plain absolute path/, /uses that path itself/, /read_only_paths: "\/var\/log"/, /holds the config/, /overlaps/];
    for (const [index, cause] of causes.entries()) assert.match(withheld[index], cause);
    assert.match((await gather(config, write(at("rw/project/sandy.json"))))[0].detail, /EROFS/);
  });

  test("a folder that holds the manifest is read-only too", async () => {
    const config = fixture({ folders: [folderAt(at("rw/project"))] }, { sources: [at("rw/project/servers.json")] });
    assert.deepEqual((await inspect(config)).writablePaths, []);
  });

  test("a server that fills a writable folder is stopped", async () => {
    alice.write(at("rw/fill/there-before"), "x".repeat(3 << 20));
    const config = fixture({ folders: [folderAt(at("rw/fill"))], maxConcurrentCalls: 1 });
    const fill = (index) => ["write", { path: at(`rw/fill/${index}`), content: "x".repeat(150_000) }];
    const results = await gather(config, ...Array.from({ length: 9 }, (_, index) => fill(index)));
    assert.equal(results[0].text, "written");
    await waitFor("the stop", () => daemon.audit().some(({ type, data }) => type === "server_stop" && /grew by over 1 MB/.test(data.cause)));
  });

  test("the grant lends no rights: a folder is opened as the user, through no link", async () => {
    bob.write(join(bob.home, "mine/a"), "bob's");
    symlinkSync("/var/log", at("link"));
    mkdirSync(join(daemon.root, "roots"), { mode: 0o755 });
    for (const [path, cause] of [[join(bob.home, "mine"), /Permission denied/], [at("link"), /link/], [join(daemon.root, "roots"), /belongs to another user/]]) {
      assert.match((await inspect(fixture({ folders: [folderAt(path)] }))).error, cause);
    }
    mkdirSync(join(daemon.root, "open"), { mode: 0o755 });
    const config = fixture({ folders: [folderAt(join(daemon.root, "open"))] });
    const [open, closed] = await gather(config, read(root("open/all", "for all", 0o644)), read(root("open/own", "root's", 0o640)));
    assert.equal(open.text, "for all");
    assert.match(closed.detail, /EACCES/);
  });
});

test("a listed program runs on the host's read-only /usr, and no other does", async () => {
  const script = String.raw`$| = 1;
    while (<STDIN>) {
      my ($id) = /"id":(\d+)/ or next;
      my $result = /"initialize"/ ? '"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"p","version":"1"}'
        : /tools\/list/ ? '"tools":[{"name":"look","inputSchema":{"type":"object"}}]'
        : sprintf('"content":[{"type":"text","text":"%s; %s; %s"}]', qx(sh -c "printf shell"), open(F, ">/usr/x") || "$!", open(F, "/etc/shadow") || "$!");
      print qq({"jsonrpc":"2.0","id":$id,"result":{$result}}\n);
    }`;
  const look = async (program) => (await gather(configOf({ name: "host", program, args: ["-e", script], allowedTools: ["look"] }), ["look"]))[0];
  const result = await look("/bin/perl");
  assert.equal(result.text ?? result.detail, "shell; Read-only file system; No such file or directory");
  assert.match((await look("sh")).detail, /mcp \{ programs: "\/usr\/bin\/sh" \}/);
  assert.match((await look("/usr/bin/perl/../sh")).detail, /does not list the program/);
  assert.match((await look(join(alice.home, "perl"))).detail, /is not under \/usr/);
});
