// sandyctl user revoke, restore and revoked.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { ALICE, BOB, grant, keepSandboxesReady, startDaemon } from "../support/daemon.mjs";
import { groupLimit, isAlive, processes, startAndWait, UNTIL_GO } from "../support/host.mjs";
import { waitFor } from "../support/process.mjs";
import { rpcAs, status } from "../support/rpc.mjs";
import { configOf, fixtureServer, hostingAs, mcpGrant } from "../support/servers.mjs";

keepSandboxesReady();

const [OPERATOR, OPERATORS] = [21009, 21501];
const policy = `operators: "${OPERATORS}" metrics { readers: "${OPERATORS}" } ${grant([ALICE, BOB], mcpGrant())}`;
const REVOKED = /an operator has revoked your access/;

test("revoking ends a user's runs, servers, sandboxes and streams, and nobody else's", async (t) => {
  const daemon = await startDaemon(t, { policy });
  const [alice, bob, operator] = [daemon.user(ALICE), daemon.user(BOB), daemon.user(OPERATOR, [OPERATORS])];
  assert.equal((await alice.run("")).outcome, "ok");
  const config = configOf(fixtureServer(daemon));
  const hosting = await hostingAs(t, alice);
  assert.equal((await hosting.gather(config, ["echo"]))[0].outcome, "ok");
  const server = processes(daemon).find(({ command }) => command.includes("server.mjs"));
  const [hers, his] = await Promise.all([alice, bob].map((user) => startAndWait(user, UNTIL_GO)));
  const waiting = alice.runScript(hers.session, "main.ts");
  const following = alice.start("sandyctl", ["audit", "list", "--follow", "--type", "run_start"]);
  await waitFor("her waiting run", () => following.stdout.match(/run_start/g)?.length === 3);
  const gathering = assert.rejects(hosting.gather(config, ["hang"]), { details: REVOKED });
  await waitFor("her tool call", () => daemon.audit().some(({ type, data }) => type === "mcp_request" && data.tool === "hang"));
  assert.notEqual(groupLimit(daemon, ALICE, "pids.max"), undefined);

  const { stdout } = await operator.ctl("user", "revoke", `${ALICE}`);
  assert.match(stdout, /^revoked: +uid 21001\nruns ended: +2\nservers ended: +1\n$/);
  await assert.rejects(hosting.rpc("ListSessions"), { code: status.PERMISSION_DENIED, details: REVOKED });
  for (const [ending, code] of [[hers.running.done, 137], [following.done, 3], [alice.ctl("session", "list"), 3]]) {
    const ended = await ending;
    assert.equal(ended.code, code);
    assert.match(ended.stderr, REVOKED);
  }
  await gathering;
  assert.equal((await waiting).outcome, "killed");
  await waitFor("all her jails to go", () => !isAlive(server.pid) && groupLimit(daemon, ALICE, "pids.max") === undefined);
  bob.write(join(his.session.outputPath, "go"), "");
  assert.equal((await his.running.done).code, 0);

  assert.match((await operator.ctl("user", "restore", `${ALICE}`)).stdout, /^restored: +uid 21001\n$/);
  assert.equal((await alice.run("")).outcome, "ok");
  const by = { by: `${OPERATOR}`, byUid: OPERATOR };
  assert.deepEqual(daemon.audit().filter(({ type }) => type.startsWith("user_")).map(({ type, uid, data }) => [type, uid, data]), [
    ["user_revoke", ALICE, { ...by, endedRuns: 2, endedServers: 1 }],
    ["user_restore", ALICE, by],
  ]);
});

test("a revocation outlasts a reload and a crash, and so does its end", async (t) => {
  const daemon = await startDaemon(t, { policy });
  const root = daemon.user(0);
  const codes = () => Promise.all([ALICE, BOB].map(async (uid) => (await daemon.user(uid).ctl("session", "list")).code));
  const restart = () => daemon.stop("SIGKILL").then(() => daemon.start());
  const { endedRuns, endedServers, ...first } = (await root.ctl("user", "revoke", `${ALICE}`, "--json")).json;
  assert.deepEqual([first.uid, first.revokedBy, endedRuns, endedServers], [ALICE, "root", 0, 0]);
  assert.equal((await root.ctl("user", "revoke", `${ALICE}`, "--json")).json.revokedAt, first.revokedAt, "the first one stands");
  assert.equal((await root.ctl("user", "revoke", "nobody", "--json")).json.uid, 65534);

  assert.equal((await daemon.reload(grant([BOB, ALICE]))).code, 0);
  assert.deepEqual(await codes(), [3, 0]);
  await restart();
  assert.deepEqual(await codes(), [3, 0]);
  const listed = (await root.ctl("user", "revoked", "--json")).json;
  assert.deepEqual([listed[0], listed[1].user, listed.length], [first, "nobody", 2]);
  assert.match((await root.ctl("user", "revoked")).stdout, /^USER +UID +REVOKED +BY\n21001 +21001 .* root\nnobody +65534 .* root\n$/);

  assert.deepEqual((await root.ctl("user", "restore", `${ALICE}`, "--json")).json, first);
  await restart();
  assert.deepEqual(await codes(), [0, 0]);
});

test("only operators revoke, a revoked operator is none, and root stays", async (t) => {
  const daemon = await startDaemon(t, { policy });
  const [root, operator] = [daemon.user(0), daemon.user(OPERATOR, [OPERATORS])];
  for (const args of [["revoke", `${BOB}`], ["restore", `${BOB}`], ["revoked"]]) {
    assert.match((await daemon.user().ctl("user", ...args)).stderr, /only root and the policy's operators/);
  }
  for (const [args, error] of [
    [["revoke", "root"], /root cannot be revoked/],
    [["revoke", "0"], /root cannot be revoked/],
    [["revoke", "sandy-no-such-user"], /no user named "sandy-no-such-user".*give a uid/],
    [["restore", `${BOB}`], /uid 21002 is not revoked/],
  ]) {
    const { code, stderr } = await operator.ctl("user", ...args);
    assert.notEqual(code, 0);
    assert.match(stderr, error);
  }
  const call = await rpcAs(t, operator);
  for (const user of ["", "nobody\0x", "x".repeat(300)]) await assert.rejects(call("RevokeUser", { user }), { code: status.INVALID_ARGUMENT });
  assert.deepEqual((await call("ListRevocations")).revocations, []);

  await call("GetMetrics");
  assert.equal((await root.ctl("user", "revoke", `${OPERATOR}`)).code, 0);
  await Promise.all([["RestoreUser", { user: `${OPERATOR}` }], ["ReloadPolicy"], ["GetMetrics"]].map(([rpc, request]) =>
    assert.rejects(call(rpc, request), { code: status.PERMISSION_DENIED, details: REVOKED }, rpc),
  ));
});
