// Installs the Debian package on a minimal Debian, boots that under emulation, and runs guest.mjs in it.
import assert from "node:assert/strict";
import { cpSync, existsSync, globSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BUILD, IMAGES, REPO } from "../support/paths.mjs";
import { run } from "../support/process.mjs";
import { boot, must, runAtBoot } from "../support/virtual-machine.mjs";

const GUEST_FILES = ["package/guest.mjs", "support/aws.mjs", "support/imds.mjs", "support/process.mjs"];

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
  runAtBoot(root, "/usr/libexec/sandy/node --test-reporter=tap /opt/tests/package/guest.mjs");
}

test("the package works on a host that has nothing else, under systemd and cgroup v2", async (t) => {
  const scratch = mkdtempSync("/var/tmp/sandy-test-");
  t.after(() => run("rm", ["-rf", "--one-file-system", scratch]));
  const root = join(scratch, "root");
  await must("cpack", "--config", join(BUILD, "CPackConfig.cmake"), "-B", scratch);
  const [deb] = globSync(join(scratch, "sandy_*.deb"));
  await bootstrap(root, deb);
  addTests(root, deb);
  // The guest cannot reach a registry to build one.
  await must("cp", "--archive", "--link", IMAGES, join(root, "var/lib/sandy/images"));

  const stdout = await boot(root, { cpus: 2 });
  for (const line of stdout.match(/^(not )?ok .*/gm) ?? []) t.diagnostic(line);
  assert.match(stdout, /^# pass [1-9]\d*\s+# fail 0\s+# cancelled 0/m, stdout);
});
