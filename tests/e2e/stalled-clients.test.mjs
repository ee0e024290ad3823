// Clients that stop reading or writing hold nobody up, are cut off in the end, and lose nothing.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { Desk } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";
import { rpcAs } from "../support/rpc.mjs";
import { fixtureEntry, mcpGrant, writeConfig } from "../support/servers.mjs";

const IMPATIENT = ["--stall-seconds", "2"];
const LINES = 12_000;
const PRINT = `for (let i = 0; i < ${LINES}; i++) console.log(i, "x ".repeat(500));`;
const PRINTED = Array.from({ length: LINES }, (_, i) => `${i} ${"x ".repeat(500)}\n`).join("");
const cutOff = (daemon, rpc, count = 1) => waitFor(`${rpc} to be cut off`, () => daemon.log.split(`to ${rpc}, which had stalled`).length > count);
const connections = async (daemon) => Number(/^sandy_connections (\d+)/m.exec((await daemon.user(0).start("sandy-metrics", []).done).stdout)[1]);

/** Starts sandyctl as behind a pager. `finish` reads on to the end. */
async function paged(t, user, ...words) {
  const { command, args, ...options } = user.command("sandyctl", words);
  const child = spawn(command, args, options);
  t.after(() => child.kill("SIGKILL"));
  const closed = once(child, "close");
  await once(child.stdout, "readable");
  return {
    async finish() {
      const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), closed]);
      assert.equal(code, 0, stderr);
      return stdout;
    },
  };
}

/** A daemon whose log has about 12 MB of Alice's requests. */
async function withLongLog(t, flags) {
  const api = await startStandIn(t, (_, response) => response.end());
  const daemon = await startDaemon(t, { flags, policy: grant(ALICE, `egress { host: "wiki.test" port: 80 connect_to: "127.0.0.1:${api.port}" }`) });
  const code = `for (let i = 0; i < 4000; i++) await fetch("http://wiki.test/${"x".repeat(1900)}", { method: "PUT" });`;
  assert.equal((await daemon.user().ctl("run", "--code", code, "--timeout", "300")).code, 0);
  return daemon;
}

test("unread listings with a limit keep no turn", async (t) => {
  const daemon = await withLongLog(t, []);
  const pagers = await Promise.all([1, 2, 3].map(() => paged(t, daemon.user(), "audit", "list", "--json", "--limit", "3900")));
  assert.equal((await daemon.user().ctl("audit", "verify")).code, 0);
  const newest = daemon.audit().filter(({ uid }) => uid === ALICE).slice(-3900);
  assert.deepEqual(JSON.parse(await pagers[0].finish()), newest);
});

test("a listing that was cut off goes on where it stopped", async (t) => {
  const daemon = await withLongLog(t, IMPATIENT);
  const alice = daemon.user();
  const hers = () => daemon.audit().filter(({ uid }) => uid === ALICE);
  const newest = hers().slice(-3900);
  const whole = await paged(t, alice, "audit", "list", "--json");
  const limited = await paged(t, alice, "audit", "list", "--json", "--limit", "3900");
  await cutOff(daemon, "ListAudit", 2);
  await alice.session();
  assert.deepEqual(JSON.parse(await whole.finish()), hers());
  assert.deepEqual(JSON.parse(await limited.finish()), newest);
});

test("a run whose reader was cut off goes on, and the reader gets all of it once", async (t) => {
  const daemon = await startDaemon(t, { flags: IMPATIENT });
  const alice = daemon.user();
  const wait = 'while (!existsSync("output/go")) await new Promise((wake) => setTimeout(wake, 20)); console.log("end");';
  const session = await alice.session({ "main.ts": `import { existsSync } from "node:fs"; ${PRINT} ${wait}` });
  const pager = await paged(t, alice, "run", "--session", session.name, "--script", "main.ts");
  await cutOff(daemon, "StartRun");
  alice.write(join(session.outputPath, "go"), "");
  assert.ok((await pager.finish()) === `${PRINTED}end\n`);
});

test("a suspended client loses its connection, and takes up its run when it is continued", async (t) => {
  const daemon = await startDaemon(t, { flags: IMPATIENT });
  const alice = daemon.user();
  const wait = 'console.log("started"); while (!existsSync("output/go")) await new Promise((wake) => setTimeout(wake, 20));';
  const session = await alice.session({ "main.ts": `import { existsSync } from "node:fs"; ${wait} ${PRINT}` });
  const running = alice.startScript(session, "main.ts");
  t.after(() => running.stop("SIGKILL"));
  await waitFor("the start", () => running.stdout.includes("started"));
  running.child.kill("SIGSTOP");
  alice.write(join(session.outputPath, "go"), "");
  await cutOff(daemon, "StartRun");
  await waitFor("only the connection that asks to be left", async () => (await connections(daemon)) <= 1);
  running.child.kill("SIGCONT");
  const { code, stdout, stderr } = await running.done;
  assert.equal(code, 0, stderr);
  assert.ok(stdout === `started\n${PRINTED}`);
});

test("an upload that stops half way is cut off, and leaves no file", async (t) => {
  const daemon = await startDaemon(t, { flags: IMPATIENT });
  const { name: session } = await daemon.user().session();
  const call = await rpcAs(t, daemon.user());
  await call("ListCopy", { name: session });
  async function* half() {
    yield { session, entry: { path: "a", kind: "FILE", size: 2 } };
    yield { content: Buffer.from("a") };
    await new Promise(() => {});
  }
  await assert.rejects(call("WriteCopy", half()));
  await cutOff(daemon, "WriteCopy");
  assert.deepEqual((await call("ListCopy", { name: session })).entries, []);
});

/** Starts a gather with large results, and suspends its client once sandyd has made a call. */
async function suspendedGather(t, flags) {
  const daemon = await startDaemon(t, { flags, policy: grant(ALICE, mcpGrant()) });
  const desk = new Desk(daemon);
  writeConfig(desk, [fixtureEntry(daemon)]);
  const gather = (name, tasks) => {
    desk.write(name, JSON.stringify({ goal: "test", gather: tasks.map(([tool, args], i) => ({ id: `t${i}`, server: "fixture", tool, args })) }));
    return desk.startCtl(["run", name, "--json"]);
  };
  const running = gather("large.json", Array.from({ length: 20 }, () => ["huge", { mb: 1 }]));
  t.after(() => running.stop("SIGKILL"));
  await waitFor("the gather to open", () => daemon.audit().some(({ type }) => type === "session_start"));
  running.child.kill("SIGSTOP");
  await waitFor("a large result", () => daemon.audit().some(({ type }) => type === "mcp_call"));
  return { daemon, running, gather };
}

test("a gather whose client is suspended keeps no turn at its server", async (t) => {
  const { running, gather } = await suspendedGather(t, []);
  assert.equal((await gather("small.json", [["echo", { text: "hi" }]]).done).json.claims.length, 1);
  running.child.kill("SIGCONT");
  assert.deepEqual((await running.done).json.gaps, []);
});

test("a gather that was cut off says so", async (t) => {
  const { daemon, running } = await suspendedGather(t, IMPATIENT);
  await cutOff(daemon, "Gather");
  await waitFor("the gather to end", () => daemon.audit().some(({ type }) => type === "session_end"));
  running.child.kill("SIGCONT");
  const { code, stdout, stderr } = await running.done;
  assert.notEqual(code, 0);
  assert.match(stdout + stderr, /cut off before its end/);
});
