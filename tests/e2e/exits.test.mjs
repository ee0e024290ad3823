// Every way for code to end gives the exit code and the last words that Node gives.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startDaemon } from "../support/daemon.mjs";
import { runnerFor } from "../support/snippets.mjs";

const alice = (await startDaemon({ after })).user();
const { snippet, script } = await runnerFor({ after }, alice);
const session = await alice.session();
const BYE = 'process.on("exit", (code) => console.log("bye", code));';

for (const [source, exitCode, stdout, stderr = /^$/] of [
  ['setTimeout(() => console.log("late"), 20);', 0, "late\n"],
  ["process.exitCode = 7;", 7, ""],
  ['process.once("beforeExit", () => setTimeout(() => console.log("more")));', 0, "more\n"],
  ['process.on("exit", async () => { await 0; console.log("last"); process.exitCode = 5; });', 5, "last\n"],
  [`${BYE} setInterval(() => {}, 1000); process.exit(258);`, 2, "bye 258\n"],
  ['process.on("exit", () => { process.exitCode = 9; }); process.exit(2);', 9, ""],
  ['setTimeout(() => { throw new Error("boom"); });', 1, "", /Error: boom[^]*Node\.js v24/],
  [`${BYE} void Promise.reject(new Error("lost"));`, 1, "bye 1\n", /Error: lost[^]*Node\.js v24/],
  ['process.on("uncaughtException", (error) => console.log(error.message)); throw new Error("caught");', 0, "caught\n"],
  ["await new Promise(() => {});", 13, "", /unsettled top-level await/],
]) {
  test(`a script: ${source}`, async () => {
    const result = await script(source, { session });
    assert.deepEqual([result.exitCode, result.stdout], [exitCode, stdout]);
    assert.match(result.stderr, stderr);
  });
}

for (const [code, exitCode, stdout] of [
  [`${BYE} setTimeout(() => console.log("not awaited"), 20);`, 0, "not awaited\nbye 0\n"],
  [`${BYE} process.exitCode = 7;`, 7, "bye 7\n"],
  [`${BYE} process.exit(3); console.log("after");`, 3, "bye 3\n"],
  [`${BYE} throw 1;`, 1, "bye 1\n"],
  ['process.on("unhandledRejection", (reason) => console.log(reason)); Promise.reject("seen");', 0, "seen\n"],
  ['process.exit = () => console.log("mocked"); process.exit(4); setInterval(() => {}, 1000).unref();', 0, "mocked\n"],
  ['process.stdout.write("x".repeat(1e6));', 0, "x".repeat(1e6)],
]) {
  test(`a snippet: ${code}`, async () => {
    const result = await snippet(code);
    assert.deepEqual([result.exitCode, result.stdout, result.stderr], [exitCode, stdout, ""]);
  });
}
