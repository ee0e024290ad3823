// Runs as root in the guest that package.test.mjs boots. Each test builds on those before it.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { appendFileSync, globSync, readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { startImds } from "../support/imds.mjs";
import { run, waitFor } from "../support/process.mjs";

const POLICY = "/etc/sandy/policy.txtpb";
const INSTANCES =
  "<DescribeInstancesResponse><reservationSet><item><instancesSet><item><instanceId>i-0guest</instanceId></item></instancesSet></item></reservationSet></DescribeInstancesResponse>";

const as = (user) => ["--reuid", user, "--regid", user, "--init-groups", "--reset-env"];
const ctl = (user, ...args) => run("setpriv", [...as(user), "sandyctl", ...args], { cwd: `/home/${user}` });
const property = async (unit, name) => (await run("systemctl", ["show", "--value", "--property", name, unit])).stdout.trim();

async function sh(line) {
  const { code, stdout, stderr } = await run("bash", ["-o", "pipefail", "-c", line]);
  assert.equal(code, 0, `${line}: ${stdout}${stderr}`);
  return stdout;
}

before(() => sh("useradd --create-home --groups sandy member && useradd --create-home stranger"));
after(async () => console.log(await sh("journalctl --no-pager --unit 'sandy*' --lines 60")));

test("systemd accepts the units, and the socket starts the daemon", async () => {
  await sh("systemd-analyze verify --recursive-errors=no --man=no /lib/systemd/system/sandy*");
  await sh("systemctl stop sandyd.service");
  assert.equal((await ctl("member", "session", "list")).code, 0);
  assert.equal(await property("sandyd.service", "ActiveState"), "active");
  assert.equal(await property("sandy-audit-rotate.timer", "ActiveState"), "active");
  for (const unit of ["sandy-metrics.service", "sandy-mcp-http.service"]) assert.equal(await property(unit, "ActiveState"), "inactive");
});

test("the group has read-only AWS and nothing else, and doctor tells a stranger how to join", async () => {
  const doctor = await ctl("member", "doctor");
  assert.equal(doctor.code, 0, doctor.stdout);
  assert.match(doctor.stdout, /cgroups +ok +version 2/);
  assert.match((await ctl("stranger", "doctor")).stdout, /usermod -aG sandy stranger/);
  const codes = [];
  for (const action of ["ec2:DescribeInstances", "ec2:TerminateInstances", "list pods", "GET https://example.com/"]) {
    codes.push((await ctl("member", "policy", "explain", ...action.split(" "))).code);
  }
  assert.deepEqual(codes, [0, 3, 3, 3]);
});

test("after a reload, the example lists instances", async (t) => {
  const aws = await startStandIn(t, (_, response) => response.end(INSTANCES));
  const imds = await startImds(t, () => ({ accessKeyId: "AKIAGUEST", secretAccessKey: "secret" }));
  const policy = readFileSync(POLICY, "utf8").replace("access: READ_ONLY }", `access: READ_ONLY endpoint_override: "${aws.url}" } limits { memory_mb: 400 }`);
  writeFileSync(POLICY, `${policy} wrong`);
  assert.notEqual((await run("systemctl", ["reload", "sandyd"])).code, 0);
  writeFileSync(POLICY, policy);
  await sh("systemctl reload sandyd");

  const { json } = await ctl("member", "run", "--json", "--script", "/usr/share/doc/sandy/examples/ec2-inventory.ts", ...imds.flags);
  assert.equal(json.outcome, "ok", JSON.stringify(json));
  assert.match(readFileSync(globSync("/home/member/.sandy/*/output/instances.jsonl")[0], "utf8"), /i-0guest/);
  assert.match(aws.requests[0].headers.authorization, /AKIAGUEST/);
});

