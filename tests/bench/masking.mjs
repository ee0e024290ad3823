// How well and how fast the gateway's filters mask. It prints the tables of docs/masking.md.
import { heldOut, tuning } from "../masking/corpus/index.mjs";
import { filter, score } from "../masking/filter.mjs";
import { BODIES } from "./masking-bodies.mjs";

const BYTES_FILTERED = 100e6;
const SAMPLES = 9;

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const share = (part, whole) => `${part} of ${whole} (${((100 * part) / whole).toFixed(1)}%)`;
const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);

function table(...headings) {
  console.log();
  row(...headings);
  console.log(`|${"---|".repeat(headings.length)}`);
}

table("Replies", "Secrets masked", "Harmless values masked");
for (const [name, cases] of [["Used for tuning", tuning()], ["Kept aside", heldOut()]]) {
  const { secrets, harmless, missed, lost } = score(cases);
  row(name, share(secrets - missed.length, secrets), share(lost.length, harmless));
}

table("Reply", "MB/s, median", "MB/s, best", "Time, of SHA-256's over the same bytes", "Most held");
for (const reply of BODIES) {
  const copies = Math.ceil(BYTES_FILTERED / reply.body.length);
  const samples = filter(Array.from({ length: SAMPLES }, () => ({ ...reply, copies })));
  const speeds = samples.map(({ seconds }) => (copies * reply.body.length) / 1e6 / seconds);
  const ratio = median(samples.map(({ seconds, sha256Seconds }) => seconds / sha256Seconds));
  row(reply.name, median(speeds).toFixed(0), Math.max(...speeds).toFixed(0), ratio.toFixed(1), `${Math.ceil(samples[0].mostHeld / 1024)} KiB`);
}

const TIMES = 200;
const small = tuning();
const times = filter(small.map((reply) => ({ ...reply, times: TIMES }))).map(({ seconds }) => (1000 * seconds) / TIMES);
console.log(
  `\nThe corpus's replies, of ${median(small.map(({ body }) => body.length))} bytes at the median and full of secrets, take ` +
    `${median(times).toFixed(3)} ms each at the median, and ${Math.max(...times).toFixed(3)} ms at most.`,
);
