// The conformance suite: the same promises on every back end. A guest under TCG takes many seconds to start Node, so
// each run checks all that it can.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { chownSync, readFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { assertRefused, probe, startStandIn } from "../support/aws.mjs";
import { BACKENDS, startDaemonOn } from "../support/backends.mjs";
import { Desk } from "../support/clients.mjs";
import { ALICE, BOB, keepSandboxesReady } from "../support/daemon.mjs";
import { sessionOnFuse, skipFuse } from "../support/fuse.mjs";
import * as host from "../support/host.mjs";
import { startImds } from "../support/imds.mjs";
import { skipKubernetes, startKubernetes } from "../support/kubernetes.mjs";
import { startMoto } from "../support/moto.mjs";
import { BUILD } from "../support/paths.mjs";
import { run, waitFor } from "../support/process.mjs";
import { skipSlow } from "../support/quick.mjs";
import { configOf, fixtureServer, folderAt, hostingAs, mcpGrant, placeFixture } from "../support/servers.mjs";
import { runnerFor } from "../support/snippets.mjs";
import { NEVER_ENDS, Workbench, assertHas } from "../support/workbench.mjs";

keepSandboxesReady();

const sha256 = (data) => createHash("sha256").update(data).digest("hex");
const read = (...path) => readFileSync(join(...path), "utf8");
const BULK = Buffer.alloc(3_000_000, "0123456789abcdefg");
const SLOW_MS = 120_000;

const [moto, cluster] = await Promise.all([startMoto({ after }), skipKubernetes ? undefined : startKubernetes({ after })]);
await moto.call("sqs", "CreateQueue", { QueueName: "orders" });
const imds = await startImds({ after }, () => moto.credentials);
const api = await startStandIn({ after }, async (request, response) => {
  response.end(request.method === "POST" ? sha256(Buffer.concat(await request.toArray())) : BULK);
});

const GRANTS = {
  [ALICE]: `aws { access: READ_ONLY endpoint_override: "${moto.url}" }
    kubernetes { server: "${cluster?.url ?? "https://127.0.0.1:1"}" access: READ_ONLY }
    egress { host: "bulk.test" port: 80 methods: ["GET", "POST"] connect_to: "127.0.0.1:${api.port}" }
    ${mcpGrant('writable_paths: "/var/tmp" programs: "/usr/bin/sh"')}`,
  [BOB]: "limits { memory_mb: 160 cpu_percent: 90 output_mb: 8 requests: 5 }",
};
const FS = 'import * as fs from "node:fs";';

