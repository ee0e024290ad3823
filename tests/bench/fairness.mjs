// Times one user's runs while another overloads the host.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { NUISANCES, NUISANCE_GRANT } from "../support/nuisances.mjs";
import { rpcAs, runRequest, runToEnd } from "../support/rpc.mjs";
import { summarise } from "./figures.mjs";
import { runProgram, timed } from "./program.mjs";
import { milliseconds, table } from "./tables.mjs";

const SAMPLES = 15;
const PAUSE_MS = 1000;

async function measure(scope) {
  const daemon = await startDaemon(scope, { policy: grant(ALICE) + grant(BOB, NUISANCE_GRANT) });
  const session = await daemon.user().session();
  const call = await rpcAs(scope, daemon.user());
  let serial = 0;
  async function sample(count) {
    const samples = [];
    while (samples.length < count) {
      await sleep(PAUSE_MS);
      const request = runRequest(session, `const n: number = ${++serial}; console.log(n * 7);`);
      samples.push(await timed(async () => assert.equal((await runToEnd(call, request)).output, `${serial * 7}\n`)));
    }
    return summarise(samples);
  }

  await sample(3);
  const results = [{ name: "nothing", ...(await sample(SAMPLES)) }];
  for (const [name, begin] of Object.entries(NUISANCES)) {
    const end = await begin(scope, daemon.user(BOB));
    results.push({ name, ...(await sample(SAMPLES)) });
    await end();
  }
  return results;
}

function format(results) {
  const row = ({ name, median, p99 }) => [name, `${milliseconds(median)} (${milliseconds(p99)})`, (median / results[0].median).toFixed(2)];
  return table(["The other user's load", "Median (slowest), ms", "Ratio to none"], results.map(row));
}

await runProgram("fairness", measure, format);
