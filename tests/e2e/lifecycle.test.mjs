// Starting, stopping and dying, and what is left afterwards.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { chmodSync, existsSync, globSync, readFileSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ALICE, BOB, Daemon, grant, keepSandboxesReady, startDaemon } from "../support/daemon.mjs";
import * as host from "../support/host.mjs";
import { BUILD } from "../support/paths.mjs";
import { run, waitFor } from "../support/process.mjs";
import { QUICK } from "../support/quick.mjs";
import { printed, rpcAs } from "../support/rpc.mjs";

keepSandboxesReady();

const { processes, startAndWait } = host;

const RUNS = QUICK ? 40 : 200;

test(`${RUNS} runs leave no process, mount, cgroup or descriptor behind`, async (t) => {
  const daemon = await startDaemon(t, { policy: `${grant([ALICE, BOB])} warm { idle_seconds: 3 }` });
  const kinds = [
    ['console.log("fine")', "ok"],
    ['await fetch("https://example.invalid")', "script_error"],
    ["const wrong: string = 1;", "type_error"],
    ["for (;;);", "timeout", "--timeout", "0.2"],
    ['process.kill(process.pid, "SIGKILL")', "script_error"],
  ];
  const scripts = Object.fromEntries(kinds.map(([source], i) => [`${i}.ts`, source]));
  const mounts = host.mounts();
  const descriptors = host.descriptors(daemon);

  await Promise.all(
    [ALICE, ALICE, BOB, BOB].map(async (uid) => {
      const user = daemon.user(uid);
      const session = await user.session(scripts);
      for (let i = 0; i < RUNS / 4; i++) {
        const [, outcome, ...flags] = kinds[i % kinds.length];
        const result = await user.runScript(session, `${i % kinds.length}.ts`, ...flags);
        assert.equal(result.outcome, outcome, result.output);
      }
    }),
  );
  assert.equal(daemon.audit().filter(({ type }) => type === "run_end").length, RUNS);
  await waitFor("the idle time", () => processes(daemon).length === 0 && host.jailCgroups(daemon).length === 0);
  assert.equal(host.mounts(), mounts);
  await waitFor("the last connections to close", () => host.descriptors(daemon) <= descriptors);

  assert.notDeepEqual(host.rootCgroups(daemon), []);
  assert.equal((await daemon.stop()).code, 0);
  assert.deepEqual(host.rootCgroups(daemon), []);
  assert.ok(!existsSync(daemon.socket));
});

for (const signal of ["SIGINT", "SIGKILL"]) {
  test(`after ${signal}, no sandbox lives on, and the run says that it was interrupted`, async (t) => {
    const daemon = await startDaemon(t);
    const alice = daemon.user();
    const { session, running } = await startAndWait(alice);
    const pids = processes(daemon).map(({ pid }) => pid);
    assert.equal(pids.length, 9, "the script's init and Node, the checker's and its compiler, the gateway, and three sandy-spawn");
    await daemon.stop(signal);
    await waitFor("the jails to end", () => !pids.some(host.isAlive));
    assert.notEqual((await running.done).code, 0);

    await daemon.start();
    assert.deepEqual(host.jailCgroups(daemon), []);
    const call = await rpcAs(t, alice);
    const [{ id, result }] = (await call("GetSession", { name: session.name })).runs;
    assert.equal(result.outcome, "INTERRUPTED");
    assert.equal(printed(await call("AttachRun", { runId: id })), "started\n");
    assert.equal((await alice.ctl("audit", "verify")).code, 0);
    assert.equal((await alice.ctl("session", "delete", session.name)).code, 0);
    assert.deepEqual(readdirSync(join(daemon.stateDir, "runs")), []);
  });
}

