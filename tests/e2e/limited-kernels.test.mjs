// Hosts whose kernel lacks a feature, or has it turned off. tools/kernel_without.cc stands in for such a kernel.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, globSync, mkdirSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { BACKENDS } from "../support/backends.mjs";
import { Desk } from "../support/clients.mjs";
import { ALICE, Daemon, grant } from "../support/daemon.mjs";
import { BUILD } from "../support/paths.mjs";
import { run, waitFor } from "../support/process.mjs";
import { skipSlow } from "../support/quick.mjs";
import { rpcAs } from "../support/rpc.mjs";
import { configOf, fixtureServer, folderAt, hostingAs, mcpGrant } from "../support/servers.mjs";
import { assertHas } from "../support/workbench.mjs";

const without = (...features) => features.flatMap((feature) => [join(BUILD, "test-bin/kernel-without"), feature]);
const read = (...path) => readFileSync(join(...path), "utf8");
const POLICY = grant(ALICE);

function startUnder(scope, wrapper, policy = POLICY) {
  const daemon = new Daemon({ policy });
  scope.after(() => daemon.destroy());
  return daemon.start(wrapper);
}

/** A new session. `sh(command)` runs in its output folder, must succeed with no warning, and gives what was printed. */
async function sessionOf(daemon) {
  const desk = new Desk(daemon);
  const { name, outputPath, scriptsPath } = await desk.json(["session", "create"]);
  const begin = (command, ...flags) => desk.startCtl(["sh", "--session", name, ...flags, "-c", `set -e; ${command}`]);
  async function sh(command) {
    const { json } = await begin(command, "--json").done;
    assert.deepEqual([json.outcome, json.warnings], ["ok", undefined], JSON.stringify(json));
    return json.output;
  }
  return { desk, name, outputPath, scriptsPath, begin, sh, write: (path, content) => desk.write(join(outputPath, path), content) };
}

/** Each run has another uid, and can do as it likes with what the last one left, however private. */
async function assertRunsShareOutput(daemon) {
  const session = await sessionOf(daemon);
  session.write("given", "one\n");
  const first = await session.sh("umask 077; mkdir own; cat given > own/file; id -u");
  const second = await session.sh("echo two >> own/file; chmod 400 own/file; touch -d 2020-01-01 own/file; rm given; id -u");
  assert.notEqual(first, second);
  assert.deepEqual([read(session.outputPath, "own/file"), readdirSync(session.outputPath)], ["one\ntwo\n", ["own"]]);
  assert.equal(statSync(join(session.outputPath, "own/file")).uid, ALICE);
}

async function doctor(daemon, wrapper = []) {
  const { command, args, cwd, env } = daemon.user(0).command("sandyctl", ["doctor", "--json"]);
  const [program, ...rest] = [...wrapper, command, ...args];
  const { stdout } = await run(program, rest, { cwd, env });
  return Object.fromEntries(JSON.parse(stdout).checks.map(({ check, result, detail }) => [check, `${result}: ${detail}`]));
}

describe("with no user namespaces", () => {
  const wrapper = without("user-namespaces");
  let daemon;
  before(() => (daemon = new Daemon({ policy: POLICY })).start(wrapper));
  after(() => daemon.destroy());
  const copyOf = (path) => globSync(`${daemon.stateDir}/copies/${ALICE}/*/files/${path}`)[0];

  test("runs share the output folder, and the doctor says how", async () => {
    await assertRunsShareOutput(daemon);
    assert.match((await doctor(daemon)).output, /^ok: copied.*user\.max_user_namespaces/);
  });

  test("a script's evidence reaches a report that verifies", async () => {
    const { desk, name, scriptsPath, sh } = await sessionOf(daemon);
    const source = `import { writeFileSync } from "node:fs"; import { Evidence } from "sandy";
      writeFileSync("output/boats.json", "[3]", { mode: 0o600 }); Evidence.append({ hypotheses: [], summary: "3 boats", dataFile: "boats.json" });`;
    desk.write(join(scriptsPath, "count.ts"), source);
    assertHas(await desk.json(["run", "--session", name, "--script", "count.ts"]), { outcome: "ok", warnings: undefined });
    await sh("sandy evidence --summary 'still 3' --data-file boats.json");
    assert.equal((await desk.ctl(["report", "session", name, "-o", "report.md"])).code, 0);
    assert.match(read(desk.path("report.md")), /3 boats[^]*still 3/);
    assert.deepEqual((await desk.json(["report", "verify", "report.md"])).problems, []);
  });

  test("a script can leave no link, special file or program, and only root can enter the copies", async () => {
    const { sh } = await sessionOf(daemon);
    const attempts = ["ln -s /etc/passwd a", "ln plain b", "mkfifo c", "chmod u+s plain", "./plain", "cp plain control"];
    const tried = attempts.map((attempt) => `${attempt} 2>/dev/null && echo yes || echo no`);
    assert.equal(await sh(`cp /bin/true plain; chmod 755 plain; ${tried.join("; ")}`), `${"no\n".repeat(5)}yes\n`);
    assertHas(statSync(join(daemon.stateDir, "copies")), { uid: 0, mode: 0o40700 });
  });

  test("a new owner does not make a file look changed", async (t) => {
    const { name, sh } = await sessionOf(daemon);
    const call = await rpcAs(t, daemon.user());
    const stamps = async () => (await call("ListCopy", { name })).entries.map(({ stamp }) => stamp);
    await sh("echo a > edited; echo a > kept");
    const earlier = await stamps();
    await sh("true");
    await sh("cp -p edited /tmp/was; echo b > edited; touch -r /tmp/was edited");
    assert.deepEqual((await stamps()).map((stamp, index) => stamp === earlier[index]), [false, true]);
  });

  test("a second client's files reach the run that is under way, and its own run follows", async () => {
    const session = await sessionOf(daemon);
    const first = session.begin("echo started; until [ -e sent/go ]; do sleep 0.05; done; echo first >> sent/go; touch sent/new");
    await waitFor("the start", () => first.stdout.includes("started"));
    session.write("sent/go", "user\n");
    await session.sh("echo second >> sent/go");
    assert.equal((await first.done).code, 0);
    assert.equal(read(session.outputPath, "sent/go"), "user\nfirst\nsecond\n");
  });

  test("after sandyd's death, the run's files and the user's changes are both kept", async () => {
    const session = await sessionOf(daemon);
    await session.sh("mkdir old; echo run > edited; echo run > old/removed");
    await session.sh("true");
    const running = session.begin("umask 077; echo begun > interrupted; echo started; sleep 600");
    await waitFor("the start", () => running.stdout.includes("started"));
    await daemon.stop("SIGKILL");
    await running.done;
    // As if it had died while it was changing owners.
    execFileSync("chown", ["0:0", copyOf("interrupted")]);
    session.write("edited", "user\n");
    rmSync(join(session.outputPath, "old"), { recursive: true });
    await daemon.start(wrapper);
    assert.equal(await session.sh("echo ended >> interrupted; ls; cat edited"), "edited\ninterrupted\nuser\n");
    assert.equal(read(session.outputPath, "interrupted"), "begun\nended\n");
  });
});

