// The whole soak. It fails on a wrong result, or if sandyd grows.
import assert from "node:assert/strict";
import { assertFlat, soak } from "../support/soak.mjs";
import { runProgram } from "./program.mjs";
import { table } from "./tables.mjs";

function format({ stages, wrong, peakJailMb }) {
  const rows = stages.map(({ runs, seconds, megabytes, descriptors }) => [runs, Math.round(seconds), megabytes.toFixed(1), descriptors]);
  return `${table(["After runs", "Seconds for the stage", "sandyd's anonymous memory, MB", "Its descriptors"], rows)}

Wrong results: ${wrong.length}. All jails together peaked at ${Math.round(peakJailMb).toLocaleString("en-US")} MB.`;
}

const report = await runProgram("soak", (scope) => soak(scope, { users: 40, runs: 5000, stages: 5 }), format);
assert.deepEqual(report.wrong, []);
assertFlat(report);
