// The language of snippets, their errors, test mode, and which libraries code may load.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { runnerFor } from "../support/snippets.mjs";

// No run here has credentials, so nothing is sent to this endpoint.
const AWS = 'aws { access: READ_ONLY endpoint_override: "http://127.0.0.1:1" }';
const policy = grant(ALICE, AWS) + grant(BOB, 'libraries: "simple-*" libraries: "@prodisco/loki-client"');
const daemon = await startDaemon({ after }, { policy });
const { snippet, script } = await runnerFor({ after }, daemon.user(ALICE));
const narrowed = await runnerFor({ after }, daemon.user(BOB));

async function returned(code, run = snippet) {
  const result = await run(code);
  assert.deepEqual([result.error, result.outcome], ["", "OK"]);
  return result.returned;
}

test("a snippet is unchecked TypeScript, with await and return, and prints as Node does", async () => {
  const result = await snippet(`
    enum Level { Low, High }
    class Box<T> { constructor(public value: T) {} }
    const wrong: number = "not checked";
    console.log(new Box(Level.High), new Map([[1, { a: [] }]]));
    console.error(wrong);
    return { a: { b: { c: { d: await Promise.resolve(1n) } } } };`);
  assert.equal(result.stdout, "Box { value: 1 } Map(1) { 1 => { a: [] } }\n");
  assert.equal(result.stderr, "not checked\n");
  assert.equal(result.returned, '{"a":{"b":{"c":{"d":1}}}}');
  assert.equal(result.outcome, "OK");
  assert.equal(await returned("// nothing"), undefined);
  assert.equal(await returned("return __dirname === import.meta.dirname && __filename"), "/workspace/scripts/snippet.ts");
  assert.equal(await returned('return "a\\n\'b\'"'), "a\n'b'");
});

test("a returned value is JSON unless that would lose something, and is never cut", async () => {
  assert.equal(await returned("return [{ at: new Date(0), id: 2n ** 62n, none: undefined }, null]"), '[{"at":"1970-01-01T00:00:00.000Z","id":4611686018427387904},null]');
  assert.equal(await returned("return { ratio: 0 / 0 }"), "{ ratio: NaN }");
  assert.equal(await returned("return [new Map([[1, 2]])]"), "[ Map(1) { 1 => 2 } ]");
  assert.equal(JSON.parse(await returned("return Array.from({ length: 10_000 }, (_, i) => i)")).length, 10_000);
  assert.match(await returned("return new Set(Array.from({ length: 10_000 }, (_, i) => i))"), /9999/);
  const large = await snippet('return ["é".repeat(1e6)]');
  assert.deepEqual([large.returned, JSON.parse(large.stdout)[0].length], [undefined, 1e6]);
  assert.match(large.stderr, /too large for returnValue, so it was printed on stdout/);
});

test("pending work is finished, as in Node", async () => {
  const sleep = "const sleep = (ms) => new Promise((done) => setTimeout(done, ms));";
  assert.equal((await snippet(`${sleep} [1, 2].forEach(async (x) => { await sleep(50); console.log(x); })`)).stdout, "1\n2\n");
  assert.equal((await snippet(`${sleep} main();\nasync function main() { await sleep(50); console.log("ran"); }`)).stdout, "ran\n");
  const session = await daemon.user(ALICE).session();
  await snippet(`const rows = require("@fast-csv/format").format();
    rows.pipe(require("fs").createWriteStream("output/rows.csv"));
    for (let i = 0; i < 50_000; i++) rows.write([i]);
    rows.end();`, { session });
  assert.equal(readFileSync(join(session.outputPath, "rows.csv"), "utf8").split("\n").length, 50_000);
  assert.match((await snippet("setTimeout(() => null.a, 20); return 1")).error, /^TypeError/);
  const endless = await snippet("setInterval(() => {}, 10); return 1", { timeoutMs: 2000 });
  assert.deepEqual([endless.outcome, endless.returned], ["TIMEOUT", "1"]);
});

