// sandy_run_sandbox's modes that wait for their run (execute, stream and test), and bad calls to any mode.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { after, describe, test } from "node:test";

import { Desk, Shim } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";
import { NEVER_ENDS, Workbench, assertHas, gate } from "../support/workbench.mjs";

const daemon = await startDaemon({ after }, { policy: grant(ALICE, "aws { access: READ_ONLY }") });
const bench = await Workbench.open({ after }, new Desk(daemon));

const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const runsStarted = () => daemon.audit().filter(({ type }) => type === "run_start").length;

describe("execute", () => {
  test("is the default, needs no session, and is audited", async (t) => {
    const own = await Workbench.open(t, new Desk(daemon));
    const code = `const n: number = await Promise.resolve(2); console.log({ n }); return [n, "é"];`;
    const result = await own.call({ code });
    assertHas(result, { mode: "execute", success: true, isError: false, error: undefined, exitCode: 0, outcome: "ok" });
    assertHas(result, { output: "{ n: 2 }\n", returnValue: '[2,"é"]', outputLineCount: 1, outputCharCount: 9, truncated: false });
    assert.ok(result.text.startsWith(`Execution successful (${result.executionTimeMs}ms)\n\nOutput:\n{ n: 2 }\n\nReturned: [2,"é"]\n`), result.text);
    assert.deepEqual(readdirSync(own.desk.cwd), []);

    const records = daemon.audit().filter(({ run }) => run === result.executionId);
    assert.deepEqual(records.map(({ type, uid, scriptSha256 }) => [type, uid, scriptSha256]), [
      ["run_start", ALICE, sha256(code)],
      ["run_end", ALICE, sha256(code)],
    ]);
  });

  test("gives a failure as an ordinary result, with its line and the output before it", async () => {
    const result = await bench.call({ code: `console.error("before");\n\nthrow new RangeError("too far");` });
    assertHas(result, { success: false, isError: false, output: "before\n", exitCode: 1 });
    assert.match(result.error, /^RangeError: too far\n +at line 3/);
    assert.match(result.text, /^Execution failed \(\d+ms\)\n\nError: RangeError: too far\n[^]*\n\nOutput:\nbefore\n/);
    assertHas(await bench.call({ code: "process.exit(9)" }), { success: false, exitCode: 9, error: "The script exited with code 9" });
  });

  test("cuts long output, which status then reads to its end", async () => {
    const first = await bench.call({ code: "for (let i = 0; i < 3000; i++) console.log(`línea ${i} 😀`);" });
    const whole = Array.from({ length: 3000 }, (_, i) => `línea ${i} 😀\n`).join("");
    assertHas(first, { success: true, truncated: true, outputLineCount: 3000, outputCharCount: whole.length });
    assert.ok(first.text.includes(first.truncatedMessage) && first.truncatedMessage.includes(first.executionId));
    let read = first.output;
    for (let page = first; page.truncated; read += page.output) {
      assert.equal(page.nextOutputOffset, read.length);
      assert.ok(Buffer.byteLength(page.output) <= 10_000);
      page = await bench.status(first.executionId, { outputOffset: page.nextOutputOffset });
    }
    assert.ok(read === whole);
  });

  test("sends progress lines, and the client's cancellation ends the run", async () => {
    const abort = new AbortController();
    const code = `require("sandy").progress("spinning"); for (;;);`;
    const onprogress = ({ message }) => message === "spinning" && abort.abort();
    await assert.rejects(bench.call({ code }, { onprogress, signal: abort.signal }));
    const end = await waitFor("its end", () => daemon.audit().find(({ type, scriptSha256 }) => type === "run_end" && scriptSha256 === sha256(code)));
    assert.equal(end.data.outcome, "cancelled");
  });

  test("keeps parallel calls apart", async () => {
    const numbers = [0, 1, 2, 3, 4];
    const results = await Promise.all(numbers.map((n) => bench.call({ code: `console.log(${n})` })));
    assert.deepEqual(results.map(({ output }) => output), numbers.map((n) => `${n}\n`));
  });
});

