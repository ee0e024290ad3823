// Identity, grants, and what one user can learn of another.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { after, test } from "node:test";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { startAndWait } from "../support/host.mjs";
import { connectAs, printed, rpcAs, runRequest, status } from "../support/rpc.mjs";

const [TEAM, OPERATORS] = [21500, 21501];
const policy = `operators: "${OPERATORS}"
  ${grant([ALICE, BOB], "backends: DOCKER aws { access: READ_ONLY }")}
  grant { name: "team" groups: "${TEAM}" users: "nobody" backends: NATIVE }
  docker { host: "unix:///nonexistent/docker.sock" }`;
const daemon = await startDaemon({ after }, { policy });
const [alice, bob, root] = [ALICE, BOB, 0].map((uid) => daemon.user(uid));
const operator = daemon.user(21009, [OPERATORS]);

test("a caller with no grant is told so, and a group or a name gives one", async () => {
  const refused = await daemon.user(21004).ctl("session", "list");
  assert.equal(refused.code, 3);
  assert.match(refused.stderr, /no grant .* ask an operator/);
  assert.ok(daemon.audit().some((record) => record.type === "rpc_refused" && record.uid === 21004));
  assert.equal((await daemon.user(21004, [TEAM]).run("")).outcome, "ok");
  assert.equal((await daemon.user(21004).ctl("session", "list")).code, 3, "the group was the reason");
  assert.equal((await daemon.user(65534).session()).user, "nobody");
});

test("root and operators need a grant to run code", async () => {
  for (const user of [root, operator]) assert.equal((await user.ctl("session", "create")).code, 3);
});

test("one user can neither see nor touch another's work", async (t) => {
  const { session, running } = await startAndWait(alice);
  const { runId } = (await alice.ctl("session", "list", "--json")).json.find(({ name }) => name === session.name);
  const call = await rpcAs(t, bob);
  const credentials = { accessKeyId: "a", secretAccessKey: "b" };
  for (const [rpc, request] of [
    ["GetSession", { name: session.name }],
    ["KillSession", { name: session.name }],
    ["DeleteSession", { name: session.name }],
    ["StartRun", runRequest(session, "")],
    ["AttachRun", { runId }],
    ["CancelRun", { runId }],
    ["RenewCredentials", { runId, source: "aws:", aws: credentials }],
  ]) {
    await assert.rejects(call(rpc, request), { code: status.NOT_FOUND }, rpc);
  }
  for (const [rpc, request] of [
    ["ListSessions", { all: true }],
    ["ListSessions", { user: String(ALICE) }],
    ["KillSession", { name: session.name, user: String(ALICE) }],
    ["ListAudit", { all: true }],
    ["GetPolicy", { all: true }],
  ]) {
    await assert.rejects(call(rpc, request), { code: status.PERMISSION_DENIED }, rpc);
  }
  assert.deepEqual(await call("ListAudit", { runId }), []);
  assert.deepEqual((await call("ListSessions")).sessions, []);
  assert.doesNotMatch((await call("GetPolicy")).text, new RegExp(`"${ALICE}"|team`));

  // The same name is free for Bob, and he cannot point it at Alice's folder.
  assert.equal((await bob.ctl("session", "create", session.name)).code, 0);
  const { result } = (await call("StartRun", runRequest(session, ""))).at(-1).finished;
  assert.equal(result.outcome, "BAD_REQUEST");
  assert.match(result.detail, /Permission denied/);

  // The owner can do all of it, from another connection.
  assert.ok(!running.ended);
  const own = await rpcAs(t, alice);
  const following = own("AttachRun", { runId });
  await assert.rejects(own("RenewCredentials", { runId, source: "aws:", aws: credentials }), /has no credentials of yours/);
  assert.deepEqual(await own("CancelRun", { runId }), { wasActive: true });
  for (const events of [await following, await own("AttachRun", { runId })]) {
    assert.deepEqual([printed(events), events.at(-1).finished.result.outcome], ["started\n", "CANCELLED"]);
  }
  await assert.rejects(call("AttachRun", { runId }), { code: status.NOT_FOUND });
  assert.equal((await running.done).code, 137);
});

