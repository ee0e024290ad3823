// The index against the libraries themselves: nothing is missing, and what it suggests compiles.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startDaemon } from "../support/daemon.mjs";
import { REPO, imagePackage } from "../support/paths.mjs";
import { skipSlow } from "../support/quick.mjs";
import { searcherFor } from "../support/search.mjs";

const KUBERNETES = "@kubernetes/client-node";
const PAGE = 50;
const LIBRARIES_IN_A_CHECK = 16;

const { dependencies } = JSON.parse(readFileSync(join(REPO, "guest/packages/package.json"), "utf8"));
const LIBRARIES = [
  ...Object.keys(dependencies).filter((name) => !/^(@types\/|@cloud-copilot\/|typescript$|sucrase$)/.test(name)),
  "@prodisco/loki-client",
  "@prodisco/prometheus-client",
  "sandy",
];

const user = (await startDaemon({ after })).user();
const { search, find } = await searcherFor({ after }, user);

async function all(filters) {
  const hits = [];
  for (let more = true; more; ) {
    const { results, pagination } = await search({ ...filters, limit: PAGE, offset: hits.length });
    hits.push(...results);
    more = pagination.hasMore;
  }
  return hits;
}

// No category holds more than the offset can reach, though a library may.
async function callablesOf(library) {
  const hits = [];
  for (const documentType of ["method", "function"]) {
    const { totalMatches } = await search({ library, documentType, limit: 1 });
    const parts = totalMatches <= 1000 ? [{}] : [{ category: "list" }, { category: "read" }, { exclude: { categories: ["list", "read"] } }];
    for (const part of totalMatches > 0 ? parts : []) hits.push(...(await all({ library, documentType, ...part })));
  }
  return hits;
}

const callables = new Map();
for (const library of LIBRARIES) callables.set(library, await callablesOf(library));
const namesIn = (library) => new Set(callables.get(library).map(({ name }) => name));
const missing = (wanted, found) => wanted.filter((name) => !found.has(name));

test("every command of every AWS client is there, with its action", () => {
  const clients = LIBRARIES.filter((name) => name.startsWith("@aws-sdk/client-"));
  assert.ok(clients.length >= 175);
  for (const library of clients) {
    const exported = Object.keys(imagePackage(library)).filter((name) => /^[A-Z]\w*Command$/.test(name));
    const methods = callables.get(library).filter(({ documentType }) => documentType === "method");
    assert.deepEqual(methods.map(({ name }) => name).toSorted(), exported.toSorted(), library);
    for (const { name, action } of methods) assert.equal(`${action.split(":")[1]}Command`, name);
  }
});

test("every method of the Kubernetes APIs is there, with its action", () => {
  const found = new Map(callables.get(KUBERNETES).map((hit) => [`${hit.className}.${hit.name}`, hit]));
  const wanted = Object.entries(imagePackage(KUBERNETES))
    .filter(([name]) => name.endsWith("Api") && name !== "KubernetesObjectApi")
    .flatMap(([name, api]) => Object.getOwnPropertyNames(api.prototype).map((method) => `${name}.${method}`))
    .filter((name) => !/\.constructor$|WithHttpInfo$/.test(name));
  assert.ok(wanted.length > 500);
  assert.deepEqual(missing(wanted, found), []);
  assert.deepEqual(wanted.filter((name) => !found.get(name).action), []);
});

test("the other libraries' functions and methods are there", () => {
  for (const library of LIBRARIES) assert.ok(callables.get(library).length > 0, library);
  for (const library of ["simple-statistics", "nanoid", "@fast-csv/format"]) {
    const functions = Object.entries(imagePackage(library)).filter(([, value]) => typeof value === "function" && !/^[A-Z]/.test(value.name));
    assert.deepEqual(missing(functions.map(([name]) => name), namesIn(library)), [], library);
  }
  const expected = {
    "@prodisco/prometheus-client": "execute executeRange labelNames labelValues metadata series isHealthy listMetrics search createMetricSearchEngine",
    "@prodisco/loki-client": "queryRange queryRangeMatrix labels labelValues series ready",
    jstat: "mean stdev percentile normal.pdf studentt.cdf",
    arquero: "from fromCSV groupby rollup join",
    sandy: "progress append",
  };
  for (const [library, names] of Object.entries(expected)) assert.deepEqual(missing(names.split(" "), namesIn(library)), [], library);
});

