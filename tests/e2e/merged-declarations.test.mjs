// The type checker reads each AWS client's declarations from one merged file, which must say what the published files say.
import assert from "node:assert/strict";
import { globSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { test } from "node:test";
import { IMAGES } from "../support/paths.mjs";
import { run } from "../support/process.mjs";
import { QUICK } from "../support/quick.mjs";

const MODULES = join(IMAGES, "current/root/node_modules");
const COMPILER = join(MODULES, `@typescript/typescript-linux-${process.arch}/lib/tsc`);
// These have streams, unions with visitors, and models whose names are taken: Endpoint, Event and Record.
const SAMPLE = ["client-dynamodb", "client-kinesis", "client-rds", "client-s3"];
const clients = QUICK ? SAMPLE : globSync("client-*", { cwd: join(MODULES, "@aws-sdk") });

/** A program that compiles only if both forms have the same values, and the same input and output for each command. */
function comparison(client) {
  const types = `@aws-sdk/${client}/dist-types`;
  const commands = globSync("commands/*Command.d.ts", { cwd: join(MODULES, types) }).map((file) => basename(file, ".d.ts"));
  const models = globSync("models/models_*.d.ts", { cwd: join(MODULES, types) }).map((file) => readFileSync(join(MODULES, types, file), "utf8"));
  const shapes = Array.from(models.join("").matchAll(/^export (?:interface|type) (\w+)/gm), ([, name]) => name);
  const names = [...commands.flatMap((name) => [`${name}Input`, `${name}Output`]), ...shapes];
  assert.ok(commands.length > 0 && shapes.length > 0, client);
  return `import type * as Published from "${types}/index.js";
import type * as Merged from "${types}/index.sandy-merged.js";
type Same<A, B> = [A, B] extends [B, A] ? true : false;
// Two copies of a class with a protected member never match, so a class stands for its instances.
type Values<Module> = { [Name in keyof Module]: Module[Name] extends { prototype: infer Instance extends object } ? Instance : Module[Name] };
true satisfies Same<Values<typeof Published>, Values<typeof Merged>>;
${names.map((name) => `true satisfies Same<Published.${name}, Merged.${name}>;`).join("\n")}`;
}

test("an AWS client's merged declarations compile, and give the published types", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "sandy-declarations-"));
  t.after(() => rmSync(folder, { recursive: true }));
  symlinkSync(MODULES, join(folder, "node_modules"));
  for (let first = 0; first < clients.length; first += 10) {
    const batch = clients.slice(first, first + 10);
    for (const client of batch) writeFileSync(join(folder, `${client}.ts`), comparison(client));
    const options = ["--noEmit", "--strict", "--module", "nodenext", "--types", "node"];
    const { code, stdout } = await run(COMPILER, [...options, ...batch.map((client) => `${client}.ts`)], { cwd: folder });
    assert.deepEqual({ code, stdout }, { code: 0, stdout: "" });
  }
});