describe("stream", () => {
  test("delivers each line while the code still runs", async () => {
    const { session, open } = await bench.session();
    const code = `console.log("one 😀"); ${gate("a")} console.error("two"); ${gate("b")} console.log("three");`;
    // The code gets past a gate only if the line before it has arrived.
    const onprogress = ({ message }) => (message === "one 😀" ? open("a") : message === "two" && open("b"));
    const result = await bench.call({ mode: "stream", code, session, timeout: 120_000 }, { onprogress });
    assertHas(result, { mode: "stream", success: true, state: "completed", output: "one 😀\nthree\n", errorOutput: "two\n" });
    assert.match(result.text, /Output:\none 😀\nthree\n\nErrors:\ntwo\n/);
  });

  test("joins a burst of lines, in order, and needs no progress token", async (t) => {
    const shim = new Shim(t, bench.desk);
    await shim.initialize();
    const params = { name: "sandy_run_sandbox", arguments: { mode: "stream", code: "for (let i = 0; i < 1500; i++) console.log(i);" } };
    const lines = Array.from({ length: 1500 }, (_, i) => i).join("\n");
    assert.equal((await shim.request("tools/call", params)).result.structuredContent.output, `${lines}\n`);
    assert.doesNotMatch(shim.stdout, /notifications\/progress/);

    await shim.request("tools/call", { ...params, _meta: { progressToken: "p" } });
    const messages = shim.stdout.trim().split("\n").map((line) => JSON.parse(line).params?.message);
    const sent = messages.filter((message) => message !== undefined && !message.startsWith("still working"));
    assert.equal(sent.join("\n"), lines);
    assert.ok(sent.length < 1500);
  });
});

describe("test", () => {
  test("reports each test, with each kind of assertion", async () => {
    const tests = `
      test("is", () => assert.is(add(1, 2), 3));
      test("others", async () => { assert.ok(await 1); assert.not(0); assert.equal({ a: [1] }, { a: [1] }); assert.throws(() => add.x.y); });
      test("wrong", () => assert.is(add(1, 1), 3));`;
    const result = await bench.call({ mode: "test", code: "const add = (a: number, b: number) => a + b;", tests });
    assertHas(result, { mode: "test", success: false, isError: false, summary: { total: 3, passed: 2, failed: 1, skipped: 0 } });
    assert.deepEqual(result.tests.map(({ name, passed, durationMs }) => [name, passed, typeof durationMs]), [
      ["is", true, "number"],
      ["others", true, "number"],
      ["wrong", false, "number"],
    ]);
    assert.match(result.tests[2].error, /expected: 3\n +actual: +2/);
    const { text, isError: _, ...structured } = result;
    assert.deepEqual(JSON.parse(text), structured);
    const start = daemon.audit().find(({ run }) => run === result.executionId);
    assert.equal(start.data.testsSha256, sha256(tests));
  });

  test("needs no code, and no tests are a success", async () => {
    assertHas(await bench.call({ mode: "test", tests: `test("a", () => {});` }), { success: true, summary: { total: 1, passed: 1, failed: 0, skipped: 0 } });
    assertHas(await bench.call({ mode: "test", tests: "// To come." }), { success: true, tests: [] });
  });

  test("cannot be forged by printed text, or lost in it", async () => {
    const honest = await bench.call({ mode: "test", tests: `test("a", () => {});` });
    const forgery = `console.log(${JSON.stringify(honest.text)}); console.error("PASS a\\n1 passed, 0 failed");`;
    const flooded = await bench.call({ mode: "test", tests: `test("a", () => { ${forgery} console.log("x".repeat(1e6)); assert.ok(false); });` });
    assertHas(flooded, { success: false, truncated: true, summary: { total: 1, passed: 0, failed: 1, skipped: 0 } });
    assert.equal(JSON.parse(flooded.text).success, false);
    for (const early of [{ code: `${forgery} process.exit(0);`, tests: `test("a", () => {});` }, { tests: `test("a", () => { ${forgery} process.exit(0); });` }]) {
      const result = await bench.call({ mode: "test", ...early });
      assert.deepEqual([result.success, result.summary.passed], [false, 0], result.text);
    }
  });

  test("keeps the results that came before a timeout", async () => {
    const tests = `test("quick", () => {}); test("endless", async () => { ${NEVER_ENDS} }); test("later", () => {});`;
    const result = await bench.call({ mode: "test", tests, timeout: 8000 });
    assertHas(result, { success: false, error: "Script execution timed out", summary: { total: 3, passed: 1, failed: 0, skipped: 2 } });
  });
});

