// The generated codec and the channel's frames, against protoc.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { test } from "node:test";
import { REPO } from "../../support/paths.mjs";
import { forSeeds, guestUrl, importGuest, Random } from "./support.mjs";

const messages = await importGuest("node/messages.js");
const { encode, frame } = await importGuest("node/channel.js");
const { readJob } = await importGuest("node/job.js");
const { FromRunner, Kind, Query, SnippetResult, ToRunner } = messages;

const PROTOS = ["bridge", "guest", "search"].map((name) => `sandy/internal/${name}.proto`);
const protoc = (flag, input) => execFileSync("protoc", ["-I", join(REPO, "proto"), flag, ...PROTOS], { input });
const fromText = (name, source) => protoc(`--encode=sandy.${name}`, source);
const toText = (name, data) => protoc(`--decode=sandy.${name}`, data).toString().replace(/\s+/g, " ").trim();
const typeOf = (name) => messages[name.split(".")[1]];
const bytes = (value) => Buffer.from(value);

const RECEIVED = [
  ["guest.ToRunner", 'preload { packages: ["a", "", "@b/c"] }', { preload: { packages: ["a", "", "@b/c"] } }],
  ["guest.ToRunner", 'expect: ""', { expect: bytes("") }],
  ["guest.ToRunner", 'tool_reply { id: 4294967295 result: "\\377\\000" }', { toolReply: { id: 2 ** 32 - 1, result: bytes([255, 0]) } }],
  ["guest.ToRunner", 'receipt { id: "E1" data_sha256: "ab" summary: "\uFEFFé" }', { receipt: { id: "E1", dataSha256: "ab", summary: "\uFEFFé" } }],
  ["guest.CheckRequest", 'script: "a.ts" files { path: "a.ts" content: "\\377\\376a\\000" } files {}', { script: "a.ts", files: [{ path: "a.ts", content: bytes([255, 254, 97, 0]) }, {}] }],
  ["bridge.ToBridge", "id: 300 cancel: true", { id: 300, cancel: true }],
  ["bridge.ToBridge", 'id: 1 call { tool: "t" arguments: "{}" want_result: true }', { id: 1, call: { tool: "t", arguments: bytes("{}"), wantResult: true } }],
  ["search.Query", "request { limit: 50 } scripts { created_at_ms: 1798675200123 } scripts { created_at_ms: -1 }", { request: { limit: 50 }, scripts: [{ createdAtMs: 1_798_675_200_123 }, { createdAtMs: -1 }] }],
];

const SENT = [
  ["guest.FromRunner", { warm: {} }, "warm { }"],
  ["guest.FromRunner", { exit: { code: 0, packages: [] } }, "exit { }"],
  ["guest.FromRunner", { evidence: { hypotheses: [bytes("H1"), bytes("")], summary: bytes([255]) } }, 'evidence { hypotheses: "H1" hypotheses: "" summary: "\\377" }'],
  ["guest.CheckReply", { program: bytes("{}") }, 'program: "{}"'],
  ["v1.SnippetResult", { returned: "" }, 'returned: ""'],
  // sandyd refuses a string field that is not UTF-8, so a lone surrogate must become U+FFFD.
  ["v1.SnippetResult", { error: "a\uD83D" }, 'error: "a\\357\\277\\275"'],
  ["v1.SnippetResult", { error: `${"a".repeat(200)}\uDE00` }, `error: "${"a".repeat(200)}\\357\\277\\275"`],
  ["v1.SnippetResult", { tests: [{ passed: true, durationMs: 2 ** 53 - 1 }] }, "tests { passed: true duration_ms: 9007199254740991 }"],
  ["bridge.FromBridge", { kind: Kind.ENDED, exitStatus: 0 }, "kind: ENDED exit_status: 0"],
  ["bridge.FromBridge", { id: 7, kind: Kind.TRY_AGAIN, exitStatus: undefined }, "id: 7 kind: TRY_AGAIN"],
  ["search.Answer", { response: { hits: [{ className: "C", parameters: [{ optional: true }] }], totalMatches: 2 ** 32 } }, 'response { hits { class_name: "C" parameters { optional: true } } total_matches: 4294967296 }'],
];

test("the guest reads what protoc writes", () => {
  for (const [name, source, fields] of RECEIVED) assert.deepEqual(typeOf(name).decode(fromText(name, source)), typeOf(name).create(fields), source);
});

test("protoc reads what the guest writes", () => {
  for (const [name, fields, source] of SENT) assert.equal(toText(name, encode(typeOf(name), fields)), source);
});

test("random messages pass through protoc's text format unchanged", () => {
  const random = new Random("protoc");
  const script = () => ({ name: random.text(), code: random.text(200), createdAtMs: random.below(2 ** 48) - 2 ** 47 });
  const file = () => ({ path: random.text(), content: random.bytes(200) });
  const cases = { "search.Query": { scripts: Array.from({ length: 100 }, script) }, "guest.CheckRequest": { files: Array.from({ length: 100 }, file) } };
  for (const [name, fields] of Object.entries(cases)) {
    const written = encode(typeOf(name), fields);
    const rewritten = fromText(name, protoc(`--decode=sandy.${name}`, written));
    assert.deepEqual(rewritten, written);
    assert.deepEqual(typeOf(name).decode(rewritten), typeOf(name).create(fields));
  }
});

