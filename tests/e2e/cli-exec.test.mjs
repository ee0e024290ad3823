// Snippets from the command line, and `sandyctl exec`, which reaches the same runs as the MCP tools.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { Desk } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { NEVER_ENDS, Workbench, assertHas, gate } from "../support/workbench.mjs";

const daemon = await startDaemon({ after }, { policy: grant([ALICE, BOB]) });
const desk = new Desk(daemon);
const bench = await Workbench.open({ after }, desk);

test("a snippet's output and value go to stdout, and its error to stderr", async () => {
  const code = `process.stdout.write("out"); console.error("err"); return { a: 1 };`;
  assertHas(await desk.ctl(["run", "--code", code]), { code: 0, stdout: 'out\n{"a":1}\n', stderr: "err\n" });
  assertHas(await desk.json(["run", "--code", "return 1"]), { exitCode: 0, outcome: "ok", output: "", returnValue: "1", sessionName: undefined });
  const thrown = await desk.ctl(["run", "--code", "\nthrow new Error('no')"]);
  assertHas(thrown, { code: 1, stdout: "" });
  assert.match(thrown.stderr, /^error: no\n +at line 2/);
  assert.equal((await desk.ctl(["run", "--code", "for (;;);", "--timeout", "0.5"])).code, 124);
});

test("--tests prints each result, and exits 1 unless all pass", async () => {
  desk.write("sum.test.ts", `test("small", () => assert.is(sum(1, 1), 2));\ntest("large", () => assert.is(sum(2, 3), 5));`);
  const run = (body) => desk.ctl(["run", "--code", `const sum = (a, b) => ${body};`, "--tests", "sum.test.ts"]);
  assertHas(await run("a + b"), { code: 0, stdout: "PASS small\nPASS large\n2 passed, 0 failed\n" });
  const wrong = await run("2");
  assert.equal(wrong.code, 1);
  assert.match(wrong.stdout, /^PASS small\nFAIL large\n[^]*expected: 5[^]*^1 passed, 1 failed\n$/m);
  assert.equal((await run("process.exit(0)")).code, 1);
});

test("exec follows and cancels a run that an agent began", async () => {
  const id = await bench.start({ code: `console.log("é on \\x1b[2J"); ${NEVER_ENDS}`, timeout: 600_000 });
  const { text, isError: _, ...status } = await bench.printed(id, "\n");
  assert.deepEqual(await desk.json(["exec", "status", id]), status);
  assertHas(await desk.ctl(["exec", "status", id]), { code: 0, stdout: text });
  assert.equal((await desk.json(["exec", "status", id, "--offset", "2"])).output, "on \n");
  assert.deepEqual((await desk.json(["exec", "list", "--state", "running"])).map(({ executionId }) => executionId), [id]);
  assert.match((await desk.ctl(["exec", "list", "--limit", "1"])).stdout, new RegExp(`^ID +STATE.*\n${id} +running .*console\\.log.*\n$`));

  const bob = new Desk(daemon, BOB);
  for (const verb of ["status", "cancel"]) {
    assertHas(await bob.ctl(["exec", verb, id]), { code: 2, stdout: "", stderr: `error: Execution "${id}" not found\n` });
  }
  assert.deepEqual(await bob.json(["exec", "list"]), []);

  assertHas(await desk.ctl(["exec", "cancel", id]), { code: 0, stdout: `Execution ${id} cancelled. State: cancelled\n` });
  assert.equal((await bench.status(id)).state, "cancelled");
  assert.equal((await desk.ctl(["exec", "cancel", id])).code, 1);
});

test("--async prints an id that an agent can follow, and --wait gives all the output and the exit code", async () => {
  const { session, open } = await bench.session();
  const code = `console.log("on"); ${gate("go")} console.log("x".repeat(50_000)); process.exit(5);`;
  const id = (await desk.ctl(["run", "--async", "--session", session, "--timeout", "300", "--code", code])).stdout.trim();
  assert.equal((await bench.printed(id, "on")).state, "running");

  const left = desk.startCtl(["exec", "status", id, "--wait"]);
  const waiting = desk.startCtl(["exec", "status", id, "--wait", "--json"]);
  assert.equal((await desk.json(["exec", "status", id])).state, "running");
  await left.stop("SIGINT");
  open("go");
  const { code: exit, json } = await waiting.done;
  assert.deepEqual([exit, json.state, json.truncated, json.output.length], [5, "failed", false, 50_004]);
});

test("a script can be left running too", async () => {
  desk.write("main.ts", `console.log("from a file");`);
  const { executionId, sessionName } = await desk.json(["run", "--async", "--script", "main.ts"]);
  assertHas(await desk.json(["exec", "status", executionId, "--wait"]), { output: "from a file\n", sessionName });
  assertHas((await desk.json(["exec", "list"]))[0], { executionId, script: "main.ts", sessionName });
});

test("bad usage exits 2 and names the cause", async () => {
  const cases = [
    [["run"], /one of --script, --code and --cached/],
    [["run", "--code", "1", "--cached", "a"], /one of --script, --code and --cached/],
    [["run", "--cached", "a", "--save-as", "b"], /--save-as needs --code/],
    [["run", "--script", "a.ts", "--tests", "b.ts"], /--tests goes with/],
    [["run", "--code", "-", "--tests", "-"], /only one .* stdin/],
    [["run", "--tests", "absent.ts"], /--tests.*absent\.ts/],
    [["run", "--code", "-"], /not UTF-8/, Buffer.from("return 'é'", "latin1")],
    [["run", "--code", "-"], /UTF-16/, Buffer.from("return 1", "utf16le")],
    [["exec", "status"], /id is required/],
    [["exec", "status", "nonsense"], /not found/],
    [["exec", "list", "--state", "done"], /"done" is no state/],
    [["exec", "list", "--limit", "0"], /--limit/],
  ];
  for (const [args, cause, input] of cases) {
    const { code, stderr } = await desk.ctl(args, { input });
    assert.equal(code, 2, stderr);
    assert.match(stderr, cause);
  }
});
