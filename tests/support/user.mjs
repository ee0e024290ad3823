import { chownSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { start } from "./process.mjs";

const SANITIZER_OPTIONS = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.endsWith("SAN_OPTIONS")));

/** An unprivileged uid, with a home of its own, that uses one daemon. It needs no passwd entry. */
export class User {
  constructor(daemon, uid, groups) {
    this.daemon = daemon;
    this.uid = uid;
    this.groups = groups;
    this.home = join(daemon.root, `home-${uid}`);
    this.env = { PATH: "/usr/bin:/bin", HOME: this.home, SANDY_SOCKET: daemon.socket, ...SANITIZER_OPTIONS };
    mkdirSync(this.home, { recursive: true, mode: 0o700 });
    chownSync(this.home, uid, uid);
  }

  /** How to start "sandyctl", "sandy-mcp" or any other program as this user. */
  command(program, args = []) {
    const groups = this.groups.length > 0 ? `--groups=${this.groups.join(",")}` : "--clear-groups";
    const path = program.startsWith("sandy") ? join(this.daemon.root, "bin", program) : program;
    const identity = [`--reuid=${this.uid}`, `--regid=${this.uid}`, groups, "--pdeathsig=TERM"];
    return { command: "setpriv", args: [...identity, path, ...args], cwd: this.home, env: this.env };
  }

  start(program, args, options = {}) {
    const { command, args: all, cwd, env } = this.command(program, args);
    return start(command, all, { cwd, ...options, env: { ...env, ...options.env } });
  }

  /** Runs sandyctl to its end. */
  ctl(...args) {
    return this.start("sandyctl", args).done;
  }

  /** Writes a file, and its folders, as this user would. */
  write(path, content) {
    const first = mkdirSync(dirname(path), { recursive: true });
    for (let dir = dirname(path); dir.startsWith(first ?? path); dir = dirname(dir)) {
      chownSync(dir, this.uid, this.uid);
    }
    writeFileSync(path, content);
    chownSync(path, this.uid, this.uid);
  }

  /** A new session with these files in scripts/. Gives { name, scriptsPath, outputPath, ... }. */
  async session(files = {}) {
    const session = (await this.ctl("session", "create", "--json")).json;
    for (const [name, text] of Object.entries(files)) this.write(join(session.scriptsPath, name), text);
    return session;
  }

  /** Starts a script of a session, without --json, so that its output can be watched. */
  startScript(session, script, ...flags) {
    return this.start("sandyctl", ["run", "--session", session.name, "--script", script, ...flags]);
  }

  /** Runs a script of a session, and gives the JSON result. */
  async runScript(session, script, ...flags) {
    return (await this.startScript(session, script, "--json", ...flags).done).json;
  }

  /** Runs `source` in a new session. Gives the JSON result, with the session added. */
  async run(source, ...flags) {
    const session = await this.session({ "main.ts": source });
    return { ...(await this.runScript(session, "main.ts", ...flags)), session };
  }
}
