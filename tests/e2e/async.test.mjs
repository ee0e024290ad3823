// Runs that go on by themselves: the modes async, status, cancel and list, and sandy_run's async.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, describe, test } from "node:test";

import { Desk } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { isAlive, processes } from "../support/host.mjs";
import { waitFor } from "../support/process.mjs";
import { NEVER_ENDS, Workbench, assertHas, gate } from "../support/workbench.mjs";

const CAROL = 21003;
const DAVE = 21004;
const policy = grant([ALICE, BOB], "limits { timeout_seconds: 600 }") + grant(CAROL, "limits { concurrent_runs: 1 }") + grant(DAVE, "limits { timeout_seconds: 2 }");
const daemon = await startDaemon({ after }, { policy });
const bench = await Workbench.open({ after }, new Desk(daemon));
// Its half minute passes while other tests run.
const untimed = await bench.start({ code: NEVER_ENDS });

// A loop that never yields and ignores signals. `pid()` finds its process on the host.
function busyLoop(title) {
  const find = () => processes(daemon).find(({ field }) => field("Name") === title)?.pid;
  return { code: `process.on("SIGTERM", () => {}); console.log("spinning"); process.title = "${title}"; for (;;);`, pid: () => waitFor("the loop", find) };
}

describe("status", () => {
  test("follows a run, and wait holds the answer until its end", async () => {
    const { session, open } = await bench.session();
    const code = `console.log("first"); ${gate("go")} console.log("second"); console.error("oh"); return { n: 1 };`;
    const started = await bench.call({ mode: "async", code, session, timeout: 300_000 });
    const { executionId } = started;
    assert.match(executionId, /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/);
    assert.ok(started.text.startsWith(`${started.message}\nExecution ID: ${executionId}\nState: pending`));
    assertHas(await bench.printed(executionId, "first\n"), { mode: "status", state: "running", outputLength: 6, result: undefined });

    const long = bench.status(executionId, { wait: true, outputOffset: 6 });
    assertHas(await bench.status(executionId, { wait: true, timeout: 300 }), { state: "running", isError: false });
    open("go");
    const ended = await long;
    assertHas(ended, { state: "completed", output: "second\n", outputLength: 13, errorOutputLength: 3, sessionName: session });
    assertHas(ended.result, { success: true, returnValue: '{"n":1}', outputLineCount: 3, truncated: false });
    assert.ok(ended.text.startsWith(`Execution ${executionId}\nState: completed (completed)\n\nOutput:\nsecond\n\nErrors:\noh\n`), ended.text);
  });

  test("outputOffset slices as JavaScript would, and loses no character or error", async () => {
    const { session, open } = await bench.session();
    const code = `
      const bytes = Buffer.from("é😀€😀!");
      console.error("a long early warning");
      process.stdout.write(bytes.subarray(0, 11));
      ${gate("go")}
      process.stdout.write(bytes.subarray(11));
      console.error("late");`;
    const id = await bench.start({ code, session, timeout: 300_000 });
    const first = await bench.printed(id, "€");
    assertHas(first, { output: "é😀€", outputLength: 4, nextOutputOffset: 4 });
    open("go");
    const rest = await bench.ended(id, { outputOffset: first.outputLength });
    assert.equal(rest.output, "😀!");
    assert.match(rest.errorOutput, /late\n$/);
    for (const outputOffset of [0, 1, 3, 6, 7, 1e9]) {
      assert.equal((await bench.status(id, { outputOffset })).output, "é😀€😀!".slice(outputOffset));
    }
    assert.equal((await bench.status(id, { outputOffset: 7, errorOutputOffset: 2 })).errorOutput, "long early warning\nlate\n");
  });

  test("a poller reads two big streams, each exactly once", async () => {
    const id = await bench.start({ code: "for (let i = 0; i < 20_000; i++) (i % 3 ? console.log : console.error)(`${i} 語😀`);" });
    const read = ["", ""];
    let page = { nextOutputOffset: 0, nextErrorOutputOffset: 0 };
    while (!page.result || page.truncated) {
      page = await bench.status(id, { outputOffset: page.nextOutputOffset, errorOutputOffset: page.nextErrorOutputOffset, wait: true, timeout: 50 });
      read[0] += page.output;
      read[1] += page.errorOutput;
    }
    const printed = ["", ""];
    for (let i = 0; i < 20_000; i++) printed[i % 3 ? 0 : 1] += `${i} 語😀\n`;
    assert.ok(read[0] === printed[0] && read[1] === printed[1]);
  });
});

