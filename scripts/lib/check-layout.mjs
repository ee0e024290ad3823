// Checks two rules of the source tree that the compiler does not: which folders may include which, and
// that compiling a folder's files as one unit cannot change which function a call reaches.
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
  "mcp-http": ["lib", "proto", "policy", "client"],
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

const FUNCTION = /^[a-zA-Z][^=(\n]*[ *&]([A-Z]\w*)\(/gm;
const functionsIn = (text) => new Set([...text.matchAll(FUNCTION)].map((match) => match[1]));
const localFunctionsIn = (text) => functionsIn((text.match(/^namespace \{$[^]*?^\} {2}\/\/ namespace$/gm) ?? []).join("\n"));
const callsFunction = (text, name) => new RegExp(`(?<![\\w.>:])${name}\\(`).test(text);

// In one unit, a file-local function is visible to the folder's later files. There it would overload
// another file-local function of the same name, or hide one that a header declares.
function clashes(file, neighbours, declared) {
  return [...file.locals].flatMap((name) =>
    neighbours
      .filter((other) => other.locals.has(name) || (declared.has(name) && callsFunction(other.text, name)))
      .map((other) => `${file.path}: ${other.path} has another function named ${name}; rename this one, or share it`),
  );
}

const files = process.argv.slice(2).map((path) => {
  const text = readFileSync(path, "utf8");
  return { path, text, locals: localFunctionsIn(text) };
});
const problems = files.flatMap(({ path, text }) => forbiddenIncludes(path, text));

// Each main.cc is a unit of its own, and each test has a namespace of its own.
const inUnits = files.filter(({ path }) => path.endsWith(".cc") && !/\/main\.cc$|^tests\//.test(path));
const declared = functionsIn(files.filter(({ path }) => /^lib\/base\/.*\.h$/.test(path)).map(({ text }) => text).join("\n"));
for (const file of inUnits) {
  const neighbours = inUnits.filter(({ path }) => path !== file.path && dirname(path) === dirname(file.path));
  problems.push(...clashes(file, neighbours, declared));
}
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
