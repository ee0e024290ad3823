// `scripts/test e2e` sets this variable, and leaves out the slowest work. `scripts/test e2e-full` does not.
export const QUICK = process.env.SANDY_TEST_QUICK === "1";

/** A value for node:test's `skip`, for a test that takes about a minute or more. */
export const skipSlow = QUICK && "slow: scripts/test all runs it";
