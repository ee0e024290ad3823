// For tests of what the gateway does with requests that need approval.
import assert from "node:assert/strict";
import { ALICE, BOB } from "./daemon.mjs";
import { rpcAs } from "./rpc.mjs";

/** For a grant. */
export const APPROVERS = `approvers { users: "${BOB}" }`;

/** Bob, who decides on Alice's requests through the gRPC API. */
export async function approverOn(scope, daemon) {
  const [alice, bob] = await Promise.all([ALICE, BOB].map((uid) => rpcAs(scope, daemon.user(uid))));
  const approver = {
    /** The approval, with its `form`, `diff` and `diffProblem`. */
    async show(id) {
      const { approval, request, diff, diffProblem } = await bob("GetApproval", { id });
      return { ...approval, form: request.toString(), diff, diffProblem };
    },

    /** The approval that a refusal in `text` names. */
    pendingIn(text) {
      const id = text.match(/Approval (apr-\w+) is pending/)?.[1];
      assert.ok(id, text);
      return approver.show(id);
    },

    /** Approves what `text` names, and gives it as it was while pending. */
    async approve(text) {
      const pending = await approver.pendingIn(text);
      await bob("DecideApprovals", { ids: [pending.id], approve: true });
      return pending;
    },

    state: async ({ id }) => (await approver.show(id)).state,
    count: async () => (await bob("ListApprovals", { all: true })).approvals.length,

    /** The states of the approvals in the result of one of Alice's runs. */
    async statesIn(runId) {
      const events = await alice("AttachRun", { runId });
      return events.at(-1).finished.result.approvals.map(({ state }) => state);
    },
  };
  return approver;
}
