// Many users' runs of every kind on one daemon, with each result checked.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { startStandIn } from "./aws.mjs";
import { ALICE, grant, startDaemon } from "./daemon.mjs";
import { descriptors, groupLimit, jailCgroups } from "./host.mjs";
import { imagePackage } from "./paths.mjs";
import { run, waitFor } from "./process.mjs";
import { rpcAs, runRequest, runSnippet, runToEnd } from "./rpc.mjs";
import { configOf, fixtureServer, hostingAs, mcpGrant } from "./servers.mjs";
import { assertHas, NEVER_ENDS } from "./workbench.mjs";

const PATIENT = { timeoutMs: 600_000 };
// glibc counts the freed blocks that each thread keeps for itself as in use.
const NO_THREAD_CACHES = { GLIBC_TUNABLES: "glibc.malloc.tcache_count=0" };
// Without a leak, the heap grows by about 1 kB a run at first, as caches fill.
const MAX_HEAP_KB_PER_RUN = 2;

/** Each takes a user and a tag that no other run has, and rejects if the result is wrong. */
const KINDS = {
  async snippet({ rpc }, tag) {
    assertHas(await runSnippet(rpc, `console.log("${tag}", globalThis.last); globalThis.last = 1;`, PATIENT), { outcome: "OK", output: `${tag} undefined\n` });
  },
  async script({ rpc, session }, tag) {
    const source = `import { writeFileSync } from "node:fs"; const tag: string = "${tag}"; writeFileSync("output/tag", tag);`;
    assertHas(await runToEnd(rpc, runRequest(session, source)), { outcome: "OK" });
    assert.equal(readFileSync(join(session.outputPath, "tag"), "utf8"), tag);
  },
  async "type error"({ rpc, session }, tag) {
    assertHas(await runToEnd(rpc, runRequest(session, `const tag: number = "${tag}";`)), { outcome: "TYPE_ERROR" });
  },
  async requests({ rpc }, tag) {
    const code = `const url = "http://api.test/${tag}"; console.log(await (await fetch(url)).text(), (await fetch(url, { method: "PUT" })).status);`;
    assertHas(await runSnippet(rpc, code, PATIENT), { outcome: "OK", output: `GET/${tag} 403\n` });
  },
  async failure({ rpc }, tag) {
    assertHas(await runSnippet(rpc, `console.log("${tag}"); process.exit(7);`, PATIENT), { outcome: "SCRIPT_ERROR", exitCode: 7, output: `${tag}\n` });
  },
  async timeout({ rpc }) {
    assertHas(await runSnippet(rpc, NEVER_ENDS, { timeoutMs: 1000 }), { outcome: "TIMEOUT" });
  },
  async cancel({ rpc }) {
    const runId = (await rpc("StartRun", { snippet: { code: NEVER_ENDS }, ...PATIENT, detach: true }))[0].accepted.id;
    await rpc("CancelRun", { runId });
    assertHas((await rpc("AttachRun", { runId })).at(-1).finished.result, { outcome: "CANCELLED" });
  },
  async tool({ gather, config }, tag) {
    const [result] = await gather(config, ["echo", { text: tag }]);
    assertHas(result, { text: tag });
  },
};

const megabytesOf = (daemon) => readFileSync(`/proc/${daemon.pid}/status`, "utf8").match(/^RssAnon:\s+(\d+)/m)[1] / 1024;