test("cancel stops a busy loop, and fails once a run has ended", async () => {
  const loop = busyLoop("to-cancel");
  const executionId = await bench.start({ code: loop.code, timeout: 600_000 });
  const pid = await loop.pid();
  const text = `Execution ${executionId} cancelled. State: cancelled`;
  assertHas(await bench.call({ mode: "cancel", executionId }), { mode: "cancel", success: true, executionId, state: "cancelled", text });
  await waitFor("its process to go", () => !isAlive(pid));
  const status = await bench.status(executionId);
  assert.deepEqual([status.state, status.output, status.result.error], ["cancelled", "spinning\n", "Execution was cancelled"]);

  const again = await bench.call({ mode: "cancel", executionId });
  assertHas(again, { success: false, state: "cancelled" });
  assert.match(again.text, /^Failed to cancel execution .*already finished/);
});

describe("timeout", () => {
  test("stops a busy loop", async () => {
    const loop = busyLoop("to-time-out");
    const [result, pid] = await Promise.all([bench.call({ code: loop.code, timeout: 5000 }), loop.pid()]);
    assertHas(result, { success: false, error: "Script execution timed out", output: "spinning\n", exitCode: 124, isError: false });
    await waitFor("its process to go", () => !isAlive(pid));
    assert.equal((await bench.status(result.executionId)).state, "timeout");
  });

  test("may be 120 s, or for async the grant's limit", async () => {
    assert.equal((await bench.call({ code: "1", timeout: 120_000 })).success, true);
    assert.equal((await bench.ended(await bench.start({ code: "1", timeout: 600_000 }))).state, "completed");
    const refused = await bench.call({ mode: "async", code: "1", timeout: 600_001 });
    assertHas(refused, { success: false, isError: true, outcome: "refused" });
    assert.match(refused.error, /at most 600 s/);
  });

  test("is by default 30 s, or a grant's limit that is lower", async (t) => {
    const dave = await Workbench.open(t, new Desk(daemon, DAVE));
    assert.match((await dave.call({ code: NEVER_ENDS })).detail, /\b2 ?s\b/);
    const { state, detail } = await bench.ended(untimed);
    assert.equal(state, "timeout");
    assert.match(detail, /\b30 ?s\b/);
  });
});

test("list filters by state and age, and limits the newest first", async (t) => {
  const carol = await Workbench.open(t, new Desk(daemon, CAROL));
  const list = (more) => carol.call({ mode: "list", ...more });
  const ids = async (more) => (await list(more)).executions.map(({ executionId }) => executionId);
  assertHas(await list(), { executions: [], totalCount: 0, text: "No executions found." });

  const long = `// ${"é".repeat(200)}`;
  const completed = (await carol.call({ code: long, scriptName: "long" })).executionId;
  const cached = (await carol.call({ mode: "stream", cached: "long" })).executionId;
  const failed = (await carol.call({ code: "throw 1" })).executionId;
  const running = await carol.start({ code: `console.log("on"); ${NEVER_ENDS}`, timeout: 600_000 });
  await carol.printed(running, "on");
  const pending = await carol.start({ code: "2" });

  const all = await list();
  assert.deepEqual(all.executions.map((run) => [run.executionId, run.state, "finishedAtMs" in run]), [
    [pending, "pending", false],
    [running, "running", false],
    [failed, "failed", true],
    [cached, "completed", true],
    [completed, "completed", true],
  ]);
  assertHas(all.executions[3], { codePreview: long.slice(0, 100), isCached: true, cachedName: "long.ts" });
  assert.ok(all.text.startsWith(`Found 5 execution(s):\n\n• ${pending} [pending]: 2\n`), all.text);
  assert.deepEqual(await ids({ states: ["running", "failed"] }), [running, failed]);
  assert.deepEqual(await ids({ states: ["completed"], limit: 1 }), [cached]);
  assertHas(await list({ limit: 2 }), { totalCount: 5, message: "Only the newest 2 of 5 are shown." });
  await waitFor("the clock to move on", () => Date.now() > all.executions[2].finishedAtMs + 2);
  for (const includeCompletedWithinMs of [0, 1]) assert.deepEqual(await ids({ includeCompletedWithinMs }), [pending, running]);

  for (const executionId of [pending, running]) assert.equal((await carol.call({ mode: "cancel", executionId })).success, true);
  assert.deepEqual(await ids({ states: ["cancelled"] }), [pending, running]);
});

