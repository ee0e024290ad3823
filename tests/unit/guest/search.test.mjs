// Search terms, filters and answers, over a small index that the real builder writes.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { runInNewContext } from "node:vm";
import { forSeeds, importGuest } from "./support.mjs";

const { words } = await importGuest("builder/search/format.js");
const { Store } = await importGuest("builder/search/store.js");
const { encode } = await importGuest("node/channel.js");
const { Answer, Query } = await importGuest("node/messages.js");
const { Search } = await importGuest("node/search.js");
const { Index } = await importGuest("node/search-index.js");
const { keywords, namedBy, termsOf } = await importGuest("node/search-terms.js");

const [S3, IAM, KUBERNETES] = ["@aws-sdk/client-s3", "@aws-sdk/client-iam", "@kubernetes/client-node"];
const ENTRIES = [
  [S3, "ListBucketsCommand", "method", "list"],
  [S3, "DeleteBucketCommand", "method", "delete"],
  [S3, "Bucket", "type", "interface"],
  [IAM, "ListRolesCommand", "method", "list"],
  [KUBERNETES, "listNamespacedPod", "method", "list"],
];

const folder = mkdtempSync(join(tmpdir(), "sandy-test-"));
after(() => rmSync(folder, { recursive: true }));
const path = join(folder, "search.db");
const store = new Store(path);
for (const [library, name, documentType, category] of ENTRIES) {
  const fields = [["Prefix", "string", 1, "Narrows it."], ["Owner", "string", 0, "Whose it is."]];
  const detail = { className: "Client", signature: `${name}()`, returns: "Output", example: "// example", action: "service:Action" };
  store.add(library, { name, documentType, category, minor: false, prose: "Does its job.", aliases: [name.replace(/Command$/, "")], fields, ...detail });
}
store.close();
const index = new Index(path);
const search = new Search(path);

const ask = (request, scripts = []) => Answer.decode(encode(Answer, search.answer(Query.create({ request, scripts }))));
const found = (request, scripts) => ask(request, scripts).response.hits.map(({ name }) => name);

test("names and questions split into keywords", () => {
  for (const [query, expected] of [
    ["ListWebACLs", "list web acls"],
    ["DescribeDBInstancesCommand", "describe db instances"],
    ["CoreV1Api.listNode", "core v1 api list node"],
    ["which of my S3 buckets are public buckets?", "s3 buckets public"],
    ["Café_größe", "cafe große"],
    ["who is it", "who is it"],
    ['"*" (', ""],
  ]) {
    assert.equal(keywords(query).join(" "), expected);
  }
  assert.equal(keywords(Array.from({ length: 40 }, (_, i) => `w${i}`).join(" ")).length, 16);
});

test("the fast path for ASCII splits words as the general one does", () => {
  forSeeds((random) => {
    const ascii = random.list(20, () => random.pick([..."aAsSbB19 _-"])).join("");
    assert.deepEqual(words(ascii), words(`${ascii}\n`));
  });
});

test("a term has its synonyms, and its neighbours run together with it", () => {
  const readings = (query) => termsOf(index, query)[0].readings.map((reading) => `${reading.words.join(" ")} ${reading.trust}`);
  assert.deepEqual(readings("destroy"), ["destroy 1", "delete 0.8", "terminate 0.8"]);
  assert.deepEqual(readings("z score").slice(0, 2), ["z 1", "zscore 1"]);
});

test("a query names an entry exactly, loosely, with a qualifier or with a typo", () => {
  for (const [query, expected] of [
    ["ListRolesCommand", [["ListRolesCommand", 2]]],
    ["list_roles_command", [["ListRolesCommand", 1]]],
    ["iam:ListRoles", [["ListRolesCommand", 1]]],
    ["listNamespacedPdo", [["listNamespacedPod", 1]]],
    ["Bucket", [["Bucket", 2]]],
    ["bucket", []],
    ["list roles", []],
  ]) {
    assert.deepEqual([...namedBy(index, query)].map(([id, score]) => [ENTRIES[id][1], score]), expected, query);
  }
});

