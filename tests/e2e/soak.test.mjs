// The short form of `scripts/bench soak`.
import { test } from "node:test";
import { assertSound, soak } from "../support/soak.mjs";

test("six users' mixed runs all come out right, and sandyd does not grow", async (t) => {
  const report = await soak(t, { users: 6, runs: 150, stages: 3 });
  t.diagnostic(JSON.stringify(report.stages));
  assertSound(report);
});
