// Checks two rules of the source tree that the compiler does not: which folders may include which, and
// that no two files of a folder define a file-local function of the same name.
import { readFileSync } from "node:fs";
import { dirname } from "node:path";

// A folder may include itself and those that are listed. Tests may include anything.
const MAY_INCLUDE = {
  lib: [],
  proto: ["lib"],
  policy: ["lib"],
  guides: ["lib"],
  gateway: ["lib"],
  guest: ["lib"],
  sandyd: ["lib", "proto", "policy"],
  client: ["lib", "proto", "policy"],
  exporter: ["lib", "client"],
  sandyctl: ["lib", "proto", "policy", "client", "guides"],
  "mcp-shim": ["lib", "proto", "client", "guides"],
};

const topFolder = (path) => path.split("/")[0];

function forbiddenIncludes(path, text) {
  const own = topFolder(path);
  if (own === "tests") return [];
  return [...text.matchAll(/^#include "([^"]+)"/gm)]
    .map((match) => topFolder(match[1]))
    .filter((folder) => folder in MAY_INCLUDE || folder === "tests")
    .filter((folder) => folder !== own && !MAY_INCLUDE[own].includes(folder))
    .map((folder) => `${path}: ${own}/ may not include ${folder}/`);
}

// The build compiles a folder's files as one unit, where two such functions would overload each other.
function localFunctions(text) {
  const blocks = text.match(/^namespace \{$[^]*?^\} {2}\/\/ namespace$/gm) ?? [];
  const names = blocks.flatMap((block) => [...block.matchAll(/^[a-zA-Z][^=(\n]*[ *&]([A-Z]\w*)\(/gm)].map((match) => match[1]));
  return new Set(names);
}

const problems = [];
const definedIn = new Map();
for (const path of process.argv.slice(2)) {
  const text = readFileSync(path, "utf8");
  problems.push(...forbiddenIncludes(path, text));
  if (/\/main\.cc$|^tests\//.test(path)) continue; // Each has a namespace or a unit of its own.
  for (const name of localFunctions(text)) {
    const key = `${dirname(path)} ${name}`;
    if (definedIn.has(key)) problems.push(`${path}: ${name} is also defined in ${definedIn.get(key)}; rename one, or share it`);
    definedIn.set(key, path);
  }
}
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