async function scripts({ alice, daemon, backend }) {
  const session = await alice.session({
    "twice.ts": "export const twice = (n: number): number => 2 * n;",
    "main.ts": `${FS} import * as os from "node:os"; import { Evidence } from "sandy"; import { twice } from "./twice.js";
      fs.mkdirSync("output/a/b", { recursive: true });
      fs.writeFileSync("output/a/b/draft", fs.readFileSync("output/given", "utf8") + twice(21));
      fs.renameSync("output/a", "output/c");
      fs.appendFileSync("output/c/b/draft", "!");
      fs.renameSync("output/c/b/draft", "output/c/b/data");
      fs.rmSync("output/given");
      Evidence.append({ hypotheses: [], summary: "it is 42", dataFile: "c/b/data" });
      const code = (attempt: () => unknown) => { try { attempt(); return "ok"; } catch (error: any) { return error.code; } };
      const writes = ["/tmp/x", os.homedir() + "/x", "scripts/x", "/x", "/node_modules/x"].map((path) => code(() => fs.writeFileSync(path, "")));
      const hidden = ["/usr", "/host", "/sys/fs", "/dev/shm", "/dev/kvm", "/sandy/vm", "${daemon.socket}"].filter((path) => fs.existsSync(path));
      console.error(JSON.stringify({ writes, hidden, listed: fs.readdirSync("output"), args: process.argv.slice(2), host: os.hostname(),
        interfaces: Object.keys(os.networkInterfaces()), drift: Math.round((Date.now() - fs.statSync("output/c").mtimeMs) / 60_000) }));
      for (let i = 0; i < 400; i++) console.log(String(i).padEnd(999));
      process.exit(7);`,
  });
  alice.write(join(session.outputPath, "given"), "answer ");
  const { code, stdout, stderr } = await alice.startScript(session, "main.ts", "--", "a b").done;
  assert.equal(code, 7, stderr);
  assert.ok(stdout === Array.from({ length: 400 }, (_, i) => `${String(i).padEnd(999)}\n`).join(""), "all that was printed, in order");
  assert.deepEqual(JSON.parse(stderr.match(/^\{.*/m)[0]), {
    writes: ["ok", "ok", "EROFS", "EROFS", "EROFS"],
    hidden: [],
    listed: ["c", "evidence.jsonl"],
    args: ["a b"],
    host: "sandy",
    interfaces: ["lo"],
    drift: 0,
  });
  assert.equal(read(session.outputPath, "c/b/data"), "answer 42!");
  assert.equal(statSync(join(session.outputPath, "c/b/data")).uid, ALICE);
  const record = (wanted) => daemon.audit().find(({ type, session: name }) => type === wanted && name === session.name).data;
  assert.deepEqual([record("run_start").backend, record("evidence").dataSha256], [backend.name, sha256("answer 42!")]);
}

async function network({ alice }) {
  const seen = await probe(
    alice,
    `import { createHash } from "node:crypto";
    import { CreateQueueCommand, ListQueuesCommand, SQSClient } from "@aws-sdk/client-sqs";
    const sqs = new SQSClient();
    await see("read", sqs.send(new ListQueuesCommand()).then(({ QueueUrls }) => QueueUrls!.map((url) => url.split("/").pop())));
    await see("write", sqs.send(new CreateQueueCommand({ QueueName: "more" })));
    await see("secret", sqs.config.credentials().then(({ secretAccessKey }) => secretAccessKey));
    const body = Buffer.from(await (await fetch("http://bulk.test/")).arrayBuffer());
    await see("down", Promise.resolve(createHash("sha256").update(body).digest("hex")));
    await see("up", fetch("http://bulk.test/", { method: "POST", body }).then((reply) => reply.text()));
    await see("name", fetch("https://other.invalid/"));
    await see("host", fetch("http://127.0.0.1:${api.port}/"));`,
    ...imds.flags,
  );
  assert.deepEqual(seen.read, { value: ["orders"] });
  assertRefused(seen.write, /sqs:CreateQueue/);
  assert.ok(seen.secret.value && seen.secret.value !== moto.credentials.secretAccessKey);
  assert.deepEqual([seen.down.value, seen.up.value], [sha256(BULK), sha256(BULK)]);
  assert.deepEqual([seen.name.code, seen.host.code], ["ENOTFOUND", "ECONNREFUSED"]);
}

async function kubernetes({ alice }) {
  cluster.writeKubeconfig(alice);
  const seen = await probe(
    alice,
    `import * as k8s from "@kubernetes/client-node";
    const config = new k8s.KubeConfig();
    config.loadFromDefault();
    const core = config.makeApiClient(k8s.CoreV1Api);
    await see("read", core.readNamespace({ name: "default" }).then(({ metadata }) => metadata!.name));
    await see("write", core.createNamespace({ body: { metadata: { name: "mine" } } }));
    await see("token", Promise.resolve(config.getCurrentUser()!.token));`,
    "--kube-context",
    "test",
  );
  assert.deepEqual([seen.read.value, seen.write.code], ["default", 403]);
  assert.ok(seen.token.value && !cluster.tokens.includes(seen.token.value));
}

async function modes({ daemon }, t) {
  const bench = await Workbench.open(t, new Desk(daemon));
  const call = (args, options) => bench.call({ timeout: SLOW_MS, ...args }, options);
  assertHas(await call({ code: "console.log(1); return 6 * 7", scriptName: "answer" }), { success: true, output: "1\n", returnValue: "42" });
  const lines = [];
  const streamed = await call({ mode: "stream", cached: "answer" }, { onprogress: ({ message }) => lines.push(message) });
  assert.deepEqual([streamed.returnValue, lines.filter((line) => !line.startsWith("still working"))], ["42", ["1"]], streamed.text);
  const tests = 'test("a", () => assert.is(1, 1)); test("b", () => assert.is(1, 2));';
  assertHas(await call({ mode: "test", tests }), { summary: { total: 2, passed: 1, failed: 1, skipped: 0 } });

  const id = await bench.start({ code: `console.log("waiting"); ${NEVER_ENDS}`, timeout: SLOW_MS });
  await bench.printed(id, "waiting");
  assert.ok((await bench.call({ mode: "list" })).executions.some(({ executionId }) => executionId === id));
  assertHas(await bench.call({ mode: "cancel", executionId: id }), { success: true });
  assertHas(await bench.ended(id), { state: "cancelled", output: "waiting\n" });
}

async function hosting({ alice, daemon }, t) {
  const { gather } = await hostingAs(t, alice);
  const folder = join(alice.home, "notes");
  alice.write(join(folder, "old"), "kept");
  const server = fixtureServer(daemon, { folders: [folderAt(folder)], timeoutMs: SLOW_MS });
  chownSync(placeFixture(daemon).folder, ALICE, ALICE); // The grant makes it writable too.
  const write = (path) => ["write", { path, content: "new" }];
  const calls = [["read", { path: `${folder}/old` }], write(`${folder}/new`), write("/sandy/x"), ["read", { path: "/etc/shadow" }], ["fetch", { url: "http://other.invalid/" }]];
  const answers = (await gather(configOf(server), ...calls)).map(({ text, detail }) => text ?? detail.match(/E[A-Z]{4,}|fetch failed/)?.[0] ?? detail);
  assert.deepEqual(answers.slice(0, 4), ["kept", "written", "EROFS", "ENOENT"]);
  assert.match(answers[4], /ENOTFOUND|fetch failed/);
  assert.deepEqual([read(folder, "new"), statSync(join(folder, "new")).uid], ["new", ALICE]);

  const program = { name: "shell", program: "/usr/bin/sh", args: ["-c", "uname -n >&2; touch /usr/x; exit 3"], allowedTools: ["a"], timeoutMs: SLOW_MS };
  const [failed] = await gather(configOf(program), ["a"]);
  assert.match(failed.detail, /sandy\n.*Read-only file system/);
}

const SO_FAR = `${FS} console.log("so far"); fs.writeFileSync("output/kept", "yes");`;

function assertStopped(result, outcome, detail) {
  assert.equal(result.outcome, outcome, JSON.stringify(result).slice(0, 1000));
  assert.match(result.detail, detail);
  assert.match(result.output, /^so far\n/);
  assert.equal(read(result.session.outputPath, "kept"), "yes");
}

const LIMITS = [
  ["memory", "const kept: Buffer[] = []; for (let i = 0; i < 30; i++) kept.push(Buffer.alloc(1e7, 1));", "out_of_memory", /memory_mb is 160/],
  ["printing", 'for (;;) console.log("x".repeat(99999));', "limit_exceeded", /more than 16 MiB/],
  ["the output folder", 'for (let i = 0; i < 12; i++) fs.writeFileSync("output/" + i, Buffer.alloc(1 << 20, 1));', "limit_exceeded", /grew past 8 MB/],
  ["requests", 'for (let i = 0; ; i++) await fetch("https://h" + i + ".invalid").catch(() => {});', "limit_exceeded", /more than 5 requests/],
];

async function kill({ bob, daemon }) {
  const { session, running } = await host.startAndWait(bob, `${SO_FAR} console.log("started"); for (;;);`);
  // The limits of other users' sandboxes differ.
  const quotas = host.processes(daemon).flatMap(({ pid }) => host.cpuQuota(pid) ?? []);
  assert.ok(quotas.includes(90_000), String(quotas));
  assert.equal((await bob.ctl("session", "kill", session.name)).code, 0);
  assertHas(await running.done, { code: 137, stdout: "so far\nstarted\n" });
  assert.deepEqual(readdirSync(session.outputPath), ["kept"]);
}

async function pool({ backend, started }, t) {
  const daemon = await startDaemonOn(t, backend, started, { [ALICE]: "" }, "warm { sandboxes: 1 }");
  const alice = daemon.user();
  const mounts = host.mounts();
  const mark = `${FS} console.log(fs.existsSync("/tmp/mark")); fs.writeFileSync("/tmp/mark", "");`;
  const { script } = await runnerFor(t, alice);
  assertHas(await script(mark), { stdout: "false\n", warm: false });
  await waitFor("a ready sandbox", async () => (await alice.ctl("check", "--json")).json.warm.readySandboxes === 1, 180);
  assertHas(await script(mark), { stdout: "false\n", warm: true });

  const { running } = await host.startAndWait(alice);
  const pids = host.processes(daemon).map(({ pid }) => pid);
  await daemon.stop("SIGKILL");
  await waitFor("every process to end", () => !pids.some(host.isAlive));
  assert.notEqual((await running.done).code, 0);
  await daemon.start();
  assert.deepEqual([host.processes(daemon), host.jailCgroups(daemon), host.mounts()], [[], [], mounts]);
  assert.equal(started.engine?.docker("ps", "--all", "--quiet") ?? "", "");
}

for (const backend of BACKENDS) {
  describe(backend.name, { skip: (backend.name !== "native" && skipSlow) || backend.skip }, async () => {
    const endings = [];
    after(async () => {
      for (const ending of endings) await ending();
    });
    const scope = { after: (ending) => endings.unshift(ending) };
    const started = await backend.start(scope);
    const daemon = await startDaemonOn(scope, backend, started, GRANTS, "warm { sandboxes: 0 }");
    const world = { backend, started, daemon, alice: daemon.user(ALICE), bob: daemon.user(BOB) };

    test("image creation readies it, and check says that it is usable", async () => {
      const { code, stderr } = await world.alice.ctl("image", "create");
      assert.deepEqual([code, stderr.match(/warning: .*/)], [0, null]);
      const { backends } = (await world.alice.ctl("check", "--json")).json;
      assert.deepEqual(backends.filter(({ granted, usable }) => granted && usable).map(({ name }) => name), [backend.name]);
    });

    describe("promises", { concurrency: 2 }, () => {
      test("Kubernetes is read-only, with no token inside", { skip: skipKubernetes }, () => kubernetes(world));
      test("AWS is read-only, with no key inside, and only granted hosts are in reach", () => network(world));
      test("every execution mode works", (t) => modes(world, t));
      test("a hosted server has its folders, and no more", (t) => hosting(world, t));
      test("each confinement probe gets its answer", async () => {
        const env = { ...process.env, SANDY_TEST_POLICY: `grant { backends: ${backend.name.toUpperCase()} } ${started.policy}` };
        const { code, stdout } = await run(join(BUILD, "test-bin/confinement_test"), ["--gtest_brief=1"], { env });
        assert.equal(code, 0, stdout);
      });
      test("a script has its files, arguments, output, evidence and exit code", () => scripts(world));
      test("an output folder on FUSE is copied", { skip: skipFuse }, async (t) => {
        const session = await sessionOnFuse(t, daemon);
        session.write("in", "there");
        assertHas(await session.run('fs.writeFileSync("out", fs.readFileSync("in") + " and back")'), { outcome: "ok", warnings: undefined });
        assert.equal(read(session.stored, "out"), "there and back");
      });
      test("a timeout keeps what was printed and written", async () => {
        assertStopped(await world.alice.run(`${SO_FAR} setInterval(() => {}, 1000);`, "--timeout", String(backend.patience)), "timeout", /timed out/);
      });
      for (const [name, hog, outcome, detail] of LIMITS) {
        test(`the limit on ${name} holds`, async () => assertStopped(await world.bob.run(SO_FAR + hog), outcome, detail));
      }
    });

    test("the limit on CPU is set, and kill keeps what was written", () => kill(world));

    test("a daemon that stops leaves nothing behind", async () => {
      const pids = host.processes(daemon).map(({ pid }) => pid);
      assert.equal((await daemon.stop()).code, 0);
      assert.deepEqual([pids.filter(host.isAlive), host.rootCgroups(daemon)], [[], []]);
      assert.equal(started.engine?.docker("ps", "--all", "--quiet") ?? "", "");
    });

    test("a sandbox waits in the pool and serves one run, and none outlives a killed daemon", (t) => pool(world, t));
  });
}