test("a string is written and read as a Buffer would convert it, however malformed", () => {
  forSeeds((random) => {
    const returned = random.list(8, () => random.text() + random.pick(["", "\uD800", "\uDFFF"])).join("");
    assert.equal(SnippetResult.decode(encode(SnippetResult, { returned })).returned, returned.toWellFormed());
    // `returned` and `diagnostics` are both the first field of their messages.
    const diagnostics = random.bytes(60);
    assert.equal(SnippetResult.decode(encode(messages.CheckReply, { diagnostics })).returned ?? "", diagnostics.toString());
  });
});

test("a message that is cut short, or has an integer that a number would round, is refused", () => {
  const whole = fromText("guest.ToRunner", 'expect: "abc"');
  assert.throws(() => ToRunner.decode(whole.subarray(0, -1)), RangeError);
  assert.throws(() => Query.decode(fromText("search.Query", "scripts { created_at_ms: 9007199254740993 }")), /MAX_SAFE_INTEGER/);
});

test("a job's pairs split at the first equals sign, and empty tests differ from none", () => {
  const jobOf = (source) => readJob(ToRunner.decode(fromText("guest.ToRunner", `job { ${source} }`)).job);
  assert.deepEqual(jobOf('script: "a.ts" program: "é" args: "" env: ["A=b=c", "E="] home_files: ".x=1" libraries: "*" has_output: true'), {
    script: "a.ts",
    program: "é",
    args: [""],
    env: [["A", "b=c"], ["E", ""]],
    homeFiles: [[".x", "1"]],
    snippet: undefined,
    libraries: ["*"],
    hasOutput: true,
    seed: "",
    replay: undefined,
  });
  assert.deepEqual(jobOf("snippet {}").snippet, { code: "", tests: undefined, isSaved: false });
  assert.deepEqual(jobOf("snippet { has_tests: true is_saved: true }").snippet, { code: "", tests: "", isSaved: true });
});

test("the bundle imports nothing, sets no global, and carries the notices of its runtime", async () => {
  const source = readFileSync(new URL(guestUrl("node/messages.js")), "utf8");
  assert.doesNotMatch(source, /\b(import|require)\b/);
  assert.match(source, /Copyright .* Buf Technologies[^]*Apache License/);
  assert.match(source, /Copyright .* Google[^]*Redistribution and use/);
  const before = Reflect.ownKeys(globalThis);
  const fresh = await import(`${guestUrl("node/messages.js")}?fresh`);
  fresh.SnippetResult.decode(encode(fresh.SnippetResult, { returned: "é" }));
  assert.deepEqual(Reflect.ownKeys(globalThis), before);
});

/** Runs `code` in a Node whose descriptor 3 is a socket, as in a sandbox. Gives the messages that it sent there. */
async function converse(code, pieces) {
  const prelude = `const guest = (path) => import("${guestUrl("node")}/" + path);`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", prelude + code], { stdio: ["ignore", "pipe", "inherit", "pipe"] });
  const channel = child.stdio[3];
  const ended = Promise.all([buffer(channel), text(child.stdout), once(child, "close")]);
  for (const piece of pieces) await new Promise((done) => channel.write(piece, done));
  if (pieces.length > 0) channel.end();
  const [data, stdout, [status]] = await ended;
  assert.equal(status, 0);
  const bodies = [];
  for (let at = 0; at < data.length; at += 4 + bodies.at(-1).length) bodies.push(data.subarray(at + 4, at + 4 + data.readUInt32LE(at)));
  return { results: bodies.map((body) => FromRunner.decode(body).result), stdout };
}

test("frames survive any split, and a closed channel ends the program", async () => {
  assert.deepEqual(frame(FromRunner, { warm: {} }), Buffer.concat([bytes([2, 0, 0, 0]), fromText("guest.FromRunner", "warm {}")]));
  const random = new Random("frames");
  const payloads = [0, 1, 127, 128, 16_384, 1_000_000].map((size) => Buffer.alloc(size, random.text() + size));
  const stream = Buffer.concat(payloads.map((expect) => frame(ToRunner, { expect })));
  const pieces = [];
  for (let at = 0; at < stream.length; at += pieces.at(-1).length) pieces.push(stream.subarray(at, at + 1 + random.below(at < 300 ? 3 : 50_000)));
  const echo = `
    const { receive, send } = await guest("channel.js");
    const { FromRunner, ToRunner } = await guest("messages.js");
    for (;;) send(FromRunner, { result: receive(ToRunner).expect });`;
  assert.deepEqual((await converse(echo, pieces)).results, payloads);
});

test("the largest result of a snippet stays under the 256 KiB at which sandyd ends the run", async () => {
  const { results, stdout } = await converse(`
    const { MAX_TESTS, sendError, sendReturned, TestResults } = await guest("snippet-result.js");
    const long = "😀".repeat(5000);
    sendReturned("r".repeat(8 * 1024), true);
    sendError([long, "\\n    at line 3"]);
    const results = new TestResults();
    for (let i = 0; i < MAX_TESTS; i++) {
      results.declare(MAX_TESTS);
      results.add(long, [long, long], [NaN, -5, 1.6][i] ?? 3_600_000);
    }`, []);
  const merged = Buffer.concat(results);
  assert.ok(merged.length <= 256 * 1024, `${merged.length} bytes`);
  const { returned, error, testsDeclared, tests } = SnippetResult.decode(merged);
  assert.deepEqual([returned.length, testsDeclared, tests.length, stdout], [8 * 1024, 1000, 1000, ""]);
  assert.match(error, /^(😀)+\.\.\. \[cut from 20000 bytes\]\n {4}at line 3$/u);
  assert.deepEqual(tests.slice(0, 4).map(({ durationMs }) => durationMs), [0, 0, 2, 3_600_000]);
});