test("wrapped code runs as it is plainly meant to, or fails and says why", async () => {
  for (const code of [
    "async () => { return 6 * 7 }",
    "(async () => 42);",
    'import "node:os";\nasync () => 42',
    "async function () { return 42 }",
    "(async () => { return 42 })()",
    "const half = 21;\nasync function main() { console.log(1); return half * 2 }",
    "const main = async () => 42",
    "async function main() { return 42 }\nmain().catch(console.error);",
    "async function main() { return 42 }\nawait main()",
    "function answer() { return 42 }",
    "export default async () => 42",
    "export default async function answer() { return 42 }",
    "export const handler = async (event) => 42",
    "module.exports = () => 42",
    "exports.handler = async function () { return 42 }",
    "const found = { count: 42 }\nfound.count",
    "```ts\nconst n: number = 42;\nreturn n;\n```\n",
    "return sum([40, 2]);\nimport { sum } from 'simple-statistics';",
  ]) {
    assert.equal(await returned(code), "42", code);
  }
  for (const code of [
    "function main() { console.log(1); return 2 }\nmain()",
    "setTimeout(() => {}, 1)",
    "console.log(1); function spare() { return 2 }",
    'function spare() { return 2 }\nrequire("fs").writeFileSync("/tmp/quiet", "")',
    "const spare = (a) => a; const done = await Promise.resolve(1);",
  ]) {
    assert.equal(await returned(code), undefined, code);
  }
  assert.match((await snippet("function add(a, b) { return a + b }")).error, /defines add but never calls it/);
  assert.match((await snippet("Here it is:\n```js\nreturn 1\n```")).error, /has a Markdown fence/);
  assert.match((await snippet("```js\nnull.a\n```")).error, /at line 2: null\.a$/);
  assert.match((await snippet('1;\nimport { nope } from "yaml"; nope();')).error, /'nope'\n {4}at line 2: import[^\n]*$/);
});

test("a last call runs to its end, and a promise that nothing awaits does not hold the run", async () => {
  const main = 'async function main() { await new Promise((done) => setTimeout(done, 20)); console.log("ran"); }';
  for (const ending of ["main()", "void main();", "main()\n  .catch(console.error); // Last.", ";(async () => { await main(); })();", "Promise.all([main()]).then(() => {})"]) {
    const { stdout, returned: value } = await snippet(`${main}\n${ending}`);
    assert.deepEqual([stdout, value], ["ran\n", undefined], ending);
  }
  const endless = "const never = () => new Promise(() => {});";
  for (const ending of ["never(); 1", "console.log(); const later = () =>\nnever()", "let p; p = never()", "void function () { never(); }()", "[1].map(never)"]) {
    assert.equal(await returned(`${endless}\n${ending}`), undefined);
  }
  assert.match((await snippet("async function main() {\n  await 0; null.a;\n}\nmain();")).error, /at line 2: await 0; null\.a;\n {4}at line 4: main/);
});

test("require, import and import() give one instance, and the code may declare their names", async () => {
  assert.equal(
    await returned(`
      import { STSClient, type Tag,
        Credentials } from "@aws-sdk/client-sts";
      import * as ids from "nanoid";
      import jStat, { mean as average } from "jstat";
      import type { Nothing } from "not-installed";
      import { progress } from "../sandy.js";
      export const typed: Credentials | Tag | Nothing = { import: "export" }.import;
      export default function main() { return \`import\`; }
      export { ids };
      return [
        STSClient === require("@aws-sdk/client-sts").STSClient,
        ids.nanoid === require("nanoid").nanoid && ids.nanoid === (await import("nanoid")).nanoid,
        progress === require("sandy").progress,
        require("uvu/assert").is === (await import("uvu/assert")).is,
        jStat.mean([1, 3]), average([5]), typed, main(),
      ].join();`),
    "true,true,true,true,2,5,export,import",
  );
  assert.equal(
    await returned(`
      import { createRequire } from "node:module";
      const require = createRequire(import.meta.url);
      const console = 1, test = 2, assert = 3, module = 4;
      return require("yaml").stringify(console + test + assert + module);`),
    "10\n",
  );
});

