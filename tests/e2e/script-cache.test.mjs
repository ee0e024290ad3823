// Scripts that are saved under scriptName and run again by cached.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { after, test } from "node:test";

import { Desk } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { NEVER_ENDS, Workbench, assertHas } from "../support/workbench.mjs";

const daemon = await startDaemon({ after }, { policy: grant([ALICE, BOB]) });
const bench = await Workbench.open({ after }, new Desk(daemon));

const runsStarted = () => daemon.audit().filter(({ type }) => type === "run_start").length;
const valueOf = async (cached, who = bench) => (await who.call({ cached })).returnValue;

test("a success is saved and audited, and then runs in each mode", async () => {
  const code = "// Counts the pods.\nconst pods = 3;\nconsole.log(pods);";
  const sha256 = createHash("sha256").update(code).digest("hex");
  const saved = await bench.call({ code, scriptName: "count-pods" });
  assertHas(saved.cached, { name: "count-pods.ts", description: "Counts the pods.", contentHash: sha256.slice(0, 12) });
  const record = daemon.audit().find(({ type, run }) => type === "script_save" && run === saved.executionId);
  assert.deepEqual([record.data.name, record.scriptSha256], ["count-pods.ts", sha256]);

  const again = await bench.call({ cached: "count-pods" });
  assertHas(again, { success: true, output: "3\n", cachedScript: "count-pods.ts", cached: undefined });
  assert.match(again.text, /^Execution successful \[cached: count-pods\.ts] \(\d+ms\)/);
  const start = daemon.audit().find(({ run }) => run === again.executionId);
  assert.deepEqual([start.data.cached, start.scriptSha256], ["count-pods.ts", sha256]);

  assert.equal((await bench.call({ mode: "stream", cached: "count-pods.ts" })).output, "3\n");
  assert.equal((await bench.ended(await bench.start({ cached: "count-pods" }))).output, "3\n");
  assert.equal((await bench.call({ mode: "test", cached: "count-pods", tests: `test("n", () => assert.is(pods, 3));` })).summary.passed, 1);
});

test("a script is described by its opening comment, or else its first line", async () => {
  for (const [code, description] of [
    ["\uFEFF// Lists\r\n  //  pods.\r\nreturn 1; // Not this.\n// Nor this.", "Lists pods."],
    ["/**\n * Lists\n * pods. */ return 1; /* Not this. */", "Lists pods."],
    ["\n  const one =\t1;\nreturn one;", "const one = 1;"],
    ["// Clears \u001b[2J the screen.", "Clears \\u001b[2J the screen."],
    [`// ${"𝄞".repeat(300)}`, "𝄞".repeat(200)],
    ["/**/ return 1;", ""],
  ]) {
    assert.equal((await bench.call({ code, scriptName: "described" })).cached.description, description);
  }
});

test("a script cannot replace its description while it runs", async () => {
  // A frame of three bytes, which are a FromRunner whose description is "x". The real one is empty.
  const code = '/**/ require("node:fs").writeSync(3, Buffer.from([3, 0, 0, 0, 0x32, 1, 0x78]));';
  assert.equal((await bench.call({ code })).success, true, "the message is well formed");
  const refused = await bench.call({ code, scriptName: "redescribed" });
  assertHas(refused, { success: false, cached: undefined });
  assert.match(refused.error, /leave descriptor 3 alone/);
});

test("stream and async save too, and code with no name is not saved", async () => {
  assert.equal((await bench.call({ mode: "stream", code: "return 's'", scriptName: "by-stream" })).cached.name, "by-stream.ts");
  assert.equal((await bench.ended(await bench.start({ code: "return 'a'", scriptName: "by-async" }))).result.cached.name, "by-async.ts");
  assert.deepEqual([await valueOf("by-stream"), await valueOf("by-async")], ["s", "a"]);

  const before = await bench.desk.json(["cache", "list"]);
  await bench.call({ code: "return 'nameless'" });
  const renamed = await bench.call({ cached: "by-async", scriptName: "other" });
  assert.match(renamed.warnings[0], /scriptName was not used/);
  assert.deepEqual(await bench.desk.json(["cache", "list"]), before);
});

