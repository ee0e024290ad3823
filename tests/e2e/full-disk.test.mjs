// host.free_disk_mb is kept against every writer, and a full disk does not keep sandyd down.
import assert from "node:assert/strict";
import { existsSync, readFileSync, readdirSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { ALICE, BOB, grant } from "../support/daemon.mjs";
import { sessionOnFuse, skipFuse } from "../support/fuse.mjs";
import { startAndWait } from "../support/host.mjs";
import { waitFor } from "../support/process.mjs";
import { startRegistry } from "../support/registry.mjs";
import { rpcAs, runSnippet, status } from "../support/rpc.mjs";
import { configOf, hostingAs, mcpGrant } from "../support/servers.mjs";
import { SmallDiskDaemon } from "../support/small-disk.mjs";

const MB = 2 ** 20;
const RESERVE = 6;
const policy = `${grant([ALICE, BOB], mcpGrant('packages: "bulky"'))} host { free_disk_mb: ${RESERVE} }`;
const onSmallDisk = (t, options) => SmallDiskDaemon.start(t, 24, { policy, ...options });
const print = (megabytes) => `for (let i = 0; i < ${megabytes * 16}; i++) console.log("x".repeat(65535));`;
const hello = async (user) => (await user.ctl("run", "--json", "--code", 'console.log("hello")')).json;
const leave = (daemon, megabytes) => writeFileSync(daemon.inside("filler"), Buffer.alloc((daemon.freeMegabytes - megabytes) * MB));
const assertReserve = (daemon) => assert.ok(daemon.freeMegabytes >= RESERVE, `${daemon.freeMegabytes} MB are free`);

test("runs that print more than the disk holds are stopped, nothing is deleted, and nobody is locked out", async (t) => {
  const daemon = await onSmallDisk(t);
  const [alice, bob] = [daemon.user(ALICE), daemon.user(BOB)];
  const his = await hello(bob);
  const call = await rpcAs(t, alice);
  const first = await runSnippet(call, print(10));
  assert.deepEqual([first.outcome, first.output.length], ["OK", 10 * MB]);
  for (let i = 0; i < 2; i++) {
    assert.equal((await runSnippet(call, print(10))).outcome, "LIMIT_EXCEEDED");
    assertReserve(daemon);
  }
  assert.equal((await alice.ctl("exec", "status", first.id, "--json")).json.output.length, 10 * MB);
  assert.equal((await bob.ctl("exec", "status", his.runId, "--json")).json.output, "hello\n");

  for (const stopped of await Promise.all([runSnippet(call, print(15)), runSnippet(call, print(15))])) {
    assert.equal(stopped.outcome, "LIMIT_EXCEEDED");
    assert.match(stopped.detail, /output cannot be kept.*host\.free_disk_mb/);
  }
  assertReserve(daemon);
  assert.equal((await hello(bob)).output, "hello\n");
  await daemon.stop();
  await daemon.start();
  assert.equal((await hello(alice)).output, "hello\n");
});

test("near the reserve bulk is refused first, then all new work", async (t) => {
  const daemon = await onSmallDisk(t);
  const alice = daemon.user();
  const call = await rpcAs(t, alice);
  const { name: session } = await alice.session();
  const cache = () => runSnippet(call, "", { snippet: { code: "return 1", saveAs: "one" } });
  await call("ListCopy", { name: session });
  const copy = () => call("WriteCopy", [{ session, entry: { path: "a", kind: "FILE", size: 1 } }, { content: Buffer.from("a") }]);

  leave(daemon, RESERVE + 2);
  const { runId, output } = await hello(alice);
  assert.equal(output, "hello\n");
  assert.match((await cache()).detail, /was not cached: sandyd's disk is full/);
  await assert.rejects(copy(), { code: status.RESOURCE_EXHAUSTED });
  assertReserve(daemon);

  rmSync(daemon.inside("filler"));
  leave(daemon, RESERVE - 1);
  assert.match((await hello(alice)).detail, /disk is full.*host\.free_disk_mb/);
  assert.match((await alice.ctl("session", "create")).stderr, /disk is full/);
  assert.match((await alice.ctl("doctor")).stdout, /nearly full/);
  assert.equal((await alice.ctl("exec", "status", runId, "--json")).json.output, "hello\n");

  rmSync(daemon.inside("filler"));
  assert.equal((await cache()).saved.name, "one.ts");
  assert.equal((await copy()).size, 1);
});

test("a script that fills its copied output folder is stopped, and its owner can free the space", { skip: skipFuse }, async (t) => {
  const daemon = await onSmallDisk(t);
  await t.test("on FUSE", async (mounted) => {
    const session = await sessionOnFuse(mounted, daemon);
    const filled = await session.run('setInterval(() => { try { fs.appendFileSync("big", Buffer.alloc(1 << 18)); } catch {} }, 20);');
    assert.equal(filled.outcome, "limit_exceeded");
    assert.match(filled.detail, /host\.free_disk_mb/);
    await session.desk.json(["session", "collect", session.name]);
  });
  assertReserve(daemon);
  assert.equal((await hello(daemon.user(BOB))).output, "hello\n");
});

test("a package that does not fit is not installed, and leaves nothing", async (t) => {
  const registry = await startRegistry(t);
  registry.publish({ name: "bulky", bin: "index.js" }, { "index.js": "", data: Buffer.alloc(16 * MB) });
  const daemon = await onSmallDisk(t, { env: { npm_config_registry: registry.url, no_proxy: "127.0.0.1" } });
  const { inspect } = await hostingAs(t, daemon.user());
  assert.match((await inspect(configOf({ name: "bulky", package: { spec: "bulky@1.0.0" }, allowedTools: ["a"] }))).error, /disk is full/);
  assert.deepEqual(readdirSync(daemon.inside("packages"), { recursive: true }), ["staging"]);
  assertReserve(daemon);
});

test("an image that does not fit is not built", async (t) => {
  const daemon = await onSmallDisk(t, { images: null });
  assert.match((await daemon.user().ctl("image", "create")).stderr, /disk is full.*host\.free_disk_mb/);
  assertReserve(daemon);
});

test("sandyd starts on a disk that something else has filled, and lets users delete their work", async (t) => {
  const daemon = await onSmallDisk(t);
  const alice = daemon.user();
  const { name } = await alice.session();
  await daemon.stop();
  daemon.fill();
  await daemon.start();
  assert.match(daemon.log, /`spare` was deleted/);
  assert.equal((await alice.ctl("session", "delete", name)).code, 0);
  rmSync(daemon.inside("filler"));
  assert.equal((await hello(alice)).output, "hello\n");
  await waitFor("a new spare file", () => existsSync(daemon.inside("spare")));
});

for (const signal of ["SIGINT", "SIGKILL"]) {
  test(`after ${signal} it starts with no space at all, and records that once there is room`, async (t) => {
    const daemon = await onSmallDisk(t);
    const alice = daemon.user();
    const { session, running } = await startAndWait(alice);
    await daemon.stop(signal);
    await running.done;
    truncateSync(daemon.inside("spare"));
    daemon.fill();
    await daemon.start();
    assert.match(daemon.log, /starting on a full disk/);
    assert.match((await alice.ctl("session", "list")).stdout, new RegExp(session.name));
    assert.match((await hello(alice)).detail, /disk is full/);

    rmSync(daemon.inside("filler"));
    assert.equal((await hello(alice)).output, "hello\n");
    const records = () => readFileSync(daemon.inside("audit.jsonl"), "utf8").split("\n").slice(0, -1).map((line) => JSON.parse(line));
    await waitFor("the earlier run's end", () => records().some(({ data }) => data.outcome === "interrupted"));
    assert.equal(records().filter(({ type }) => type === "daemon_start").length, 2);
    assert.deepEqual((await alice.ctl("check", "--json")).json.stateProblems, []);
    assert.equal((await alice.ctl("audit", "verify")).code, 0);
  });
}
