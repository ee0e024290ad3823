// What is particular to the microVM back end. backends.test.mjs has the promises that all share.
import assert from "node:assert/strict";
import { cpSync, globSync, readdirSync, readlinkSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, test } from "node:test";
import { skipMicroVm } from "../support/backends.mjs";
import { ALICE, Daemon, grant, startDaemon } from "../support/daemon.mjs";
import { processes, startAndWait } from "../support/host.mjs";
import { BUILD } from "../support/paths.mjs";
import { run, waitFor } from "../support/process.mjs";
import { skipSlow } from "../support/quick.mjs";
import { Rig, skipWithout } from "../support/rigs.mjs";
import { must } from "../support/virtual-machine.mjs";
import { assertHas } from "../support/workbench.mjs";

const TOUCH = 'import { writeFileSync } from "node:fs"; writeFileSync("output/ran", "");';
const daemonWith = (t, settings) => startDaemon(t, { policy: `${grant(ALICE, "", "MICROVM")} microvm { ${settings} } warm { sandboxes: 0 }` });
const statusOf = async (user) => (await user.ctl("check", "--json")).json.backends.find(({ name }) => name === "microvm");
const qemuOf = (daemon) => processes(daemon).find(({ command }) => command.includes("qemu-system"));

/** A daemon whose guests get a copy of the kernel's modules, once `change(folder)` has been at it. */
async function daemonWithModules(t, change) {
  const { folder } = new Rig(t);
  cpSync(join(BUILD, "share/sandy/kernel"), folder, { recursive: true });
  const [kernel, modules] = ["boot/vmlinuz-*", "lib/modules/*"].map((pattern) => globSync(join(folder, pattern))[0]);
  await change(modules);
  await must("/sbin/depmod", "--basedir", folder, basename(modules));
  return daemonWith(t, `accelerator: TCG kernel: "${kernel}" modules: "${modules}"`);
}

async function assertNoBoundary(user, why) {
  const { outcome, exitCode, detail, session } = await user.run(TOUCH);
  assert.match(detail, why);
  assert.deepEqual([outcome, exitCode, readdirSync(session.outputPath)], ["no_boundary", 4, []]);
}

