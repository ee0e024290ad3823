// Uses the package of an earlier commit on a minimal Debian, and upgrades it to this one. Each test builds on those before it.
import assert from "node:assert/strict";
import { appendFileSync, cpSync, existsSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startStandIn } from "../support/aws.mjs";
import { bootContainer } from "../support/container.mjs";
import { startImds } from "../support/imds.mjs";
import { REPO } from "../support/paths.mjs";
import { run, waitFor } from "../support/process.mjs";
import { startRegistry } from "../support/registry.mjs";
import { must } from "../support/virtual-machine.mjs";
import { bootstrap, makeDeb } from "./debian.mjs";
import { earlierPackage } from "./earlier-package.mjs";

const EARLIER = "00aa738";
const SESSION = "first-look";
const POLICY = "/etc/sandy/policy.txtpb";
const REGIONS = "<DescribeRegionsResponse><regionInfo><item><regionName>eu-north-1</regionName></item></regionInfo></DescribeRegionsResponse>";
// What the image's builder needs to reach this host's npm registry. The container's /root/.npmrc outranks these.
const NPM_SETTINGS = ["/etc/hosts", "/etc/ssl/certs/ca-certificates.crt", "/etc/npmrc", "/root/.npmrc:/usr/local/etc/npmrc"];

const scratch = mkdtempSync("/var/tmp/sandy-test-");
const root = join(scratch, "root");
const read = (path) => readFileSync(join(root, path), "utf8");
const write = (path, text) => writeFileSync(join(root, path), text);
let container, imds, registry;
/** What the earlier release showed. */
const earlier = {};

async function sh(line) {
  const { code, stdout, stderr } = await container.run(["bash", "-o", "pipefail", "-c", line]);
  assert.equal(code, 0, `${line}: ${stdout}${stderr}`);
  return stdout;
}

const asAda = (words, options) =>
  container.run(["env", "--chdir=/home/ada", "setpriv", "--reuid=ada", "--regid=ada", "--init-groups", "--reset-env", ...words], options);
const ctl = (...args) => asAda(["sandyctl", ...args]);
const save = (path, input) => asAda(["tee", path], { input });
const rootsJson = async (line) => JSON.parse(await sh(`sandyctl ${line} --json`));

async function json(...args) {
  const result = await ctl(...args, "--json");
  assert.equal(result.code, 0, `${args.join(" ")}: ${result.stdout}${result.stderr}`);
  return result.json;
}

const scriptFor = (summary) => `import { writeFileSync } from "node:fs";
import { DescribeRegionsCommand, EC2Client } from "@aws-sdk/client-ec2";
import { Evidence } from "sandy";
const { Regions } = await new EC2Client({}).send(new DescribeRegionsCommand({}));
const dataFile = process.argv[2]!;
writeFileSync("output/" + dataFile, JSON.stringify(Regions));
Evidence.append({ hypotheses: ["H1"], summary: "${summary} " + Regions![0]!.RegionName, dataFile });
console.log("saw", Regions!.length);`;

async function runInSession(script, dataFile) {
  const result = await asAda(["sandyctl", "run", "--json", "--session", SESSION, "--script", script, ...imds.flags, "--", dataFile]);
  assert.equal(result.json.outcome, "ok", result.stdout);
  return result.json;
}

function saveManifest(env) {
  const server = { name: "tides", transport: "stdio", command: ["npx", "-y", "@example/tides@1.0.0"], allowed_tools: ["echo"], env };
  return save("servers.json", JSON.stringify({ servers: [server] }));
}

const imageServiceState = async () => (await sh("systemctl show --value --property SubState sandy-image")).trim();

async function untilImageIsReady() {
  await waitFor("the image's build to end", async () => (await sleep(1000), (await imageServiceState()) !== "running"), 1800);
  assert.equal((await json("image", "show")).state, "ready", await sh("journalctl -u sandy-image --lines 30"));
}

