// Installs the Debian package on a minimal Debian, boots that under emulation, and runs guest.mjs in it.
import assert from "node:assert/strict";
import { cpSync, existsSync, globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BUILD, IMAGES, REPO } from "../support/paths.mjs";
import { run } from "../support/process.mjs";

const GUEST_FILES = ["package/guest.mjs", "support/aws.mjs", "support/imds.mjs", "support/process.mjs"];
const UNIT = `[Unit]
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
ExecStart=/usr/libexec/sandy/node --test-reporter=tap /opt/tests/package/guest.mjs
StandardOutput=tty
TTYPath=/dev/ttyS0
`;

async function must(command, ...args) {
  const { code, stdout, stderr } = await run(command, args);
  assert.equal(code, 0, `${command}: ${stdout.slice(-2000)}${stderr.slice(-4000)}`);
  return stdout;
}

/** Only what the package declares is installed with it, from this host's Debian sources. */
async function bootstrap(root, deb) {
  const sources = ["/etc/apt/sources.list.d/debian.sources", "/etc/apt/sources.list"].find(existsSync);
  const options = (await must("apt-config", "dump")).split("\n").filter((line) => /^Acquire::(Check-|https?::Proxy)/.test(line));
  const flags = ["--variant=apt", "--include=systemd-sysv", `--include=${deb}`, "--hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount"];
  await must("unshare", "--mount", "mmdebstrap", ...flags, ...options.map((option) => `--aptopt=${option}`), "bookworm", root, sources);
}

function addTests(root, deb) {
  for (const file of GUEST_FILES) cpSync(join(REPO, "tests", file), join(root, "opt/tests", file));
  cpSync(deb, join(root, "opt/sandy.deb"));
  const units = join(root, "etc/systemd/system");
  writeFileSync(join(units, "tests.service"), UNIT);
  mkdirSync(join(units, "multi-user.target.wants"), { recursive: true });
  symlinkSync("../tests.service", join(units, "multi-user.target.wants/tests.service"));
}

/** Gives what the guest's console showed. It has no network device. */
function boot(disk) {
  // An emulated guest counts the host's cycles, and hangs if it has to work out their rate itself.
  const khz = Math.round(readFileSync("/proc/cpuinfo", "utf8").match(/^cpu MHz\s*: (\S+)/m)[1] * 1000);
  const line = `root=/dev/nvme0n1 rw rootwait console=ttyS0 quiet panic=-1 tsc=reliable tsc_early_khz=${khz} systemd.getty_auto=no systemd.mask=serial-getty@ttyS0.service`;
  const [kernel] = globSync(join(BUILD, "share/sandy/kernel/boot/vmlinuz-*"));
  const machine = "-M q35 -accel tcg -cpu max -m 4096 -smp 2 -nodefaults -display none -nic none -no-reboot -serial stdio".split(" ");
  const drive = ["-drive", `file=${disk},format=raw,if=none,id=root,cache=unsafe`, "-device", "nvme,drive=root,serial=root"];
  return run("timeout", ["900", "qemu-system-x86_64", ...machine, ...drive, "-kernel", kernel, "-append", line]);
}

test("the package works on a host that has nothing else, under systemd and cgroup v2", async (t) => {
  const scratch = mkdtempSync("/var/tmp/sandy-test-");
  t.after(() => run("rm", ["-rf", "--one-file-system", scratch]));
  const [root, disk] = [join(scratch, "root"), join(scratch, "disk")];
  await must("cpack", "--config", join(BUILD, "CPackConfig.cmake"), "-B", scratch);
  const [deb] = globSync(join(scratch, "sandy_*.deb"));
  await bootstrap(root, deb);
  addTests(root, deb);
  // The guest cannot reach a registry to build one.
  await must("cp", "--archive", "--link", IMAGES, join(root, "var/lib/sandy/images"));
  await must("mkfs.ext4", "-q", "-d", root, "-N", "300000", disk, "4G");
  rmSync(root, { recursive: true });

  const { stdout } = await boot(disk);
  for (const line of stdout.match(/^(not )?ok .*/gm) ?? []) t.diagnostic(line);
  assert.match(stdout, /^# pass [1-9]\d*\s+# fail 0\s+# cancelled 0/m, stdout);
});
