// A state folder that has lost its database, or has an older or a damaged one.
import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, readFileSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startDaemon } from "../support/daemon.mjs";
import { run } from "../support/process.mjs";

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
