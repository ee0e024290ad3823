// Times Sandy against its peers. scripts/bench starts this, in namespaces of its own.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { REPO } from "../support/paths.mjs";
import { chart } from "./chart.mjs";
import { figures, machine } from "./figures.mjs";
import { Measurement } from "./measure.mjs";
import { parseOptions } from "./options.mjs";
import { tables } from "./tables.mjs";
import { World } from "./world.mjs";

const cleanUps = [];
let cleaning;

function cleanUp() {
  cleaning ??= (async () => {
    while (cleanUps.length > 0) await Promise.try(cleanUps.pop()).catch((error) => console.error(error));
  })();
  return cleaning;
}

function writeDocs(report) {
  const page = join(REPO, "docs/performance.md");
  const [before, , after] = readFileSync(page, "utf8").split(/^<!-- (?:Figures from scripts\/bench|End of figures)\b.*-->$/m);
  if (after === undefined) throw new Error(`${page} has lost the comments that mark its figures`);
  const body = `![Median times of Sandy and its peers](performance.svg)\n\n${tables(report)}`;
  writeFileSync(page, `${before}<!-- Figures from scripts/bench -->\n\n${body}\n\n<!-- End of figures -->${after}`);
  writeFileSync(join(REPO, "docs/performance.svg"), chart(report));
}

const options = parseOptions();
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => cleanUp().then(() => process.exit(130)));
try {
  const world = await new World({ after: (step) => cleanUps.push(step) }).start(options.cases.includes("kubernetes"));
  const report = {
    command: ["sudo scripts/bench", ...process.argv.slice(2)].join(" "),
    machine: machine(),
    ...figures(await new Measurement(world, options).take()),
  };
  console.log(options.json ? JSON.stringify(report, null, 2) : tables(report));
  if (options.docs) writeDocs(report);
} finally {
  await cleanUp();
}