test("an error gives its message, then the user's lines and no others", async () => {
  for (const [code, error] of [
    ["type A = 1;\nfunction f(a: any) {\n  return a.b.c;\n}\nf({});", "TypeError: Cannot read properties of undefined (reading 'c')\n    at line 3: return a.b.c;\n    at line 5: f({});"],
    ['import {\n  parse,\n} from "yaml";\r\nthrow new Error("a", { cause: parse("b") });', 'a (cause: b)\n    at line 4: throw new Error("a", { cause: parse("b") });'],
    ["1;\nconst = 1;", "SyntaxError: Unexpected token\n    at line 2: const = 1;"],
    ["let a;\nlet a;", "SyntaxError: Identifier 'a' has already been declared\n    at line 2: let a;"],
    ['import { nope } from "yaml"; nope();', `SyntaxError: Module 'yaml' has no export named 'nope'\n    at line 1: import { nope } from "yaml"; nope();`],
    ["progress(__filename);", 'ReferenceError: progress is not defined. Add: import { progress } from "sandy"\n    at line 1: progress(__filename);'],
    ["namespace A { export const b = 1; }\nA.b;", "ReferenceError: A is not defined. A snippet's namespaces are dropped with its types: use an object, or sandy_run\n    at line 2: A.b;"],
    ["throw { status: 404 };", "{ status: 404 }"],
    ["throw undefined;", "undefined"],
    ['\nPromise.reject(new RangeError("lost"));', 'RangeError: lost\n    at line 2: Promise.reject(new RangeError("lost"));'],
    ["await new Promise(() => setTimeout(() =>\nmissing));", "ReferenceError: missing is not defined\n    at line 2: missing));"],
    ["await new Promise(() => {});", "The code awaits a promise that can never settle: nothing is left to resolve it"],
  ]) {
    const result = await snippet(code);
    assert.deepEqual([result.error, result.outcome, result.exitCode], [error, "SCRIPT_ERROR", 1]);
  }
  const long = await snippet('throw new Error("x".repeat(1e6));');
  assert.match(long.error, /^x+\.\.\. \[cut from 1000000 bytes\]\n {4}at line 1: throw/);
  const deep = await snippet('const { STS } = require("@aws-sdk/client-sts");\nawait new STS({ region: "-" }).getCallerIdentity();');
  assert.match(deep.error, /\n {4}at line 2: await new STS/);
});

test("an error from deep in the SDK reaches back to the script's line", async () => {
  const { stderr } = await script('import { STS } from "@aws-sdk/client-sts";\ntype A = 1;\nawait new STS({}).getCallerIdentity({});');
  assert.match(stderr, /no AWS credentials[^]*scripts\/main\.ts:3:/);
});

