// Reads the commands that a page of the manual shows, and compares what they print with the page.
import assert from "node:assert/strict";
import { blocks } from "./guides.mjs";

/** The commands of a `console` block, which follow "$ ", as { command, shown }. `shown` is the output below each. */
export function consoleSteps(code) {
  return code.split(/^\$ /m).slice(1).map((step) => {
    const [, command, shown] = step.match(/^(.*?[^\\])\n(.*)$/s);
    return { command, shown };
  });
}

/** All the steps of a Markdown text. An `sh` block prints nothing, and a `ts` block is saved under the name in its first line. */
export function steps(markdown) {
  return blocks(markdown).flatMap(({ language, code }) => {
    if (language === "sh") return [{ command: code, shown: "" }];
    if (language === "ts") return [{ command: `cat >${code.match(/^\/\/ (\S+\.ts)\n/)[1]} <<'EOF'\n${code}EOF`, shown: "" }];
    assert.equal(language, "console", `cannot run this block:\n${code}`);
    return consoleSteps(code);
  });
}

// What differs from one run to the next, and the word that stands for it.
const VARYING = [
  [/\b[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\b/g, "UUID"],
  [/\b[\dA-Z]{26}\b/g, "ULID"],
  [/\b\d{4}-\d\d-\d\dT[\d:.]+Z/g, "TIME"],
  [/\bi-[\da-f]{17}\b/g, "INSTANCE"],
  [/\[masked:[\da-f]{8}]/g, "[masked:TAG]"],
  [/\bseq \d+/g, "seq N"],
];

function normalise(text) {
  const steady = VARYING.reduce((result, [pattern, word]) => result.replace(pattern, word), text);
  return steady.split("\n").map((line) => line.trim().replace(/ +/g, " ")).filter(Boolean);
}

/** Fails unless `printed` is what the page shows. There "…" stands for part of a line, or by itself for any lines. */
export function assertPrints({ command, shown }, printed) {
  const toPattern = (line) => (line === "…" ? "(?:.*\\n)*" : `${line.split("…").map(RegExp.escape).join(".*")}\\n`);
  const pattern = new RegExp(`^${normalise(shown).map(toPattern).join("")}$`);
  const actual = normalise(printed).map((line) => `${line}\n`).join("");
  assert.ok(pattern.test(actual), `$ ${command}\nThe page shows:\n${shown}\nBut it printed:\n${printed}`);
}
