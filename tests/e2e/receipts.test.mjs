// What sandyd keeps of a run, who can read it, and the receipt that it signs.
import assert from "node:assert/strict";
import { createHash, createPublicKey, randomBytes, verify } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { after, test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";
import { rpcAs } from "../support/rpc.mjs";
import { configOf, fixtureServer, mcpGrant } from "../support/servers.mjs";

const [AUDITOR, AUDITORS, SMALL, UNRECORDED] = [21003, 22003, 21004, 21005];
const password = randomBytes(9).toString("hex");
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

const web = await startStandIn({ after }, ({ url }, response) => {
  if (url.startsWith("/noise")) return response.end(Buffer.concat([Buffer.alloc(16), randomBytes(700_000)]));
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ high: "06:10", DB_PASSWORD: password }));
});
const host = `egress { host: "harbour.test" port: 80 connect_to: "127.0.0.1:${web.port}" }`;
const policy = [
  `auditors: "${AUDITORS}"`,
  grant([ALICE, BOB], `${host} ${mcpGrant()}`),
  grant(SMALL, `${host} limits { evidence_mb: 1 }`),
  grant(UNRECORDED, `${host} keep_bodies: false`),
].join("\n");
const daemon = await startDaemon({ after }, { policy });
const alice = daemon.user();

const TIDES = "curl -s 'http://harbour.test/tides?port=leith'";

/** Runs a command in a new session, unless one is given. Gives the result, with `session`. */
async function sh(user, command, name) {
  const session = name ?? (await user.session()).name;
  const { json } = await user.ctl("sh", "--json", "--session", session, "-c", command);
  assert.equal(json.outcome, "ok", JSON.stringify(json));
  return { ...json, session };
}
const show = async (user, { runId }) => (await user.ctl("exec", "show", runId, "--replies", "--json")).json;
const filesOf = ({ runId }) => readdirSync(join(daemon.stateDir, "evidence")).filter((name) => name.startsWith(runId));

/** The statement in a run's receipt, after checking its signature with Node's own Ed25519. */
async function signedStatement(scope, user, runId) {
  const rpc = await rpcAs(scope, user);
  const [receipt] = (await rpc("ListReceipts", { runId })).flatMap((batch) => batch.receipts);
  const { payloadType, payload, signatures: [{ keyid, sig }] } = JSON.parse(receipt.envelope);
  const { keys } = (await user.ctl("key", "show", "--json")).json;
  const key = createPublicKey(keys.find(({ id }) => id === keyid).pem);
  assert.equal(sha256(key.export({ type: "spki", format: "der" })), keyid);
  const body = Buffer.from(payload, "base64");
  const signed = Buffer.concat([Buffer.from(`DSSEv1 ${payloadType.length} ${payloadType} ${body.length} `), body]);
  assert.ok(verify(null, signed, key, Buffer.from(sig, "base64")));
  return { keyid, ...JSON.parse(body) };
}

