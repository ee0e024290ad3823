// Reading the audit log, its rotation, and what is kept for how long.
import assert from "node:assert/strict";
import { verify as verifySignature } from "node:crypto";
import { readFileSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { deadPort } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";
import { rpcAs, runSnippet, status } from "../support/rpc.mjs";

const DAY_MS = 86_400_000;
const list = async (user, ...flags) => (await user.ctl("audit", "list", "--json", ...flags)).json;
const verify = async (user, heads) => (await user.start("sandyctl", ["audit", "verify", "--json", ...(heads ? ["--heads", "-"] : [])], { input: heads }).done).json;
const rotate = async (daemon) => (await daemon.user(0).ctl("audit", "rotate", "--json")).json.file;
const headsIn = (log) => [...log.matchAll(/audit head (\S+)/g)].map(([, head]) => head).join("\n");

test("records are chosen by user, session, type, outcome and time, across files", async (t) => {
  const daemon = await startDaemon(t);
  const [root, alice, bob] = [0, ALICE, BOB].map((uid) => daemon.user(uid));
  const failed = await alice.run('await fetch("https://example.invalid");');
  await rotate(daemon);
  const fine = await alice.run("");
  const his = await bob.run("");
  const runs = async (user, ...flags) => (await list(user, "--type", "run_end", ...flags)).map(({ run }) => run);

  assert.deepEqual(await runs(alice), [failed.runId, fine.runId]);
  assert.deepEqual(await runs(root, "--all", "--outcome", "ok"), [fine.runId, his.runId]);
  assert.deepEqual(await runs(root, "--user", `${BOB}`), [his.runId]);
  assert.deepEqual(await runs(alice, "--session", failed.sessionName, "--limit", "1"), [failed.runId]);
  assert.deepEqual((await list(alice, "--outcome", "refused")).map(({ data }) => data.action), ["resolve example.invalid"]);
  const { at } = daemon.audit().findLast(({ run }) => run === fine.runId);
  assert.deepEqual(await runs(alice, "--since", at), [fine.runId]);
  assert.deepEqual(await runs(alice, "--since", "1h", "--until", at), [failed.runId]);
  assert.deepEqual(await list(root, "--all"), daemon.audit());

  assert.equal((await bob.ctl("audit", "list", "--all", "--follow")).code, 3);
  assert.equal((await bob.ctl("audit", "rotate")).code, 3);
  const vague = await alice.ctl("audit", "list", "--since", "yesterday");
  assert.equal(vague.code, 2);
  assert.match(vague.stderr, /yesterday/);
});

test("--follow gives each of the caller's new records once, through rotations", async (t) => {
  const daemon = await startDaemon(t);
  const [alice, bob] = [daemon.user(ALICE), daemon.user(BOB)];
  await alice.session();
  const following = alice.start("sandyctl", ["audit", "list", "--follow", "--json"]);
  const seen = () => following.stdout.split("\n").slice(0, -1).map((line) => JSON.parse(line));
  await waitFor("the record so far", () => seen().length === 1);
  for (let i = 0; i < 5; i++) await Promise.all([alice.session(), bob.session(), rotate(daemon)]);
  await waitFor("the new ones", () => seen().length >= 6);
  assert.equal((await following.stop("SIGINT")).code, 0);
  assert.deepEqual(seen(), daemon.audit().filter(({ uid }) => uid === ALICE));
});

test("the chain goes on across rotation and restart, and a lost file shows", async (t) => {
  const daemon = await startDaemon(t);
  const alice = daemon.user();
  const files = [];
  for (const signal of ["SIGINT", "SIGKILL", "SIGINT"]) {
    await alice.session();
    files.push(await rotate(daemon));
    await daemon.stop(signal);
    await daemon.start();
  }
  assert.deepEqual(await verify(alice), { ok: true, records: daemon.audit().length, head: daemon.audit().at(-1).hash });
  for (const file of files) {
    const whole = readFileSync(file);
    rmSync(file);
    assert.match((await verify(alice)).problem, /records are missing/);
    writeFileSync(file, whole);
  }
});

test("a head from the daemon's own log exposes a log that was rolled back with its head file", async (t) => {
  const daemon = await startDaemon(t);
  const alice = daemon.user();
  await daemon.stop();
  const earlier = ["audit.jsonl", "audit.head"].map((name) => join(daemon.stateDir, name)).map((path) => [path, readFileSync(path)]);
  await daemon.start();
  await alice.session();
  const heads = headsIn((await daemon.stop()).stderr);
  await daemon.start();
  assert.equal((await verify(alice, heads)).ok, true);

  await daemon.stop();
  for (const [path, content] of earlier) writeFileSync(path, content);
  await daemon.start();
  assert.equal((await verify(alice)).ok, true, "the files alone agree with each other");
  assert.match((await verify(alice, heads)).problem, /cut/);
  assert.match((await verify(alice, heads.replace(/:\w{128}/g, ""))).problem, /cut/, "so does one with no signature");
  assert.match((await verify(alice, "12 abc")).error, /is not a head/);
});

test("heads are signed, and those of a retired key go on verifying", async (t) => {
  const daemon = await startDaemon(t);
  const alice = daemon.user();
  const save = (name, text) => (writeFileSync(join(daemon.root, name), text, { mode: 0o644 }), join(daemon.root, name));
  const oldPem = (await alice.ctl("key", "show")).stdout;
  await rotate(daemon);
  assert.equal((await daemon.user(0).ctl("key", "rotate")).code, 0);
  const heads = headsIn((await daemon.stop()).stderr).split("\n");
  await daemon.start();
  const [oldKey, allKeys] = [save("old.pem", oldPem), save("all.pem", (await alice.ctl("key", "show")).stdout)];
  const check = (given, ...flags) => alice.ctl("audit", "verify", "--heads", save("heads", given.join("\r\n")), ...flags);
  async function assertExits(wanted, pattern, ...args) {
    const { code, stdout, stderr } = await check(...args);
    assert.match(stdout + stderr, pattern);
    assert.equal(code, wanted);
  }

  const [seq, hash, signature] = heads[0].split(":");
  const plain = `${seq}:${hash}`;
  assert.ok(verifySignature(null, Buffer.from(`DSSEv1 16 sandy-audit-head ${plain.length} ${plain}`), oldPem, Buffer.from(signature, "hex")));
  for (const flags of [[], ["--key", allKeys]]) {
    await assertExits(0, new RegExp(`given: +${heads.length} signed, 0 unsigned`), heads, ...flags);
    const moved = `${heads.at(-1).slice(0, -128)}${signature}`;
    const { code, json } = await check([heads[0], moved], "--json", ...flags);
    assert.deepEqual([code, json.ok, json.heads], [1, false, { signed: 1, unsigned: 0, badSignature: 1 }]);
    assert.match(json.problem, /was altered/);
  }
  await assertExits(0, /1 signed/, [heads[0]], "--key", oldKey);
  await assertExits(1, /FAILED:.*a key that is not in .*old\.pem/, heads, "--key", oldKey);
  await assertExits(0, /0 signed, 1 unsigned/, [plain]);
  await assertExits(1, /FAILED:.*is not signed/, [...heads, plain], "--key", allKeys);
  await assertExits(2, /is not a signed head/, [`${plain}:`]);
  await assertExits(2, /--key: it holds no Ed25519/, heads, "--key", save("empty.pem", ""));
  assert.match((await alice.ctl("audit", "verify", "--key", allKeys)).stderr, /give --heads too/);
});

test("a full file is rotated, and a user past their hourly share starts nothing", async (t) => {
  const fields = `egress { host: "api.test" port: 80 connect_to: "127.0.0.1:${await deadPort()}" } limits { audit_mb_per_hour: 2 }`;
  const policy = `${grant(ALICE, fields)}${grant(BOB)} retention { audit_file_mb: 1 }`;
  const daemon = await startDaemon(t, { policy });
  const call = await rpcAs(t, daemon.user());
  const flood = 'for (let i = 0; i < 9000; i++) await fetch(`http://api.test/${"n".repeat(900)}`, { method: "PUT" }).catch(() => {});';
  const stopped = await runSnippet(call, flood, { timeoutMs: 300_000 });
  assert.equal(stopped.outcome, "LIMIT_EXCEEDED");
  assert.match(stopped.detail, /audit_mb_per_hour/);
  const refusal = await runSnippet(call, "").catch((error) => error);
  const hourOf = (time) => new Date(time).getUTCHours();
  if (hourOf(Date.now()) === hourOf(daemon.audit()[0].at)) assert.equal(refusal.code, status.RESOURCE_EXHAUSTED);
  assert.equal((await daemon.user(BOB).run("")).outcome, "ok");
  assert.notDeepEqual(readdirSync(join(daemon.stateDir, "audit")), []);
  assert.equal((await verify(daemon.user(BOB))).ok, true);
});

test("old runs and audit files stay, until the policy sets their retention", async (t) => {
  const daemon = await startDaemon(t, { policy: grant(ALICE) });
  const alice = daemon.user();
  const old = await alice.run('console.log("old")');
  const file = await rotate(daemon);
  const recent = await alice.run('console.log("recent")');
  await rotate(daemon);
  await daemon.stop();
  const then = new Date(Date.now() - 3 * DAY_MS);
  utimesSync(file, then, then);
  const database = new DatabaseSync(join(daemon.stateDir, "sandy.db"));
  database.prepare("UPDATE runs SET finished_at_ms = ? WHERE id = ?").run(BigInt(+then), old.runId);
  database.close();
  await daemon.start();
  assert.equal((await alice.ctl("exec", "status", old.runId)).code, 0);
  const removed = readFileSync(file, "utf8").split("\n").length - 1;

  await daemon.reload(`${grant(ALICE)} retention { run_days: 2 audit_days: 2 }`);
  const verdict = await waitFor("the file to expire", async () => ((found) => found.expired && found)(await verify(alice)));
  assert.deepEqual([verdict.ok, verdict.expired], [true, removed]);
  assert.deepEqual(readdirSync(join(daemon.stateDir, "runs")), [recent.runId]);
  assert.match((await alice.ctl("exec", "status", old.runId)).stderr, /not found/);
  assert.equal((await alice.ctl("session", "show", old.sessionName)).code, 0);
});
