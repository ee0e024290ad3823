// An emulated host that boots systemd under cgroup v2, whatever this host has.
import assert from "node:assert/strict";
import { globSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BUILD } from "./paths.mjs";
import { run } from "./process.mjs";

/** Runs a command that has to succeed, and gives what it printed. */
export async function must(command, ...args) {
  const { code, stdout, stderr } = await run(command, args);
  assert.equal(code, 0, `${command}: ${stdout.slice(-2000)}${stderr.slice(-4000)}`);
  return stdout;
}

/** Makes the machine whose files are in `root` run `command` once it has booted, print to its console, and power off. */
export function runAtBoot(root, command) {
  const units = join(root, "etc/systemd/system");
  mkdirSync(join(units, "multi-user.target.wants"), { recursive: true });
  symlinkSync("../tests.service", join(units, "multi-user.target.wants/tests.service"));
  const unit = ["[Unit]", "After=multi-user.target", "SuccessAction=poweroff-immediate", "FailureAction=poweroff-immediate"];
  const service = ["[Service]", `ExecStart=${command}`, "StandardOutput=tty", "TTYPath=/dev/ttyS0"];
  writeFileSync(join(units, "tests.service"), [...unit, ...service, ""].join("\n"));
}

/** Boots the files in `root`, and gives what the console showed. The machine has no network device. */
export async function boot(root, { cpus }) {
  const disk = `${root}.ext4`;
  await must("mkfs.ext4", "-q", "-d", root, "-N", "300000", disk, "4G");
  // An emulated guest counts the host's cycles, and hangs if it has to work out their rate itself.
  const khz = Math.round(readFileSync("/proc/cpuinfo", "utf8").match(/^cpu MHz\s*: (\S+)/m)[1] * 1000);
  // With loglevel=1, the kernel's messages do not land in the middle of the tests' lines.
  const line = `root=/dev/nvme0n1 rw rootwait console=ttyS0 quiet loglevel=1 panic=-1 tsc=reliable tsc_early_khz=${khz} systemd.getty_auto=no systemd.mask=serial-getty@ttyS0.service`;
  const [kernel] = globSync(join(BUILD, "share/sandy/kernel/boot/vmlinuz-*"));
  const machine = `-M q35 -accel tcg -cpu max -m 4096 -smp ${cpus} -nodefaults -display none -nic none -no-reboot`.split(" ");
  const drive = ["-drive", `file=${disk},format=raw,if=none,id=root,cache=unsafe`, "-device", "nvme,drive=root,serial=root"];
  // The console goes to a file, because QEMU drops bytes that a pipe's reader is too busy to take.
  const log = `${root}.console`;
  await run("timeout", ["900", "qemu-system-x86_64", ...machine, ...drive, "-serial", `file:${log}`, "-kernel", kernel, "-append", line]);
  return readFileSync(log, "utf8").replaceAll("\r", "");
}