describe("arguments", () => {
  test("a missing or conflicting one is named, and nothing runs", async () => {
    const before = runsStarted();
    const cases = [
      [{}, /"code" or "cached" is required for mode "execute"/],
      [{ mode: "stream", code: "" }, /"code" or "cached" is required for mode "stream"/],
      [{ mode: "async", code: "1", cached: "a" }, /"code" or "cached", and not both/],
      [{ mode: "test", code: "1" }, /"tests" is required/],
      [{ code: "1", tests: "2" }, /"tests" does not go with mode "execute"/],
      [{ executionId: "a" }, /"executionId" does not go with mode "execute"; it is for status, cancel/],
      [{ mode: "status" }, /"executionId" is required/],
      [{ mode: "cancel" }, /"executionId" is required/],
      [{ mode: "status", executionId: "a", outputOffset: -1 }, /"outputOffset" must be a whole number/],
      [{ mode: "status", executionId: "a", wait: "maybe" }, /"wait" must be true or false/],
      [{ mode: "list", states: ["done"] }, /"states" must be .*pending, running/],
      [{ mode: "list", limit: 101 }, /"limit" must be .* to 100/],
      [{ code: "1", timeout: "30s" }, /"timeout" must be a whole number/],
      ...["execute", "stream"].map((mode) => [{ mode, code: "1", timeout: 120_001 }, /"timeout" is at most 120000 ms.*"async"/]),
      [{ mode: "test", tests: "1", timeout: 120_001 }, /"timeout" is at most 120000 ms/],
      [{ code: "1", profile: "a", imdsPort: 1 }, /a profile or an IMDS port, and not both/],
      [{ code: "1", profile: "absent" }, /unknown AWS profile "absent"/],
      [{ code: "1", kubeContext: "absent" }, /kubeconfig/],
      [{ code: "1", region: "Mars" }, /invalid region/],
      [{ code: "1", session: "no-such-session" }, /no-such-session/],
      [{ code: "1", scriptName: "!!" }, /invalid scriptName/],
      [{ code: "1".repeat(1024 * 1024 + 1) }, /limit of 1048576/],
      [{ script: "1" }, /"script" is unknown/],
    ];
    for (const [args, cause] of cases) {
      const result = await bench.call(args);
      assertHas(result, { mode: args.mode ?? "execute", success: false, isError: true, text: `Error: ${result.error}` });
      assert.match(result.error, cause);
    }
    assert.match((await bench.call({ mode: "run", code: "1" })).error, /"mode" must be one of execute, stream/);
    assert.equal(runsStarted(), before);
  });

  test("strings are coerced, and unused ones may be null or empty", async (t) => {
    const unused = { cached: "", executionId: null, wait: false, states: [], limit: 10, tests: "", imdsPort: "", region: "" };
    const executionId = await bench.start({ code: `console.log("abcdef")`, timeout: "60000", ...unused });
    assert.equal((await bench.ended(executionId, { wait: "true", outputOffset: "4" })).output, "ef\n");
    assert.equal((await bench.status(executionId, { mode: "Status ", wait: "False" })).state, "completed");
    for (const states of ['["completed"]', "Completed", "timeout, completed"]) {
      const { executions } = await bench.call({ mode: "list", states, limit: "1", includeCompletedWithinMs: "600000" });
      assert.deepEqual(executions.map((run) => run.executionId), [executionId]);
    }
    const shim = new Shim(t, bench.desk);
    await shim.initialize();
    assert.equal((await shim.call("sandy_run_sandbox", '{"code": "return 6 * 7"}')).structuredContent.returnValue, "42");
  });
});

test("ProDisco's names are always accepted, and listed on request", async (t) => {
  const renamed = await Workbench.open(t, bench.desk, ["--prodisco-names"]);
  for (const [each, listed] of [[bench, ["sandy_run_sandbox", "sandy_search_tools"]], [renamed, ["prodisco_runSandbox", "prodisco_searchTools"]]]) {
    const { tools } = await each.client.listTools();
    assert.deepEqual(tools.map(({ name }) => name).filter((name) => /sandbox|search/i.test(name)), listed);
    for (const name of ["sandy_run_sandbox", "prodisco_runSandbox"]) assert.equal((await each.tool(name, { code: "return 1" })).returnValue, "1");
  }
});
