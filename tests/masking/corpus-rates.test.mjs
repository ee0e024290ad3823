// The gateway's filters, on the corpus. Only totals of the part that is kept aside are ever shown.
import assert from "node:assert/strict";
import { test } from "node:test";
import { heldOut, tuning } from "./corpus/index.mjs";
import { filter, score } from "./filter.mjs";

test("masking does no worse than docs/masking.md says", () => {
  for (const [cases, mostMissed, mostLost] of [[tuning(), 1, 2], [heldOut(), 7, 6]]) {
    const { missed, lost } = score(cases);
    assert.ok(missed.length <= mostMissed && lost.length <= mostLost, `${missed.length} secrets missed, ${lost.length} harmless values lost`);
  }
});

test("a reply is masked alike wherever its pieces end", () => {
  const cases = tuning();
  const whole = filter(cases);
  for (const pieceBytes of [1, 13, 700]) {
    for (const [index, { body }] of filter(cases.map((reply) => ({ ...reply, pieceBytes }))).entries()) {
      assert.equal(body.toString(), whole[index].body.toString(), `${cases[index].name}, in pieces of ${pieceBytes}`);
    }
  }
});
