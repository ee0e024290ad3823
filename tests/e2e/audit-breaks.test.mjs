// An audit log that a power cut, or someone's hand, has damaged.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ALICE, BOB, Daemon, startDaemon } from "../support/daemon.mjs";
import { REPO } from "../support/paths.mjs";
import { waitFor } from "../support/process.mjs";

const NOTE = 'import { Evidence } from "sandy"; Evidence.append({ hypotheses: [], summary: "all is well" });';
const edit = (path, change) => writeFileSync(path, change(readFileSync(path, "latin1")), "latin1");
const reportOn = async (user, session) => (await user.ctl("report", "session", session, "--json")).json.reportPath;
const newReport = async (user) => reportOn(user, (await user.run(NOTE)).sessionName);
const problemsOf = async (user, path) => (await user.ctl("report", "verify", path, "--json")).json.problems.map(({ kind }) => kind);

async function assertBroken(daemon, count) {
  await waitFor("sandyd to say so unasked", () => daemon.log.includes("the audit log is broken"));
  const { code, json } = await daemon.user().ctl("audit", "verify", "--json");
  assert.deepEqual([code, json.ok, json.breaks.length], [1, false, count], JSON.stringify(json));
  assert.match((await daemon.user().ctl("doctor")).stdout, /state +warning +the audit log is broken between seq .*audit\.jsonl/);
  assert.equal((await daemon.user(0).ctl("audit", "list", "--all", "--type", "audit_break", "--json")).json.length, count);
}

test("after each kind of damage at the tail, earlier and later reports verify, and the log never does", async (t) => {
  const daemon = await startDaemon(t);
  const [alice, bob] = [daemon.user(ALICE), daemon.user(BOB)];
  const earlier = await newReport(alice);
  const harms = [
    (text) => `${text}{"seq":99,"at":"20`,
    (text) => text + "\0".repeat(4096),
    (text) => `${text}\xff\xfe garbage\n`,
    (text) => text.slice(0, -40),
  ];
  for (const [index, harm] of harms.entries()) {
    await daemon.stop();
    edit(join(daemon.stateDir, "audit.jsonl"), harm);
    await daemon.start();
    await assertBroken(daemon, index + 1);
    assert.deepEqual(await problemsOf(alice, earlier), []);
  }
  const later = await newReport(bob);
  assert.match((await bob.ctl("report", "verify", later)).stdout, /RESULT: OK/);
  assert.match((await bob.ctl("check")).stdout, /state: +the audit log is broken[^]*RESULT: OK/);
});

for (const [what, harm] of Object.entries({
  zeroed: (line) => "\0".repeat(line.length),
  edited: (line) => line.replace("all is well", "all is lost"),
  removed: () => "",
})) {
  test(`a record that was ${what} in a rotated file does not affect reports, which rest on receipts`, async (t) => {
    const daemon = await startDaemon(t);
    const [alice, bob] = [daemon.user(ALICE), daemon.user(BOB)];
    const before = await newReport(bob);
    const { sessionName } = await alice.run(NOTE);
    const hers = await reportOn(alice, sessionName);
    const after = await newReport(bob);
    const { file } = (await daemon.user(0).ctl("audit", "rotate", "--json")).json;
    await daemon.stop();
    edit(file, (text) => text.replace(new RegExp(`^.*"type":"evidence","uid":${ALICE},.*\n`, "m"), harm));
    await daemon.start();

    await assertBroken(daemon, 1);
    assert.deepEqual([await problemsOf(bob, before), await problemsOf(bob, after)], [[], []]);
    assert.deepEqual(await problemsOf(alice, hers), []);
    assert.match(readFileSync(await reportOn(alice, sessionName), "utf8"), /all is well/);
  });
}

test("a report of format 1 verifies against the log that it was written with, until that breaks", async (t) => {
  const daemon = new Daemon();
  t.after(() => daemon.destroy());
  const saved = join(daemon.root, "v1");
  const log = join(daemon.stateDir, "audit.jsonl");
  cpSync(join(REPO, "tests/unit/client/report/v1"), saved, { recursive: true });
  writeFileSync(log, readFileSync(join(saved, "audit.jsonl")), { mode: 0o600 });
  await daemon.start();
  for (const name of ["gather.md", "session.html"]) assert.deepEqual(await problemsOf(daemon.user(0), join(saved, name)), []);

  edit(log, (text) => text.replace('"run_start"', '"run_stort"'));
  assert.equal((await problemsOf(daemon.user(0), join(saved, "session.html")))[0], "chain-broken");
});
