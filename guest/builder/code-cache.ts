// Usage: node code-cache.js NODE_MODULES LIBRARY...
// Loads the libraries, and saves V8's bytecode for each CommonJS file that they are made of.
// guest/node/code-cache.ts reads it, and must agree on the wrapper and the names.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import Module, { createRequire } from "node:module";
import { dirname, relative } from "node:path";
import { Readable } from "node:stream";
import { Script } from "node:vm";

interface Compiler {
  exports: unknown;
  _compile(source: string, filename: string, format?: string): unknown;
}

const [modules = "", ...names] = process.argv.slice(2);
const scripts = new Map<string, Script>();

const prototype = Module.prototype as unknown as Compiler;
const compile = prototype._compile;
prototype._compile = function (source, filename, format) {
  // A vm.Script has no import() but an experimental one.
  if (format === "module" || /\bimport\(/.test(source)) return compile.call(this, source, filename, format);
  let script: Script;
  try {
    script = new Script(`(function (exports, require, module, __filename, __dirname) {\n${source}\n})`);
  } catch {
    return compile.call(this, source, filename, format); // An ES module after all, or it starts with #!.
  }
  scripts.set(relative(modules, filename), script);
  const body = script.runInThisContext();
  return body.call(this.exports, this.exports, createRequire(filename), this, filename, dirname(filename));
};

const load = createRequire(`${modules}/`);
// A package that exports only subpaths has nothing to load under its own name.
const libraries = names.filter((name) => {
  const { exports } = JSON.parse(readFileSync(`${modules}/${name}/package.json`, "utf8"));
  const keys = Object.keys(exports ?? {});
  return keys.includes(".") || !keys.some((key) => key.startsWith("./"));
});
for (const name of libraries) load(name);
// V8 compiles a function when it is first called, so what is used now is saved too.
load("sucrase").transform('import { a } from "a"; const b: B = await a(`${1}`, { c: [] }, () => new C());', {
  transforms: ["typescript"],
  disableESTransforms: true,
});
// The SDK loads these only when it first needs credentials.
for (const source of ["ini", "process", "web-identity"]) load(`@aws-sdk/credential-provider-${source}`);
load("@smithy/credential-provider-imds");
// One request in each of AWS's five usual protocols. The handler answers by itself, so nothing is sent.
for (const [service, method, reply] of [
  ["EC2", "describeRegions", "<a><regionInfo><item><regionName>b</regionName></item></regionInfo></a>"],
  ["S3", "listBuckets", "<a><Buckets><Bucket><Name>b</Name></Bucket></Buckets></a>"],
  ["STS", "getCallerIdentity", "<a><GetCallerIdentityResult><Arn>b</Arn></GetCallerIdentityResult></a>"],
  ["DynamoDB", "listTables", '{"TableNames":["b"]}'],
  ["Lambda", "listFunctions", '{"Functions":[{"FunctionName":"b"}]}'],
] as const) {
  const { HttpResponse } = load("@smithy/core/protocols");
  const handle = async () => ({ response: new HttpResponse({ statusCode: 200, headers: {}, body: Readable.from([Buffer.from(reply)]) }) });
  const Client = load(`@aws-sdk/client-${service.toLowerCase()}`)[service];
  const credentials = { accessKeyId: "none", secretAccessKey: "none" };
  await new Client({ region: "us-west-2", credentials, requestHandler: { handle } })[method]({});
}

mkdirSync(`${modules}/.sandy/bytecode`, { recursive: true });
for (const [path, script] of scripts) {
  writeFileSync(`${modules}/.sandy/bytecode/${encodeURIComponent(path)}`, script.createCachedData());
}
// Only the lockfile's libraries may be preloaded: they are known to print nothing and leave nothing running when they
// load. An operator's packages might do either.
writeFileSync(`${modules}/.sandy/preloadable.json`, JSON.stringify(libraries));