test("a run fails clearly if its gateway or supervisor dies, and the next one works", async (t) => {
  const daemon = await startDaemon(t, { policy: grant(ALICE, "limits { warm_mb: 0 }") });
  const find = (pattern) => processes(daemon).find(({ command }) => pattern.test(command));
  for (const [victim, message] of [
    [() => find(/^\/sandy-gateway/).pid, /the gateway stopped/],
    [() => Number(find(/^\/sandy\/init/).field("PPid")), /the jail's helper/],
  ]) {
    const { running } = await startAndWait(daemon.user());
    await waitFor("the checker to go", () => processes(daemon).length === 5);
    process.kill(victim(), "SIGKILL");
    const { code, stderr } = await running.done;
    assert.equal(code, 1);
    assert.match(stderr, message);
    await waitFor("the jails to go", () => host.jailCgroups(daemon).length === 0);
  }
  assert.equal((await daemon.user().run("")).outcome, "ok");
});

test("two daemons share no uid or cgroup, and refuse each other's state and socket", async (t) => {
  const daemons = await Promise.all([startDaemon(t), startDaemon(t)]);
  await Promise.all(daemons.map((daemon) => startAndWait(daemon.user())));
  const jailed = daemons.flatMap(processes).filter(({ command }) => /runner\.js|sandy-gateway/.test(command));
  assert.equal(new Set(jailed.map(({ field }) => field("Uid"))).size, 4);

  for (const [shared, message] of [["stateDir", /another sandyd is using it/], ["socket", /another daemon listens/]]) {
    const third = new Daemon();
    t.after(() => third.destroy());
    third[shared] = daemons[0][shared];
    const { code, stderr } = await third.launch().done;
    assert.equal(code, 1);
    assert.match(stderr, message);
  }
  assert.equal((await daemons[0].user().ctl("session", "list", "--json")).json[0].state, "running");
});

test("a wrong or writable policy stops the daemon from starting", async (t) => {
  const daemon = new Daemon({ policy: 'grant {\n  name: "a"\n  limits { memory_mb: 1 }\n}' });
  t.after(() => daemon.destroy());
  let result = await daemon.launch().done;
  assert.equal(result.code, 3);
  assert.ok(result.stderr.includes(`${daemon.policyPath}:3:12: grant.limits.memory_mb`), result.stderr);

  writeFileSync(daemon.policyPath, "");
  chmodSync(daemon.policyPath, 0o666);
  result = await daemon.launch().done;
  assert.equal(result.code, 3);
  assert.match(result.stderr, /writable by users other than root/);

  chmodSync(daemon.policyPath, 0o644);
  await daemon.start();
  assert.equal((await daemon.user().ctl("session", "create")).code, 3, "an empty policy grants nothing");
});

test("an installed sandyd refuses a helper that others can change", async (t) => {
  const daemon = new Daemon();
  t.after(() => daemon.destroy());
  const prefix = join(daemon.root, "prefix");
  assert.equal((await run("cmake", ["--install", BUILD, "--prefix", prefix])).code, 0);
  assert.ok(!realpathSync(join(prefix, "libexec/sandy/node")).startsWith(BUILD));
  const licences = globSync(join(prefix, "share/doc/sandy/licenses/nodejs*/LICENSE"));
  assert.equal(licences.length, existsSync(join(prefix, "libexec/sandy/nodejs")) ? 1 : 0, "a bundled Node comes with its licence");
  daemon.sandyd = join(prefix, "bin/sandyd");
  const helper = join(prefix, "libexec/sandy/sandy-spawn");
  chmodSync(helper, 0o777);
  assert.match((await daemon.launch().done).stderr, /sandy-spawn is writable/);
  chmodSync(helper, 0o755);
  await daemon.start();
  assert.equal((await daemon.user().run("")).outcome, "ok");

  const units = globSync(join(prefix, "lib/systemd/system/*"));
  assert.match(readFileSync(join(prefix, "lib/systemd/system/sandyd.service"), "utf8"), new RegExp(`^ExecStart=${prefix}/bin/sandyd$`, "m"));
  const verified = await run("systemd-analyze", ["verify", "--recursive-errors=no", "--man=no", ...units]);
  assert.equal(verified.code, 0, verified.stderr);
});

test("socket activation hands the daemon its socket", async (t) => {
  const daemon = new Daemon();
  t.after(() => daemon.destroy());
  const activator = daemon.launch(["systemd-socket-activate", "--listen", daemon.socket]);
  await waitFor("the socket", () => activator.stderr.includes("Listening on"));
  chmodSync(daemon.socket, 0o666);
  assert.equal((await daemon.user().run("")).outcome, "ok");
  await daemon.stop();
  assert.ok(existsSync(daemon.socket), "the socket is systemd's to remove");
});

test("the audit log ties a run to its user, session and script, and shows tampering", async (t) => {
  const daemon = await startDaemon(t);
  const source = 'await fetch("https://example.invalid").catch(() => {});';
  const { runId, sessionName } = await daemon.user().run(source);
  const records = daemon.audit().filter((record) => record.run === runId);
  assert.deepEqual(records.map(({ type }) => type), ["run_start", "request", "run_end"]);
  const hash = createHash("sha256").update(source).digest("hex");
  for (const { uid, session, scriptSha256 } of records) {
    assert.deepEqual([uid, session, scriptSha256], [ALICE, sessionName, hash]);
  }
  assert.equal(records[1].data.decision, "refused");

  const path = join(daemon.stateDir, "audit.jsonl");
  assert.equal((await daemon.user().ctl("audit", "verify")).code, 0);
  writeFileSync(path, readFileSync(path, "utf8").replace('"refused"', '"allowed"'));
  const verdict = await daemon.user().ctl("audit", "verify");
  assert.equal(verdict.code, 1);
  assert.match(verdict.stdout + verdict.stderr, new RegExp(`line ${records[1].seq}: it was altered`));
});

test("nothing runs while the audit log cannot be written", async (t) => {
  const daemon = await startDaemon(t);
  const alice = daemon.user();
  const session = await alice.session({ "main.ts": 'import { writeFileSync } from "node:fs"; writeFileSync("output/ran", "");' });
  // Grow the log past the database, so that a limit on file size stops the log alone, in mid-record.
  const call = await rpcAs(t, alice);
  for (let i = 0; i < 200; i++) await call("KillSession", { name: session.name });
  await daemon.stop();
  await daemon.start();
  const size = readFileSync(join(daemon.stateDir, "audit.jsonl")).length;
  await run("prlimit", ["--pid", String(daemon.pid), `--fsize=${size + 20}:unlimited`]);
  const refused = await alice.runScript(session, "main.ts");
  assert.equal(refused.outcome, "failed");
  assert.match(refused.detail, /cannot write the audit log/);
  assert.deepEqual(readdirSync(session.outputPath), []);

  await run("prlimit", ["--pid", String(daemon.pid), "--fsize=unlimited"]);
  assert.equal((await alice.runScript(session, "main.ts")).outcome, "ok");
  assert.equal((await alice.ctl("audit", "verify")).code, 0);
});
