// The config of MCP servers that a grant gives its remote users.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { chmodSync, globSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { startStandIn } from "../support/aws.mjs";
import { groupGrant, startRemote } from "../support/front.mjs";
import { configFiles, inlineServer, operatorFolder, printedBy } from "../support/grant-files.mjs";

const newValue = () => `pear-tree-${randomBytes(6).toString("hex")}`;
const VALUE = newValue();
const received = [];
const api = await startStandIn({ after }, (request, response) => response.end(String(received.push(request.headers["x-key"]))));

const files = operatorFolder({ after });
function writeServers(changes) {
  const entry = inlineServer("fixture", "server.mjs", { env: { SETTING: "${SETTING}" }, allowed_tools: ["echo", "env", "fetch"], ...changes });
  return files.project("servers", configFiles([entry], { report_output_dir: "/elsewhere", sandbox: { allowed_network: [`127.0.0.1:${api.port}`] } }));
}
const folder = writeServers();
const valueFile = files.secret("setting", `${VALUE}\n`);
const MCP = `egress { host: "127.0.0.1" port: ${api.port} }
  mcp { programs: "node" tools: "*" config: "${folder}/sandy.json" config_variable { name: "SETTING" file: "${valueFile}" } }`;
const people = { ada: { groups: ["sre"] }, di: { groups: ["bare"] } };
const { daemon, agent } = await startRemote({ after }, { people, grants: groupGrant("sre", MCP) + groupGrant("bare") });
const [ada, di] = [agent("ada"), agent("di")];

const request = (tool, args) => ({ goal: "test", gather: [{ id: "a", server: "fixture", tool, args }] });
async function gather(tool, args = {}) {
  const { claims, gaps, error } = await ada.call("sandy_gather", request(tool, args));
  return error ?? claims[0]?.text ?? gaps[0].detail;
}
const sendSetting = () => gather("fetch", { url: api.url, headers: { "x-key": "$SETTING" } });
const CALL = 'console.log(await require("sandy").mcp.call("fixture", "echo", { text: "hello" }).then(JSON.stringify, (error) => error.message))';

test("a remote user lists, calls and reports from the grant's servers", async () => {
  const status = await ada.call("sandy_status");
  assert.deepEqual([status.ok, status.mcp?.servers[0].name], [true, "fixture"], JSON.stringify(status));
  assert.deepEqual((await ada.call("sandy_access")).mcpServers, ["fixture"]);
  assert.equal(await gather("echo", { text: "hello" }), "hello");
  assert.match(await printedBy(ada, CALL), /"hello"/);

  const { reportPath } = await ada.call("sandy_report", { ...request("echo", { text: "a finding" }), report: { file: "found.md" } });
  assert.equal(reportPath, "/home/reports/found.md");
  assert.match((await ada.call("sandy_files", { path: reportPath })).text, /a finding/);
});

test("a grant with no config has no such tools, and says whom to ask", async () => {
  const toolsOf = async (user) => (await user.request("tools/list")).result.tools.map(({ name }) => name);
  assert.ok((await toolsOf(ada)).includes("sandy_gather") && !(await toolsOf(di)).includes("sandy_gather"));
  assert.match(await printedBy(di, CALL), /your grant has no config of MCP servers; ask an operator/);
});

test("a variable's value reaches the server, and no tool's result and no record", async () => {
  await sendSetting();
  assert.deepEqual(received, [VALUE]);
  const results = [
    await ada.call("sandy_report", request("env", {})),
    await ada.call("sandy_status"),
    await ada.call("sandy_access"),
    await printedBy(ada, "console.log(JSON.stringify(process.env))"),
  ];
  assert.match(results[0].claims[0].text, /"SETTING":"\[masked/);
  assert.ok(!JSON.stringify(results).includes(VALUE));
  for (const path of ["/variables/SETTING", "/home/../variables/SETTING", "/config/sandy.json"]) {
    assert.match((await ada.call("sandy_files", { path })).error, /is not a path in your files/);
  }
  const stored = globSync(join(daemon.stateDir, "**"), { exclude: (path) => path.endsWith("images") }).filter((path) => statSync(path).isFile());
  assert.ok(stored.some((path) => path.endsWith("found.md")));
  assert.deepEqual(stored.filter((path) => readFileSync(path).includes(VALUE)), []);
  assert.ok(!daemon.log.includes(VALUE));
});

test("an edited config and a rotated variable apply to the next call", async () => {
  const next = newValue();
  files.secret("setting", next);
  await sendSetting();
  assert.equal(received.at(-1), next);
  writeServers({ allowed_tools: ["env"] });
  assert.match(await gather("echo", { text: "hello" }), /allowed_tools|not allowed/);
  writeServers();
  assert.equal(await gather("echo", { text: "hello" }), "hello");
});

test("a file with the wrong mode is left out, which fails only the tools that need it", async () => {
  const cases = [
    [valueFile, 0o644, 0o600, /no usable config_variable named SETTING.*ask an operator/, /setting is open to users other than root/],
    [join(folder, "servers.json"), 0o666, 0o644, /"servers.json" is not in its folder or cannot be read; ask an operator/, /servers.json is writable by users other than root/],
    [join(folder, "sandy.json"), 0o600, 0o644, /"sandy.json" is not in its folder or cannot be read/, /sandy.json may hold a secret/],
  ];
  for (const [path, wrong, right, told, logged] of cases) {
    chmodSync(path, wrong);
    assert.match(await gather("echo", { text: "hello" }), told);
    assert.equal(await printedBy(ada, 'console.log("ran")'), "ran");
    assert.match(daemon.log, logged);
    chmodSync(path, right);
    assert.equal(await gather("echo", { text: "hello" }), "hello");
  }
});
