// How a snippet is compiled, how its errors are explained, and how its value is shown.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { REPO } from "../../support/paths.mjs";
import { forSeeds, guestUrl, importGuest } from "./support.mjs";

// libraries.js loads packages from the image. Here Sucrase comes from the repository's own node_modules.
const LIBRARIES = `import { createRequire } from "node:module"; export const load = createRequire(${JSON.stringify(import.meta.url)});`;
registerHooks({
  load: (url, context, next) => (url === guestUrl("node/libraries.js") ? { source: LIBRARIES, format: "module", shortCircuit: true } : next(url, context)),
});

const { Source } = await importGuest("node/snippet-source.js");
const { LINKER, removeModuleSyntax } = await importGuest("node/snippet-syntax.js");
const { describeValue } = await importGuest("node/snippet-value.js");

const FENCE = "```";

/** Runs the code, where each import is a string that names it, such as "m#default". */
async function run(code, tests) {
  const source = new Source({ code, tests });
  const linker = { bind: async (specifier, names) => names.map((name) => `${specifier}#${name}`), import: async (specifier) => `${specifier}#*` };
  try {
    let runTests;
    const returned = await source.compile({ [LINKER]: linker, require: "outer" }, (declared) => (runTests = declared))();
    return { returned, tested: await runTests?.(), linker };
  } catch (thrown) {
    return { error: source.explain(thrown).join("") };
  }
}

test("these tests use the image's version of Sucrase", () => {
  const pinned = (path) => JSON.parse(readFileSync(join(REPO, path), "utf8")).packages["node_modules/sucrase"].version;
  assert.equal(pinned("package-lock.json"), pinned("guest/packages/package-lock.json"));
});

test("code in the styles that models write runs as a function's body", async () => {
  for (const [code, expected] of [
    ["interface A { n: number }\nconst a: A = { n: await 2 };\nreturn a.n as number;", 2],
    ["enum Level { Low, High }\nreturn Level.High", 1],
    ["\uFEFF#!/usr/bin/env node\nreturn 1", 1],
    [`${FENCE}ts\nreturn 1\n${FENCE}\n`, 1],
    ["return 1 // a last comment", 1],
    ['const require = "inner"; return require', "inner"],
    ['import a, { b, c as d } from "m"; import * as e from "n"; return [a, b, d, e]', ["m#default", "m#b", "m#c", "n#*"]],
    ['const early = a;\nimport { a } from "m" with { type: "json" };\nreturn early', "m#a"],
    ['return await import("m")', "m#*"],
    ["export const a = 1; export default function f() { return a }\nexport { a as b };\nreturn f()", 1],
    ["return `import a from 'b'` + { import: 1 }.import", "import a from 'b'1"],
  ]) {
    const { returned, error } = await run(code);
    assert.deepEqual([returned, error], [expected, undefined], code);
  }
});

test("a snippet that returns nothing leaves its last value and its unused functions", async () => {
  for (const [code, last, unused, doesWork] of [
    ["const rows = [1];\nrows", [1], [], true],
    ["async function main() { return 2 }\nmain().catch(() => 3);", 2, [], true],
    ["function main() {}\nconst other = async (a) => a", undefined, ["main", "other"], false],
    ["const rows = [];\nrows.push(1)", undefined, [], true],
  ]) {
    const { linker } = await run(code);
    assert.deepEqual([linker.last, Object.keys(linker.unused), linker.doesWork], [last, unused, doesWork], code);
  }
  for (const code of ["export default () => 5", "async function () { return 5 }", "async () => 5"]) {
    assert.equal(await (await run(code)).linker.entry(), 5, code);
  }
});

test("tests see the code's declarations and imports, even after it returns", async () => {
  const { returned, tested } = await run('import { a } from "m";\nconst n = 2;\nreturn 1;\nfunction f() { return n }', "return [a, f()]");
  assert.deepEqual([returned, tested], [1, ["m#a", 2]]);
});

test("an error is explained in the user's own lines", async () => {
  for (const [code, tests, expected] of [
    ['function f() {\n  throw new RangeError("no");\n}\nf();', undefined, 'RangeError: no\n    at line 2: throw new RangeError("no");\n    at line 4: f();'],
    ["const a = 1;\nconst b = ;", undefined, "SyntaxError: Unexpected token\n    at line 2: const b = ;"],
    ["let a;\nlet a;", undefined, "SyntaxError: Identifier 'a' has already been declared\n    at line 2: let a;"],
    ["let a;\nlet b;", "\nthrow Error('t')", "t\n    at line 2 of the tests: throw Error('t')"],
    ["Evidence.append()", undefined, 'ReferenceError: Evidence is not defined. Add: import { Evidence } from "sandy"\n    at line 1: Evidence.append()'],
    ['throw Error("a", { cause: "b" })', undefined, 'a (cause: b)\n    at line 1: throw Error("a", { cause: "b" })'],
    ["throw { code: 7 }", undefined, "{ code: 7 }"],
    ["throw { get stack() { throw 1 } }", undefined, "The code threw a value that cannot be printed"],
  ]) {
    assert.equal((await run(code, tests)).error, expected);
  }
});

test("removing module syntax moves no line", () => {
  const statements = ['import {\n a,\n b as c\n} from "m";', 'import "m"', 'import d from "m" with {\n type: "json" };', "export {\n};", 'export * from\n"m";', "export\ndefault 1;", "`\nimport`;", "// export"];
  forSeeds((random) => {
    const before = random.list(6, () => `${random.pick(statements)}\n`).join("");
    const { imports, body } = removeModuleSyntax(`${before}marker;`);
    assert.equal(body.split("\n").indexOf("marker;"), before.split("\n").length - 1);
    assert.doesNotMatch(imports, /\n/);
    assert.doesNotMatch(body, /^(import|export)\s/m);
  });
});

test("a value is shown as JSON, unless that would lose a part of it", () => {
  const cycle = {};
  cycle.self = cycle;
  for (const [value, shown] of [
    ['a "b"', 'a "b"'],
    [null, "null"],
    [{ id: 2n ** 64n, at: new Date(0) }, '{"id":18446744073709551616,"at":"1970-01-01T00:00:00.000Z"}'],
    [[NaN], "[ NaN ]"],
    [{ tags: new Set([1]) }, "{ tags: Set(1) { 1 } }"],
    [{ f() {} }, "{ f: [Function: f] }"],
    [cycle, "<ref *1> { self: [Circular *1] }"],
  ]) {
    assert.equal(describeValue(value), shown);
  }
  assert.match(describeValue({ failure: new Error("lost") }), /Error: lost/);
  assert.match(describeValue(new Set([Array.from({ length: 500 }, (_, i) => i)])), /\b499\b/);
  forSeeds((random) => {
    const value = [random.json()];
    assert.deepEqual(JSON.parse(describeValue(value)), value);
  });
});
