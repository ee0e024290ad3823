// Sandy as an agent meets it: sandy-mcp on stdio, as an unprivileged user, with a real sandyd behind it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { processes } from "../support/host.mjs";
import { waitFor } from "../support/process.mjs";

const QUIET_MS = 250;

/** Zero if the process has gone. */
function fromProc(read) {
  try {
    return read();
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return 0;
    throw error;
  }
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

const pssMb = ({ pid }) =>
  fromProc(() => (Number(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8").match(/^Pss:\s+(\d+)/m)?.[1] ?? 0) * 1024) / 1e6);

function cpuMs({ pid }) {
  const ofThread = (thread) => parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8")) / 1e6;
  return fromProc(() => sum(readdirSync(`/proc/${pid}/task`).map(ofThread)));
}

/** Coarser than cpuMs, but it counts the threads that have ended. A tick is 10 ms. */
function lifetimeCpuMs({ pid }) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return 10 * (Number(fields[11]) + Number(fields[12]));
}

const isGateway = ({ field }) => field("Name") === "sandy-gateway";

export class Sandy {
  #world;
  #shim;
  #replies;
  #lastId = 0;
  #session;

  constructor(world) {
    this.#world = world;
    world.scope.after(() => this.#shim?.kill());
  }

  /** A new sandyd and a new sandy-mcp, with nothing ready. `settings` is more of the policy. */
  async restart(settings = "") {
    const { daemon, user } = this.#world;
    if (this.#shim?.kill()) await once(this.#shim, "close");
    await daemon.stop();
    writeFileSync(daemon.policyPath, this.#world.policy() + settings);
    await daemon.start();
    const { command, args, ...options } = user.command("sandy-mcp");
    this.#shim = spawn(command, args, { ...options, stdio: ["pipe", "pipe", "inherit"] });
    this.#replies = createInterface({ input: this.#shim.stdout })[Symbol.asyncIterator]();
    const clientInfo = { name: "bench", version: "1" };
    await this.#request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
    this.#send({ method: "notifications/initialized" });
  }

  #send(message) {
    this.#shim.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  async #request(method, params) {
    const id = ++this.#lastId;
    this.#send({ id, method, params });
    for (;;) {
      const { value, done } = await this.#replies.next();
      if (done) throw new Error("sandy-mcp exited");
      const reply = JSON.parse(value);
      if (reply.error || reply.result?.isError) throw new Error(`sandy-mcp answered ${value}`);
      if (reply.id === id) return reply.result;
    }
  }

  async #call(name, args) {
    return (await this.#request("tools/call", { name, arguments: args })).structuredContent;
  }

  async newSession() {
    this.#session = (await this.#call("sandy_create_session", {})).sessionName;
  }

  /** Gives the milliseconds from the request to its result, the CPU time spent outside the sandbox, and what the script printed. */
  async run(tool, { source, name = "main.ts" }, { offline, id, inner, backend, profiles = ["default"] }) {
    const access = offline ? {} : id === "kubernetes" ? { kubeContext: "test" } : { profiles };
    const code = tool === "sandy_run" ? { session: this.#session, script: name, content: source } : { code: source };
    const before = inner && this.#cpuMs();
    const begun = performance.now();
    const result = await this.#call(tool, { ...code, ...access, backend });
    const ms = performance.now() - begun;
    if (!(result.success ?? result.exitCode === 0)) throw new Error(`${tool} failed: ${JSON.stringify(result)}`);
    if (!inner) return { ms, output: result.output };
    const after = this.#cpuMs();
    return { ms, gatewayMs: after.gateway - before.gateway, sandydMs: after.sandyd - before.sandyd, output: result.output };
  }

  /** Gives the milliseconds from the request to its result, and what the command or Python script printed. */
  async runTool({ command, python }, access) {
    const [tool, code] = python ? ["sandy_run", { session: this.#session, script: "main.py", content: python }] : ["sandy_shell", { command }];
    const begun = performance.now();
    const result = await this.#call(tool, { ...code, ...access });
    const ms = performance.now() - begun;
    if (result.exitCode !== 0) throw new Error(`${tool} failed: ${JSON.stringify(result)}`);
    return { ms, output: result.output };
  }

  #cpuMs() {
    const { daemon } = this.#world;
    return { sandyd: lifetimeCpuMs(daemon), gateway: sum(processes(daemon).filter(isGateway).map(cpuMs)) };
  }

  /** Waits until sandyd and its jails use under 2% of a core, so that no refill slows a peer. */
  async settle() {
    const { daemon } = this.#world;
    const used = () => sum([daemon, ...processes(daemon)].map(cpuMs));
    await waitFor("Sandy to fall quiet", async () => {
      const before = used();
      await sleep(QUIET_MS);
      return Math.abs(used() - before) < QUIET_MS * 0.02;
    });
  }

  /** PSS in MB. `warm` is every jail but the gateway, and every sandy-spawn. */
  memory() {
    const jailed = processes(this.#world.daemon);
    return {
      sandyd: pssMb(this.#world.daemon),
      gateway: sum(jailed.filter(isGateway).map(pssMb)),
      warm: sum(jailed.filter((process) => !isGateway(process)).map(pssMb)),
      processes: jailed.length,
    };
  }
}
