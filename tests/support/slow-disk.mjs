// Makes the image's disk slow for one daemon, by cgroup v1's throttle.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { IMAGES } from "./paths.mjs";
import { run } from "./process.mjs";

const BLKIO = "/sys/fs/cgroup/blkio";
const device = (await run("stat", ["--dereference", "--format=%Hd:%Ld", IMAGES])).stdout.trim();
const isWholeDisk = existsSync(`/sys/dev/block/${device}/queue`);

/** A value for node:test's `skip`. */
export const cannotSlowDisk = !(existsSync(`${BLKIO}/blkio.throttle.read_iops_device`) && isWholeDisk) && "no throttle for this disk";

/** Drops `folder` of the image from the page cache, and slows the daemon's reads. Gives a function that counts them. */
export async function slowDisk(scope, daemon, folder) {
  const cgroup = join(BLKIO, basename(daemon.root));
  mkdirSync(cgroup);
  scope.after(async () => {
    await daemon.stop();
    rmdirSync(cgroup);
  });
  writeFileSync(join(cgroup, "blkio.throttle.read_iops_device"), `${device} 300`);
  writeFileSync(join(cgroup, "cgroup.procs"), String(daemon.pid));
  const evict = ["dd", "if={}", "iflag=nocache", "count=0", "status=none"];
  assert.equal((await run("find", [join(IMAGES, "current/root", folder), "-type", "f", "-exec", ...evict, ";"])).code, 0);
  return () => Number(readFileSync(join(cgroup, "blkio.throttle.io_serviced"), "utf8").match(`${device} Read (\\d+)`)[1]);
}
