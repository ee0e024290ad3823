// A state folder that has lost its database, or has an older or a damaged one.
import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, readFileSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { Desk } from "../support/clients.mjs";
import { startDaemon } from "../support/daemon.mjs";
import { run } from "../support/process.mjs";
import { rpcAs } from "../support/rpc.mjs";
import { Workbench } from "../support/workbench.mjs";

/** A stopped daemon that has had one run. */
async function used(t) {
  const daemon = await startDaemon(t);
  const { runId } = (await daemon.user().ctl("run", "--json", "--code", 'console.log("kept")')).json;
  await daemon.stop();
  return { daemon, runId, database: join(daemon.stateDir, "sandy.db") };
}

test("sandyd does not start on a lost, empty or damaged database, and deletes nothing", async (t) => {
  const { daemon, runId, database } = await used(t);
  const whole = readFileSync(database);
  for (const [harm, message] of [
    [() => rmSync(database), /sandy\.db is missing or empty.*restore it/],
    [() => writeFileSync(database, ""), /sandy\.db is missing or empty/],
    [() => writeFileSync(database, Buffer.from(whole).fill(0xab, 4096, 8192)), /sandy\.db is damaged.*restore it/],
    [() => writeFileSync(database, "x".repeat(8192)), /sandy\.db is damaged/],
  ]) {
    harm();
    const { code, stderr } = await daemon.launch().done;
    assert.equal(code, 1);
    assert.match(stderr, message);
    assert.deepEqual(readdirSync(join(daemon.stateDir, "runs")), [runId]);
  }
});

test("doctor, check and sandy_check name a database that is damaged under a running sandyd", async (t) => {
  const { daemon, database } = await used(t);
  const reader = new DatabaseSync(database);
  const { rootpage } = reader.prepare("SELECT rootpage FROM sqlite_schema WHERE name = 'tool_pins'").get();
  reader.close();
  const whole = readFileSync(database);
  await daemon.start();
  const alice = daemon.user();
  const bench = await Workbench.open(t, new Desk(daemon));
  assert.match((await alice.ctl("check")).stdout, /RESULT: OK/);

  writeFileSync(database, Buffer.from(whole).fill(0xab, (rootpage - 1) * 4096, rootpage * 4096));
  const named = /state\/sandy\.db is damaged .*restore it from a backup/;
  const doctor = await alice.ctl("doctor");
  assert.equal(doctor.code, 1);
  assert.match(doctor.stdout, named);
  assert.match((await alice.ctl("check")).stdout, /sandy\.db is damaged[^]*RESULT: DEGRADED/);
  assert.match((await alice.ctl("check", "baseline")).stderr, named);
  assert.match(JSON.stringify(await bench.tool("sandy_check", { action: "baseline" })), named);
  assert.match(daemon.log, named);

  writeFileSync(database, whole);
  assert.match((await alice.ctl("check")).stdout, /RESULT: OK/);
  rmSync(database);
  assert.match((await alice.ctl("doctor")).stdout, /sandy\.db is damaged \(it is missing/);
});

test("a changed byte in a cached script is found, and callers share one check", async (t) => {
  const { daemon, database } = await used(t);
  const writer = new DatabaseSync(database);
  writer.prepare("INSERT INTO scripts VALUES (1, 'a.ts', 'a', '', 0, ?, 0, zeroblob(4000000))").run("0".repeat(64));
  writer.close();
  await daemon.start();
  const call = await rpcAs(t, daemon.user());
  const bytesRead = () => Number(/rchar: (\d+)/.exec(readFileSync(`/proc/${daemon.pid}/io`, "utf8"))[1]);
  const ask = () => call("GetStatus", { checkState: true });
  const start = bytesRead();
  assert.match((await ask()).stateProblems[0], /a cached script does not match its hash/);
  const once = bytesRead() - start;
  await Promise.all(Array.from({ length: 100 }, ask));
  assert.ok(bytesRead() - start < 20 * once);
});

test("with an older database, the output of later runs is set aside", async (t) => {
  const { daemon, runId, database } = await used(t);
  copyFileSync(database, join(daemon.root, "older.db"));
  await daemon.start();
  const later = (await daemon.user().ctl("run", "--json", "--code", 'console.log("later")')).json;
  await daemon.stop();
  renameSync(join(daemon.root, "older.db"), database);
  await daemon.start();
  assert.match(daemon.log, /does not list 1 of the runs/);
  assert.match(readFileSync(join(daemon.stateDir, "runs.unlisted", later.runId), "utf8"), /later/);
  assert.deepEqual(readdirSync(join(daemon.stateDir, "runs")), [runId]);
});

test("a backup made as the manual says restores runs and the audit log", async (t) => {
  const { daemon, runId } = await used(t);
  const archive = join(daemon.root, "state.tar");
  assert.equal((await run("tar", ["-C", daemon.stateDir, "--exclude", "./images", "--exclude", "./packages", "-cpf", archive, "."])).code, 0);
  renameSync(daemon.stateDir, join(daemon.root, "lost"));
  mkdirSync(daemon.stateDir);
  assert.equal((await run("tar", ["-C", daemon.stateDir, "-xpf", archive])).code, 0);
  await daemon.start();
  assert.equal((await daemon.user().ctl("exec", "status", runId, "--json")).json.output, "kept\n");
  assert.equal((await daemon.user(0).ctl("audit", "verify", "--json")).json.ok, true);
});
