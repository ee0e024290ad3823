// sandy_shell, and what the results of runs put first.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { Desk } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { startMoto } from "../support/moto.mjs";
import { skipDebianTools } from "../support/tools.mjs";
import { Workbench, assertHas } from "../support/workbench.mjs";

const moto = await startMoto({ after }, "us-west-2", { checked: false });
const policy = grant(ALICE, `aws { access: READ_ONLY endpoint_override: "${moto.url}" }`);
const daemon = await startDaemon({ after }, { policy });
const desk = new Desk(daemon);
const { accessKeyId, secretAccessKey, sessionToken } = moto.credentials;
const keys = `aws_access_key_id = ${accessKeyId}\naws_secret_access_key = ${secretAccessKey}\naws_session_token = ${sessionToken}\n`;
desk.write(join(desk.user.home, ".aws/credentials"), `[prod]\n${keys}[dev]\n${keys}`);
const bench = await Workbench.open({ after }, desk);
const shell = (command, more, options) => bench.tool("sandy_shell", { command, ...more }, options);

/** The call that a message tells an agent to make. */
function callIn(message) {
  const [, tool, args] = message.match(/(\w+) (\{.*?\})/);
  return [tool, JSON.parse(args)];
}

test("the command in the server's instructions answers with no session, and a write is refused by name", { skip: skipDebianTools }, async () => {
  const { Instances } = await moto.call("ec2", "RunInstances", { ImageId: "ami-12c6146b", MinCount: 1, MaxCount: 1 });
  const [command] = bench.client.getInstructions().match(/^aws .*$/m);
  const result = await shell(command, { profile: "prod", region: "us-west-2" });
  assertHas(result, { output: `${Instances[0].InstanceId}\trunning\n`, exitCode: 0, account: "123456789012", sessionName: undefined });
  const write = await shell(`aws --profile prod ec2 terminate-instances --instance-ids ${Instances[0].InstanceId}`);
  assert.deepEqual([write.isError, write.outcome, write.refused[0].action], [false, "script_error", "ec2:TerminateInstances"]);
});

test("a failing command is an ordinary result, and a bad call is an error", async () => {
  assertHas(await shell("echo no >&2; exit 7"), { output: "[err] no\n", exitCode: 7, outcome: "script_error", isError: false, error: undefined });
  assertHas(await shell("sleep 600", { timeout: 200 }), { exitCode: 124, outcome: "timeout", isError: false });
  for (const [command, more, cause] of [
    [" \n", {}, /"command" is empty/],
    [undefined, {}, /"command" is required/],
    ["true", { session: "no-such-session" }, /no-such-session/],
    ["true", { profile: "absent" }, /unknown AWS profile.*dev.*prod/],
    ["true", { cmd: "true" }, /"cmd" is unknown/],
  ]) {
    const { isError, text } = await shell(command, more);
    assert.ok(isError, text);
    assert.match(text, cause);
  }
});

test("long output is cut, and the call that it names reads it all", async (t) => {
  const renamed = await Workbench.open(t, desk, ["--prodisco-names"]);
  const { output } = await renamed.tool("sandy_shell", { command: "seq 6000" });
  assert.match(output, /^1\n[^]*\n6000\n$/);
  const [tool, args] = callIn(output.match(/^\[sandy\] output cut.*/m)[0]);
  assert.equal(tool, "prodisco_runSandbox");
  let page = await renamed.tool(tool, args);
  let whole = page.output;
  while (page.truncated) whole += (page = await renamed.tool(tool, { ...args, outputOffset: page.nextOutputOffset })).output;
  assert.equal(whole, Array.from({ length: 6000 }, (_, index) => `${index + 1}\n`).join(""));
});

test("progress on stderr is progress, at once and in a status", async () => {
  const command = "sandy progress half way; echo warning >&2; echo done";
  const messages = [];
  await shell(command, {}, { onprogress: ({ message }) => messages.push(message) });
  assert.ok(messages.includes("half way"), String(messages));

  const started = await shell(command, { async: true });
  const status = await bench.tool(...callIn(started.message));
  assertHas(status, { executionId: started.executionId, output: "done\n", errorOutput: "warning\n", progress: ["half way"], truncated: false });
  assert.match(status.text, /^\$ sandy progress half way;[^]*^Progress:\nhalf way$/m);
});

test("a session keeps a command's files, and lists and reports show it as a command", async () => {
  const { session, outputPath } = await bench.session();
  const { runId } = await shell("echo 3 > count; sandy evidence --summary 'three' --data-file count", { session });
  assert.equal(readFileSync(join(outputPath, "count"), "utf8"), "3\n");
  const { executions, text } = await bench.call({ mode: "list" });
  assertHas(executions[0], { executionId: runId, language: "shell" });
  for (const shown of [text, (await desk.ctl(["exec", "list"])).stdout, (await desk.ctl(["session", "show", session])).stdout]) {
    assert.match(shown, new RegExp(`${runId}.* \\$ echo 3 > count;`));
  }
  const toOperator = (await daemon.user(0).ctl("session", "show", session, "--all")).stdout;
  assert.match(toOperator, new RegExp(`${runId} +\\(command\\)`));
  const { reportPath } = await bench.tool("sandy_report_session", { session });
  assert.match(readFileSync(reportPath, "utf8"), /source: `\(command\)` in run/);
  assert.equal((await desk.ctl(["report", "verify", reportPath])).code, 0);
});

test("sandy_run takes Python and shell scripts, and a cached script takes arguments", async () => {
  const { session } = await bench.session();
  for (const [script, content] of [["a.py", "import sys; print(sys.argv[1])"], ["a.sh", 'echo "$1"']]) {
    assert.equal((await bench.tool("sandy_run", { session, script, content, args: ["x y"] })).output, "x y\n");
  }
  assert.equal((await bench.call({ code: "return process.argv[2] * 2", scriptName: "double", args: ["2"] })).returnValue, "4");
  assert.equal((await bench.call({ cached: "double", args: [21] })).returnValue, "42");
});

test("the answer comes first, and the accounts of many regions take little room", async () => {
  const regions = (await moto.call("ec2", "DescribeRegions")).Regions.slice(0, 17).map(({ RegionName }) => RegionName);
  const code = `const { STS } = require("@aws-sdk/client-sts");
    for (const profile of ["prod", "dev"]) for (const region of process.argv.slice(2)) await new STS({ profile, region }).getCallerIdentity();
    console.log("the answer");`;
  const audit = await bench.call({ code, args: regions, profiles: ["prod", "dev"] });
  assert.deepEqual(audit.accounts.map((use) => [use.profile, use.region, use.regions]), ["prod", "dev"].map((name) => [name, regions[0], regions]));
  assert.ok(JSON.stringify(audit.accounts).length < 800);
  assert.match(audit.text, /^Execution successful \(\d+ms\)\n\nOutput:\nthe answer\n/);

  const command = await shell("echo the answer");
  assert.ok(command.text.startsWith('{"output":"the answer\\n"'), command.text);
  const streamed = await bench.call({ mode: "stream", code: "console.log('the answer')" });
  const fromCli = await desk.json(["sh", "-c", "echo the answer"]);
  for (const result of [audit, command, streamed, await bench.status(command.runId), fromCli]) {
    assert.deepEqual(Object.entries(result)[0], ["output", "the answer\n"]);
  }
  assert.equal(Object.keys(await bench.call({ mode: "test", tests: "test('t', () => {})" }))[0], "summary");
});
