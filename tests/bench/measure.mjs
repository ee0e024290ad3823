// The order in which samples are taken. docs/performance.md gives the reasons.
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { waitFor } from "../support/process.mjs";
import { BURST, CASES, PEERS } from "./cases.mjs";
import { Peers } from "./peers.mjs";
import { Sandy } from "./sandy.mjs";

const PAUSE_MS = 1000;
const ROUND = 5;
/** As many as the pool holds, so that no timed call gets a sandbox made during the peers' turn. */
const LEAD_IN = 2;
const IDLE_SECONDS = 5;

const workOf = (id) => ({ id, tools: ["sandy_run"], peers: PEERS, leadIn: LEAD_IN, ...CASES[id] });

export class Measurement {
  /** By case and contender: [{ ms }], and for an `inner` case the times of figures.mjs's PROFILE. */
  samples = {};
  /** Why a peer, a case or a "CASE/PEER" has no figure. */
  gaps = {};
  /** PSS in MB. */
  memory = {};
  #turns = {};
  #world;
  #options;
  #sandy;
  #peers;

  constructor(world, options) {
    this.#world = world;
    this.#options = options;
    this.#sandy = new Sandy(world);
    this.#peers = new Peers(world);
  }

  async take() {
    for (const peer of this.#options.peers) {
      await this.#allowingGap(peer, async () => {
        await this.#peers.prepare(peer);
        await this.#run(workOf("empty"), peer);
      });
    }
    await this.#sandy.restart();
    for (const id of this.#options.cases) {
      console.error(`measuring ${id}`);
      if (id === "kubernetes" && !this.#world.cluster) this.gaps[id] = "there is no kube-apiserver";
      else if (CASES[id]?.backend && !this.#world.daemon.engine) this.gaps[id] = "it needs the Docker peer's engine";
      else if (id === "memory") await this.#takeMemory();
      else await this.#takeCase(workOf(id));
    }
    return this;
  }

  /** A peer's failure is reported in place of its figures. Sandy's ends the benchmark. */
  async #allowingGap(name, attempt) {
    try {
      await attempt();
    } catch (error) {
      this.gaps[name] = error.message;
      console.error(`${name} cannot be measured: ${error.message}`);
    }
  }

  /** Runs a script that has never run before, and checks what it printed. */
  async #run(work, contender) {
    const key = `${work.id}/${contender}`;
    this.#turns[key] = (this.#turns[key] ?? -1) + 1;
    const script = work.script(`tag${randomBytes(6).toString("hex")}`, this.#turns[key], this.#world.awsUrl);
    const { output, ...times } = await (PEERS.includes(contender) ? this.#peers : this.#sandy).run(contender, script, work);
    const lines = output.trimEnd().split("\n");
    const ownTimes = work.inner ? lines.pop() : "{}";
    if (lines.join("\n") !== script.expected) {
      throw new Error(`${key} printed ${JSON.stringify(output)}, and not "${script.expected}"`);
    }
    return { ...times, ...JSON.parse(ownTimes) };
  }

  async #sample(work, contender) {
    if (work.id !== "burst") return this.#run(work, contender);
    let ms = 0;
    for (let count = 0; count < BURST; count++) ms += (await this.#run(work, contender)).ms;
    return { ms };
  }

  async #takeCase(work) {
    const wanted = work.id === "burst" ? 1 : (this.#options.samples ?? (work.slow ? ROUND : 2 * ROUND));
    const peers = work.peers.filter((peer) => this.#options.peers.includes(peer) && !this.gaps[peer]);
    const taken = (this.samples[work.id] = Object.fromEntries([...work.tools, ...peers].map((name) => [name, []])));
    const round = work.cold ? 1 : ROUND;
    await this.#sandy.newSession();
    if (work.backend) await this.#run(work, "sandy_run"); // The engine imports the image, once.
    for (let done = 0; done < wanted; done += round) {
      const count = Math.min(round, wanted - done);
      for (const tool of work.tools) taken[tool].push(...(await this.#sandysTurn(work, tool, count)));
      await this.#sandy.settle();
      if (!work.backend) this.#notePeaks();
      for (const peer of Array(count).fill(peers).flat()) {
        if (!taken[peer]) continue;
        await this.#allowingGap(`${work.id}/${peer}`, async () => taken[peer].push(await this.#sample(work, peer)));
        if (this.gaps[`${work.id}/${peer}`]) delete taken[peer];
      }
    }
  }

  async #sandysTurn(work, tool, count) {
    if (work.cold) {
      await this.#sandy.restart();
      await this.#sandy.settle();
      if (this.#sandy.memory().processes > 0) throw new Error("a new sandyd has something ready");
      return [await this.#sample(work, tool)];
    }
    const samples = [];
    for (let call = -work.leadIn; call < count; call++) {
      if (call < 0) await this.#run(work, tool);
      else samples.push(await this.#sample(work, tool));
      await sleep(PAUSE_MS);
    }
    return samples;
  }

  #notePeaks() {
    const { gateway, warm } = this.#sandy.memory();
    if (gateway > 0) this.memory.gateway = Math.max(this.memory.gateway ?? 0, gateway);
    this.memory.warm = Math.max(this.memory.warm ?? 0, warm);
  }

  async #takeMemory() {
    await this.#sandy.restart(`warm { idle_seconds: ${IDLE_SECONDS} }`);
    await this.#sandy.newSession();
    await this.#sandysTurn(workOf("rotate"), "sandy_run", ROUND);
    this.#notePeaks();
    // What is still there by then is reported.
    await waitFor("the idle time", () => this.#sandy.memory().processes === 0, 4 * IDLE_SECONDS).catch(() => {});
    const { sandyd, gateway, warm } = this.#sandy.memory();
    Object.assign(this.memory, { sandyd, idle: gateway + warm });
  }
}
