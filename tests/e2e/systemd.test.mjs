// Sandy as users run it: installed, under its own units, on cgroup v2. The emulated host has only systemd and a few
// of this host's programs, so that it boots quickly. tests/package does the same with the package on a whole Debian.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, mkdtempSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { skipMicroVm } from "../support/backends.mjs";
import { copyImages } from "../support/images.mjs";
import { BUILD, IMAGES, REPO } from "../support/paths.mjs";
import { run } from "../support/process.mjs";
import { boot, must, runAtBoot } from "../support/virtual-machine.mjs";

const PROGRAMS = ["sh", "cat", "mount", "setpriv", "systemctl"].map((name) => `/usr/bin/${name}`);

const POLICY = `grant { name: "member" users: "member" backends: NATIVE
  limits { memory_mb: 128 warm_mb: 0 } egress { host: "web.test" port: 80 methods: "GET" } }
  oidc { issuer: "http://127.0.0.1:9000" audience: "sandy" front_user: "sandy-http" url: "https://sandy.test" }
  grant { name: "remote" oidc_subjects: "ada" backends: NATIVE limits { warm_mb: 0 } }`;

// Prints each answer as a line "NAME: VALUE". Nothing starts sandyd but the first use of its socket.
const GUEST_SCRIPT = `cd /home/member
  ctl() { setpriv --reuid 1000 --regid 1000 --clear-groups sandyctl "$@"; }
  say() { name=$1; shift; printf '%s ' "$name:" $("$@" 2>&1); echo; }
  # Once Node's files are cached, they are not charged to the script, which would be slow to run out of memory.
  cat /var/lib/sandy/images/current/root/bin/node /var/lib/sandy/images/current/root/lib/*.so* >/dev/null
  set -f
  systemctl start sandyd.socket
  say doctor ctl doctor
  say first systemctl show --value --property MainPID sandyd
  systemctl start sandy-mcp-http
  say remote /var/lib/sandy/images/current/root/bin/node /remote-call.mjs
  # As on a hardened host.
  echo 0 >/proc/sys/user/max_user_namespaces
  say session ctl session create copied-output
  say run ctl run --json --session copied-output --timeout 300 --code 'require("fs").writeFileSync("output/made", "kept"); await new Promise((done) => require("net").connect(8080, "web.test").end().resume().on("close", done)); console.log(6 * 7); Buffer.alloc(400e6, 1)'
  say output cat .sandy/copied-output/output/made
  say last systemctl show --value --property MainPID sandyd
  set +f
  say copy cat /var/lib/sandy/copies/1000/*/files/made
  say cgroups echo /sys/fs/cgroup/system.slice/sandyd.service/sandy-*
  systemctl stop sandy-mcp-http sandyd
  say stopped systemctl show --value --property Result sandyd
  say left echo /sys/fs/cgroup/system.slice/sandyd.servic?`;

const find = async (...args) => (await must("find", ...args)).trim().split("\n");

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode: 0o644 });
}

/** Copies systemd and PROGRAMS from this host, with the libraries that they and the installed Sandy load. */
async function addSystem(root) {
  for (const folder of ["bin", "lib", "lib64", "sbin"]) {
    mkdirSync(join(root, "usr", folder), { recursive: true });
    symlinkSync(`usr/${folder}`, join(root, folder));
  }
  for (const folder of ["dev", "proc", "run", "sys", "tmp", "var/tmp"]) mkdirSync(join(root, folder), { recursive: true });
  symlinkSync("/lib/systemd/systemd", join(root, "sbin/init"));

  const programs = [...PROGRAMS, "/lib/systemd/systemd", "/lib/systemd/systemd-journald"];
  const sandy = await find(join(root, "usr/local/bin"), join(root, "usr/local/libexec/sandy"), "-maxdepth", "1", "-type", "f");
  const { stdout: loaded } = await run("ldd", [...programs, ...sandy]);
  const libraries = new Set(loaded.match(/\/\S+(?= \(0x)/g));
  const units = await find("/lib/systemd/system", "-maxdepth", "1", "-name", "*.target", "-o", "-name", "systemd-journald.s*");
  for (const path of [...programs, ...libraries, ...units, "/etc/ssl/certs/ca-certificates.crt"]) {
    mkdirSync(join(root, dirname(path)), { recursive: true });
    cpSync(realpathSync(path), join(root, path));
  }
  write(join(root, "etc/os-release"), "ID=test\n");
  write(join(root, "etc/machine-id"), `${"1".repeat(32)}\n`);
  write(join(root, "etc/passwd"), "root:x:0:0::/root:/bin/sh\nmember:x:1000:1000::/home/member:/bin/sh\nsandy-http:x:900:900::/:/bin/sh\n");
  write(join(root, "etc/group"), "root:x:0:\nmember:x:1000:\nsandy-http:x:900:\n");
  await must("install", "--directory", "--owner", "1000", join(root, "home/member"));
}

test("under its units and cgroup v2, local and remote users' scripts run, and their limits hold", { skip: skipMicroVm }, async (t) => {
  const scratch = mkdtempSync("/var/tmp/sandy-test-");
  t.after(() => run("rm", ["-rf", "--one-file-system", scratch]));
  const root = join(scratch, "root");
  await must("env", `DESTDIR=${root}`, "cmake", "--install", BUILD, "--prefix", "/usr/local");
  await addSystem(root);
  write(join(root, "etc/sandy/policy.txtpb"), POLICY);
  write(join(root, "test.sh"), GUEST_SCRIPT);
  cpSync(join(REPO, "tests/support/fixtures/remote-call.mjs"), join(root, "remote-call.mjs"));
  runAtBoot(root, "/bin/sh /test.sh");
  // The machine cannot reach a registry to build an image. Its script needs none of the largest packages.
  mkdirSync(join(root, "var/lib/sandy"), { recursive: true, mode: 0o700 });
  await copyImages(IMAGES, join(root, "var/lib/sandy/images"), ["root.erofs", "@aws-sdk", "@kubernetes", "@typescript"]);

  const shown = await boot(root, { cpus: 1 });
  const said = (name) => shown.match(new RegExp(`^${name}: (.*) $`, "m"))?.[1] ?? assert.fail(`no ${name} in:\n${shown}`);
  assert.match(said("doctor"), /cgroups ok version 2.* output ok mounted/);
  const result = JSON.parse(said("run"));
  assert.deepEqual([result.outcome, result.output.split("\n")[0]], ["out_of_memory", "42"], shown);
  assert.match(result.refused[0].reason, /granted on port 80, not on port 8080/);
  assert.deepEqual([said("output"), said("copy")], ["kept", "kept"], shown);
  assert.equal(said("remote"), "remotely", shown);
  assert.equal(said("last"), said("first"), "the script's lack of memory must not restart the service");
  assert.match(said("cgroups"), /sandyd\.service\/sandy-[0-9a-f]+$/);
  assert.equal(said("stopped"), "success");
  assert.match(said("left"), /servic\?$/, "the service's cgroup is gone, so the shell's pattern matches nothing");
});