test("a run's code, requests and replies are kept masked, and stay out of the audit log", async () => {
  const token = `ghp_${randomBytes(18).toString("hex")}`;
  const run = await sh(alice, `${TIDES} # ${token}\nprintf '\\033[2J'`);
  const shown = await show(alice, run);
  assert.ok(shown.code[0].masked && shown.code[0].content.startsWith(TIDES));
  assert.match(shown.requests[0].request, /^GET http:\/\/harbour\.test(:80)?\/tides\?port=leith\n/);
  assert.ok(shown.stdout.startsWith(shown.requests[0].reply));
  assert.equal(sha256(shown.requests[0].reply), shown.requests[0].replySha256);
  const { stdout: text } = await alice.ctl("exec", "show", run.runId, "--replies");
  assert.match(text, /Code[^]*port=leith[^]*Requests:[^]*< \{"high":"06:10"[^]*Output:/);
  for (const hidden of [password, token, "\x1b"]) assert.ok(!text.includes(hidden) && !JSON.stringify(shown).includes(hidden));
  assert.doesNotMatch(JSON.stringify(daemon.audit()), /06:10"/);
});

test("only the owner and auditors can read a run, and an auditor's look is recorded", async () => {
  const run = await sh(alice, TIDES);
  const looks = () => daemon.audit().filter(({ type, data }) => type === "evidence_read" && data.ofRun === run.runId);
  const absent = await show(daemon.user(BOB), { runId: "0".repeat(36) });
  assert.equal((await show(daemon.user(BOB), run)).error.replace(run.runId, "0".repeat(36)), absent.error);
  const asRoot = await show(daemon.user(0), run);
  assert.deepEqual([asRoot.requests[0].status, asRoot.requests[0].reply, asRoot.code, asRoot.stdout], [200, undefined, undefined, undefined]);
  const own = await show(alice, run);
  assert.deepEqual(looks(), []);

  assert.deepEqual(await show(daemon.user(AUDITOR, [AUDITORS]), run), own);
  assert.deepEqual(new Set(looks().map(({ data }) => data.part)), new Set(["receipts", "records", "inputs", "bodies", "output"]));
  assert.ok(looks().every(({ uid, data }) => uid === AUDITOR && data.ownerUid === ALICE));
  assert.equal((await daemon.user(AUDITOR, [AUDITORS]).ctl("sh", "-c", "true")).code, 3);
});

test("a full quota keeps digests and evicts nothing, and deleting the session frees it", async () => {
  const user = daemon.user(SMALL);
  const first = await sh(user, "for i in 1 2 3; do curl -so /dev/null http://harbour.test/noise/$i; done; sleep 0.1");
  const second = await sh(user, TIDES, first.session);
  const { requests } = await show(user, first);
  assert.ok(requests[0].reply);
  assert.match(requests[2].replyMissing, /limits\.evidence_mb/);
  assert.match(requests[2].replySha256, /^[0-9a-f]{64}$/);
  assert.match((await show(user, second)).codeMissing, /limits\.evidence_mb/);

  assert.equal((await user.ctl("session", "delete", first.session)).code, 0);
  assert.deepEqual(filesOf(first), [`${first.runId}.records`]);
  assert.match((await show(user, first)).requests[0].replyMissing, /session was deleted/);
  assert.match((await show(user, await sh(user, TIDES))).requests[0].reply, /06:10/);
});

test("a grant can switch bodies off, and a run with no session keeps only its code", async () => {
  const user = daemon.user(UNRECORDED);
  const run = await sh(user, TIDES);
  const off = await show(user, run);
  for (const why of [off.codeMissing, off.requests[0].requestMissing, off.requests[0].replyMissing]) assert.match(why, /keep_bodies/);
  assert.deepEqual(filesOf(run), [`${run.runId}.records`]);

  const loose = await show(alice, (await alice.ctl("sh", "--json", "-c", TIDES)).json);
  assert.equal(loose.code[0].content, TIDES);
  assert.match(loose.requests[0].replyMissing, /no session/);
});

test("a gather's arguments and results are kept until its owner deletes it", async (t) => {
  const tasks = [{ id: "t", server: "fixture", tool: "echo", arguments: '{"text":"spring tide"}' }];
  const events = await (await rpcAs(t, alice))("Gather", { config: configOf(fixtureServer(daemon)), goal: "tides", tasks });
  const gather = { runId: JSON.parse(events[0].record).session };
  const [call] = (await show(alice, gather)).requests;
  assert.deepEqual([call.action, call.request], ["tool echo", tasks[0].arguments]);
  assert.match(call.reply, /spring tide/);

  assert.notEqual((await daemon.user(BOB).ctl("session", "delete", gather.runId)).code, 0);
  assert.equal(filesOf(gather).length, 2);
  assert.equal((await alice.ctl("session", "delete", gather.runId)).code, 0);
  assert.deepEqual(filesOf(gather), [`${gather.runId}.records`]);
});

test("a receipt covers exactly the run's records, and outlasts a rotation of the key", async (t) => {
  const run = await sh(alice, TIDES);
  const statement = await signedStatement(t, alice, run.runId);
  const lines = (await (await rpcAs(t, alice))("ListAudit", { runId: run.runId })).flatMap((batch) => batch.lines);
  assert.equal(statement.subject[0].digest.sha256, sha256(`${lines.join("\n")}\n`));
  assert.deepEqual([statement.predicate.receipt.uid, statement.predicate.receipt.rebuilt], [ALICE, undefined]);

  assert.equal((await alice.ctl("key", "rotate")).code, 3);
  assert.equal((await daemon.user(0).ctl("key", "rotate")).code, 0);
  const later = await signedStatement(t, alice, (await sh(alice, "true")).runId);
  assert.notEqual(later.keyid, statement.keyid);
  assert.deepEqual(await signedStatement(t, alice, run.runId), statement);
});

test("after a crash the receipt is rebuilt, the keys are the same, and old bodies expire", async (t) => {
  const [old, recent] = [await sh(alice, TIDES), await sh(alice, TIDES)];
  await show(alice, recent);
  const keys = (await alice.ctl("key", "show")).stdout;
  const { name } = await alice.session();
  const running = alice.start("sandyctl", ["sh", "--session", name, "-c", `${TIDES}; sleep 60`]);
  const { run: runId } = await waitFor("the reply", () => daemon.audit().find(({ session, type }) => session === name && type === "response"));
  await daemon.stop("SIGKILL");
  await running.done;
  const database = new DatabaseSync(join(daemon.stateDir, "sandy.db"));
  database.prepare("UPDATE receipts SET started_at_ms = started_at_ms - 31 * 86400000 WHERE run_id = ?").run(old.runId);
  database.close();
  await daemon.start();

  assert.equal((await alice.ctl("key", "show")).stdout, keys);
  assert.equal((await signedStatement(t, alice, runId)).predicate.receipt.rebuilt, true);
  const interrupted = await show(alice, { runId });
  assert.equal(interrupted.outcome, "interrupted");
  assert.equal(interrupted.code[0].content, `${TIDES}; sleep 60`);
  assert.match(interrupted.requests[0].reply, /06:10/);

  await waitFor("the bodies to expire", () => filesOf(old).length === 1);
  assert.match((await show(alice, old)).codeMissing, /expired/);
  assert.match((await show(alice, recent)).requests[0].reply, /06:10/);
});
