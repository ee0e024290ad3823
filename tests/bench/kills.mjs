// A thousand kills at random points. It fails if anything that was acknowledged is lost.
import { killAtRandom } from "../support/kills.mjs";
import { runProgram } from "./program.mjs";
import { table } from "./tables.mjs";

function format({ kills, sessions, runs, replies, approvals }) {
  const checked = [
    ["Sessions", sessions],
    ["Runs", runs],
    ["Recorded replies", replies],
    ...Object.entries(approvals).map(([state, count]) => [`Approvals that were last seen ${state}`, count]),
  ];
  return `${table(["Killed", "Times"], Object.entries(kills))}\n\n${table(["Acknowledged, and found afterwards", "Count"], checked)}`;
}

await runProgram("kills", (scope) => killAtRandom(scope, 1000, process.env.SANDY_SEED ?? "kills"), format);