test("the memory limit holds, the service outlives that, and the journal says so", async () => {
  const pid = await property("sandyd.service", "MainPID");
  const { json } = await ctl("member", "run", "--json", "--timeout", "300", "--code", "return Buffer.alloc(600e6, 1).length");
  assert.equal(json.outcome, "out_of_memory", JSON.stringify(json));
  assert.equal(await property("sandyd.service", "MainPID"), pid);
  assert.notDeepEqual(globSync("/sys/fs/cgroup/system.slice/sandyd.service/sandy-*"), []);
  assert.match(await sh("journalctl --sync && journalctl --unit sandyd SANDY_USER=member SANDY_OUTCOME=out_of_memory"), new RegExp(json.runId));
});

test("the log rotates, and agrees with the heads in the journal", async () => {
  await sh("systemctl start sandy-audit-rotate.service && journalctl --sync");
  assert.equal(globSync("/var/lib/sandy/audit/*.jsonl").length, 1);
  await sh("journalctl -u sandyd --output cat --output-fields SANDY_AUDIT_HEAD | sandyctl audit verify --heads -");
  await sh("sandyctl key show >/tmp/host.pem");
  await sh("journalctl -u sandyd --output cat --output-fields SANDY_AUDIT_SIGNED_HEAD | sandyctl audit verify --heads - --key /tmp/host.pem");
});

test("metrics are served once they are switched on", async () => {
  appendFileSync(POLICY, 'metrics { readers: "sandy-metrics" }\n');
  await sh("systemctl reload sandyd && systemctl enable --now sandy-metrics");
  const reply = await waitFor("the exporter", () => fetch("http://127.0.0.1:9464/metrics").catch(() => {}));
  assert.match(await reply.text(), /^sandy_runs_finished_total\{outcome="out_of_memory"\} 1$/m);
});

test("a running shim works on through an upgrade, which keeps the policy", async (t) => {
  const shim = spawn("setpriv", [...as("member"), "sandy-mcp"], { cwd: "/home/member" });
  t.after(() => shim.kill());
  const lines = createInterface(shim.stdout)[Symbol.asyncIterator]();
  async function request(method, params) {
    shim.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method, params })}\n`);
    for (;;) {
      const { id, result } = JSON.parse((await lines.next()).value);
      if (id) return result;
    }
  }
  const printed = async (code) => (await request("tools/call", { name: "sandy_run_sandbox", arguments: { code, timeout: 120_000 } })).content[0].text;
  await request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } });
  assert.match(await printed("console.log(111 * 111)"), /12321/);

  const [pid, policy] = [await property("sandyd.service", "MainPID"), readFileSync(POLICY, "utf8")];
  await sh("dpkg --force-unsafe-io --install /opt/sandy.deb");
  assert.notEqual(await property("sandyd.service", "MainPID"), pid);
  assert.equal(readFileSync(POLICY, "utf8"), policy);
  assert.match(await printed("console.log(222 * 222)"), /49284/);
});

test("under the unit's hardening, the image's builder reaches its registry", async (t) => {
  const registry = await startStandIn(t, (_, response) => response.writeHead(404).end());
  writeFileSync("/etc/npmrc", `registry=${registry.url}\n`);
  appendFileSync(POLICY, 'grant { name: "root" users: "root" backends: NATIVE manage_images: true }\n');
  await sh("systemctl reload sandyd");
  const { stderr } = await run("sandyctl", ["image", "create", "--force"]);
  assert.ok(registry.requests.length > 0, stderr);
});

test("systemd restarts a killed daemon, and purging keeps the audit log", async () => {
  await sh("systemctl kill --kill-whom=main --signal=KILL sandyd");
  await waitFor("a restart", async () => (await property("sandyd.service", "NRestarts")) === "1");
  await sh("sandyctl audit verify && dpkg --purge sandy && test -s /var/lib/sandy/audit.jsonl && ! test -e /usr/bin/sandyd");
  assert.deepEqual(globSync("/sys/fs/cgroup/system.slice/sandyd.service"), []);
});