test("another user's id is answered exactly as an unknown one", async (t) => {
  const bob = await Workbench.open(t, new Desk(daemon, BOB));
  const going = await bench.start({ code: NEVER_ENDS, timeout: 600_000 });
  const done = (await bench.call({ code: "1" })).executionId;
  for (const executionId of [going, done, randomUUID(), "../audit.jsonl", "' OR 1=1 --"]) {
    for (const mode of ["status", "cancel"]) {
      const error = `Execution "${executionId}" not found`;
      assert.deepEqual(await bob.call({ mode, executionId }), { mode, success: false, error, text: `Error: ${error}`, isError: true });
    }
  }
  assert.equal((await bob.call({ mode: "list" })).totalCount, 0);
  assert.equal((await bench.call({ mode: "cancel", executionId: going })).success, true);
});

test("a result with deeply nested unknown fields leaves the run's record readable", async () => {
  // FromRunner.result, holding as many nested groups as protobuf will parse.
  const code = `
    const message = Buffer.concat([Buffer.from([0x1a, 200, 1]), Buffer.alloc(100, 0x7b), Buffer.alloc(100, 0x7c)]);
    require("node:fs").writeSync(3, Buffer.concat([Buffer.from([message.length, 0, 0, 0]), message]));
    return "read";`;
  const id = await bench.start({ code });
  assertHas((await bench.ended(id)).result, { success: true, returnValue: "read" });
  assert.equal((await bench.call({ mode: "list", limit: 1 })).executions[0].executionId, id);
});

test("sandy_run with async gives an id that status and cancel take", async () => {
  const { session, open } = await bench.session();
  const start = (content) => bench.tool("sandy_run", { session, script: "a.ts", content, args: ["x"], async: true });
  const started = await start(`
    import { existsSync } from "node:fs";
    import { setTimeout as sleep } from "node:timers/promises";
    while (!existsSync("output/go")) await sleep(20);
    console.log(process.argv[2]);
    process.exitCode = 3;`);
  assertHas(started, { state: "pending", runId: started.executionId, sessionName: session, exitCode: undefined });
  const queued = await start("");
  assert.equal((await bench.call({ mode: "cancel", executionId: queued.executionId })).success, true);
  open("go");
  assertHas(await bench.ended(started.executionId), { state: "failed", output: "x\n", exitCode: 3, outcome: "script_error" });

  const mistyped = await bench.ended((await start("const n: number = 'x';")).executionId);
  assert.equal(mistyped.outcome, "type_error");
  assert.match(mistyped.output, /TS2322/);
});

test("an async run outlives its shim, however that ends", async (t) => {
  for (const end of [(own) => own.client.close(), (own) => process.kill(own.pid, "SIGTERM"), (own) => process.kill(own.pid, "SIGKILL")]) {
    const own = await Workbench.open(t, bench.desk);
    const { session, open } = await own.session();
    const id = await own.start({ code: `${gate("go")} return "alone";`, session, timeout: 300_000 });
    await end(own);
    await waitFor("the shim to go", () => !isAlive(own.pid));
    open("go");
    assert.equal((await bench.ended(id)).result.returnValue, "alone");
  }
});

for (const signal of ["SIGINT", "SIGKILL"]) {
  test(`after sandyd gets ${signal}, the same shim finds finished runs, and no run starts twice`, async () => {
    const done = await bench.start({ code: `console.log("é"); console.error("e"); return 5;` });
    const before = await bench.ended(done);
    const detached = await bench.start({ code: `console.log("on"); ${NEVER_ENDS}`, timeout: 600_000 });
    await bench.printed(detached, "on");
    const { promise: streaming, resolve } = Promise.withResolvers();
    const onprogress = ({ message }) => message === "on" && resolve();
    const attended = bench.call({ mode: "stream", code: `console.log("on"); ${NEVER_ENDS}`, timeout: 120_000 }, { onprogress });
    await streaming;
    await bench.status(done); // Leaves a connection idle, for the restart to break.
    const starts = () => daemon.audit().filter(({ type }) => type === "run_start").length;
    const started = starts();

    await daemon.stop(signal);
    await daemon.start();
    assertHas(await attended, { success: false, outcome: "interrupted", output: "on\n" });
    assert.equal((await bench.call({ code: "return 'back'" })).returnValue, "back");
    assert.equal(starts(), started + 1);
    assert.deepEqual(await bench.status(done), before);
    assertHas(await bench.status(detached), { state: "failed", outcome: "interrupted", output: "on\n" });
    assert.ok((await bench.call({ mode: "list" })).executions.some(({ executionId }) => executionId === done));
  });
}
