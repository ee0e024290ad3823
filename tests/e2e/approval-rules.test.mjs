// What an approval lets through, who may give one, and how long it lasts.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";

import { ChangeDesk, DANA, ERIN, approval, approve, callWrite, post, startFlags, stateOf } from "../support/change-desk.mjs";
import { ALICE, BOB, Daemon, grant } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";
import { mcpGrant } from "../support/servers.mjs";
import { assertHas } from "../support/workbench.mjs";

const CAROL = 21005;
const [ALICES_OTHER_UID, DANAS_OTHER_UID] = [300_001, 310_001];
const users = (...uids) => uids.map((uid) => `users: "${uid}"`).join(" ");

const flags = await startFlags({ after });
const APPROVERS = users(DANA, ERIN, ALICE, ALICES_OTHER_UID);
const policyWith = (alices) =>
  grant(ALICE, alices) +
  grant(BOB, flags.egress("") + mcpGrant()) +
  grant(CAROL, `${flags.rules(`${users(DANA, ERIN, DANAS_OTHER_UID)} required: 2`)} limits { pending_approvals: 2 }`);
const POLICY = policyWith(flags.rules(APPROVERS));

const daemon = new Daemon({ policy: POLICY });
after(() => daemon.destroy());
const ranges = join(daemon.root, "subuid");
writeFileSync(ranges, `${ALICE}:300000:1000\n${DANA}:310000:1000\n`);
// In a mount namespace of its own, so that the host's /etc stays as it is.
const start = () => daemon.start(["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/subuid && exec "$@"', ranges]);
await start();

const [alice, bob, carol] = [ALICE, BOB, CAROL].map((uid) => new ChangeDesk(daemon, uid));
const [dana, erin, root] = [DANA, ERIN, 0].map((uid) => daemon.user(uid));
const reload = async (policy) => assert.equal((await daemon.reload(policy)).code, 0);
const recordsOf = (id) => daemon.audit().filter(({ type, data }) => type.startsWith("approval_") && data.id === id);
const timesSent = (word) => flags.bodies.filter((body) => body === word).length;

async function askAndApprove(command) {
  const id = await alice.ask(command);
  await approve(dana, id);
  return id;
}

/** A closed approval cannot be given or used, and its request starts afresh. */
async function assertClosed(id, state, word) {
  assert.equal(await stateOf(dana, id), state);
  assert.equal(recordsOf(id).at(-1).data.outcome, state);
  await approve(erin, id, 3);
  assert.notEqual(await alice.ask(post(word)), id);
  assert.equal(timesSent(word), 0);
}

for (const [kind, command, count] of [["a POST", post, () => flags.bodies.length], ["a hosted tool", callWrite, () => alice.writes()]]) {
  describe(kind, () => {
    test("is sent only when approved, exactly as asked, and once", async () => {
      const before = await count();
      const asked = await alice.sh(command("one"));
      const [{ id, state }] = asked.approvals;
      assert.deepEqual([state, asked.refused], ["pending", undefined]);
      assert.ok(asked.output.includes(id), asked.output);
      assert.equal(await alice.ask(command("one")), id);
      assertHas((await approve(dana, id))[0], { id, state: "approved" });
      assert.notEqual(await alice.ask(command("other")), id);
      assert.notEqual((await approval(dana, ["deny", await carol.ask(command("one"))]))[0].id, id);
      assert.equal(await count(), before);

      const twice = await alice.sh(command("one") + command("one"));
      assert.deepEqual(twice.approvals.map((each) => [each.id, each.state]), [[id, "applied"]]);
      assert.match(twice.approvalSummary, /^Applied by this run: /);
      assert.equal(await count(), before + 1);

      const later = await alice.sh(command("one"));
      assertHas(later.approvals[0], { state: "pending", alreadyApplied: true });
      assert.equal(later.approvals[0].earlier.id, id);
      assert.match(later.approvalSummary, /^Applied by an earlier run, and not sent again: /);
      assert.match((await dana.ctl("approval", "show", later.approvals[0].id)).stdout, /^== Approval .*\nWARNING: +THE SAME REQUEST WAS ALREADY APPLIED/);
      await approve(erin, id, 3);
      assert.equal(await count(), before + 1);

      const records = recordsOf(id);
      assert.deepEqual(records.map(({ type, uid }) => [type, uid]), ["request", "decision", "use", "end"].map((step) => [`approval_${step}`, ALICE]));
      assert.deepEqual([records[1].data.byUid, records[2].run, records[3].data.outcome], [DANA, twice.runId, "applied"]);
    });

    test("stays unsent once it is denied, even after an approval", async () => {
      const before = await count();
      const id = await askAndApprove(command("unwise"));
      await approval(erin, ["deny", id, "--note", "not today"]);
      await approve(dana, id, 3);
      const again = await alice.sh(command("unwise"));
      assertHas(again.approvals[0], { id, state: "denied" });
      assert.match(again.output, /not today/);
      await approval(alice.user, ["wait", id], 3);
      assert.equal(await count(), before);
    });

    test("cannot be asked for under a grant that names no approvals", async () => {
      const run = await bob.sh(command("unasked"));
      assert.equal(run.approvals, undefined);
      assert.match(run.output, /An operator|an operator/);
      assert.deepEqual(await approval(bob.user, ["list", "--all"]), []);
    });
  });
}

test("a rejection and a lost reply each use up the approval, and are told apart", async () => {
  const fix = post("reject") + post("vanish");
  await approval(dana, ["approve", "--run", (await alice.sh(fix)).runId, "--yes"]);
  const run = await alice.sh(fix + post("vanish"));
  assert.deepEqual(run.approvals.map(({ state }) => state), ["failed", "unknown"]);
  assert.match(run.approvalSummary, /^Sent, with an unknown outcome.*Sent, and rejected/);
  const later = await alice.sh(fix);
  assert.deepEqual(later.approvals.map(({ state, earlier, alreadyApplied }) => [state, earlier?.state, alreadyApplied]), [["pending", undefined, undefined], ["pending", "unknown", undefined]]);
  assert.deepEqual([timesSent("reject"), timesSent("vanish")], [1, 1]);
});

test("only a listed approver who is another person may decide, and strangers see nothing", async () => {
  const id = await alice.ask(post("whose"));
  for (const self of [alice.user, daemon.user(ALICES_OTHER_UID)]) {
    assert.match((await approve(self, id, 3)).error, /another person must decide/);
  }
  for (const stranger of [bob.user, carol.user, root]) {
    await approve(stranger, id, 3);
    await approval(stranger, ["deny", id], 3);
    assert.match((await approval(stranger, ["show", id], 2)).error, /there is no approval/);
    assert.ok(!(await approval(stranger, ["list", "--all"])).some((each) => each.id === id));
  }
  await approve(daemon.user(21999), id, 3);
  await approval(dana, ["explain", id, "--reason", "not hers to give"], 3);
  assertHas(await approval(dana, ["show", id]), { state: "pending", votes: [], reason: undefined });

  assert.equal((await dana.ctl("sh", "-c", "true")).code, 3, "she has no grant");
  assert.equal((await approve(dana, id))[0].state, "approved");
});

test("a grant can require two people, and bounds what is pending", async () => {
  const run = await carol.sh(post("first") + post("second") + post("third"));
  assert.equal(run.approvals.length, 2);
  assert.match(run.refused[0].reason, /limits\.pending_approvals/);

  const { id } = run.approvals[0];
  assert.equal((await approve(dana, id))[0].state, "pending");
  for (const same of [dana, daemon.user(DANAS_OTHER_UID)]) assert.match((await approve(same, id, 3)).error, /second person/);
  assert.equal(await carol.ask(post("first")), id);
  assert.equal(timesSent("first"), 0);
  await approve(erin, id);
  assert.deepEqual((await carol.sh(post("first") + post("third"))).approvals.map(({ state }) => state), ["applied", "pending"]);
  assert.deepEqual(["first", "second", "third"].map(timesSent), [1, 0, 0]);
});

test("the metrics agree with the audit log", async () => {
  const { stdout } = await root.start("sandy-metrics", []).done;
  const recorded = (type, word) => daemon.audit().filter((record) => record.type === type && (record.data.decision ?? record.data.outcome) === word).length;
  const expected = {
    approvals_requested_total: recorded("approval_request"),
    'approval_decisions_total{decision="approved"}': recorded("approval_decision", "approved"),
    'approval_decisions_total{decision="denied"}': recorded("approval_decision", "denied"),
    'approvals_ended_total{outcome="applied"}': recorded("approval_end", "applied"),
    approvals_pending: (await approval(dana, ["list"])).filter(({ state }) => state === "pending").length,
  };
  for (const [name, value] of Object.entries(expected)) assert.ok(value > 0 && stdout.includes(`\nsandy_${name} ${value}\n`), `${name} ${value} in ${stdout}`);
});

test("approvals, their use and a watch all outlast a restart", async () => {
  const fix = post("kept") + callWrite("kept");
  const asked = await alice.sh(fix + post("undecided") + post("used"));
  const [posted, written, undecided, used] = asked.approvals.map(({ id }) => id);
  await approval(dana, ["approve", posted, written, used, "--yes"]);
  await alice.sh(post("used"));
  const watch = erin.start("sandyctl", ["approval", "list", "--watch", "--json"]);
  await waitFor("the watch to begin", () => watch.stdout.includes(undecided));

  await daemon.stop();
  await start();
  const run = await alice.sh(fix + post("undecided") + post("used"));
  assert.deepEqual(run.approvals.map(({ state, alreadyApplied }) => [state, alreadyApplied]), [["applied", undefined], ["applied", undefined], ["pending", undefined], ["pending", true]]);
  assert.equal(run.approvals[2].id, undecided);
  assert.deepEqual([timesSent("kept"), await alice.writes(), timesSent("used")], [1, 1, 1]);
  await waitFor("the watch to go on", () => watch.stdout.includes(run.approvals[3].id));
  assert.equal((await watch.stop()).code, 0);
});

test("a request expires if nobody decides, and an approval if nobody uses it", async (t) => {
  t.after(() => reload(POLICY));
  const unused = await alice.ask(post("unused"));
  await reload(policyWith(flags.rules(`${APPROVERS} expiry_seconds: 1`)));
  await approve(dana, unused);
  const ignored = await alice.ask(post("ignored"));
  assert.equal((await approval(alice.user, ["wait", ignored], 3))[0].state, "expired");
  await assertClosed(ignored, "expired", "ignored");
  await assertClosed(unused, "expired", "unused");
});

test("an approval ends with its grant or its approver's right, and does not come back with them", async () => {
  const narrower = { withdrawn: grant(BOB), narrowed: policyWith(flags.egress("")), unlisted: policyWith(flags.rules(users(ERIN))) };
  const kept = await askAndApprove(post("unaffected"));
  await reload(POLICY + grant(21998));
  assert.equal(await stateOf(dana, kept), "approved");
  for (const [word, policy] of Object.entries(narrower)) {
    const id = await askAndApprove(post(word));
    await reload(policy);
    await reload(POLICY);
    await assertClosed(id, "ended", word);
  }
});

test("an approval ends when its requester or its approver is revoked", async () => {
  for (const uid of [ALICE, DANA]) {
    const id = await askAndApprove(post(`revoked-${uid}`));
    for (const verb of ["revoke", "restore"]) assert.equal((await root.ctl("user", verb, `${uid}`)).code, 0);
    await assertClosed(id, "ended", `revoked-${uid}`);
  }
});
