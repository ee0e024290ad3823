import { chmodSync, cpSync, globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BUILD, IMAGES } from "./paths.mjs";
import { start, waitFor } from "./process.mjs";
import { QUICK } from "./quick.mjs";
import { User } from "./user.mjs";

export const ALICE = 21001;
export const BOB = 21002;

/** One grant of the policy. `fields` is more text protobuf. */
export function grant(uids, fields = "", backend = "NATIVE") {
  const users = [uids].flat().map((uid) => `users: "${uid}"`);
  return `grant { name: "for-${[uids].flat()[0]}" ${users.join(" ")} backends: ${backend} ${fields} }\n`;
}

// Making sandboxes ready for runs that never come costs more CPU than most tests do. So a quick run has no
// ready sandboxes, unless the policy has `warm` settings or the file calls keepSandboxesReady().
let keepsSandboxesReady = !QUICK;
export const keepSandboxesReady = () => void (keepsSandboxesReady = true);
const withPoolSettings = (policy) => (keepsSandboxesReady || /\bwarm\s*\{/.test(policy) ? policy : `${policy}\nwarm { sandboxes: 0 }\n`);

/** A real sandyd, as root, with a socket, state and policy of its own. */
export class Daemon {
  /** Lays out the folders, and starts nothing. `images: null` leaves the daemon with no image. */
  constructor({ policy = grant([ALICE, BOB]), images = IMAGES, env = {}, flags = [] } = {}) {
    // Not /tmp, which may be a tmpfs: older kernels cannot id-map one.
    this.root = mkdtempSync("/var/tmp/sandy-test-");
    this.socket = join(this.root, "sandyd.sock");
    this.stateDir = join(this.root, "state");
    this.policyPath = join(this.root, "policy.txtpb");
    this.env = env;
    this.flags = flags;
    this.sandyd = join(BUILD, "bin/sandyd");
    chmodSync(this.root, 0o755);
    mkdirSync(this.stateDir, { mode: 0o700 });
    if (images) symlinkSync(images, join(this.stateDir, "images"));
    writeFileSync(this.policyPath, withPoolSettings(policy), { mode: 0o644 });
    // The checkout may be closed to other users.
    for (const client of ["sandyctl", "sandy-mcp", "sandy-mcp-http", "sandy-metrics"]) {
      cpSync(join(BUILD, "bin", client), join(this.root, "bin", client));
    }
  }

  /** Starts sandyd without waiting for it. `wrapper` is a command to start it through. */
  launch(wrapper = []) {
    const flags = ["--socket", this.socket, "--state-dir", this.stateDir, "--policy", this.policyPath];
    const [command, ...args] = [...wrapper, this.sandyd, ...flags, ...this.flags];
    this.process = start(command, args, { env: { ...process.env, ...this.env } });
    this.pid = this.process.pid;
    return this.process;
  }

  async start(wrapper) {
    const running = this.launch(wrapper);
    await waitFor("sandyd to listen", () => {
      if (running.ended) throw new Error(`sandyd exited: ${running.stderr}`);
      return running.stderr.includes("listening on");
    });
    return this;
  }

  /** Keeps the state, so that start() can follow. SIGTERM would wait for the work under way. */
  stop(signal = "SIGINT") {
    return this.process?.stop(signal);
  }

  async destroy() {
    await this.stop();
    rmSync(this.root, { recursive: true, force: true });
  }

  user(uid = ALICE, groups = []) {
    return new User(this, uid, groups);
  }

  /** Replaces the policy, and gives the result of `sandyctl policy reload --json`. */
  reload(policy) {
    writeFileSync(this.policyPath, withPoolSettings(policy));
    return this.user(0).ctl("policy", "reload", "--json");
  }

  get log() {
    return this.process.stderr;
  }

  /** The audit log's records, straight from its files. */
  audit() {
    const files = [...globSync("audit/*.jsonl", { cwd: this.stateDir }).toSorted(), "audit.jsonl"];
    const lines = files.flatMap((file) => readFileSync(join(this.stateDir, file), "utf8").split("\n").slice(0, -1));
    return lines.map((line) => JSON.parse(line));
  }
}

/** Starts a daemon that is destroyed after `scope`: a test's context, or { after } for a whole file. */
export function startDaemon(scope, options) {
  const daemon = new Daemon(options);
  scope.after(() => daemon.destroy());
  return daemon.start();
}