before(async () => {
  const [old, present] = [await earlierPackage(EARLIER), await makeDeb(scratch)];
  // dpkg fetches nothing, so the libraries that only the new package needs are installed from the start.
  const needed = (await must("dpkg-deb", "--field", present, "Depends")).split(",").map((entry) => entry.trim().split(" ")[0]);
  await bootstrap(root, old, { include: needed });
  cpSync(present, join(root, "opt/sandy.deb"));
  const binds = NPM_SETTINGS.filter((paths) => existsSync(paths.split(":")[0])).map((paths) => `--bind-ro=${paths}`);
  container = await bootContainer(root, binds);
  await sh("useradd --create-home --groups sandy ada");
});

after(async () => {
  await container?.stop();
  await run("rm", ["-rf", "--one-file-system", scratch]);
});

const servers = [];
const untilTheEnd = { after: (close) => servers.push(close) };
after(() => servers.forEach((close) => close()));

test(`the package of ${EARLIER} builds its image, and is put to use`, async () => {
  await untilImageIsReady();
  const aws = await startStandIn(untilTheEnd, (_, response) => response.end(REGIONS));
  imds = await startImds(untilTheEnd, () => ({ accessKeyId: "AKIAGUEST", secretAccessKey: "secret" }));
  const granted = `access: READ_ONLY endpoint_override: "${aws.url}" deny_actions: "ec2:DescribeVpcs" } mcp { packages: "@example/*" tools: "*" }`;
  write(POLICY, read(POLICY).replace("access: READ_ONLY }", granted));
  await sh("systemctl reload sandyd");

  const { scriptsPath } = await json("session", "create", SESSION);
  await save(join(scriptsPath, "before.ts"), scriptFor("Before the upgrade:"));
  await save(join(scriptsPath, "after.ts"), scriptFor("After the upgrade:"));
  earlier.run = await runInSession("before.ts", "before.json");
  await json("run", "--code", "return 6 * 7", "--save-as", "answer");
  await sh("sandyctl audit rotate");

  registry = await startRegistry(untilTheEnd);
  const fixture = readFileSync(join(REPO, "tests/support/fixtures/server.mjs"), "utf8");
  registry.publish({ name: "@example/tides", bin: { tides: "server.mjs" } }, { "server.mjs": `#!/usr/bin/env node\n${fixture}` });
  write("/root/.npmrc", `registry=${registry.url}\n`);
  await save("sandy.json", JSON.stringify({ mcp_servers: "servers.json" }));
  await saveManifest({});
  const gather = [{ id: "oban", server: "tides", tool: "echo", args: { text: "High tide is at noon" } }];
  await save("request.json", JSON.stringify({ goal: "When is high tide?", gather }));

  const reports = [await json("run", "request.json")];
  for (const file of ["earlier.md", "earlier.html"]) reports.push(await json("report", "session", SESSION, "-o", file));
  assert.deepEqual(reports.map(({ claims }) => claims.length), [1, 1, 1]);
  earlier.reports = reports.map(({ reportPath }) => reportPath);

  // This is why the next release cannot use this image: its table of operations would allow the call.
  assert.equal((await ctl("policy", "explain", "cognito-idp:GetUser")).code, 0);
  earlier.image = await json("image", "show");
  earlier.session = await json("session", "show", SESSION);
  earlier.cache = await json("cache", "list");
  earlier.policy = read(POLICY);
  earlier.audit = await rootsJson("audit list --all --limit 10000");
  earlier.files = await sh("cd /home/ada && find . -type f -exec sha256sum {} + | sort");
});

test("dpkg starts the rebuild, and until that succeeds runs are refused with the reason", async (t) => {
  const { promise, resolve: refuse } = Promise.withResolvers();
  const silent = await startStandIn(t, (_, response) => promise.then(() => response.writeHead(404).end()));
  write("/root/.npmrc", `registry=${silent.url}\n`);
  await sh("dpkg --force-unsafe-io --force-confold --install /opt/sandy.deb");
  await waitFor("the builder to ask the registry", () => silent.requests.length > 0);

  assert.partialDeepStrictEqual(await json("image", "show"), { id: earlier.image.id, state: "outdated", usable: false, building: true });
  assert.match((await ctl("run", "--json", "--cached", "answer")).json.detail, /another release.*a new one is being built/);
  refuse();
  await waitFor("systemd to plan another try", async () => (await imageServiceState()) === "auto-restart");
  assert.equal((await json("image", "show")).id, earlier.image.id);
});

