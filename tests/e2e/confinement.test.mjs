// The boundary, as a script meets it. tests/conformance probes the same boundary beneath Node.
import assert from "node:assert/strict";
import { cpSync, lstatSync, mkdirSync, readFileSync, readdirSync, readlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";
import { ALICE, BOB, startDaemon } from "../support/daemon.mjs";
import { processes, startAndWait } from "../support/host.mjs";
import { BUILD } from "../support/paths.mjs";
import { listen, run } from "../support/process.mjs";

const daemon = await startDaemon({ after });
const alice = daemon.user(ALICE);

/** Gives each attempt's value, or its error's code. */
async function attempts(table) {
  const result = await alice.run(`import * as fs from "node:fs"; import * as os from "node:os";
    import * as child from "node:child_process";
    const answers: Record<string, unknown> = {};
    for (const [name, attempt] of Object.entries({ ${Object.entries(table).map(([name, code]) => `${name}: async () => ${code}`)} })) {
      answers[name] = await attempt().then((value: unknown) => value ?? "ok", (e: any) => e.cause?.code ?? e.code);
    }
    console.log(JSON.stringify(answers));`);
  assert.equal(result.outcome, "ok", result.output);
  return [JSON.parse(result.output), result.session];
}

test("a server on the host's loopback is out of reach", async (t) => {
  let requests = 0;
  const server = createServer((_, response) => response.end(String(++requests)));
  const port = await listen(server);
  t.after(() => server.close().closeAllConnections());
  const [answers] = await attempts({
    address: `fetch("http://127.0.0.1:${port}")`,
    name: `fetch("http://localhost:${port}")`,
    interfaces: "Object.keys(os.networkInterfaces())",
  });
  assert.deepEqual(answers, { address: "ECONNREFUSED", name: "ECONNREFUSED", interfaces: ["lo"] });
  assert.equal(await (await fetch(`http://127.0.0.1:${port}`)).text(), "1");
});

test("no host file or process is visible", async () => {
  alice.write(join(alice.home, "notes"), "private");
  const [answers] = await attempts({
    own: `fs.readFileSync("${alice.home}/notes")`,
    socket: `fs.statSync("${daemon.socket}")`,
    above: 'fs.readdirSync("/workspace/output/..")',
    root: 'fs.readdirSync("/").filter((name) => name !== "lib64")',
    etc: 'fs.readdirSync("/etc")',
    pids: 'fs.readdirSync("/proc").filter((name) => /^\\d/.test(name) && Number(name) !== process.pid)',
    host: "os.hostname()",
  });
  assert.deepEqual(answers, {
    own: "ENOENT",
    socket: "ENOENT",
    above: ["node_modules", "output", "package.json", "scripts"],
    root: ["bin", "dev", "etc", "home", "lib", "node_modules", "proc", "sandy", "tmp", "workspace"],
    etc: ["group", "hosts", "nsswitch.conf", "passwd", "resolv.conf"],
    pids: [],
    host: "sandy",
  });
});

test("only output, /tmp and home take writes, and only plain files", async () => {
  const [answers, session] = await attempts({
    output: 'fs.writeFileSync("output/file", "x")',
    tmp: 'fs.writeFileSync("/tmp/file", "x")',
    home: 'fs.writeFileSync(os.homedir() + "/file", "x")',
    plainMode: 'fs.chmodSync("output/file", 0o755)',
    script: 'fs.appendFileSync("scripts/main.ts", "x")',
    newScript: 'fs.writeFileSync("scripts/new.ts", "x")',
    image: 'fs.writeFileSync("/node_modules/yaml/package.json", "x")',
    symlink: 'fs.symlinkSync("/etc/passwd", "output/link")',
    setuid: 'fs.chmodSync("output/file", 0o4755)',
    setgid: 'fs.writeFileSync("output/other", "x", { mode: 0o2755 })',
    spawn: 'child.execFileSync("/bin/node")',
  });
  assert.deepEqual(answers, {
    output: "ok",
    tmp: "ok",
    home: "ok",
    plainMode: "ok",
    script: "EACCES",
    newScript: "EROFS",
    image: "EROFS",
    symlink: "EPERM",
    setuid: "EPERM",
    setgid: "EPERM",
    spawn: "ERR_ACCESS_DENIED",
  });
  assert.deepEqual(readdirSync(session.outputPath), ["file"]);
  assert.equal(lstatSync(join(session.outputPath, "file")).mode, 0o100755);
  const [next] = await attempts({ tmp: 'fs.readdirSync("/tmp")', home: "fs.readdirSync(os.homedir())" });
  assert.deepEqual(next, { tmp: [], home: [".aws", ".kube"] }, "only the generated placeholders");
});

test("seen from the host, each sandbox and gateway has its own uid and no privilege", async (t) => {
  const fresh = await startDaemon(t);
  const runs = [];
  for (const uid of [ALICE, ALICE, BOB]) runs.push(await startAndWait(fresh.user(uid)));
  const jailed = processes(fresh).filter(({ command }) => /runner\.js|checker\.js|sandy-gateway/.test(command));
  assert.equal(jailed.length, 3 + 2 + 2, "three scripts, and a gateway and a checker for each of two users");
  assert.equal(new Set(jailed.map(({ field }) => field("Uid"))).size, jailed.length);
  for (const { pid, field, command } of jailed) {
    assert.match(field("Uid"), /^(18958\d{5}|1896\d{6})(\t\1){3}$/);
    assert.equal(field("Gid"), field("Uid"));
    for (const set of ["Inh", "Prm", "Eff", "Bnd", "Amb"]) assert.equal(field(`Cap${set}`), "0".repeat(16));
    assert.deepEqual([field("NoNewPrivs"), field("Seccomp")], ["1", "2"]);
    const own = ["mnt", "pid", "ipc", "uts", "cgroup", ...(command.includes(".js") ? ["net"] : [])];
    for (const kind of own) {
      assert.notEqual(readlinkSync(`/proc/${pid}/ns/${kind}`), readlinkSync(`/proc/self/ns/${kind}`), kind);
    }
  }
  await Promise.all(runs.map(({ running }) => running.stop()));
});

test("sandy-init refuses outside a sandbox, also among Docker's mounts", async () => {
  const init = join(daemon.root, "init");
  cpSync(join(BUILD, "libexec/sandy/sandy-init"), init);
  const fake = join(daemon.root, "var/lib/docker/overlay2");
  mkdirSync(fake, { recursive: true });
  const amongDocker = `for i in $(seq 50); do
      mkdir -p "$1/$i/merged" && mount -t tmpfs overlay "$1/$i/merged"; done
    grep -c docker/overlay2 /proc/self/mountinfo; container=docker exec "$2"`;
  const docker = await run("unshare", ["--mount", "sh", "-c", amongDocker, "sh", fake, init]);
  assert.ok(Number(docker.stdout) >= 50);
  const pidOne = await run("unshare", ["--pid", "--net", "--fork", init]);
  assert.doesNotMatch(pidOne.stderr, /pid 1|network interface/);
  for (const result of [await run(init, []), await alice.start(init, []).done, docker, pidOne]) {
    assert.equal(result.code, 4);
    assert.match(result.stderr, /sandbox violation: .*the root is not read-only/);
  }
});

test("a failed step of confinement names its cause, and the script does not run", async (t) => {
  const weak = await startDaemon(t);
  const touch = 'import { writeFileSync } from "node:fs"; writeFileSync("output/ran", "");';
  for (const [wrapper, cause] of [
    [["setpriv", "--bounding-set=-sys_admin"], /clone3: Operation not permitted/],
    [["setpriv", "--bounding-set=-setuid"], /setresuid: Operation not permitted/],
    [["unshare", "--mount", "sh", "-c", 'umount -R /sys/fs/cgroup && exec "$@"', "sh"], /no cgroup file system/],
  ]) {
    await weak.stop();
    await weak.start(wrapper);
    const result = await weak.user().run(touch);
    assert.deepEqual([result.outcome, result.exitCode], ["no_boundary", 4]);
    assert.match(result.detail, cause);
    assert.match(result.detail, /sandyd needs/);
    assert.deepEqual(readdirSync(result.session.outputPath), []);
  }
  await weak.stop();
  await weak.start();
  assert.equal(readFileSync(join((await weak.user().run(touch)).session.outputPath, "ran"), "utf8"), "");
});
