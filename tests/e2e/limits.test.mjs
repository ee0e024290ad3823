// Each way that a run is stopped, and each limit of a grant.
import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { jailCgroups, processes, startAndWait } from "../support/host.mjs";
import { waitFor } from "../support/process.mjs";

const IMPATIENT = 21003;
const daemon = await startDaemon(
  { after },
  {
    policy:
      grant(ALICE) +
      grant(BOB, "limits { memory_mb: 128 cpu_percent: 70 pids: 40 output_mb: 8 requests: 5 timeout_seconds: 60 }") +
      grant(IMPATIENT, "limits { concurrent_runs: 2 wait_seconds: 1 }") +
      "warm { sandboxes: 0 }", // So that any runner on the host is a run's.
  },
);
const [alice, bob, impatient] = [ALICE, BOB, IMPATIENT].map((uid) => daemon.user(uid));

const runners = () => processes(daemon).filter(({ command }) => command.includes("runner.js"));

function assertStopped(result, outcome, exitCode, detail) {
  assert.deepEqual([result.outcome, result.exitCode], [outcome, exitCode], result.output);
  assert.match(result.detail, detail);
  assert.match(result.output, /^so far\n/);
  assert.deepEqual(runners(), []);
}
const SO_FAR = 'console.log("so far");';

test("a timeout ends a busy loop that ignores signals, and keeps its output", async () => {
  const source = `${SO_FAR} process.on("SIGTERM", () => {}); for (;;);`;
  assertStopped(await alice.run(source, "--timeout", "3"), "timeout", 124, /timed out after 3s/);
});

test("a timeout above the grant's is refused", async () => {
  const result = await bob.run("", "--timeout", "61");
  assert.deepEqual([result.outcome, result.exitCode], ["refused", 3]);
  assert.match(result.detail, /limits \{ timeout_seconds: 61 \}/);
  assert.equal((await bob.run("", "--timeout", "60")).outcome, "ok");
});

test("running out of memory is named, whether on the heap, in buffers or in /tmp", async () => {
  for (const hog of [
    "const kept: object[] = []; for (let i = 0; i < 4e6; i++) kept.push({ i, text: `${i}` });",
    "const kept: Buffer[] = []; for (let i = 0; i < 20; i++) kept.push(Buffer.alloc(1e7, 1));",
    'const fs = await import("node:fs"); for (let i = 0; i < 40; i++) fs.writeFileSync(`/tmp/${i}`, Buffer.alloc(5e6));',
  ]) {
    assertStopped(await bob.run(SO_FAR + hog), "out_of_memory", 137, /memory_mb is 128/);
    assert.equal((await alice.run(hog)).outcome, "ok");
  }
});

test("the kernel holds the grant's CPU and process limits", async () => {
  const { running } = await startAndWait(bob);
  const { pid } = await waitFor("earlier runs to be torn down", () => runners().length === 1 && runners()[0]);
  const uid = statSync(`/proc/${pid}`).uid;
  const values = (...files) =>
    jailCgroups(daemon)
      .filter((folder) => folder.endsWith(`/${uid}`))
      .flatMap((folder) => files.map((file) => join(folder, file)))
      .filter((path) => statSync(path, { throwIfNoEntry: false }))
      .map((path) => readFileSync(path, "utf8").split(/\s/)[0]);
  assert.deepEqual(values("cpu.max", "cpu.cfs_quota_us"), ["70000"]);
  assert.deepEqual(values("pids.max"), ["40"]);
  await running.stop();
});

test("a flood of output is stopped at 16 MiB", async () => {
  const result = await alice.run(`${SO_FAR} for (;;) console.log("x".repeat(9999));`);
  assertStopped(result, "limit_exceeded", 137, /more than 16 MiB/);
});

