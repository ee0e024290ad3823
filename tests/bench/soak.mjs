// The whole soak. It fails on a wrong result, or if sandyd grows.
import assert from "node:assert/strict";
import { assertFlat, soak } from "../support/soak.mjs";
import { runProgram } from "./program.mjs";
import { table } from "./tables.mjs";

const RUNS = 20_000;
const STAGES = 10;

const perThousand = (seconds) => (seconds * 1000 * STAGES) / RUNS;
const COLUMNS = {
  "After runs": ({ runs }) => runs.toLocaleString("en-US"),
  "Seconds for each thousand": ({ seconds }) => Math.round(perThousand(seconds)),
  "A plain Node's start, CPU ms": ({ controlMs }) => controlMs.toFixed(1),
  "sandyd's CPU seconds for each thousand": ({ cpuSeconds }) => perThousand(cpuSeconds).toFixed(1),
  "Its anonymous memory, MB": ({ megabytes }) => megabytes.toFixed(1),
  "Its heap in use, MB": ({ heapKb }) => (heapKb / 1024).toFixed(1),
  "Its descriptors": ({ descriptors }) => descriptors,
};

function format({ stages, wrong, peakJailMb }) {
  const rows = stages.map((stage) => Object.values(COLUMNS).map((cell) => cell(stage)));
  return `${table(Object.keys(COLUMNS), rows)}

Wrong results: ${wrong.length}. All jails together peaked at ${Math.round(peakJailMb).toLocaleString("en-US")} MB.`;
}

const report = await runProgram("soak", (scope) => soak(scope, { users: 40, runs: RUNS, stages: STAGES }), format);
assert.deepEqual(report.wrong, []);
assertFlat(report);