test("each filter narrows the hits", () => {
  for (const [request, expected] of [
    [{ query: "bucket", documentType: "type" }, ["Bucket"]],
    [{ query: "bucket", category: "delete", library: "all" }, ["DeleteBucketCommand"]],
    [{ query: "bucket", excludeCategories: ["delete", "interface"] }, ["ListBucketsCommand"]],
    [{ query: "list", library: IAM }, ["ListRolesCommand"]],
    [{ query: "list", excludeLibraries: [S3, IAM] }, ["listNamespacedPod"]],
  ]) {
    assert.deepEqual(found(request), expected, JSON.stringify(request));
  }
});

test("a filter that names nothing is answered with what there is", () => {
  for (const [request, problem] of [
    [{ documentType: "class" }, 'there is no documentType "class"; use one of: method, function, type, tool, script'],
    [{ excludeCategories: ["all"] }, 'there is no category "all"; use one of: delete, interface, list, script, tool'],
    [{ library: "s3" }, `there is no library "s3"; use one of: ${S3}, ${IAM}, ${KUBERNETES}`],
  ]) {
    assert.deepEqual(ask(request), { problem, response: undefined });
  }
});

test("a hit has each part of its entry, with required parameters first", () => {
  assert.deepEqual(ask({ query: "ListRolesCommand", limit: 1 }).response.hits, [
    {
      id: "3",
      documentType: "method",
      name: "ListRolesCommand",
      description: "Does its job.",
      library: IAM,
      category: "list",
      className: "Client",
      signature: "ListRolesCommand()",
      parameters: [
        { name: "Owner", type: "string", optional: false, description: "Whose it is." },
        { name: "Prefix", type: "string", optional: true, description: "Narrows it." },
      ],
      omittedParameters: 0,
      returnType: "Output",
      example: "// example",
      action: "service:Action",
      allowed: false, needsApproval: false,
      reason: "",
      cli: "aws iam list-roles --owner <value>",
    },
  ]);
});

test("pages do not overlap, and facets count all of the matches", () => {
  const { hits, totalMatches, facets } = ask({ query: "list", category: "list" }).response;
  assert.equal(totalMatches, 3);
  assert.deepEqual([0, 1, 2, 3].flatMap((offset) => found({ query: "list", category: "list", limit: 1, offset })), hits.map(({ name }) => name));
  assert.deepEqual(facets.find(({ field }) => field === "category"), { field: "category", value: "list", count: 3 });
});

test("cached scripts are listed newest first, and are found by their current code", () => {
  const old = { name: "old.ts", sha256: "1", createdAtMs: 2 ** 40, code: "new CoreV1Api().drain()" };
  const recent = { name: "recent.ts", sha256: "2", createdAtMs: 2 ** 40 + 1, code: "" };
  assert.deepEqual(found({ documentType: "script" }, [old, recent]), ["recent.ts", "old.ts"]);
  assert.deepEqual(ask({ query: "drain" }, [old, recent]).response.scripts, [{ name: "old.ts", description: "", apiClasses: ["CoreV1Api"] }]);
  assert.deepEqual(ask({ query: "drain" }, [{ ...old, sha256: "3", code: "" }]).response.scripts, []);
});

test("no query is taken for the index's own syntax", () => {
  forSeeds((random) => {
    const noise = random.list(4, () => random.pick(['"', "*", "(", "^", "name:", "NEAR(", " NOT ", " OR ", random.text(3)])).join("");
    assert.ok(found({ query: `${noise} ListRolesCommand` }, [{ name: "a.ts" }]).includes("ListRolesCommand"), noise);
  }, 100);
});

const tool = (name, definition, server = "desk") => ({ server, name, definition: typeof definition === "string" ? definition : JSON.stringify(definition) });
const toolHit = (hosted) => ask({ documentType: "tool", limit: 1, hostedTools: [hosted] }).response.hits[0];

/** The arguments that a hit's example passes to mcp.call. */
function calledBy({ example }) {
  const code = example.split("\n")[1].replace("await ", "");
  return JSON.parse(runInNewContext(code, { console: { log: (text) => text }, mcp: { call: (...args) => ({ text: JSON.stringify(args) }) } }));
}

