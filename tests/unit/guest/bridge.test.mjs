// The texts that the bridge makes of a server's tools and results.
import assert from "node:assert/strict";
import { test } from "node:test";
import { importGuest } from "./support.mjs";

const { definitionOf, parseArguments, textsOf } = await importGuest("bridge/texts.js");
const { keepResultsVerbatim } = await importGuest("bridge/verbatim-results.js");

const ABC = { base64: "YWJj", sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" };
const text = (value) => ({ type: "text", text: value });

test("a tool's definition keeps the form in which pins are stored", () => {
  const tool = {
    name: "get",
    title: "Get",
    description: "Gets\none.",
    inputSchema: { type: "object", properties: { b: {}, a: {} } },
    outputSchema: { type: "object" },
    annotations: { readOnlyHint: true },
    icons: [{ src: "data:," }],
    _meta: { build: 7 },
  };
  assert.equal(
    definitionOf(tool),
    '{"annotations":{"readOnlyHint":true},"description":"Gets\\none.","inputSchema":{"properties":{"a":{},"b":{}},"type":"object"},' +
      '"name":"get","outputSchema":{"type":"object"},"title":"Get"}',
  );
  assert.equal(definitionOf({ name: "get", inputSchema: {} }), '{"inputSchema":{},"name":"get"}');
});

test("each block becomes one text, and binary data becomes its size and hash", () => {
  for (const [block, expected] of [
    [text(" a\n"), " a\n"],
    [{ type: "image", mimeType: "image/png", data: ABC.base64 }, `[image/png: 3 bytes, sha256 ${ABC.sha256}]`],
    [{ type: "resource_link", name: "log", uri: "file:///log" }, "[link to log: file:///log]"],
    [{ type: "resource", resource: { uri: "a:b", text: "inside" } }, "inside"],
    [{ type: "resource", resource: { uri: "a:b", blob: ABC.base64 } }, `[a:b: 3 bytes, sha256 ${ABC.sha256}]`],
  ]) {
    assert.deepEqual(textsOf({ content: [block] }), [expected]);
  }
});

test("structured content counts only where there is no text", () => {
  const structuredContent = { n: 1 };
  assert.deepEqual(textsOf({ content: [text("one")], structuredContent }), ["one"]);
  assert.deepEqual(textsOf({ content: [text(" ")], structuredContent }), [" ", '{"n":1}']);
  assert.deepEqual(textsOf({ structuredContent }), ['{"n":1}']);
  assert.deepEqual(textsOf({}), []);
});

test("arguments must be an object, whose numbers keep their digits", () => {
  const source = '{"id":1234567890123456789,"ratio":1.50}';
  assert.equal(JSON.stringify(parseArguments(source)), source);
  for (const bad of ["[]", "null", '"a"', "1", "1.0"]) assert.throws(() => parseArguments(bad), /not an object/, bad);
  assert.throws(() => parseArguments("{"), SyntaxError);
});

test("a structured result keeps its digits, while the rest of a reply is parsed as usual", (t) => {
  const { parse } = JSON;
  t.after(() => (JSON.parse = parse));
  keepResultsVerbatim();
  const reply = '{"id":1.0,"result":{"structuredContent":{"id":1234567890123456789}}}';
  for (const parsed of [JSON.parse(reply), JSON.parse(`[null,${reply}]`)[1]]) {
    assert.equal(parsed.id, 1);
    assert.deepEqual(textsOf(parsed.result), ['{"id":1234567890123456789}']);
  }
});