describe("the microVM", { skip: skipMicroVm }, () => {
  test("a grant can require it, and a missing part is named", async (t) => {
    for (const [settings, why] of [
      ['qemu: "/usr/bin/no-qemu"', /there is no \/usr\/bin\/no-qemu; install/],
      ['qemu: "/opt/qemu"', /must lie under \/usr/],
      ['kernel: "/nonexistent/vmlinuz"', /\/nonexistent\/vmlinuz: No such file/],
    ]) {
      const alice = (await daemonWith(t, `accelerator: TCG ${settings}`)).user();
      const { usable, detail } = await statusOf(alice);
      assert.match(detail, why);
      assert.equal(usable, false);
      await assertNoBoundary(alice, why);
      assertHas(await alice.run(TOUCH, "--backend", "native"), { outcome: "refused", exitCode: 3 });
    }
  });

  test("without a program that makes the initrd, it says which package to install", async (t) => {
    for (const [program, why] of [["/bin/cpio", /there is no \/bin\/cpio; install cpio/], ["/sbin/modprobe", /there is no \/sbin\/modprobe; install kmod/]]) {
      const daemon = new Daemon({ policy: `${grant(ALICE, "", "MICROVM")} microvm { accelerator: TCG }` });
      t.after(() => daemon.destroy());
      await daemon.start(["unshare", "--mount", "sh", "-c", 'mount --bind /dev/null "$0" && exec "$@"', program]);
      assert.equal((await statusOf(daemon.user())).usable, false);
      await assertNoBoundary(daemon.user(), why);
    }
  });

  test("the initrd has each module once, after those that it needs", async (t) => {
    const daemon = await daemonWith(t, "accelerator: TCG boot_seconds: 0");
    await assertNoBoundary(daemon.user(), /did not boot in 0 s/);
    const { stdout } = await run("cpio", ["--list", "--file", join(daemon.stateDir, "microvm/initrd")]);
    const modules = stdout.split("\n").toSorted().flatMap((name) => /^modules\/\d\d-(\w+)/.exec(name)?.[1] ?? []);
    assert.match(modules.join(" "), /virtio_mmio .*virtio_blk .*erofs .*fuse/);
    assert.deepEqual(modules, [...new Set(modules)]);
    assert.ok(modules.indexOf("virtio_ring") < modules.indexOf("virtio_mmio"));
    assert.deepEqual(readdirSync(join(daemon.stateDir, "microvm")).toSorted(), ["initrd", "kernel"]);
  });

  test("a driver that the kernel's modules lack is named before any boot", async (t) => {
    const daemon = await daemonWithModules(t, (modules) => {
      for (const module of globSync(join(modules, "**/{virtio_mmio,fuse}.ko*"))) rmSync(module);
    });
    const why = /the guest's kernel, \S+, lacks virtio_mmio, fuse; install/;
    const { usable, detail } = await statusOf(daemon.user());
    assert.match(detail, why);
    assert.equal(usable, false);
    await assertNoBoundary(daemon.user(), why);
  });

  test("a driver that is not built in is named by the guest", async (t) => {
    const [kernel] = globSync(join(BUILD, "share/sandy/kernel/boot/vmlinuz-*"));
    const daemon = await daemonWith(t, `accelerator: TCG kernel: "${kernel}"`);
    await assertNoBoundary(daemon.user(), /the guest's kernel lacks virtio_mmio, virtio_blk, virtio_console, erofs, fuse; name its modules/);
  });

  test("modules may be compressed in ways that the kernel cannot undo", { skip: skipSlow || skipWithout("/usr/bin/xz", "/usr/bin/zstd") }, async (t) => {
    const daemon = await daemonWithModules(t, async (modules) => {
      for (const [name, ...command] of [["virtio_mmio", "xz"], ["erofs", "zstd", "--rm"]]) await must(...command, globSync(join(modules, `**/${name}.ko`))[0]);
    });
    assertHas(await daemon.user().ctl("sh", "-c", "echo booted"), { code: 0, stdout: "booted\n" });
  });

  test("a guest that does not boot, or not in time, is a clear error", async (t) => {
    const hasty = await daemonWith(t, "accelerator: TCG boot_seconds: 0");
    await assertNoBoundary(hasty.user(), /did not boot in 0 s, which is the policy's microvm.boot_seconds/);
    assert.match((await statusOf(hasty.user())).detail, /TCG \(no security boundary\).*the last guest did not boot/);
    await waitFor("QEMU to go", () => !qemuOf(hasty));
    const wrong = await daemonWith(t, 'accelerator: TCG kernel: "/etc/passwd"');
    await assertNoBoundary(wrong.user(), /the microVM did not boot: QEMU ended: .*qemu/);
  });

  test("QEMU is in a native sandbox, with no network device, and its death fails the run", async (t) => {
    const daemon = await daemonWith(t, "accelerator: TCG");
    const { running } = await startAndWait(daemon.user());
    const { pid, field, command } = qemuOf(daemon);
    assert.match(field("Uid"), /^(189\d{7})(\t\1){3}$/);
    assert.deepEqual([field("CapBnd"), field("NoNewPrivs"), field("Seccomp")], ["0".repeat(16), "1", "2"]);
    for (const kind of ["net", "mnt", "pid"]) assert.notEqual(readlinkSync(`/proc/${pid}/ns/${kind}`), readlinkSync(`/proc/self/ns/${kind}`));
    assert.match(command, /-nic none/);
    assert.ok(!processes(daemon).some((process) => process.command.includes("runner.js")), "the script is no process of the host's");
    process.kill(pid, "SIGKILL");
    const { code, stderr } = await running.done;
    assert.match(stderr, /the microVM failed: QEMU ended/);
    assert.equal(code, 125);
  });
});
