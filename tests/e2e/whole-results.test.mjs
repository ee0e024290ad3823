// What a run gives back is whole, or says where the rest is.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { Desk } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { Workbench } from "../support/workbench.mjs";

const upstream = await startStandIn({ after }, (_, response) => response.end("a reply\n"));
const policy = grant(ALICE, `egress { host: "wiki.test" port: 80 connect_to: "127.0.0.1:${upstream.port}" }`);
const daemon = await startDaemon({ after }, { policy });
const user = daemon.user();
const snippet = async (code, ...flags) => (await user.ctl("run", "--json", "--code", code, ...flags)).json;

test("a pipe gets a returned value as JSON, however large", async () => {
  for (const length of [1, 100_000]) {
    const { stdout } = await user.ctl("run", "--code", `return Array.from({ length: ${length} }, () => ({ id: "x" }))`);
    assert.equal(JSON.parse(stdout).length, length);
  }
});

test("an agent reads a long returned value in pages", async (t) => {
  const bench = await Workbench.open(t, new Desk(daemon));
  let verdict = await bench.call({ code: "return Array.from({ length: 3000 }, (_, i) => `😀 ${i}`)" });
  const { executionId } = verdict;
  assert.match(verdict.truncatedMessage, /returnValueOffset \d+/);
  let text = verdict.returnValue;
  while (verdict.nextReturnValueOffset !== undefined) {
    verdict = (await bench.status(executionId, { returnValueOffset: verdict.nextReturnValueOffset })).result;
    text += verdict.returnValue;
  }
  assert.deepEqual(JSON.parse(text), Array.from({ length: 3000 }, (_, i) => `😀 ${i}`));
});

test("a C1 control character takes nothing else with it", async () => {
  assert.equal((await snippet(String.raw`console.log("a\u009db \u009bc")`)).output, "ab c\n");
});

test("refusals past the fiftieth are counted", async () => {
  const { refused } = await snippet('for (let i = 0; i < 60; i++) await fetch("http://wiki.test/" + i, { method: "PUT" });');
  assert.deepEqual([refused.length, refused[50].count], [51, 10]);
  assert.match(refused[50].reason, /sandyctl audit list --run/);
});

test("neither an idle connection nor an unread reply holds a run", async () => {
  const code = `const get = () => new Promise((done) => require("http").get("http://wiki.test/", done));
    await (await fetch("http://wiki.test/")).text();
    await fetch("http://wiki.test/");
    const late = await get();
    setTimeout(() => late.pipe(process.stdout), 100);
    return (await get()).statusCode;`;
  const { outcome, output, returnValue } = await snippet(code, "--timeout", "20");
  assert.deepEqual([outcome, output, returnValue], ["ok", "a reply\n", "200"]);
});

test("an unreadable folder in the output is named", async () => {
  const { detail } = await user.run('import { mkdirSync } from "node:fs"; mkdirSync("output/closed", { mode: 0 });');
  assert.match(detail, /output\/closed" cannot be read/);
});

test("a script's path may reach its session through a symlink, and code is not taken for a file", async () => {
  const session = await user.session({ "main.ts": "console.log(1)" });
  const link = join(daemon.root, "linked-home");
  symlinkSync(user.home, link);
  assert.equal((await user.runScript(session, join(session.scriptsPath.replace(user.home, link), "main.ts"))).output, "1\n");
  assert.match((await user.ctl("run", "return 1")).stderr, /put --code before it/);
});

test("listings that nobody reads hold up neither the user's other calls nor a stop", async (t) => {
  const long = "x".repeat(1900);
  await snippet(`for (let i = 0; i < 4000; i++) await fetch("http://wiki.test/${long}", { method: "PUT" });`, "--timeout", "300");
  const { command, args, ...options } = user.command("sandyctl", ["audit", "list", "--json"]);
  const pagers = Array.from({ length: 3 }, () => spawn(command, args, options));
  t.after(() => pagers.map((pager) => pager.kill("SIGKILL")));
  await Promise.all(pagers.map((pager) => once(pager.stdout, "readable")));
  assert.equal((await user.ctl("audit", "verify", "--json")).json.ok, true);
  assert.equal((await daemon.stop("SIGTERM")).code, 0);
  assert.ok(pagers.every((pager) => pager.exitCode === null));
});
