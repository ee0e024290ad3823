// Shows that the sandbox runs TypeScript, that the utility packages work, and that output is kept.
import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";

import { writeToString } from "@fast-csv/format";
import { from, op } from "arquero";
import { Table } from "console-table-printer";
import jmespath from "jmespath";
import { progress } from "sandy";
import { plot } from "simple-ascii-chart";

const rows = [
  { zone: "east", hosts: 2 },
  { zone: "west", hosts: 5 },
];

progress("checking the packages");
assert.equal(from(rows).rollup({ total: op.sum("hosts") }).get("total", 0), 7);
assert.deepEqual(jmespath.search(rows, "[?hosts > `2`].zone"), ["west"]);
assert.match(new Table().addRows(rows).render(), /west/);
assert.match(plot(rows.map((row, index): [number, number] => [index, row.hosts])), /5/);
const csv = await writeToString(rows, { headers: true });
assert.equal(csv, "zone,hosts\neast,2\nwest,5");

progress("checking the output folder");
assert.ok(process.env.SANDY_OUTPUT, "SANDY_OUTPUT is not set");
const file = join(process.env.SANDY_OUTPUT, "baseline.csv");
await writeFile(file, csv);
assert.equal(await readFile(file, "utf8"), csv);

console.log("sandy: baseline OK");
