// What is particular to the microVM back end. backends.test.mjs has the promises that all share.
import assert from "node:assert/strict";
import { readdirSync, readlinkSync } from "node:fs";
import { describe, test } from "node:test";
import { skipMicroVm } from "../support/backends.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { processes, startAndWait } from "../support/host.mjs";
import { waitFor } from "../support/process.mjs";
import { assertHas } from "../support/workbench.mjs";

const TOUCH = 'import { writeFileSync } from "node:fs"; writeFileSync("output/ran", "");';
const daemonWith = (t, settings) => startDaemon(t, { policy: `${grant(ALICE, "", "MICROVM")} microvm { ${settings} } warm { sandboxes: 0 }` });
const statusOf = async (user) => (await user.ctl("check", "--json")).json.backends.find(({ name }) => name === "microvm");
const qemuOf = (daemon) => processes(daemon).find(({ command }) => command.includes("qemu-system"));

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
