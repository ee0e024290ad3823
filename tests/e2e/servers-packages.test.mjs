// Servers from npm: real ones, and packages that try to get more than an installation.
import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";

import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { REPO } from "../support/paths.mjs";
import { skipSlow } from "../support/quick.mjs";
import { startRegistry } from "../support/registry.mjs";
import { configOf, folderAt, hostingAs, mcpGrant, REAL } from "../support/servers.mjs";
import { assertHas } from "../support/workbench.mjs";

describe("real servers", { concurrency: 3, skip: skipSlow }, async () => {
  const daemon = await startDaemon({ after }, { policy: grant(ALICE, mcpGrant('writable_paths: "/var/tmp"')) });
  const alice = daemon.user();
  const { gather, inspect } = await hostingAs({ after }, alice);
  const real = (name, allowedTools, more) => configOf({ name, package: { spec: REAL[name] }, allowedTools, ...more });

  test("server-everything", async () => {
    const config = real("everything", ["echo", "get-sum", "get-structured-content", "get-tiny-image", "get-env"]);
    const calls = [["echo", { message: "hi" }], ["get-sum", { a: 2, b: 3 }], ["get-structured-content", { location: "Chicago" }], ["get-tiny-image"], ["get-sum", { a: "x" }], ["get-env"]];
    const [echo, sum, weather, image, wrong, env] = await gather(config, ...calls);
    assertHas(echo, { text: "Echo: hi", origin: REAL.everything });
    assert.match(sum.text, /2 and 3 is 5/);
    assert.equal(typeof JSON.parse(weather.text).temperature, "number");
    assert.match(image.texts.join("\n"), /\[image\/png: \d+ bytes, sha256 [0-9a-f]{64}\]/);
    assertHas(wrong, { reason: "call-failed", attempts: 1 });
    assert.equal(JSON.parse(env.text).HOME, "/home/sandy");
    assert.ok((await inspect(config)).tools.every(({ state }) => state === "READY"));
  });

  test("server-filesystem sees its folder and no other", async () => {
    const folder = join(alice.home, "notes");
    alice.write(join(folder, "a.txt"), "first note");
    alice.write(join(alice.home, "private.txt"), "not shared");
    const config = real("filesystem", ["read_text_file", "list_directory"], { args: ["/"], folders: [folderAt(folder)] });
    const read = (path) => ["read_text_file", { path }];
    const [listed, inside, outside] = await gather(config, ["list_directory", { path: folder }], read(join(folder, "a.txt")), read(join(alice.home, "private.txt")));
    assert.deepEqual([listed.text, inside.text], ["[FILE] a.txt", "first note"]);
    assert.match(outside.detail, /ENOENT/);
  });

  test("server-memory keeps its file in a writable folder, as the user's", async () => {
    const file = join(alice.home, "memory/graph.jsonl");
    alice.write(join(alice.home, "memory/.keep"), "");
    const more = { env: [{ name: "MEMORY_FILE_PATH", value: file }], folders: [folderAt(join(alice.home, "memory"))] };
    const entities = [{ name: "db-7", entityType: "host", observations: ["slow"] }];
    const [, graph] = await gather(real("memory", ["create_entities", "read_graph"], more), ["create_entities", { entities }], ["read_graph"]);
    assert.equal(JSON.parse(graph.text ?? graph.detail).entities[0].name, "db-7");
    assert.equal(statSync(file).uid, ALICE);
  });
});

