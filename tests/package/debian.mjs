// The packages, and a minimal Debian to install them on.
import assert from "node:assert/strict";
import { cpSync, existsSync, globSync, mkdtempSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { BUILD } from "../support/paths.mjs";
import { run } from "../support/process.mjs";
import { must } from "../support/virtual-machine.mjs";

/** The file that the `package` target last made, whose name ends in "deb", "rpm" or "tar.gz". */
export function builtPackage(ending) {
  const found = globSync(join(BUILD, `sandy[-_]*.${ending}`));
  assert.equal(found.length, 1, "run: cmake --build build --target package");
  return found[0];
}

/** Builds the packages, and gives a copy of the .deb in `folder`. */
export async function makeDeb(folder) {
  await must("cmake", "--build", BUILD, "--target", "package");
  const copy = join(folder, basename(builtPackage("deb")));
  cpSync(builtPackage("deb"), copy);
  return copy;
}

/** A folder that is removed after `scope`: a test's context, or { after } for a whole file. */
export function scratchFolder(scope) {
  const folder = mkdtempSync("/var/tmp/sandy-test-");
  scope.after(() => run("rm", ["-rf", "--one-file-system", folder]));
  return folder;
}

/** Installs Debian in `root`, from this host's sources. Besides `include`, only what `deb` declares comes with it. `deb` may be null. */
export async function bootstrap(root, deb, { include = [], suite = "bookworm" } = {}) {
  const sources = ["/etc/apt/sources.list.d/debian.sources", "/etc/apt/sources.list"].find(existsSync);
  const options = (await must("apt-config", "dump")).split("\n").filter((line) => /^Acquire::(Check-|https?::Proxy)/.test(line));
  const flags = [
    "--variant=apt",
    "--hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount",
    ...["systemd-sysv", ...include, ...(deb ? [deb] : [])].map((name) => `--include=${name}`),
    ...options.map((option) => `--aptopt=${option}`),
  ];
  const input = readFileSync(sources, "utf8").replaceAll("bookworm", suite);
  const { code, stderr } = await run("unshare", ["--mount", "mmdebstrap", ...flags, suite, root, "-"], { input });
  assert.equal(code, 0, stderr.slice(-4000));
}
