// One user against another, and all against the host.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { groupLimit, startAndWait } from "../support/host.mjs";
import { NUISANCES, NUISANCE_GRANT } from "../support/nuisances.mjs";
import { waitFor } from "../support/process.mjs";
import { connectAs, rpcAs, runSnippet, status } from "../support/rpc.mjs";

const MIB = 1 << 20;
const NEVER_ENDS = { snippet: { code: "await new Promise(() => setInterval(() => {}, 1000));" }, timeoutMs: 600_000, detach: true };

describe("another user's runs succeed during", async () => {
  const daemon = await startDaemon({ after }, { policy: grant(ALICE) + grant(BOB, NUISANCE_GRANT) });
  const fates = {
    "fork bomb": "held",
    "memory hog": "OUT_OF_MEMORY",
    "disk filler": "LIMIT_EXCEEDED",
    "output flood": "limit_exceeded",
    "unread stream": 137,
    "1,000 idle connections": "held",
  };
  for (const [name, begin] of Object.entries(NUISANCES)) {
    test(name, async (t) => {
      const end = await begin(t, daemon.user(BOB));
      const results = [];
      for (const n of [1, 2, 3]) results.push((await daemon.user().run(`const n: number = ${n}; console.log(n * 7);`)).output.trim());
      assert.deepEqual(await end(), [fates[name]]);
      assert.deepEqual(results, ["7", "14", "21"]);
    });
  }
});

test("the kernel holds a user's totals and the host's, and a reload changes them", async (t) => {
  const policy = (memory) =>
    `${grant(ALICE, "limits { memory_mb: 800 user_memory_mb: 900 user_cpu_percent: 150 user_pids: 700 }")}${grant(BOB)}
     host { memory_mb: ${memory} cpu_percent: 400 pids: 3000 }`;
  const daemon = await startDaemon(t, { policy: policy(6000) });
  const limitsOf = (uid) => [["memory.max", "memory.limit_in_bytes"], ["cpu.max", "cpu.cfs_quota_us"], ["pids.max"]].map((files) => groupLimit(daemon, uid, ...files));
  const his = await startAndWait(daemon.user(BOB));
  const call = await rpcAs(t, daemon.user());
  const hold = "const kept = Buffer.alloc(550e6, 1); await new Promise((wake) => setTimeout(wake, 60_000));";
  const first = await Promise.race([1, 2].map(() => runSnippet(call, hold, { timeoutMs: 120_000 }).catch(() => {})));
  assert.equal(first.outcome, "OUT_OF_MEMORY", "each fits in memory_mb, and both do not fit in user_memory_mb");
  assert.match(first.detail, /user_memory_mb/);
  assert.deepEqual(limitsOf(ALICE), [900 * MIB, 150_000, 700]);
  assert.deepEqual(limitsOf(), [6000 * MIB, 400_000, 3000]);
  assert.deepEqual([limitsOf(BOB)[0], limitsOf(BOB)[2]], [3000 * MIB, 1500]);
  for (const memory of [8000, 5000]) {
    assert.deepEqual((await daemon.reload(policy(memory))).json.warnings, []);
    assert.equal(limitsOf()[0], memory * MIB);
  }
  assert.ok(!his.running.ended);
});

test("a user who fills the host's queue leaves a place for one who has none", async (t) => {
  const policy = `${grant(ALICE)}${grant(BOB, "limits { concurrent_runs: 1 waiting_runs: 1 }")} host { runs: 4 waiting_runs: 4 }`;
  const daemon = await startDaemon(t, { policy });
  const [alice, bob] = await Promise.all([ALICE, BOB].map((uid) => rpcAs(t, daemon.user(uid))));
  for (let i = 0; i < 6; i++) await alice("StartRun", NEVER_ENDS);
  await assert.rejects(alice("StartRun", NEVER_ENDS), { code: status.RESOURCE_EXHAUSTED, details: /host\.runs/ });
  assert.equal((await runSnippet(bob, "")).outcome, "OK");
  assert.match((await daemon.user(0).start("sandy-metrics", []).done).stdout, /"going"} 3\n.*"waiting"} 3\n/);

  await daemon.reload(policy.replace("runs: 4 ", "runs: 40 "));
  for (let i = 0; i < 2; i++) await bob("StartRun", NEVER_ENDS);
  await assert.rejects(bob("StartRun", NEVER_ENDS), { code: status.RESOURCE_EXHAUSTED });
});

test("a connection too many is told why, and the host keeps some for others", async (t) => {
  const daemon = await startDaemon(t, { policy: `${grant([ALICE, BOB])} host { connections: 8 }` });
  const sockets = Array.from({ length: 6 }, () => connectAs(daemon.user()).on("error", () => {}));
  await waitFor("them to be accepted", () => sockets.every((socket) => socket.readableLength > 0));
  assert.match((await daemon.user().ctl("session", "list")).stderr, /too many connections/);
  assert.equal((await daemon.user(BOB).ctl("session", "list")).code, 0);
  for (const socket of sockets) socket.destroy();
  await waitFor("room again", async () => (await daemon.user().ctl("session", "list")).code === 0);
});

test("calls and requests are held to their rates", async (t) => {
  const api = await startStandIn(t, (_, response) => response.end());
  const fields = `egress { host: "api.test" port: 80 connect_to: "127.0.0.1:${api.port}" } limits { requests_per_second: 10 }`;
  const daemon = await startDaemon(t, { policy: grant(ALICE, fields) + grant(BOB, "limits { calls_per_second: 1 }") });
  const [alice, bob] = await Promise.all([ALICE, BOB].map((uid) => rpcAs(t, daemon.user(uid))));
  const flood = Promise.allSettled(Array.from({ length: 100 }, () => bob("ListSessions")));
  // Five seconds' worth pass at once, and the rest take fifteen.
  const { outcome } = await runSnippet(alice, 'for (let i = 0; i < 200; i++) await fetch("http://api.test/");', { timeoutMs: 3000 });
  assert.equal(outcome, "TIMEOUT");
  assert.ok(api.requests.length > 0 && api.requests.length < 200);
  const refusals = (await flood).flatMap(({ reason }) => reason?.details ?? []);
  assert.deepEqual([...new Set(refusals)], ["you are making over 1 calls a second; see limits.calls_per_second"]);
});

test("past kept_mb the oldest output goes, and on a full host that of the user who keeps most", async (t) => {
  const daemon = await startDaemon(t, { policy: `${grant(ALICE, "limits { kept_mb: 2 }")}${grant(BOB)} host { kept_mb: 5 }` });
  const [alice, bob] = await Promise.all([ALICE, BOB].map((uid) => rpcAs(t, daemon.user(uid))));
  const print = async (call, count) => {
    const ids = [];
    while (ids.length < count) ids.push((await runSnippet(call, 'console.log("x".repeat(900_000))')).id);
    return ids;
  };
  const expected = [...(await print(alice, 3)).slice(1), ...(await print(bob, 5)).slice(2)].toSorted();
  const kept = () => readdirSync(join(daemon.stateDir, "runs")).toSorted();
  await waitFor("the last to be pruned", () => kept().length <= 5);
  assert.deepEqual(kept(), expected);
});