test("the output folder is capped, however it is filled", async () => {
  const fs = 'import * as fs from "node:fs";';
  const fill = (folder) => `for (let i = 0; i < 12; i++) fs.writeFileSync("${folder}/" + i, Buffer.alloc(1 << 20, 1));`;
  const wait = "setInterval(() => {}, 1000);";
  for (const [source, cause] of [
    [fill("output") + wait, /grew past 8 MB/],
    [fill("output"), /grew past 8 MB/],
    [`fs.mkdirSync("output/hidden", 0o300); ${fill("output/hidden")} ${wait}`, /output\/hidden" cannot be read/],
  ]) {
    assertStopped(await bob.run(fs + SO_FAR + source), "limit_exceeded", 137, cause);
  }
  // Folders that cannot be read must not raise what the next run may write.
  const closed = await bob.run(`${fs} for (const name of "abcd") fs.mkdirSync("output/" + name, 0);`);
  bob.write(join(closed.session.scriptsPath, "next.ts"), `${fs} for (const name of "abcd") fs.rmdirSync("output/" + name); ${fill("output")}`);
  assert.equal((await bob.runScript(closed.session, "next.ts")).outcome, "limit_exceeded");
  const single = await bob.run(`${fs} fs.writeFileSync("output/big", Buffer.alloc(9 << 20));`);
  assert.equal(statSync(join(single.session.outputPath, "big")).size, 8 << 20);
  assert.equal((await alice.run(fs + fill("output"))).outcome, "ok");
});

test("a flood of requests is stopped, and each one is on record", async () => {
  const result = await bob.run(`${SO_FAR} for (let i = 0; ; i++) await fetch("https://h" + i + ".invalid").catch(() => {});`);
  assertStopped(result, "limit_exceeded", 137, /more than 5 requests/);
  const actions = daemon.audit().filter((r) => r.run === result.runId && r.type === "request").map((r) => r.data.action);
  assert.deepEqual(actions.slice(0, 6), [0, 1, 2, 3, 4, 5].map((i) => `resolve h${i}.invalid`));
});

test("kill ends a session's running and waiting work, and keeps its files", async () => {
  const source = `import { writeFileSync } from "node:fs"; writeFileSync("output/kept", "yes"); console.log("started"); for (;;);`;
  const { session, running } = await startAndWait(alice, source);
  const waiting = alice.runScript(session, "main.ts");
  await waitFor("the second run", () => daemon.audit().filter((r) => r.session === session.name && r.type === "run_start").length === 2);
  assert.equal((await alice.ctl("session", "kill", session.name)).code, 0);
  assert.deepEqual(runners(), []);
  const first = await running.done;
  assert.deepEqual([first.code, first.stdout], [137, "started\n"]);
  assert.match(first.stderr, /killed by 21001/);
  assert.equal((await waiting).outcome, "killed");
  assert.equal(readFileSync(join(session.outputPath, "kept"), "utf8"), "yes");
});

test("runs in one session take turns", async () => {
  const session = await alice.session({
    "main.ts": `import { appendFileSync } from "node:fs"; appendFileSync("output/log", "(");
      setTimeout(() => appendFileSync("output/log", ")"), 500);`,
  });
  const results = await Promise.all([1, 2, 3, 4].map(() => alice.runScript(session, "main.ts")));
  assert.deepEqual(results.map((result) => result.outcome), ["ok", "ok", "ok", "ok"]);
  assert.equal(readFileSync(join(session.outputPath, "log"), "utf8"), "()()()()");
});

test("the wait for a busy session, or for room under the grant, is bounded", async () => {
  const first = await startAndWait(impatient);
  const second = await impatient.runScript(first.session, "main.ts");
  assert.deepEqual([second.outcome, second.exitCode], ["busy", 1]);
  assert.match(second.detail, /waited 1 s.*busy with main\.ts/);

  const other = await startAndWait(impatient);
  assert.match((await impatient.run("")).detail, /concurrent_runs/);
  assert.equal((await alice.run("")).outcome, "ok");
  await other.running.stop();
  assert.equal((await impatient.run("")).outcome, "ok");
  await first.running.stop();
});
