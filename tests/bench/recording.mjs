// Times the 500 requests with the grant's keep_bodies on and off.
//
//   scripts/bench recording [--json]
import { randomBytes } from "node:crypto";
import { CASES } from "./cases.mjs";
import { summarise } from "./figures.mjs";
import { runProgram } from "./program.mjs";
import { Sandy } from "./sandy.mjs";
import { milliseconds, table } from "./tables.mjs";
import { World } from "./world.mjs";

const SAMPLES = 10;
const TARGET = 1.1;
const MEASURED = ["requests", "bare"];

async function contender(scope, keepBodies) {
  const world = await new World(scope, `keep_bodies: ${keepBodies}`).start(false);
  const sandy = new Sandy(world);
  await sandy.restart();
  await sandy.newSession();
  return async (id) => {
    const script = CASES[id].script(`tag${randomBytes(6).toString("hex")}`, 0, world.awsUrl);
    const { output, gatewayMs } = await sandy.run("sandy_run", script, { id, inner: true });
    const [count, times] = output.trim().split("\n").slice(-2);
    if (count !== script.expected) throw new Error(`the script printed ${output}`);
    await sandy.settle();
    return { ms: JSON.parse(times).innerMs, gatewayMs };
  };
}

const medians = (samples) => ({
  ms: summarise(samples.map(({ ms }) => ms)).median,
  gatewayMs: summarise(samples.map(({ gatewayMs }) => gatewayMs)).median,
});

async function measure(scope) {
  const contenders = [await contender(scope, true), await contender(scope, false)];
  const results = [];
  for (const id of MEASURED) {
    const samples = [[], []];
    for (let round = 0; round <= SAMPLES; round++) {
      for (const index of round % 2 === 0 ? [0, 1] : [1, 0]) {
        const sample = await contenders[index](id);
        if (round > 0) samples[index].push(sample);
      }
    }
    const [on, off] = samples.map(medians);
    results.push({ id, title: CASES[id].title, on, off, ratio: on.ms / off.ms, samples });
  }
  return results;
}

function format(results) {
  const times = ({ ms, gatewayMs }) => `${milliseconds(ms)} (${milliseconds(gatewayMs)})`;
  const verdict = (ratio) => [TARGET.toFixed(2), ratio <= TARGET ? "met" : "**missed**"];
  const rows = results.map(({ id, title, on, off, ratio }) => [title, times(on), times(off), ratio.toFixed(2)].concat(id === "requests" ? verdict(ratio) : ["", ""]));
  return table(["Case", "Kept, ms (gateway's CPU)", "Not kept, ms (gateway's CPU)", "Ratio", "Target", "Result"], rows);
}

await runProgram("recording", measure, format);
