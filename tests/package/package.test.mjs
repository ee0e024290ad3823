// Installs the .deb on a minimal Debian 12 and 13, boots each under emulation, and runs guest.mjs in it.
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { IMAGES, REPO } from "../support/paths.mjs";
import { boot, must, runAtBoot } from "../support/virtual-machine.mjs";
import { bootstrap, builtPackage, scratchFolder } from "./debian.mjs";

const GUEST_FILES = ["package/guest.mjs", "support/aws.mjs", "support/imds.mjs", "support/process.mjs"];

function addTests(root, deb) {
  for (const file of GUEST_FILES) cpSync(join(REPO, "tests", file), join(root, "opt/tests", file));
  cpSync(deb, join(root, "opt/sandy.deb"));
  runAtBoot(root, "/usr/libexec/sandy/node --test-reporter=tap /opt/tests/package/guest.mjs");
}

// The tests need useradd, which a minimal Debian 13 lacks.
for (const [release, suite] of [["12", "bookworm"], ["13", "trixie"]]) {
  test(`the .deb works on a Debian ${release} that has nothing else, under systemd and cgroup v2`, async (t) => {
    const root = join(scratchFolder(t), "root");
    const deb = builtPackage("deb");
    await bootstrap(root, deb, { suite, include: ["passwd"] });
    assert.equal(Number.parseInt(readFileSync(join(root, "etc/debian_version"), "utf8")), Number(release));
    addTests(root, deb);
    // The guest cannot reach a registry to build one.
    await must("cp", "--archive", "--link", IMAGES, join(root, "var/lib/sandy/images"));

    const stdout = await boot(root, { cpus: 2 });
    for (const line of stdout.match(/^(not )?ok .*/gm) ?? []) t.diagnostic(line);
    assert.match(stdout, /^# pass [1-9]\d*\s+# fail 0\s+# cancelled 0/m, stdout);
  });
}
