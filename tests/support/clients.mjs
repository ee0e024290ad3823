// For tests of sandyctl and sandy-mcp themselves, which care about working directories and raw stdio.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdirSync, mkdtempSync } from "node:fs";
import { createServer } from "node:net";
import { join, resolve } from "node:path";
import { ALICE } from "./daemon.mjs";
import { listen, waitFor } from "./process.mjs";

/** Prints a line, reports progress, writes output/started, and never ends. */
export const ENDLESS = `
  import { writeFileSync } from "node:fs";
  import { progress } from "sandy";
  console.log("so far");
  progress("started");
  writeFileSync(process.env.SANDY_OUTPUT + "/started", "");
  setInterval(() => {}, 1000);`;

/** A loopback port that was just free. */
export async function deadPort() {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), "close");
  return port;
}

/** A user in a fresh working directory, with a TMPDIR of its own. The daemon need not be running. */
export class Desk {
  constructor(daemon, uid = ALICE) {
    this.uid = uid;
    this.user = daemon.user(uid);
    this.cwd = mkdtempSync(join(daemon.root, "desk-"));
    this.tmp = `${this.cwd}-tmp`;
    mkdirSync(this.tmp);
    for (const folder of [this.cwd, this.tmp]) chownSync(folder, uid, uid);
    this.user.env.TMPDIR = this.tmp;
  }

  path(path) {
    return resolve(this.cwd, path);
  }

  write(path, content) {
    this.user.write(this.path(path), content);
  }

  startCtl(args, options) {
    return this.user.start("sandyctl", args, { cwd: this.cwd, ...options });
  }

  ctl(args, options) {
    return this.startCtl(args, options).done;
  }

  /** The JSON that a command prints, which must succeed. */
  async json(args) {
    const result = await this.ctl(["--json", ...args]);
    if (result.code !== 0) throw new Error(`${args.join(" ")}: ${result.stdout}${result.stderr}`);
    return result.json;
  }

  /** The newest run of a session, once it has finished. */
  lastRun(session) {
    return waitFor("the run to finish", async () => {
      const [run] = (await this.json(["session", "show", session])).runs;
      return run?.outcome && run;
    });
  }

  shimCommand() {
    return { ...this.user.command("sandy-mcp"), cwd: this.cwd };
  }
}

/** sandy-mcp, spoken to line by line. It is killed after `scope`. */
export class Shim {
  stdout = "";
  #unread = [];
  #lastId = 0;

  constructor(scope, desk, flags = []) {
    const { command, args, ...options } = desk.shimCommand();
    this.child = spawn(command, [...args, ...flags], options);
    this.child.stdin.on("error", () => {});
    let stderr = "";
    let partial = "";
    this.child.stderr.setEncoding("utf8").on("data", (text) => (stderr += text));
    this.child.stdout.setEncoding("utf8").on("data", (text) => {
      this.stdout += text;
      const lines = (partial + text).split("\n");
      partial = lines.pop();
      this.#unread.push(...lines.map((line) => JSON.parse(line)));
    });
    this.done = once(this.child, "close").then(([code]) => ({ code, stderr }));
    scope.after(() => this.child.kill("SIGKILL"));
  }

  /** Sends text or bytes as they are, and anything else as JSON. */
  send(message) {
    this.child.stdin.write(typeof message === "string" || Buffer.isBuffer(message) ? message : JSON.stringify(message));
    this.child.stdin.write("\n");
  }

  /** Takes the first unread message that `matches`. */
  next(matches = () => true) {
    return waitFor(`a message from sandy-mcp that fits ${matches}`, () => {
      const index = this.#unread.findIndex(matches);
      return index >= 0 && this.#unread.splice(index, 1)[0];
    });
  }

  response(id) {
    return this.next((message) => message.id === id);
  }

  request(method, params) {
    const id = ++this.#lastId;
    this.send({ jsonrpc: "2.0", id, method, params });
    return this.response(id);
  }

  async initialize(protocolVersion = "2025-11-25", name = "test") {
    const clientInfo = { name, version: "1" };
    const response = this.request("initialize", { protocolVersion, capabilities: {}, clientInfo });
    this.send({ jsonrpc: "2.0", method: "notifications/initialized" });
    return (await response).result;
  }

  async call(name, args) {
    return (await this.request("tools/call", { name, arguments: args })).result;
  }
}
