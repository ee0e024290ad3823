// Callers whom sandyd turns away: they are told why, and nothing that they send is read.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readSync } from "node:fs";
import { after, test } from "node:test";
import { Desk } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";
import { connectAs } from "../support/rpc.mjs";
import { Workbench } from "../support/workbench.mjs";

const [STRANGER, LIMITED] = [21004, 21005];
const NOT_NAMED = "no grant in Sandy's policy names you; ask an operator to add your user to a grant's `users`, or to one of its `groups` (then log in again)";
const policy = grant([ALICE, BOB]) + grant(LIMITED, "limits { connections: 4 }");
const daemon = await startDaemon({ after }, { policy });

/**
 * Sends one byte that is already waiting when sandyd accepts. Gives all that sandyd wrote, and whether it read the
 * byte: Linux resets a connection that was closed with input unread, and otherwise ends it cleanly.
 */
async function sendOneByte(t, user) {
  daemon.process.child.kill("SIGSTOP");
  // Node's own reading can hide a reset, so the socket is paused and its descriptor is read directly.
  const socket = connectAs(user).pause();
  t.after(() => socket.destroy());
  await once(socket.end("P"), "finish").finally(() => daemon.process.child.kill("SIGCONT"));
  const { _handle: { fd } } = socket;
  const buffer = Buffer.alloc(4096);
  let received = "";
  return waitFor("sandyd to close the connection", () => {
    try {
      const count = readSync(fd, buffer);
      received += buffer.toString("utf8", 0, count);
      return count === 0 && { received, wasRead: true };
    } catch (error) {
      if (error.code === "EAGAIN") return false;
      assert.equal(error.code, "ECONNRESET");
      return { received, wasRead: false };
    }
  });
}

test("not one byte of a stranger's is read, though a granted user's is", async (t) => {
  assert.deepEqual(await sendOneByte(t, daemon.user(STRANGER)), { received: `REFUSED 7 ${NOT_NAMED}\n`, wasRead: false });
  assert.equal((await sendOneByte(t, daemon.user(ALICE))).wasRead, true);
});

test("a stranger is told why by a call, by a stream and by doctor", async () => {
  const stranger = daemon.user(STRANGER);
  for (const command of [["session", "list"], ["audit", "list"]]) {
    const { code, stderr } = await stranger.ctl(...command);
    assert.deepEqual([code, stderr.includes(NOT_NAMED)], [3, true], stderr);
  }
  assert.match((await stranger.ctl("doctor")).stdout, /no grant names you/);
});

test("a revoked user is told so, and is not read either", async (t) => {
  assert.equal((await daemon.user(0).ctl("user", "revoke", `${BOB}`)).code, 0);
  assert.match((await daemon.user(BOB).ctl("doctor")).stdout, /an operator has revoked your access/);
  assert.equal((await sendOneByte(t, daemon.user(BOB))).wasRead, false);
});

test("a connection past the limit is told so, and is not read either", async (t) => {
  const user = daemon.user(LIMITED);
  const held = Array.from({ length: 4 }, () => connectAs(user));
  t.after(() => held.forEach((socket) => socket.destroy()));
  await Promise.all(held.map((socket) => once(socket, "data")));
  const { code, stderr } = await user.ctl("session", "list");
  assert.equal(code, 1);
  assert.match(stderr, /you have too many connections to sandyd/);
  assert.equal((await sendOneByte(t, user)).wasRead, false);
});

test("strangers who never read hold up nobody, and add a bounded number of records", async (t) => {
  const own = await startDaemon(t, { policy });
  const sockets = Array.from({ length: 100 }, () => connectAs(own.user(STRANGER)).pause());
  t.after(() => sockets.forEach((socket) => socket.destroy()));
  assert.equal((await own.user(ALICE).ctl("session", "list")).code, 0);
  assert.equal((await own.user(STRANGER).ctl("session", "list")).code, 3);
  const records = own.audit().filter(({ type }) => type === "rpc_refused");
  assert.deepEqual(records.map(({ uid, data }) => [uid, data.rpc]), Array.from({ length: 30 }, () => [STRANGER, "connect"]));
});

test("a running sandy-mcp works as soon as its user is granted", async (t) => {
  const own = await startDaemon(t, { policy });
  const bench = await Workbench.open(t, new Desk(own, STRANGER));
  const refused = await bench.tool("sandy_create_session");
  assert.deepEqual([refused.isError, refused.text.includes(NOT_NAMED)], [true, true], refused.text);
  assert.equal((await own.reload(grant(STRANGER))).code, 0);
  const created = await bench.tool("sandy_create_session");
  assert.equal(created.isError, false, created.text);
});
