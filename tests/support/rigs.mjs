// What the rigs that start a real server have in common.
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { BUILD } from "./paths.mjs";
import { listen, start, waitFor } from "./process.mjs";

export const RIGS = process.env.SANDY_RIGS ?? join(BUILD, "deps/rigs/bin");

/** A value for node:test's `skip`: false if all the programs are there, by name or path. Under CI=true it throws instead. */
export function skipWithout(...programs) {
  const missing = programs.filter((program) => !existsSync(resolve(RIGS, program)));
  if (missing.length === 0) return false;
  const reason = `no ${missing.map((program) => resolve(RIGS, program)).join(" or ")}: run scripts/setup --dev`;
  if (process.env.CI === "true") throw new Error(reason);
  return reason;
}

/** Different loopback ports that were just free. */
export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer());
  const ports = await Promise.all(servers.map(listen));
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/** A private folder, and programs that run in it. After `scope` they are killed, and it is removed. */
export class Rig {
  folder = mkdtempSync(join(tmpdir(), "sandy-rig-"));
  #programs = new Map();

  constructor(scope) {
    scope.after(async () => {
      await Promise.all([...this.#programs.values()].map((running) => running.stop("SIGKILL")));
      rmSync(this.folder, { recursive: true, force: true });
    });
  }

  /** The environment is all but empty, so that no proxy or cloud setting of the host applies. */
  start(program, flags) {
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    this.#programs.set(program, start(join(RIGS, program), args, { cwd: this.folder, env: { PATH: process.env.PATH } }));
  }

  /** Polls `condition`, which may reject while a server starts. Fails at once if a program exits. */
  until(what, condition) {
    const attempt = () => {
      for (const [program, running] of this.#programs) {
        if (running.ended) throw new Error(`${program} exited: ${running.stderr.slice(-2000)}`);
      }
      return condition().catch(() => false);
    };
    return waitFor(what, attempt, 180);
  }
}