test("with no id-mapped mounts, output is copied, and a hosted server reads what all users can", async (t) => {
  // The tmpfs is in the daemon's own mount namespace, and goes with it.
  const daemon = new Daemon({ policy: grant(ALICE, mcpGrant()) });
  t.after(() => daemon.destroy());
  const at = (path) => join(daemon.root, path);
  for (const folder of ["open", "closed", "outer/inner"]) mkdirSync(at(folder), { recursive: true, mode: 0o755 });
  await daemon.start(["unshare", "--mount", "sh", "-c", 'mount -t tmpfs inner "$0" && exec "$@"', at("outer/inner"), ...without("id-mapped-mounts")]);
  await assertRunsShareOutput(daemon);
  assert.match((await doctor(daemon)).output, /^ok: copied.*the kernel has none for this file system: mount_setattr: Invalid argument/);

  const alice = daemon.user();
  writeFileSync(at("open/public"), "for all");
  writeFileSync(at("open/private"), "root's", { mode: 0o640 });
  alice.write(at("mine/file"), "");
  execFileSync("chown", [String(ALICE), at("closed")]);
  chmodSync(at("closed"), 0o700);
  chmodSync(at("open/public"), 0o666);
  const { gather, inspect } = await hostingAs(t, alice);
  const withFolder = (path) => configOf(fixtureServer(daemon, { folders: [folderAt(path, "/data")] }));
  const results = await gather(withFolder(at("open")), ["read", { path: "/data/public" }], ["read", { path: "/data/private" }], ["write", { path: "/data/public", content: "x" }]);
  assert.deepEqual(results.map(({ text, detail }) => text ?? /E[A-Z]+/.exec(detail)[0]), ["for all", "EACCES", "EROFS"]);

  assert.equal((await daemon.reload(grant(ALICE, mcpGrant(`read_only_paths: "/proc/fs" writable_paths: "${at("mine")}"`)))).code, 0);
  for (const [path, why] of [
    [at("closed"), /can read only what all users can, so run `chmod -R o\+rX`/],
    [at("outer"), /another file system is mounted inside it/],
    ["/proc/fs", /use a folder on a local file system/],
    [at("mine"), /the writable folder .*a hosted server cannot write to a folder/],
  ]) {
    assert.match((await inspect(withFolder(path))).error, why);
  }
});

test("with id-mapped mounts, the doctor says that output is mounted", async (t) => {
  assert.match((await doctor(await startUnder(t, []))).output, /^ok: mounted/);
});

for (const backend of BACKENDS.slice(1)) {
  test(`with no user namespaces, runs share the output folder on ${backend.name}`, { skip: skipSlow || backend.skip }, async (t) => {
    const { policy } = await backend.start(t);
    await assertRunsShareOutput(await startUnder(t, without("user-namespaces"), `${grant(ALICE, "", backend.name.toUpperCase())} ${policy} warm { sandboxes: 0 }`));
  });
}

test("with no Landlock or its first version, commands run, and the doctor says what differs", async (t) => {
  const RENAME = "mkdir a; touch f g; mv f a; perl -e 'print rename(q(g), q(a/g)) || $!'";
  for (const [feature, renamed, warning] of [
    ["landlock_create_ruleset", "1", /^warning: .* has no Landlock/],
    ["landlock-2", "Invalid cross-device link", /^warning: .* a rename between folders fails with EXDEV/],
  ]) {
    const daemon = await startUnder(t, without(feature, "bpf"));
    const { sh, outputPath } = await sessionOf(daemon);
    assert.deepEqual([await sh(RENAME), existsSync(join(outputPath, "a/f"))], [`${renamed}\n`, true]);
    assert.match((await doctor(daemon, without(feature))).kernel, warning);
  }
});

test("without a feature that the boundary needs, nothing runs, and the error names it", async (t) => {
  for (const [feature, why] of [
    ["net-namespaces", /user\.max_net_namespaces/],
    ["mount_setattr", /mount_setattr: Function not implemented.*Linux 5\.12 or later/],
    ["seccomp", /cannot build a sandbox: seccomp: /],
  ]) {
    const { json } = await (await startUnder(t, without(feature))).user().ctl("sh", "--json", "-c", "echo ran");
    assert.match(json.detail, why);
    assertHas(json, { outcome: "no_boundary", exitCode: 4 });
  }
});
