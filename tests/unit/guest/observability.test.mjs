// The Prometheus and Loki modules' helpers for times, limits and retries.
import assert from "node:assert/strict";
import { test } from "node:test";
import { forSeeds, importGuest } from "./support.mjs";

const { checkLimit, gapWarning, listing } = await importGuest("modules/@prodisco/common/limits.js");
const { waitBefore } = await importGuest("modules/@prodisco/common/retry.js");
const { parseValue } = await importGuest("modules/@prodisco/common/samples.js");
const { timeRange, toDate } = await importGuest("modules/@prodisco/loki-client/time.js");

const NOW = 1_700_000_000_000; // 2023-11-14T22:13:20Z
const stopClock = (t) => t.mock.timers.enable({ apis: ["Date"], now: NOW });

test("each form of a time becomes nanoseconds", (t) => {
  stopClock(t);
  for (const [start, nanos] of [
    [new Date(NOW + 5), "1700000000005000000"],
    [1_700_000_000.25, "1700000000250000000"],
    ["1700000000.1234567891", "1700000000123456789"],
    ["1700000000123456789", "1700000000123456789"],
    ["2023-11-14T23:13:20.000000001+01:00", "1700000000000000001"],
    ["2023-11-14", "1699920000000000000"],
    ["90s", "1699999910000000000"],
    ["15m", "1699999100000000000"],
    ["2d", "1699827200000000000"],
    ["1w", "1699395200000000000"],
    [1, "0000000001000000000"],
    ["9999w", "0000000000000000000"],
  ]) {
    assert.equal(timeRange({ start }).start, nanos, String(start));
  }
});

test("a range ends now and lasts an hour, unless it says otherwise", (t) => {
  stopClock(t);
  assert.deepEqual(timeRange({}), { start: "1699996400000000000", end: "1700000000000000000" });
  assert.deepEqual(timeRange({ end: "1h", since: "10s" }), { start: "1699996390000000000", end: "1699996400000000000" });
});

test("a time that would quietly select nothing is refused", () => {
  for (const end of [NOW, "yesterday", "1.5h", "", -1, NaN, new Date(NaN), "2023-13-45"]) {
    assert.throws(() => timeRange({ end }), /^RangeError: end must be a Date/, String(end));
  }
  assert.throws(() => timeRange({ since: "1 hour" }), /^RangeError: since must be/);
});

test("a Date survives the trip through nanoseconds", () => {
  forSeeds((random) => {
    const date = new Date(random.below(2 ** 42));
    for (const start of [date, date.toISOString(), date.getTime() / 1000]) assert.deepEqual(toDate(timeRange({ start }).start), date);
  });
});

test("a limit is a positive whole number", () => {
  for (const good of [1, 5000]) assert.doesNotThrow(() => checkLimit(good));
  for (const bad of [0, -1, 1.5, NaN, Infinity, "5"]) assert.throws(() => checkLimit(bad), RangeError, String(bad));
});

test("a listing looks like an array, and says on one line of stderr when it is cut", (t) => {
  const printed = t.mock.method(console, "error", () => {}).mock;
  assert.equal(listing([1], undefined).truncated, false);
  const cut = listing([1], "only\n  one", ["slow"]);
  assert.deepEqual([cut, cut.truncated, cut.warnings], [[1], true, ["slow"]]);
  assert.deepEqual(printed.calls.map((call) => call.arguments), [["[truncated] only one"]]);
});

test("every warning may mean a gap, apart from PromQL's remarks", () => {
  const remarks = ["PromQL info: metric might not be a counter", "PromQL warning: bad bucket label"];
  assert.equal(gapWarning(remarks), undefined);
  assert.equal(gapWarning([...remarks, "store 2 is down"]), "store 2 is down");
});

test("a retry waits as the server says, or else for a time that doubles", (t) => {
  stopClock(t);
  for (const [header, wait] of [["2", 2000], [" 0.0015 ", 2], ["Tue, 14 Nov 2023 22:13:25 GMT", 5000], ["Tue, 14 Nov 2023 22:00:00 GMT", 0]]) {
    assert.equal(waitBefore(0, header), wait, header);
  }
  const random = t.mock.method(Math, "random").mock;
  for (const [drawn, waits] of [[0, [375, 750, 1500]], [1, [625, 1250, 2500]]]) {
    random.mockImplementation(() => drawn);
    assert.deepEqual([null, "soon", "-1"].map((header, retry) => waitBefore(retry, header)), waits);
  }
});

test("sample values are read as Go prints them", () => {
  assert.deepEqual(["1.5e+09", "+Inf", "-Inf", "NaN"].map(parseValue), [1.5e9, Infinity, -Infinity, NaN]);
});
