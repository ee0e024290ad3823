// What the benchmark's smaller programs have in common.
import { parseArgs } from "node:util";
import { machine } from "./figures.mjs";

/** Runs `scripts/bench NAME`. `measure(scope)` gives results, and `format` makes Markdown of them. Gives the results. */
export async function runProgram(name, measure, format) {
  let flags;
  try {
    flags = parseArgs({ options: { json: { type: "boolean" } } }).values;
  } catch (error) {
    console.error(`${error.message}\nusage: scripts/bench ${name} [--json]`);
    process.exit(2);
  }
  const endings = [];
  try {
    const results = await measure({ after: (ending) => endings.unshift(ending) });
    if (flags.json) console.log(JSON.stringify({ machine: machine(), results }, null, 2));
    else console.log(`Measured by \`sudo scripts/bench ${name}\` on ${machine()}.\n\n${format(results)}`);
    return results;
  } finally {
    for (const ending of endings) await ending();
  }
}

/** Gives the milliseconds that `work` takes. */
export async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}
