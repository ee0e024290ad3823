// Measures the API search through sandy-mcp: how often it finds the API, its time and its replies' size.
//
//   scripts/bench search [--json] [--tuning]
//
// --tuning leaves the held-out queries out, and lists the misses. Use it while changing the ranking.
import { readFileSync } from "node:fs";
import { cpus, loadavg } from "node:os";
import { parseArgs } from "node:util";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { searcherFor } from "../support/search.mjs";

const SETS = { queries: "First queries", questions: "Plain questions", unseen: "Unseen queries" };
const ROUNDS = 5;
// Refusals lengthen a reply, so this is the usual grant. Nothing is sent anywhere.
const POLICY = grant(ALICE, 'aws { access: READ_ONLY } kubernetes { server: "https://127.0.0.1:6443" access: READ_ONLY }');

function readFlags() {
  try {
    return parseArgs({ options: { json: { type: "boolean" }, tuning: { type: "boolean" } } }).values;
  } catch (error) {
    console.error(`${error.message}\nusage: scripts/bench search [--json] [--tuning]`);
    return process.exit(2);
  }
}

/** By nearest rank. */
function spread(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (share) => sorted[Math.ceil(share * sorted.length) - 1];
  return { median: at(0.5), p95: at(0.95), max: at(1), count: sorted.length };
}

async function ask({ call }, query) {
  const started = performance.now();
  const result = await call("sandy_search_tools", { methodName: query });
  const ms = performance.now() - started;
  if (result.isError) throw new Error(`${query}: ${result.content[0].text}`);
  const bytes = Buffer.byteLength(result.content.map(({ text }) => text).join(""));
  const structuredBytes = Buffer.byteLength(JSON.stringify(result.structuredContent));
  return { ms, bytes, structuredBytes, hits: result.structuredContent.results };
}

async function measure(scope, queries) {
  const daemon = await startDaemon(scope, { policy: POLICY });
  const searcher = await searcherFor(scope, daemon.user());
  const coldMs = (await ask(searcher, "describe regions")).ms;
  const answers = [];
  for (const { query, set, heldOut, accept } of queries) {
    const { hits, ...costs } = await ask(searcher, query);
    const rank = 1 + hits.findIndex(({ library, name }) => accept[library]?.includes(name));
    answers.push({ query, set, heldOut, rank: rank || Infinity, top: hits.slice(0, 5).map(({ name }) => name), ...costs });
  }
  const later = [];
  for (let round = 1; round < ROUNDS; round++) {
    for (const { query } of queries) later.push((await ask(searcher, query)).ms);
  }
  return { coldMs, answers, later };
}

function figures({ coldMs, answers, later }) {
  const rates = (part) => {
    const within = (places) => part.filter(({ rank }) => rank <= places).length;
    return { queries: part.length, first: within(1), topThree: within(3), topFive: within(5) };
  };
  const of = (key) => spread(answers.map((answer) => answer[key]));
  const tuning = answers.filter(({ heldOut }) => !heldOut);
  const parts = Map.groupBy(answers, ({ set, heldOut }) => `${set}, ${heldOut ? "held out" : "tuning"}`);
  return {
    machine: { cpu: cpus()[0].model, cores: cpus().length, load: loadavg()[0] },
    found: Object.fromEntries([...parts].map(([title, part]) => [title, rates(part)])),
    ms: { cold: coldMs, firstRound: of("ms"), laterRounds: spread(later) },
    bytes: { text: of("bytes"), structured: of("structuredBytes") },
    // The held-out misses stay unnamed, so that nobody tunes on them by accident.
    misses: tuning.filter(({ rank }) => rank > 5).map(({ query, top }) => ({ query, top })),
  };
}

const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);

function print({ machine, found, ms, bytes, misses }, withMisses) {
  console.log(`${machine.cores} cores of ${machine.cpu}, load ${machine.load.toFixed(1)}\n`);
  console.log("| Queries | First | Top three | Top five (target 85%) |\n|---|---|---|---|");
  for (const [title, { queries, first, topThree, topFive }] of Object.entries(found)) {
    row(`${title} (${queries})`, ...[first, topThree, topFive].map((count) => `${count} (${Math.round((100 * count) / queries)}%)`));
  }
  console.log("\n| Measure | Median | p95 | Most |\n|---|---|---|---|");
  const line = (title, { median, p95, max }, unit, scale) => row(title, ...[median, p95, max].map((value) => `${(value / scale).toFixed(1)} ${unit}`));
  line("Time, each query's first asking (target 20 ms)", ms.firstRound, "ms", 1);
  line(`Time, ${ROUNDS - 1} more rounds`, ms.laterRounds, "ms", 1);
  line("A default reply's text (target about 4 KB)", bytes.text, "KB", 1000);
  line("The same as `structuredContent`", bytes.structured, "KB", 1000);
  console.log(`\nThe very first query, which starts the searcher: ${Math.round(ms.cold)} ms`);
  if (withMisses) for (const { query, top } of misses) console.log(`missed "${query}": ${top.join(", ")}`);
}

const flags = readFlags();
const queries = Object.entries(SETS).flatMap(([name, set]) => {
  const file = JSON.parse(readFileSync(new URL(`search-${name}.json`, import.meta.url), "utf8"));
  return file.queries.map((one) => Object.assign(one, { set }));
});
const endings = [];
try {
  const asked = queries.filter(({ heldOut }) => !(heldOut && flags.tuning));
  const result = figures(await measure({ after: (ending) => endings.unshift(ending) }, asked));
  if (flags.json) console.log(JSON.stringify(result, null, 2));
  else print(result, flags.tuning);
} finally {
  for (const ending of endings) await ending();
}
