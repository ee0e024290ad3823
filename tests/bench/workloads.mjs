// Whole jobs, as a user waits for them: with network delay, and from a daemon that has nothing ready.
//
//   scripts/bench workloads [--json]
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ALICE, grant } from "../support/daemon.mjs";
import { start, waitFor } from "../support/process.mjs";
import { TOOLS_POLICY } from "../support/tools.mjs";
import { summarise } from "./figures.mjs";
import { Peers } from "./peers.mjs";
import { runProgram } from "./program.mjs";
import { Sandy } from "./sandy.mjs";
import { milliseconds, table } from "./tables.mjs";
import { AWS_NAMES, WORKLOADS } from "./workload-steps.mjs";
import { World } from "./world.mjs";

const ROUND_TRIP_MS = 30;
const SAMPLES = 3;
/** Less than any model takes between two calls. It is not counted. */
const PAUSE_MS = 1000;
const CLUSTER_PORT = 6443;

/** AWS is reached under its own names, so that nobody can use one connection for two regions. */
class DistantWorld extends World {
  async start() {
    await super.start(true, AWS_NAMES);
    const hosts = join(this.daemon.root, "hosts");
    writeFileSync(hosts, ["localhost", ...AWS_NAMES].map((name) => `127.0.0.1 ${name}\n`).join(""), { mode: 0o644 });
    execFileSync("mount", ["--bind", hosts, "/etc/hosts"]); // In the benchmark's own mount namespace.
    const ports = [`443:${this.awsPort}`, `${CLUSTER_PORT}:${this.cluster.port}`];
    const delay = start(process.execPath, [join(import.meta.dirname, "delay.mjs"), `${ROUND_TRIP_MS}`, ...ports]);
    this.scope.after(() => delay.stop());
    await waitFor("the relay", () => delay.stdout);
    this.awsUrl = undefined;
    const kubeconfig = JSON.stringify(this.cluster.kubeconfig()).replaceAll(this.cluster.url, `https://127.0.0.1:${CLUSTER_PORT}`);
    this.user.write(join(this.user.home, ".kube/config"), kubeconfig);
    return this;
  }

  policy() {
    const fields = `aws { access: READ_ONLY private_cidrs: "127.0.0.0/8" } kubernetes { server: "https://127.0.0.1:${CLUSTER_PORT}" access: READ_ONLY }`;
    return `${grant(ALICE, fields)}network { extra_ca_files: "${this.caPath}" }\n${TOOLS_POLICY}`;
  }
}

/** Gives the sum of the steps' times. `run(step, code)` carries one out. */
async function carryOut(steps, run, pauseMs) {
  let total = 0;
  for (const step of steps) {
    const code = step.code(`tag${randomBytes(6).toString("hex")}`);
    const { ms, output } = await run(step, code);
    if (output.trim() !== code.expected) throw new Error(`a step printed ${JSON.stringify(output)}, and not "${code.expected}"`);
    total += ms;
    await sleep(pauseMs);
  }
  return total;
}

async function measure(scope) {
  const world = await new DistantWorld(scope).start();
  const [sandy, peers] = [new Sandy(world), new Peers(world)];
  await peers.prepare("docker");
  const asPeer = (peer) => (steps) => carryOut(steps, (step, code) => (code.source ? peers.run(peer, code, step) : peers.runTool(peer, code)), 0);
  const contenders = {
    async sandy(steps) {
      await sandy.restart();
      await sandy.newSession();
      const run = (step, code) => (code.source ? sandy.run(step.tool, code, step) : sandy.runTool(code, { profile: "default" }));
      return carryOut(steps, run, PAUSE_MS).finally(() => sandy.settle());
    },
    docker: asPeer("docker"),
    none: asPeer("node"),
  };
  const results = [];
  for (const { title, steps } of WORKLOADS) {
    console.error(`measuring ${title}`);
    const samples = { sandy: [], docker: [], none: [] };
    for (let round = 0; round < SAMPLES; round++) {
      for (const [name, contender] of Object.entries(contenders)) samples[name].push(await contender(steps));
    }
    results.push({ title, ...Object.fromEntries(Object.entries(samples).map(([name, times]) => [name, summarise(times).median])), samples });
  }
  return results;
}

function format(results) {
  const row = ({ title, sandy, docker, none }) => {
    const ratios = [sandy / docker, sandy / none].map((ratio) => ratio.toFixed(2));
    return [title, ...[sandy, docker, none].map(milliseconds), ...ratios, sandy < none ? "met" : "**missed**"];
  };
  return table([`Median of ${SAMPLES}, ms`, "Sandy", "Docker", "No sandbox", "÷ Docker", "÷ no sandbox", "Faster than no sandbox"], results.map(row));
}

await runProgram("workloads", measure, format);