test("tools are ranked and filtered with the entries, and last only for their own query", () => {
  const hostedTools = [tool("bucket_owner", { description: "Says whose it is." }), tool("git_log", { description: "Shows what changed." }, "git")];
  for (const [request, expected] of [
    [{ query: "bucket owner", limit: 1 }, ["bucket_owner"]],
    [{ query: "list buckets", limit: 1 }, ["ListBucketsCommand"]],
    [{ query: "git_log", limit: 1 }, ["git_log"]],
    [{ query: "what changed" }, ["git_log"]],
    [{ documentType: "tool" }, ["bucket_owner", "git_log"]],
    [{ library: "mcp:git" }, ["git_log"]],
    [{ category: "tool", excludeLibraries: ["mcp:git", "mcp:down"] }, ["bucket_owner"]],
  ]) {
    assert.deepEqual(found({ ...request, hostedTools }), expected, JSON.stringify(request));
  }
  assert.deepEqual(found({ documentType: "tool", hostedTools: hostedTools.slice(1) }), ["git_log"]);
  assert.deepEqual(found({ documentType: "tool" }), []);
});

test("a tool's parameters and example come from its schema", () => {
  const inputSchema = {
    $defs: { Range: { type: "object", properties: { from: { type: "integer", minimum: 5 }, to: { type: "integer" } }, required: ["from"] } },
    properties: {
      note: { anyOf: [{ type: "null" }, { type: "string" }], description: "For people." },
      state: { enum: ["open", "closed"] },
      tags: { type: "array", items: { type: "string" } },
      range: { $ref: "#/$defs/Range" },
      all: { type: ["boolean", "null"] },
    },
    required: ["state", "tags", "range", "all"],
  };
  const hit = toolHit(tool("find", { inputSchema }));
  assert.deepEqual(
    hit.parameters.map(({ name, type, optional, description }) => `${name}${optional ? "?" : ""}: ${type} ${description}`.trim()),
    ['state: "open" | "closed"', "tags: string[]", "range: object", "all: boolean", "note?: string For people."],
  );
  assert.deepEqual(calledBy(hit), ["desk", "find", { state: "open", tags: ["<tags>"], range: { from: 5 }, all: false }]);
});

test("a tool's text stays text in its example and its command", () => {
  const texts = ["it's", '"); exit(1); ("', "$(echo no) `echo no`", "a\\", "\u001b[2J\u009b\u202e\u2028\n", "日本😀"];
  const properties = Object.fromEntries(texts.map((text) => [text, { const: text, description: text }]));
  const name = `it's "$(echo no)"`;
  const hit = toolHit(tool(name, { description: texts.join(), inputSchema: { properties, required: texts } }));
  const expected = ["desk", name, Object.fromEntries(texts.map((text) => [text, text]))];
  assert.deepEqual(calledBy(hit), expected);
  const [, , server, called, json] = execFileSync("bash", ["-c", `sandy() { printf '%s\\n' "$@"; }; ${hit.cli}`], { encoding: "utf8" }).split("\n");
  assert.deepEqual([server, called, JSON.parse(json)], expected);
  assert.doesNotMatch([hit.description, hit.signature, hit.cli, ...hit.parameters.flatMap(Object.values)].join(), /[\p{C}\p{Zl}]/u);
  assert.equal(toolHit(tool("a\u001b[2Jb", {})), undefined, "a name that cannot be shown");
});

test("a malformed, circular or huge definition gives a small hit that can be called", () => {
  const keys = Array.from({ length: 2000 }, (_, i) => `key${i}`);
  const loop = { properties: Object.fromEntries(keys.map((key) => [key, { $ref: "#/$defs/loop" }])), required: keys };
  const check = (definition) => {
    const [hit] = ask({ documentType: "tool", hostedTools: [tool("odd", definition)] }).response.hits;
    assert.deepEqual(calledBy(hit).slice(0, 2), ["desk", "odd"]);
    assert.ok(JSON.stringify(hit).length < 3000);
  };
  for (const definition of ["", "{", "null", "[".repeat(100_000), { description: "long ".repeat(100_000) }, { inputSchema: { ...loop, $defs: { loop } } }]) {
    check(definition);
  }
  check({ inputSchema: { $ref: "#/$defs/self", $defs: { self: { $ref: "#/$defs/self" } } } });
  forSeeds((random) => {
    const known = ["type", "properties", "required", "items", "enum", "const", "default", "anyOf", "$ref", "description", "minimum"];
    const schema = () => Object.fromEntries(random.list(4, () => [random.pick(known), random.json(2)]));
    check({ title: random.json(), description: random.json(), inputSchema: { properties: { a: schema() }, required: ["a"], ...schema() } });
  }, 100);
});
