// The type checker reads smaller copies of the AWS and Kubernetes clients' declarations, which must say what the published files say.
import assert from "node:assert/strict";
import { globSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { test } from "node:test";
import { parse } from "sucrase/dist/parser/index.js";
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

test("the Kubernetes client's declarations lose their comments and nothing else, and no line moves", () => {
  const tokensOf = (source) => {
    let [line, at] = [1, 0];
    return parse(source, false, true, false).tokens.map(({ start, end }) => {
      for (; at < start; at++) line += source[at] === "\n";
      return `${line} ${source.slice(start, end)}`;
    });
  };
  const copies = globSync(join(MODULES, "@kubernetes/client-node/dist/gen/*/*.sandy-merged.d.ts"));
  let [publishedBytes, copiedBytes] = [0, 0];
  for (const path of copies) {
    const [copy, published] = [path, path.replace(".sandy-merged", "")].map((file) => readFileSync(file, "utf8"));
    assert.deepEqual(tokensOf(copy), tokensOf(published), path);
    publishedBytes += published.length;
    copiedBytes += copy.length;
  }
  assert.ok(copiedBytes < publishedBytes / 4, `${copiedBytes} of ${publishedBytes}`);
});