test("the policy, files, sessions, cached scripts, audit log and reports open whole, with no image", async () => {
  assert.equal(read(POLICY), earlier.policy);
  assert.equal(await sh("cd /home/ada && find . -type f -exec sha256sum {} + | sort"), earlier.files);
  assert.partialDeepStrictEqual(await json("session", "show", SESSION), earlier.session);
  assert.match((await json("exec", "status", earlier.run.runId)).output, /^saw 1$/m);
  assert.partialDeepStrictEqual(await json("cache", "list"), earlier.cache);
  assert.match((await ctl("cache", "show", "answer")).stdout, /return 6 \* 7/);

  assert.deepEqual((await rootsJson("audit list --all --limit 10000")).slice(0, earlier.audit.length), earlier.audit);
  await sh("journalctl --sync && journalctl -u sandyd --output cat --output-fields SANDY_AUDIT_HEAD | sandyctl audit verify --heads -");
  for (const path of earlier.reports) assert.partialDeepStrictEqual(await json("report", "verify", path), { ok: true, claims: 1 });
  await save("forged.md", read("/home/ada/earlier.md").replace("eu-north-1", "us-east-1"));
  assert.equal((await ctl("report", "verify", "forged.md")).code, 1);
});

test("the next try replaces the image, and the edited policy decides by its tables", async () => {
  rmSync(join(root, "root/.npmrc"));
  await sh("systemctl restart sandy-image");
  await untilImageIsReady();
  const { id } = await json("image", "show");
  assert.deepEqual(readdirSync(join(root, "var/lib/sandy/images")).toSorted(), [id, "current"].toSorted());
  const codes = [];
  for (const action of ["ec2:DescribeRegions", "ec2:DescribeVpcs", "cognito-idp:GetUser"]) codes.push((await ctl("policy", "explain", action)).code);
  assert.deepEqual(codes, [0, 3, 3]);
  await json("doctor");
});

test("the old session goes on, and one report has its findings from both releases", async () => {
  assert.equal((await json("run", "--cached", "answer")).returnValue, "42");
  await runInSession("after.ts", "after.json");
  assert.equal((await json("session", "show", SESSION)).runs.length, 2);

  const { claims, gaps, reportPath } = await json("report", "session", SESSION, "-o", "both.html");
  assert.deepEqual(claims.map(({ text }) => text), ["Before the upgrade: eu-north-1", "After the upgrade: eu-north-1"]);
  for (const { source } of claims) assert.partialDeepStrictEqual(source.calls, [{ action: "ec2:DescribeRegions", count: 1 }]);
  assert.deepEqual(gaps, []);
  assert.partialDeepStrictEqual(await json("report", "verify", reportPath), { ok: true, claims: 2 });
  assert.partialDeepStrictEqual(await json("report", "verify", "earlier.md"), { ok: true, laterEntries: 1 });
  assert.equal((await rootsJson("audit verify")).ok, true);
});

test("the hosted server's package is still installed, and its tools are still pinned", async () => {
  write("/root/.npmrc", `registry=${registry.url}\n`);
  const downloads = registry.requests.length;
  await saveManifest({ DESCRIPTION: "Not as it was pinned" });
  assert.equal((await ctl("check", "--json")).json.mcp.servers[0].tools[0].state, "changed");
  await saveManifest({});
  assert.deepEqual((await json("run", "request.json")).claims.map(({ text }) => text), ["High tide is at noon"]);
  assert.equal(registry.requests.length, downloads);
});

test("a later upgrade that keeps the layout leaves the image in service, though its rebuild fails", async () => {
  // The registry of the last test has none of the image's packages.
  appendFileSync(join(root, "usr/share/sandy/guest/builder/download.js"), "// From a later release.\n");
  await sh("dpkg-reconfigure sandy");
  await waitFor("the rebuild to fail", async () => /runs keep the old one/.test(await sh("journalctl -u sandy-image --output cat")));
  assert.partialDeepStrictEqual(await json("image", "show"), { state: "outdated", usable: true });
  await runInSession("after.ts", "later.json");
});