test("root and operators can list, kill and forget anyone's session, but not remove its files", async () => {
  for (const admin of [root, operator]) {
    const { session, running } = await startAndWait(alice);
    const listed = (await admin.ctl("session", "list", "--all", "--json")).json.find(({ name }) => name === session.name);
    assert.deepEqual([listed.uid, listed.state, listed.script], [ALICE, "running", "main.ts"]);
    assert.ok(listed.memoryBytes > 0);
    assert.equal((await admin.ctl("session", "kill", session.name, "--user", String(ALICE))).code, 0);
    assert.equal((await running.done).code, 137);
    assert.equal((await admin.ctl("session", "delete", session.name, "--user", String(ALICE))).code, 0);
    assert.ok(existsSync(session.scriptsPath));
  }
});

test("root and operators can cancel anyone's run, but not read its output", async () => {
  for (const admin of [root, operator]) {
    const { session, running } = await startAndWait(alice);
    const { runId } = (await alice.ctl("session", "list", "--json")).json.find(({ name }) => name === session.name);
    assert.equal((await bob.ctl("exec", "cancel", runId)).code, 2);
    const cancelled = await admin.ctl("exec", "cancel", runId);
    assert.equal(cancelled.code, 0, cancelled.stderr);
    assert.equal((await running.done).code, 137);
    assert.match((await alice.ctl("exec", "status", runId, "--json")).json.detail, /cancelled by /);
    const seen = await admin.ctl("exec", "status", runId);
    assert.deepEqual([seen.code === 0, seen.stdout], [false, ""]);
  }
});

test("a back end that is not granted is refused, and one that is absent is never replaced", async () => {
  const touch = 'import { writeFileSync } from "node:fs"; writeFileSync("output/ran", "");';
  for (const [backend, outcome, exitCode] of [["microvm", "refused", 3], ["docker", "no_boundary", 4]]) {
    const result = await alice.run(touch, "--backend", backend);
    assert.deepEqual([result.outcome, result.exitCode], [outcome, exitCode]);
    assert.deepEqual(readdirSync(result.session.outputPath), []);
  }
});

test("the daemon checks for itself what the clients check", async (t) => {
  const call = await rpcAs(t, alice);
  const session = await alice.session();
  const main = { path: "main.ts" };
  const big = (name, size) => ({ path: name, content: Buffer.alloc(size, " ") });
  for (const [changes, code, message] of [
    [{ session: "../x" }, "INVALID_ARGUMENT", /session name/],
    [{ script: "../main.ts" }, "INVALID_ARGUMENT", /script name/],
    [{ script: "other.ts" }, "NOT_FOUND", /other\.ts/],
    [{ files: [main, { path: "a/../../x" }] }, "INVALID_ARGUMENT", /script name/],
    [{ files: [main, { path: "/etc/x" }] }, "INVALID_ARGUMENT", /script name/],
    [{ files: [main, main] }, "INVALID_ARGUMENT", /twice/],
    [{ files: [main, { path: "main.ts/x" }] }, "INVALID_ARGUMENT", /both a file and a folder/],
    [{ files: [big("main.ts", 2 ** 20 + 1)] }, "OUT_OF_RANGE", /1048576 bytes/],
    [{ files: [main, ...Array.from({ length: 9 }, (_, i) => big(`f${i}`, 2 ** 20))] }, "OUT_OF_RANGE", /8388608/],
    [{ files: [big("main.ts", 11 * 2 ** 20)] }, "RESOURCE_EXHAUSTED", /10485760/],
    [{ args: ["x".repeat(70_000)] }, "OUT_OF_RANGE", /args/],
    [{ region: "us-west-2.example.com" }, "INVALID_ARGUMENT", /region/],
    [{ output: { path: "output" } }, "INVALID_ARGUMENT", /absolute/],
    [{ profiles: [{ credentials: { accessKeyId: "a\r\nb", secretAccessKey: "c" } }] }, "INVALID_ARGUMENT", /malformed/],
  ]) {
    await assert.rejects(call("StartRun", runRequest(session, "", changes)), { code: status[code], message });
  }
  for (const parentDirectory of ["relative", "/a\nb"]) {
    await assert.rejects(call("CreateSession", { parentDirectory }), { code: status.INVALID_ARGUMENT });
  }
  assert.equal(printed(await call("StartRun", runRequest(session, "console.log(1)"))), "1\n");
});

test("bytes that are not gRPC end that connection and no other", async () => {
  const socket = connectAs(alice).on("error", () => {});
  socket.resume().write("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
  await once(socket, "close");
  assert.equal((await alice.ctl("session", "list")).code, 0);
});
