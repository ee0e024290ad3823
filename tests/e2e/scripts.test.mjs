// What a script can be, and what it sees.
import assert from "node:assert/strict";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startDaemon } from "../support/daemon.mjs";
import { REPO } from "../support/paths.mjs";
import { skipSlow } from "../support/quick.mjs";

const alice = (await startDaemon({ after })).user();

test("subfolders, siblings, JSON, types beside values and top-level await all work", async () => {
  const session = await alice.session({
    "jobs/daily/main.ts": `
      import { EC2Client, Instance } from "@aws-sdk/client-ec2";
      import { double, Level, Shape } from "../../lib/index.js";
      import settings from "./settings.json" with { type: "json" };
      const instances: Instance[] = await Array.fromAsync([]);
      const shape: Shape = { side: settings.side };
      const { late } = await import("./plain.js");
      console.log(EC2Client.name, instances.length, double(shape.side), Level.High, late, import.meta.main);`,
    "jobs/daily/settings.json": '{"side": 21}',
    "jobs/daily/plain.ts": 'export const late = "late";',
    "lib/index.ts": 'export { double, Level, Shape } from "./math.js";',
    "lib/math.ts": `export interface Shape { side: number }
      export enum Level { Low, High }
      export const double = (n: number): number => 2 * n;`,
    "package.json": '{"type": "commonjs"}',
    "stale.ts": 'const broken: number = "not imported, so not checked";',
  });
  const result = await alice.runScript(session, "jobs/daily/main.ts");
  assert.equal(result.output, "EC2Client 0 42 1 late true\n");
  assert.equal(result.exitCode, 0);
});

test('"sandy" and "../sandy.js" give the same progress, at any depth', async () => {
  const source = `import { progress } from "sandy"; import * as old from "../sandy.js";
    old.progress("two\\nlines"); console.log(old.progress === progress);`;
  const session = await alice.session({ "top.ts": source, "a/b/größe 50%.ts": source });
  for (const script of ["top.ts", "a/b/größe 50%.ts"]) {
    assert.equal((await alice.runScript(session, script)).output, "[--> two lines\ntrue\n");
  }
});

test("a type error, in the script or in what it imports, is reported and nothing runs", async () => {
  const touch = 'import { writeFileSync } from "node:fs"; writeFileSync("output/ran", "");\n';
  const session = await alice.session({
    "direct.ts": `${touch}function f(x) { return x; }`,
    "indirect.ts": `${touch}import "./lib/bad.js";`,
    "lib/bad.ts": "\n\nexport const n: number = null;",
    "syntax.ts": `${touch}const = ;`,
    "missing.ts": `${touch}import pad from "left-pad"; pad();`,
    "good.ts": touch,
  });
  for (const [script, diagnostic] of [
    ["direct.ts", /^scripts\/direct\.ts\(2,12\): error TS7006/],
    ["indirect.ts", /^scripts\/lib\/bad\.ts\(3,14\): error TS2322/],
    ["syntax.ts", /^scripts\/syntax\.ts\(2,7\): error TS1/],
    ["missing.ts", /error TS2307: Cannot find module 'left-pad'/],
  ]) {
    const result = await alice.runScript(session, script);
    assert.deepEqual([result.outcome, result.exitCode], ["type_error", 1]);
    assert.match(result.output, diagnostic);
  }
  assert.ok(!existsSync(join(session.outputPath, "ran")));
  await alice.runScript(session, "good.ts");
  assert.ok(existsSync(join(session.outputPath, "ran")));
});

test("an uncaught error gives the line in the TypeScript source", async () => {
  const result = await alice.run('interface A {\n  a: 1;\n}\ntype B = A;\nthrow new Error("boom");');
  assert.deepEqual([result.outcome, result.exitCode], ["script_error", 1]);
  assert.match(result.output, /Error: boom\n.*\/workspace\/scripts\/main\.ts:5:7/);
});

test("a script's own exit code is kept apart from Sandy's, and all its output survives exit", async () => {
  const session = await alice.session({
    "main.ts": 'process.stdout.write("x".repeat(1_000_000)); process.exit(Number(process.argv[2]));',
  });
  for (const code of [4, 124, 137]) {
    const result = await alice.runScript(session, "main.ts", "--", String(code));
    assert.deepEqual([result.outcome, result.exitCode], ["script_error", code]);
  }
  assert.equal((await alice.startScript(session, "main.ts", "--", "0").done).stdout.length, 1_000_000);
});

test("output files belong to the user, and the next run can change them", async () => {
  const session = await alice.session({
    "main.ts": `import * as fs from "node:fs";
      fs.mkdirSync(process.env.SANDY_OUTPUT + "/a/b", { recursive: true });
      fs.appendFileSync(process.env.SANDY_OUTPUT + "/a/b/log", process.cwd() + "\\n");
      fs.writeFileSync("/dev/stdout", "done");`,
  });
  for (let run = 0; run < 2; run++) assert.equal((await alice.runScript(session, "main.ts")).output, "done\n");
  const log = join(session.outputPath, "a/b/log");
  assert.equal(readFileSync(log, "utf8"), "/workspace\n/workspace\n");
  assert.deepEqual([statSync(log).uid, statSync(log).gid], [alice.uid, alice.uid]);
});

test("every package of the image is typed and loads", { skip: skipSlow }, async () => {
  const manifest = JSON.parse(readFileSync(join(REPO, "guest/packages/package.json"), "utf8"));
  // sucrase is the runner's own.
  const names = Object.keys(manifest.dependencies).filter((name) => !name.startsWith("@types/") && name !== "sucrase");
  assert.equal(names.filter((name) => name.startsWith("@aws-sdk/client-")).length, 179);
  for (let from = 0; from < names.length; from += 40) {
    const batch = names.slice(from, from + 40);
    const result = await alice.run(
      batch.map((name, i) => `import * as m${i} from "${name === "write-excel-file" ? `${name}/node` : name}";`).join("\n") +
        `console.log([${batch.map((_, i) => `m${i}`)}].filter((m) => Object.keys(m).length > 0).length);`,
    );
    assert.equal(result.output, `${batch.length}\n`);
  }
  const stats = await alice.run(`import jStat from "jstat"; import seedrandom from "seedrandom";
    console.log(jStat.mean([1, 2, 6]), seedrandom("a")() === seedrandom("a")(), process.version.slice(0, 4));`);
  assert.equal(stats.output, "3 true v24.\n");
});
