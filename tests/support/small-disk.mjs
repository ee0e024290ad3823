// A daemon whose state folder is a small tmpfs, which outlasts its restarts.
import assert from "node:assert/strict";
import { appendFileSync, statfsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Daemon } from "./daemon.mjs";
import { IMAGES } from "./paths.mjs";
import { start, waitFor } from "./process.mjs";

export class SmallDiskDaemon extends Daemon {
  /** Starts one on `megabytes`. The image stays on another disk. */
  static async start(scope, megabytes, options) {
    const daemon = new SmallDiskDaemon(options);
    const script = `mount -t tmpfs -o size=${megabytes}m,mode=700 small "$1" && echo mounted && exec sleep 3600`;
    const holder = (daemon.holder = start("unshare", ["--mount", "sh", "-c", script, "sh", daemon.stateDir]));
    scope.after(() => daemon.destroy().finally(() => holder.stop()));
    await waitFor("the mount", () => holder.stdout.includes("mounted"));
    if (options.images !== null) symlinkSync(IMAGES, daemon.inside("images"));
    return daemon.start();
  }

  launch() {
    return super.launch(["nsenter", `--mount=/proc/${this.holder.pid}/ns/mnt`]);
  }

  /** The path at which the test can reach a file of the state folder. */
  inside(name) {
    return join(`/proc/${this.holder.pid}/root`, this.stateDir, name);
  }

  get freeMegabytes() {
    const { bavail, bsize } = statfsSync(this.inside("."));
    return (bavail * bsize) / 2 ** 20;
  }

  /** Takes all that is free, as another program might, in the file `filler`. */
  fill() {
    assert.throws(() => appendFileSync(this.inside("filler"), Buffer.alloc((this.freeMegabytes + 16) * 2 ** 20)), { code: "ENOSPC" });
  }
}