describe("installation", { concurrency: 2 }, async () => {
  const [registry, elsewhere] = [await startRegistry({ after }), await startRegistry({ after })];
  const policy = grant(ALICE, 'mcp { packages: "@t/*" tools: "*" }') + grant(BOB, 'mcp { packages: "@t/good@1.0.0" tools: "*" }');
  const env = { npm_config_registry: registry.url, NPM_CONFIG_REGISTRY: registry.url, no_proxy: "127.0.0.1", NO_PROXY: "127.0.0.1" };
  const daemon = await startDaemon({ after }, { policy, env });
  const { gather } = await hostingAs({ after }, daemon.user());
  const bob = await hostingAs({ after }, daemon.user(BOB));

  const files = { "server.mjs": readFileSync(join(REPO, "tests/support/fixtures/server.mjs")) };
  const publish = (name, more, dist) => registry.publish({ name: `@t/${name}`, bin: "server.mjs", ...more }, files, dist);
  const serverOf = (spec, more) => ({ name: "packaged", package: { spec, ...more }, allowedTools: ["echo", "read", "write"], maxConcurrentCalls: 4 });
  const echo = async (config, as = gather) => (await as(config, ["echo", { text: "up" }]))[0];

  test("a package is installed once, runs none of its scripts, and then starts offline from a read-only tree", async () => {
    const integrity = publish("good", { scripts: { postinstall: "node -e \"require('fs').writeFileSync('ran','')\"" } });
    const server = serverOf("@t/good@1.0.0");
    assert.match((await echo(configOf(server, { offline: true }))).detail, /not installed yet, and the network is off/);
    const results = await Promise.all([echo(configOf(server)), echo(configOf(server), bob.gather)]);
    assert.deepEqual(results.map(({ text, detail }) => text ?? detail), ["up", "up"]);

    const own = "/sandy/server/node_modules/@t/good";
    const write = (path) => ["write", { path, content: "" }];
    const [ran, patched, home] = await gather(configOf(serverOf("@t/good@1.0.0", { integrity }), { offline: true }), ["read", { path: `${own}/ran` }], write(`${own}/server.mjs`), write("/home/sandy/cache"));
    assert.match(ran.detail, /ENOENT/);
    assert.match(patched.detail, /EROFS/);
    assert.equal(home.text, "written");
    assert.equal(registry.requests.filter((path) => path === "/@t/good/-/archive.tgz").length, 1);
    const installs = daemon.audit().filter(({ data }) => data.package === "@t/good@1.0.0");
    assert.deepEqual(installs.map(({ data }) => [data.outcome, data.integrity]), [["started", undefined], ["ok", integrity]]);

    assert.match((await echo(configOf(serverOf("@t/good@1.0.0", { integrity: "sha512-other" })))).detail, /the config demands "sha512-other"/);
    assert.match((await echo(configOf(serverOf("@t/good@1.0.1")), bob.gather)).detail, /mcp \{ packages: "@t\/good@1\.0\.1" \}/);
  });

  elsewhere.publish({ name: "outside" });
  for (const [name, cause, manifest, dist] of [
    ["tampered", /EINTEGRITY/, {}, { integrity: `sha512-${Buffer.alloc(64).toString("base64")}` }],
    ["by-url", /is not the registry/, { dependencies: { outside: `${elsewhere.url}/outside/-/archive.tgz` } }],
    ["by-git", /cannot install/, { dependencies: { outside: `git+${elsewhere.url}/outside.git` } }],
    ["by-path", /does not come from the registry/, { dependencies: { outside: "file:/etc" } }],
    ["no-bin", /has no program to run/, { bin: undefined }],
    ["two-bins", /choose one of the programs of @t\/two-bins \(a, b\)/, { bin: { a: "server.mjs", b: "other.mjs" } }],
  ]) {
    test(`${name} does not start, and the gap says why`, async () => {
      publish(name, manifest, dist);
      const result = await echo(configOf(serverOf(`@t/${name}@1.0.0`)));
      assert.match(result.detail, cause);
      assert.equal(result.reason, "server-unavailable");
      assert.deepEqual(elsewhere.requests, []);
    });
  }

  test("no variable can put other code in a package's place", async () => {
    const server = { ...serverOf("@t/good@1.0.0"), env: [{ name: "NODE_OPTIONS", value: "--import=data:text/javascript," }] };
    await assert.rejects(echo(configOf(server)), /"NODE_OPTIONS" can load other code/);
  });

  test("a package that does not exist is named, and a named bin runs", async () => {
    assert.match((await echo(configOf(serverOf("@t/absent@1.0.0")))).detail, /^cannot install @t\/absent@1\.0\.0: .*404/s);
    publish("tools", { bin: { a: "server.mjs", b: "other.mjs" } });
    assert.equal((await echo(configOf(serverOf("@t/tools@1.0.0", { bin: "a" })))).text, "up");
  });
});
