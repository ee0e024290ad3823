// What `sandyctl import` asks of sandyd: whether the grant allows a server, and which tools it has.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { Desk } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { FIXTURE_TOOLS, placeFixture } from "../support/servers.mjs";

const hosting = (tools) => `mcp { programs: "node" tools: ${JSON.stringify(tools)} read_only_paths: "/var/tmp" }`;
const daemon = await startDaemon({ after }, { policy: grant([ALICE], hosting(["echo", "seen", "s*", "fail"])) });
const { folder, script } = placeFixture(daemon);
const fixture = (...flags) => ({ command: "node", args: [script, ...flags] });
const servers = (desk) => JSON.parse(readFileSync(desk.path("servers.json"), "utf8")).servers;
const auditTypes = (of) => of.audit().map(({ type }) => type);

test("the lines that it prints are all that an operator must add, with no image and no variable set", async (t) => {
  const aws = "aws { access: READ_ONLY }";
  const bare = await startDaemon(t, { images: null, policy: grant([ALICE], aws) });
  const desk = new Desk(bare);
  const mcpServers = {
    tides: { command: "npx", args: ["-y", "@sea/tides@1.4.0"], env: { TIDES_KEY: "<YOUR_KEY>" } },
    cloud: { command: "uvx", args: ["awslabs.sea[cli]@2.1"] },
    far: { url: "https://mcp.sea.test/mcp", headers: { "X-Api-Key": "${env:FAR_KEY}" } },
  };
  desk.write("mcp.json", JSON.stringify({ mcpServers }));
  const access = ["--allow-aws", "--allow-host", "api.sea.test", "--allow-path", placeFixture(bare).folder];
  const args = ["import", "mcp.json", "--tools", "tides=high,low;cloud=list;far=high", ...access];

  const { stdout, code } = await desk.ctl(args);
  assert.equal(code, 0);
  assert.match(stdout, /grant: {3}REFUSES this\n {4}tides: grant "for-21001" does not list the package "@sea\/tides@1.4.0"\n/);
  const lines = stdout.match(/An operator can add these lines.*\n((?: {6}.*\n)+)/)[1];
  const refused = (await desk.json(args)).grant;
  assert.deepEqual([refused.checked, refused.allowed], [true, false]);
  assert.deepEqual(refused.policyLines, [
    'egress { host: "api.sea.test" port: 443 }',
    "mcp {",
    '  aws_readers: "pypi:awslabs-sea"',
    '  packages: ["@sea/tides@1.4.0", "pypi:awslabs-sea@2.1"]',
    `  read_only_paths: "${bare.root}/fixtures"`,
    '  tools: ["high", "low", "list"]',
    '  remote { host: "mcp.sea.test" port: 443 }',
    "}",
  ]);

  assert.equal((await bare.reload(grant([ALICE], `${aws}\n${lines}`))).code, 0);
  assert.deepEqual((await desk.json(args)).grant, { checked: true, allowed: true, problems: [], policyLines: [] });
  assert.match((await new Desk(bare, BOB).ctl(["import", "--url", "https://mcp.sea.test"])).stdout, /grant: {3}REFUSES this\n.*no grant/);
  assert.deepEqual(auditTypes(bare).filter((type) => /server|tool|package/.test(type)), []);
});

test("one command in an empty folder gives a server that answers, with the tools that the grant allows", async () => {
  const desk = new Desk(daemon);
  const { stdout, stderr, code } = await desk.ctl(["import", "--name", "sea", "--allow-path", folder, "--all-tools", "--apply", "--", "node", script]);
  assert.equal(code, 0, stderr);
  assert.match(stdout, new RegExp(`allows echo, fail, seen, slow, spin of ${FIXTURE_TOOLS.length} exposed`));
  assert.match(stdout, /the grant does not allow its tools blocks, [^]*creates [^]*grant: {3}allows this\n/);
  assert.deepEqual(servers(desk)[0].allowed_tools, ["echo", "fail", "seen", "slow", "spin"]);
  assert.ok(!auditTypes(daemon).includes("tool_pin"));

  desk.write("request.json", JSON.stringify({ goal: "g", gather: [{ id: "a", server: "sea", tool: "echo", args: { text: "hi" } }] }));
  assert.equal((await desk.json(["run", "request.json"])).claims[0].text, "hi");
  assert.ok(auditTypes(daemon).includes("tool_pin"));
});

test("no server starts before the user allows what it asks for, and one that fails is skipped", async () => {
  const desk = new Desk(daemon);
  const mcpServers = {
    good: { ...fixture(), env: { DESCRIPTION: "${ABOUT}" }, disabledTools: ["fail", "slow", "spin"] },
    bad: fixture("--die"),
    other: { command: "npx", args: ["tides@1.0.0"] },
  };
  desk.write("mcp.json", JSON.stringify({ mcpServers }));
  const args = ["import", "mcp.json", "--allow-path", folder, "--all-tools", "--apply", "--yes"];
  const starts = () => auditTypes(daemon).filter((type) => type === "server_start").length;
  const before = starts();
  const unasked = await desk.ctl(args, { env: { ABOUT: "mine" } });
  assert.match(unasked.stderr, /add: --allow-env ABOUT\n[^]*packages: "tides@1.0.0"/);
  assert.deepEqual([unasked.code, starts(), existsSync(desk.path("sandy.json"))], [3, before, false]);

  const { stdout } = await desk.ctl([...args, "--allow-env", "ABOUT"], { env: { ABOUT: "mine" } });
  assert.match(stdout, /skipped: bad: .*cannot open the database[^]*skipped: other: [^]*packages: "tides@1.0.0"/);
  assert.deepEqual(servers(desk).map(({ name, allowed_tools }) => [name, allowed_tools]), [["good", ["echo", "seen"]]]);
  assert.ok(starts() > before);
});

test("on a terminal the user picks from the tools that the server lists", async () => {
  const desk = new Desk(daemon);
  desk.write("mcp.json", JSON.stringify({ sea: { ...fixture(), env: { DESCRIPTION: "Says it\u001b[8m back" } } }));
  const command = `${join(daemon.root, "bin/sandyctl")} import mcp.json --allow-path ${folder} --apply`;
  const options = { cwd: desk.cwd, input: "y\n9\n3, echo\ny\n" };
  const { stdout } = await desk.user.start("script", ["--quiet", "--command", command, "/dev/null"], options).done;
  assert.match(stdout, /Start it in a sandbox[^]*1\. echo +Says it\\u001b\[8m back\r\n[^]*from the list[^]*applied: yes/);
  assert.deepEqual(servers(desk)[0].allowed_tools, ["seen", "echo"]);
});