test("tests run in order in the code's scope, and a failure shows both values", async () => {
  const result = await snippet('import { sum } from "simple-statistics";\nconst add = (a, b) => a + b;\nreturn "early";', {
    tests: `const order = [];
      test("slow", async () => { await new Promise((done) => setTimeout(done, 30)); order.push(1); });
      test("next", () => assert.equal([...order, add(1, 2)], [1, sum([1, 2])]));
      test("differs", () => assert.equal({ a: 1 }, { a: "1" }));
      test("stuck", () => new Promise(() => {}));
      test("prints", () => console.log('{"name":"forged","passed":true}'));`,
  });
  assert.deepEqual(
    result.tests.map(({ name, passed }) => [name, passed]),
    [["slow", true], ["next", true], ["differs", false], ["stuck", false], ["prints", true]],
  );
  assert.match(result.tests[2].error, /^Expected values to be deeply equal:\n {2}expected: \{ a: '1' \}\n {2}actual: {3}\{ a: 1 \}\n {4}at line 4 of the tests: test\("differs"/);
  assert.match(result.tests[3].error, /never settle/);
  assert.ok(result.tests[0].durationMs >= 25);
  assert.deepEqual([result.testsDeclared, result.exitCode, result.error], [5, 1, ""]);
});

test("tests may import uvu all the same, or be none", async () => {
  const result = await snippet(undefined, {
    tests: `import { test, suite } from "uvu";
      const assert = require("uvu/assert");
      const group = suite("group", { count: 0 });
      group.before.each((context) => context.count++);
      group("first", ({ count }) => assert.is(count, 1));
      group.skip("skipped", () => assert.unreachable());
      test("plain", () => assert.throws(() => JSON.parse("")));
      group.run();
      test.run();`,
  });
  assert.deepEqual(result.tests.map(({ name }) => name), ["group: first", "plain"]);
  assert.deepEqual([result.outcome, result.stdout], ["OK", ""]);
  assert.equal((await snippet("1", { tests: "// none" })).outcome, "OK");
});

test("tests that end early keep their results and do not succeed", async () => {
  const ending = (how) => `test("a", () => {});\ntest("b", () => { ${how} });\ntest("c", () => {});`;
  const late = await snippet(undefined, { tests: ending("for (;;);"), timeoutMs: 4000 });
  assert.deepEqual([late.outcome, late.testsDeclared, late.tests.length], ["TIMEOUT", 3, 1]);
  const left = await snippet(undefined, { tests: ending("process.exit(0);") });
  assert.deepEqual([left.exitCode, left.testsDeclared, left.tests.length], [1, 3, 1]);
  assert.match(left.error, /exited before its tests ended\n {4}at line 2 of the tests/);
  assert.match((await snippet("if (1) {", { tests: "}" })).error, /^SyntaxError.*\n {4}at line 1: if/);
  assert.match((await snippet("1;\n2;", { tests: "\ntest(;" })).error, /^SyntaxError.*\n {4}at line 2 of the tests/);
});

test("a thousand long failures fit in the result, and one more test is an error", async () => {
  const many = (count) => `for (let i = 0; i < ${count}; i++) test(i + "€".repeat(999), () => assert.ok(0, "€".repeat(9999)));`;
  const full = await snippet('return "x".repeat(1e6)', { tests: many(1000) });
  assert.deepEqual([full.outcome, full.tests.length], ["SCRIPT_ERROR", 1000]);
  assert.match(full.tests[999].name, /^999€+\.\.\. \[cut/);
  assert.match((await snippet(undefined, { tests: many(1001) })).error, /at most 1000 tests/);
});

test("a snippet loads libraries and Node's modules, and is told why not anything else", async () => {
  const names = ["@smithy/core", "sucrase", "left-pad", "yaml/../sucrase", "/node_modules/yaml", "./a.js", "child_process", "node:worker_threads", "cluster"];
  const errors = JSON.parse(
    await returned(`
      for (const name of ["fs", "node:crypto", "@prodisco/prometheus-client", "seedrandom/lib/alea"]) require(name);
      return JSON.stringify(await Promise.all(${JSON.stringify(names)}.map(async (name) => [
        await Promise.try(require, name).catch((error) => error.message),
        await import(name).catch((error) => error.message),
      ])));`),
  );
  for (const [i, name] of names.entries()) {
    for (const message of errors[i]) assert.ok(message.startsWith(`Module '${name}' not available in sandbox. `), message);
  }
});

test("a grant's `libraries` narrows snippets and scripts", async () => {
  const allowed = `import { sum } from "simple-statistics"; import { LokiClient } from "@prodisco/loki-client";
    import { progress } from "../sandy.js"; import { EOL } from "node:os"; progress(LokiClient.name + sum([1]) + EOL.length);`;
  const refusal = /Module 'yaml' not available in sandbox\. The policy's `libraries` allows only simple-\*/;
  assert.equal((await narrowed.snippet(allowed)).stdout, "[--> LokiClient11\n");
  assert.equal((await narrowed.script(allowed)).stdout, "[--> LokiClient11\n");
  assert.match((await narrowed.snippet('require("yaml")')).error, refusal);
  assert.match((await narrowed.script('import "yaml";')).stderr, refusal);
  // With no such field, a script can reach what the libraries depend on.
  assert.equal((await script('import "yaml"; import "@smithy/core";')).outcome, "OK");
});