/** The CPU time of all its threads so far. A tick is 10 ms. */
function cpuSecondsOf(daemon) {
  const [user, system] = readFileSync(`/proc/${daemon.pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11);
  return (Number(user) + Number(system)) / 100;
}

/** The mean CPU time that a plain Node takes to start, sampled until `work` ends. It shows how the machine's own speed varies. */
async function controlMsDuring(work) {
  const samples = [];
  do {
    const { stdout } = await run(process.execPath, ["-p", "const { user, system } = process.cpuUsage(); (user + system) / 1000"]);
    samples.push(Number(stdout));
  } while (await Promise.race([work.then(() => false), setTimeout(2000, true)]));
  return samples.reduce((sum, ms) => sum + ms) / samples.length;
}

async function heapKbOf(operator) {
  const { metrics } = await operator("GetMetrics");
  return Math.round(metrics.find(({ name }) => name === "sandy_heap_bytes").samples[0].value / 1024);
}

/**
 * Shares `runs` among `users`, who all work at once, in `stages`. After each stage all jails are ended and sandyd is measured.
 * Gives { stages: [{ runs, seconds, cpuSeconds, controlMs, megabytes, heapKb, descriptors }], peakJailMb, wrong }.
 */
export async function soak(scope, { users, runs, stages }) {
  const random = imagePackage("seedrandom")(process.env.SANDY_SEED ?? "soak");
  const api = await startStandIn(scope, ({ method, url }, response) => response.end(method + url));
  const uids = Array.from({ length: users }, (_, index) => ALICE + index);
  const fields = `egress { host: "api.test" port: 80 connect_to: "127.0.0.1:${api.port}" } ${mcpGrant("idle_seconds: 2")}`;
  // A reload that changes `warm` empties the pool.
  const policy = (stage) => `${grant(uids, fields)} host { memory_mb: 15360 } warm { idle_seconds: ${300 + stage} }`;
  const daemon = await startDaemon(scope, { policy: policy(0), env: NO_THREAD_CACHES });
  const operator = await rpcAs(scope, daemon.user(0));
  const crowd = [];
  for (const user of uids.map((uid) => daemon.user(uid))) {
    crowd.push({ ...(await hostingAs(scope, user)), session: await user.session(), config: configOf(fixtureServer(daemon, PATIENT)) });
  }

  const report = { stages: [], wrong: [] };
  const kinds = Object.keys(KINDS);
  let begun = 0;
  async function work(user, until) {
    while (begun < until) {
      const [kind, tag] = [kinds[Math.floor(random() * kinds.length)], `tag-${++begun}-`];
      await KINDS[kind](user, tag).catch((error) => report.wrong.push(`${kind}: ${error.message}`));
    }
  }
  for (let stage = 1; stage <= stages; stage++) {
    const [started, cpuBefore] = [performance.now(), cpuSecondsOf(daemon)];
    const controlMs = await controlMsDuring(Promise.all(crowd.map((user) => work(user, (runs * stage) / stages))));
    const times = { controlMs, seconds: (performance.now() - started) / 1000, cpuSeconds: cpuSecondsOf(daemon) - cpuBefore };
    assert.equal((await daemon.reload(policy(stage))).code, 0);
    await waitFor("the jails to go", () => jailCgroups(daemon).length === 0);
    report.stages.push({ runs: begun, ...times, megabytes: megabytesOf(daemon), heapKb: await heapKbOf(operator), descriptors: descriptors(daemon) });
  }
  assert.equal((await daemon.user(0).ctl("audit", "verify")).code, 0);
  return { ...report, peakJailMb: groupLimit(daemon, undefined, "memory.peak", "memory.max_usage_in_bytes") / 2 ** 20 };
}

/** Throws unless sandyd held about as much after the last stage as after the first. */
export function assertFlat({ stages }) {
  const [first, last] = [stages[0], stages.at(-1)];
  assert.ok(last.descriptors <= first.descriptors + 4, JSON.stringify(stages));
  assert.ok(last.megabytes <= first.megabytes * 1.25 + 8, JSON.stringify(stages));
  // A leak shows in every stage, whereas a buffer that grows once, or is in use as the heap is measured, shows in one.
  const kbPerRun = stages.slice(1).map((stage, index) => (stage.heapKb - stages[index].heapKb) / (stage.runs - stages[index].runs));
  const least = Math.min(...kbPerRun);
  assert.ok(least <= MAX_HEAP_KB_PER_RUN, `sandyd's heap grew by ${least.toFixed(1)} kB a run: ${JSON.stringify(stages)}`);
}
