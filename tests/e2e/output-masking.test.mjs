// The second line of masking: secrets that a script has unpacked by itself, on their way out of its run.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";

import { Desk, Shim } from "../support/clients.mjs";
import { startDaemon } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";
import { assertHas } from "../support/workbench.mjs";

const TOKEN = `ghp_${randomBytes(18).toString("hex")}`;
const UNPACK = `const token = require("node:zlib").gunzipSync(Buffer.from("${gzipSync(TOKEN).toString("base64")}", "base64")).toString();`;

const daemon = await startDaemon({ after });
const desk = new Desk(daemon);
const shim = new Shim({ after }, desk);
await shim.initialize();
const sandbox = (args) => shim.call("sandy_run_sandbox", args);

test("every view of a run has the same masks, and counts them", async () => {
  const code = `${UNPACK}
    process.stdout.write("one " + token.slice(0, 10));
    await new Promise((done) => setTimeout(done, 50));
    process.stdout.write(token.slice(10) + " DB_POOL_MAX=2\\nlast " + token);
    console.error("postgres://app:s3cret@orders-db:5432/orders");
    return { token };`;
  const output = "one [masked] DB_POOL_MAX=2\nlast [masked]";
  const { stdout, stderr } = await desk.ctl(["run", "--code", code]);
  assert.equal(stdout, `${output}\n{"token":"[masked]"}\n`);
  assert.equal(stderr, "postgres://app:[masked]@orders-db:5432/orders\n[sandy] masked 4 secret values: output (4)\n");

  const live = await sandbox({ mode: "stream", code });
  assertHas(live.structuredContent, { output, returnValue: '{"token":"[masked]"}', masked: { output: 4 } });
  assert.match(live.content[0].text, /^\[sandy\] masked 4 secret values: output \(4\)$/m);
  const { executionId } = live.structuredContent;
  assertHas(await desk.json(["exec", "status", executionId]), { output, masked: { output: 4 } });
  assertHas((await sandbox({ mode: "status", executionId, outputOffset: 6 })).structuredContent, { output: output.slice(6), nextOutputOffset: output.length });
  assert.equal((await desk.json(["run", "--code", "console.log('plain')"])).masked, undefined);
});

test("errors, tests, progress and the file of a long output are masked", async () => {
  assert.match((await sandbox({ code: `${UNPACK} throw new Error("bad " + token)` })).structuredContent.error, /bad \[masked\]/);
  const tested = await sandbox({ mode: "test", tests: `${UNPACK} test("with " + token, () => { throw new Error(token) })` });
  assertHas(tested.structuredContent.tests[0], { name: "with [masked]", passed: false });

  const { name } = await desk.json(["session", "create"]);
  const code = `${UNPACK} require("sandy").progress(token); for (let i = 0; i < 2000; i++) console.log(token);`;
  const run = await desk.json(["run", "--session", name, "--code", code]);
  assert.deepEqual(run.masked, { output: 2001 });
  assert.equal(readFileSync(run.outputFile, "utf8"), `[--> [masked]\n${"[masked]\n".repeat(2000)}`);
  assert.ok(!shim.stdout.includes(TOKEN));
});

test("a word that is not yet complete is shown when the run ends", async () => {
  const code = `${UNPACK} process.stdout.write("whole\\nhalf " + token.slice(0, 20)); await new Promise((done) => setTimeout(done, 25_000));`;
  const { executionId } = (await sandbox({ mode: "async", code })).structuredContent;
  const output = async () => (await sandbox({ mode: "status", executionId })).structuredContent.output;
  assert.equal(await waitFor("the first line", output), "whole\nhalf ");
  await sandbox({ mode: "cancel", executionId });
  assert.equal(await output(), `whole\nhalf ${TOKEN.slice(0, 20)}`);
});

test("compressed output passes byte for byte, and the text in an archive is masked", async () => {
  const print = (bytes) => `process.stdout.write(Buffer.from("${bytes.toString("hex")}", "hex"))`;
  const packed = gzipSync(` ${TOKEN} ${randomBytes(2000).toString("hex")}`);
  await desk.user.start("sh", ["-c", `"${join(daemon.root, "bin/sandyctl")}" run --code '${print(packed)}' >out.gz`], { cwd: desk.cwd }).done;
  assert.deepEqual(readFileSync(desk.path("out.gz")), packed);

  const archive = Buffer.from(`${"app.log".padEnd(100, "\0")}${"0000644\0".repeat(8).padEnd(412, "\0")}token ${TOKEN}\n`);
  assert.match((await desk.json(["run", "--code", print(archive)])).output, /token \[masked\*+\]$/m);
});

test("evidence is masked before it is recorded, and so is the rest of a report", async () => {
  const { name, outputPath } = await desk.json(["session", "create"]);
  const code = `${UNPACK}
    require("node:fs").writeFileSync(process.env.SANDY_OUTPUT + "/hypotheses.json", JSON.stringify({ hypotheses: [{ id: "H1", statement: token + " has leaked" }] }));
    require("sandy").Evidence.append({ hypotheses: ["H1", "", token], summary: "The job logs " + token });`;
  assert.deepEqual((await desk.json(["run", "--session", name, "--code", code])).masked, { evidence: 2 });
  const words = { hypotheses: ["H1", "", "[masked]"], summary: "The job logs [masked]" };
  assertHas(daemon.audit().find(({ type }) => type === "evidence").data, words);
  assertHas(JSON.parse(readFileSync(join(outputPath, "evidence.jsonl"), "utf8")), words);

  const { structuredContent: report } = await shim.call("sandy_report_session", { session: name, format: "html", summary: `Rotate ${TOKEN}` });
  assert.deepEqual(report.notes, []);
  const page = readFileSync(report.reportPath, "utf8");
  assert.match(page, /Rotate \[masked\].*\[masked\] has leaked/s);
  assert.ok(!JSON.stringify([page, report, daemon.audit()]).includes(TOKEN));
  assert.equal((await desk.ctl(["report", "verify", report.reportPath])).code, 0);
});