test("only a success saves or replaces", async () => {
  const failAll = async (scriptName) => {
    for (const more of [{ code: "throw 1" }, { code: "process.exit(2)" }, { code: "return (" }, { code: NEVER_ENDS, timeout: 1000 }]) {
      assertHas(await bench.call({ scriptName, ...more }), { success: false, isError: false, cached: undefined });
    }
    const executionId = await bench.start({ scriptName, code: NEVER_ENDS });
    assert.equal((await bench.call({ mode: "cancel", executionId })).success, true);
  };
  await failAll("report");
  assert.match((await bench.call({ cached: "report" })).error, /not found/);
  await bench.call({ scriptName: "report", code: "return 1" });
  await failAll("report");
  assert.equal(await valueOf("report"), "1");
  await bench.call({ scriptName: "report", code: "return 2" });
  assert.equal(await valueOf("report"), "2");
});

test("a name matches exactly; a miss suggests near ones and runs nothing", async () => {
  for (const scriptName of ["list-nodes", "list-nodes-wide"]) await bench.call({ scriptName, code: `return "${scriptName}"` });
  assert.equal(await valueOf("list-nodes"), "list-nodes");
  const before = runsStarted();
  for (const cached of ["list-node", "nodes", "LIST-NODES", "lsit-nodes", "list-nodes%", "../list-nodes"]) {
    const miss = await bench.call({ cached });
    assertHas(miss, { success: false, isError: true });
    assert.ok(miss.error.startsWith(`Cached "${cached}" not found. Did you mean list-nodes.ts`), miss.error);
  }
  const far = await bench.call({ mode: "async", cached: "zzzzzz" });
  assert.match(far.error, /^Cached "zzzzzz" not found\. Search with documentType "script"/);
  for (const command of ["show", "delete"]) {
    assert.match((await daemon.user().ctl("cache", command, "list-node")).stderr, /Did you mean list-nodes\.ts/);
    assert.match((await daemon.user(BOB).ctl("cache", command, "list-node")).stderr, /not found\. Search with/);
  }
  assert.equal(runsStarted(), before);
});

test("a name becomes a slug, and both spellings find the script", async () => {
  assert.equal((await bench.call({ scriptName: "My Script/../Name!", code: "return 7" })).cached.name, "my-script-name.ts");
  assert.deepEqual([await valueOf("my-script-name"), await valueOf("My Script/../Name!")], ["7", "7"]);
});

test("each user has a cache of their own, which outlasts sandyd", async (t) => {
  const bob = await Workbench.open(t, new Desk(daemon, BOB));
  await bench.call({ scriptName: "whose", code: "return 'alice'" });
  for (const cached of ["whose", "whoes"]) {
    const { error } = await bob.call({ cached });
    assert.match(error, /not found/);
    assert.doesNotMatch(error, /whose\.ts/);
  }
  assert.deepEqual(await bob.desk.json(["cache", "list"]), []);
  assert.equal((await bob.desk.ctl(["cache", "delete", "whose"])).code, 2);
  await bob.call({ scriptName: "whose", code: "return 'bob'" });

  await daemon.stop();
  await daemon.start();
  assert.deepEqual([await valueOf("whose"), await valueOf("whose", bob)], ["alice", "bob"]);
});

test("sandyctl saves, runs, shows and deletes the same scripts", async () => {
  const { desk } = bench;
  const code = "/* Greets. */\nreturn `hi ${process.argv[2] ?? 'you'}`;\n";
  const saved = await desk.ctl(["run", "--code", "-", "--save-as", "greet"], { input: code });
  assertHas(saved, { code: 0, stdout: "hi you\n", stderr: "[sandy] cached as greet.ts\n" });
  assert.equal(await valueOf("greet"), "hi you");
  assert.equal((await desk.ctl(["run", "--cached", "greet", "--", "all"])).stdout, "hi all\n");
  assert.equal((await desk.ctl(["cache", "show", "greet"])).stdout, code);
  assert.match((await desk.ctl(["cache", "list"])).stdout, /^greet\.ts .* Greets\.$/m);

  assertHas(await desk.ctl(["cache", "delete", "greet"]), { code: 0, stdout: "sandy: deleted greet.ts\n" });
  for (const args of [["run", "--cached", "greet"], ["cache", "show", "greet"], ["cache", "delete", "greet"]]) {
    const { code: exit, stderr } = await desk.ctl(args);
    assert.equal(exit, 2);
    assert.match(stderr, /"greet" not found/);
  }
});
