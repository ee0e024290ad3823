// The short form of `scripts/bench soak`.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertFlat, soak } from "../support/soak.mjs";

test("six users' mixed runs all come out right", async (t) => {
  const report = await soak(t, { users: 6, runs: 120, stages: 3 });
  t.diagnostic(JSON.stringify(report.stages));
  assert.deepEqual(report.wrong, []);
  await t.test("sandyd does not grow", () => assertFlat(report));
});