test("types are there, with their properties or values", async () => {
  const properties = async (library, name) => {
    const [hit] = (await search({ methodName: name, library, documentType: "type", limit: 1 })).results;
    assert.equal(hit.name, name);
    return hit.properties.map((property) => property.name);
  };
  assert.ok((await properties(KUBERNETES, "V1PodSpec")).includes("nodeName"));
  assert.ok((await properties("@aws-sdk/client-ec2", "Instance")).includes("InstanceId"));
  assert.ok((await properties("@aws-sdk/client-ec2", "InstanceStateName")).includes("running"));
  assert.ok((await properties("@prodisco/loki-client", "QueryRangeOptions")).includes("direction"));
  assert.equal((await find("@aws-sdk/client-s3", "NoSuchKey")).typeKind, "class");
});

/** Examples as modules: one for each thing that they import from, with a block for each example. */
function modulesOf(examples) {
  const parsed = examples.map((example) => {
    const [, isType, clause, specifier, body] = /^import (type )?(.*) from "(.*)";\n([^]*)$/.exec(example);
    const names = /\{ (.*) \}/.exec(clause)?.[1].split(", ") ?? [];
    return { key: `import ${isType ?? ""}${clause.replace(/\{.*\}/, "{}")} from "${specifier}";`, names, body };
  });
  return [...Map.groupBy(parsed, ({ key }) => key)].map(([key, group]) => {
    const names = [...new Set(group.flatMap((one) => one.names))];
    return [key.replace("{}", `{ ${names.join(", ")} }`), ...group.map(({ body }) => `{ ${body.replaceAll("\n", " ")} }`)].join("\n");
  });
}

/** Has a run check the examples, as it would any script. None is executed. */
async function typeCheck(examples) {
  const files = modulesOf(examples).map((text, i) => [`example${i}.ts`, text]);
  const main = files.map((_, i) => `import type {} from "./example${i}.js";`).join("\n");
  return user.runScript(await user.session({ ...Object.fromEntries(files), "main.ts": main }), "main.ts", "--timeout", "300");
}

test("every call compiles, and so does a seeded sample of each library's types", { skip: skipSlow }, async () => {
  const random = imagePackage("seedrandom")("search");
  for (let start = 0; start < LIBRARIES.length; start += LIBRARIES_IN_A_CHECK) {
    const hits = [];
    for (const library of LIBRARIES.slice(start, start + LIBRARIES_IN_A_CHECK)) {
      const { totalMatches } = await search({ library, documentType: "type", limit: 1 });
      const offset = Math.floor(random() * Math.min(totalMatches, 1000));
      hits.push(...callables.get(library), ...(await search({ library, documentType: "type", limit: 10, offset })).results);
    }
    const { exitCode, output, detail } = await typeCheck(hits.map(({ example }) => example));
    assert.equal(exitCode, 0, `${output}${detail}`);
  }
});

test("that check would notice a call that lacks a parameter", async () => {
  const { example } = await find("@aws-sdk/client-lambda", "InvokeCommand");
  const { exitCode, output } = await typeCheck([example.replace(/FunctionName: "[^"]*"/, "")]);
  assert.equal(exitCode, 1);
  assert.match(output, /FunctionName/);
});

test("an example calls what its hit names", () => {
  const others = [...callables.values()].flat().filter(({ name, example }) => {
    const operation = name.replace(/Command$/, "");
    return !example.split("\n").slice(1).join().match(new RegExp(`${RegExp.escape(operation)}(Command)?\\(`));
  });
  assert.deepEqual(others.map(({ library, className, name }) => `${library} ${className ?? ""} ${name}`), []);
});
