// JSON that keeps its digits, and the sorted form that is hashed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { forSeeds, importGuest } from "./support.mjs";

const { parseVerbatim, parseWithBigInts } = await importGuest("node/exact-json.js");
const { sortedJson } = await importGuest("node/sorted-json.js");

test("a number that is passed on keeps its spelling", () => {
  for (const number of ["1234567890123456789", "1.0", "-0", "1e3", "1E+400", "0.10000000000000000001", "42"]) {
    const source = `{"a":[${number}]}`;
    assert.equal(JSON.stringify(parseVerbatim(source)), source);
    assert.equal(sortedJson(parseVerbatim(source)), source);
  }
  assert.deepEqual(parseVerbatim("[42,0.5]"), [42, 0.5]);
});

test("a script gets a BigInt only for an integer that a double cannot hold", () => {
  for (const [source, value] of [
    ["9007199254740991", 9_007_199_254_740_991],
    ["9007199254740992", 9_007_199_254_740_992n],
    ["-9007199254740993", -9_007_199_254_740_993n],
    ["12345678901234567.5", Number("12345678901234567.5")],
    ["[1e30,1234567890123456]", [1e30, 1_234_567_890_123_456]],
    ['"12345678901234567890"', "12345678901234567890"],
  ]) {
    assert.deepEqual(parseWithBigInts(source), value);
  }
});

test("an integer of any size survives being sent and read back", () => {
  forSeeds((random) => {
    const id = BigInt(random.pick(["1", "-9"]) + random.list(30, () => random.below(10)).join(""));
    assert.equal(BigInt(parseWithBigInts(sortedJson({ id })).id), id);
  });
});

test("keys are sorted by code unit, at every depth", () => {
  for (const [value, sorted] of [
    [{ b: 1, a: [{ z: 1, y: 2 }, 3, 2] }, '{"a":[{"y":2,"z":1},3,2],"b":1}'],
    [{ 9: 0, 10: 0, "": 0, a: 0, B: 0 }, '{"":0,"10":0,"9":0,"B":0,"a":0}'],
    [{ gone: undefined, at: new Date(0), list: [undefined] }, '{"at":"1970-01-01T00:00:00.000Z","list":[null]}'],
    [JSON.parse('{"a":"\\ud800","__proto__":1}'), '{"__proto__":1,"a":"\\ud800"}'],
  ]) {
    assert.equal(sortedJson(value), sorted);
  }
});

function reversed(value) {
  if (Array.isArray(value)) return value.map(reversed);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, reversed(member)]).toReversed());
}

test("the sorted form loses nothing, and does not depend on the order of keys", () => {
  forSeeds((random) => {
    const value = { value: random.json() };
    assert.deepEqual(JSON.parse(sortedJson(value)), value);
    assert.equal(sortedJson(reversed(value)), sortedJson(value));
  });
});
