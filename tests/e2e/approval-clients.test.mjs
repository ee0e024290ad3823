// What people and agents see of approvals, in sandyctl and sandy-mcp.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";

import { ChangeDesk, DANA, ERIN, approval, approve, callWrite, post, startFlags, stateOf } from "../support/change-desk.mjs";
import { Shim } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";
import { skipSlow } from "../support/quick.mjs";
import { assertHas } from "../support/workbench.mjs";

const flags = await startFlags({ after });
const AWS = 'aws { access: READ_ONLY approve_actions: "ecs:UpdateService" account { ids: "111122223333" access: FULL approve_actions: "ecs:*" } }';
const daemon = await startDaemon({ after }, { policy: grant(ALICE, flags.rules() + AWS) });
const alice = new ChangeDesk(daemon, ALICE);
const dana = daemon.user(DANA);

const idsOf = ({ approvals }) => approvals.map(({ id }) => id);

async function openShim(t, ...options) {
  const shim = new Shim(t, alice, options);
  await shim.initialize();
  return Object.assign(shim, { tool: async (name, args) => (await shim.call(name, args)).structuredContent });
}

/** Starts `approval approve` on a terminal, and gives `answer` once it has asked. */
async function approveOnTerminal(t, args, answer) {
  const fifo = join(dana.home, `answer-${args.at(-1)}`);
  const script = `rm -f "$0"; mkfifo "$0"; cat "$0" | script --quiet --return --command "$1" /dev/null`;
  const running = dana.start("sh", ["-c", script, fifo, `${join(daemon.root, "bin/sandyctl")} approval approve ${args.join(" ")} > /dev/null`]);
  t.after(() => running.stop());
  await waitFor("the question", () => running.ended || running.stdout.includes("[y/N]"));
  const typed = await answer();
  await dana.start("sh", ["-c", 'echo "$1" > "$0"', fifo, typed]).done;
  return running.done;
}

test("a run says on stderr what waits, and does not call it refused", async () => {
  const { stderr } = await alice.ctl(["sh", "-c", `${post("plain")} curl -sS -X DELETE http://flags.test/all`]);
  assert.match(stderr, /^\[sandy\] Not sent, and waiting for another person's approval: POST flags\.test:80\/set \(apr-\w+\)\.$/m);
  assert.deepEqual(stderr.match(/refused \w+/g), ["refused DELETE"]);
});

test("show has the request, the reason and the evidence, and obeys none of them", async () => {
  const session = (await alice.json(["session", "create"])).name;
  const body = String.raw`{"mode":"off","mode":"\u001b[2K\u202eon","pad":"${" ".repeat(900)}end"}`;
  const run = await alice.sh(`sandy evidence --hypothesis H1 --summary '5xx since 09:12' >&2; ${post(body)} ${post("sibling")}`, "--session", session);
  const [id, sibling] = idsOf(run);
  const entry = daemon.audit().findLast(({ type }) => type === "evidence").data.id;
  await approval(alice.user, ["explain", id, "--reason", "x", "--evidence", "01NOSUCHENTRY"], 2);
  await approval(alice.user, ["explain", id, "--reason", "Roll back.\nstate:     approved\x1b[1A", "--evidence", entry]);

  const { stdout } = await dana.ctl("approval", "show", id);
  assert.match(stdout, /^[ -~\n]+$/);
  for (const part of [
    `asked by:  ${ALICE} (uid ${ALICE})`,
    `session:   ${session}`,
    String.raw`  |   "mode": "\x1b[2K\u{202e}on",`,
    String.raw`  |   "pad": "\{900 spaces}end"`,
    "own words, which Sandy has not checked:\n  | Roll back.\n  | state:     approved\\x1b[1A\n",
    `  | 5xx since 09:12\nentry:     ${entry}`,
    "No diff:   only Kubernetes",
    `approval:  ${sibling}, pending`,
  ]) {
    assert.ok(stdout.includes(part), `${part} in\n${stdout}`);
  }
  assert.match(stdout.split("== Summary")[1], /outside ASCII[^]*control characters[^]*blank space[^]*same name twice/);

  const json = await dana.ctl("approval", "show", id, "--json");
  assert.match(json.stdout, /^[ -~\n]+$/);
  assert.ok(json.json.request.endsWith(`\n\n${body}`));
  assertHas(json.json.evidence[0], { id: entry, run: run.runId });
  assert.deepEqual((await approval(dana, ["show", "--run", run.runId])).map((each) => each.id), [id, sibling]);
});

test("approve asks on a terminal, and sends only what it showed", async (t) => {
  const session = await alice.json(["session", "create"]);
  const command = `${post("a")} ${post("b")} until [ -e go ]; do sleep 0.05; done; ${post("slipped-in")}`;
  const { executionId } = await alice.sh(command, "--async", "--session", session.name);
  const listed = (count) => waitFor(`${count} requests`, async () => {
    const list = await approval(dana, ["list", "--run", executionId]);
    return list.length === count && list;
  });
  const [a, b] = (await listed(2)).map(({ id }) => id);

  assert.match((await approval(dana, ["approve", a], 3)).error, /no terminal/);
  assert.equal((await approveOnTerminal(t, [a], () => "n")).code, 3);
  const reworded = await approveOnTerminal(t, [a], () => approval(alice.user, ["explain", a, "--reason", "unread"]).then(() => "y"));
  assert.match(reworded.stdout, /reason for \S+ has changed/);
  assert.equal(await stateOf(dana, a), "pending");

  const { code, stdout } = await approveOnTerminal(t, ["--run", executionId], async () => {
    alice.write(join(session.outputPath, "go"), "");
    await listed(3);
    return "y";
  });
  assert.equal(code, 0, stdout);
  assert.match(stdout, new RegExp(`== Approval ${a}[^]*== Approval ${b}[^]*== Summary[^]*Approve ${a}, ${b}\\?`));
  assert.deepEqual((await listed(3)).map(({ state }) => state), ["approved", "approved", "pending"]);
});

test("approving a run leaves out a step that was applied before", async () => {
  await approve(dana, await alice.ask(post("step-1")));
  await alice.sh(post("step-1"));
  const run = await alice.sh(post("step-1") + post("step-2"));
  assert.match(run.approvalSummary, /^Applied by an earlier run.* waiting for another person's approval/);
  assert.deepEqual((await approval(dana, ["approve", "--run", run.runId, "--yes"])).map(({ id }) => id), idsOf(run).slice(1));
  assert.equal((await dana.ctl("approval", "list", "--run", run.runId)).stdout.match(/^== Run |^approval: |^WARNING: /gm).length, 4);
});

test("wait ends with the decision, or at its time limit, and a watch reports each change", async (t) => {
  const watch = dana.start("sandyctl", ["approval", "list", "--watch", "--json"]);
  t.after(() => watch.stop());
  const id = await alice.ask(post("awaited"));
  const states = () => watch.stdout.split("\n").slice(0, -1).map((line) => JSON.parse(line)).filter((each) => each.id === id).map(({ state }) => state);
  await waitFor("the watch to report it", () => states().length === 1);
  const waiting = approval(alice.user, ["wait", id]);
  assert.equal((await approval(alice.user, ["wait", id, "--timeout", "1"], 124))[0].state, "pending");
  await approve(dana, id);
  assert.equal((await waiting)[0].state, "approved");
  await waitFor("the watch to report the approval", () => states().length === 2);
  await approval(dana, ["deny", id]);
  await waitFor("the watch to report the denial", () => states().length === 3);
  assert.deepEqual(states(), ["pending", "approved", "denied"]);
  for (const args of [["wait"], ["show"], ["approve", "--yes"], ["explain", id], ["wait", "apr-none"]]) await approval(alice.user, args, 2);
});

test("an agent asks, explains, waits and runs again", async (t) => {
  const shim = await openShim(t);
  const command = post("agent") + callWrite("agent");
  const ids = idsOf(await shim.tool("sandy_shell", { command }));
  const args = { ids, reason: "The flag broke checkout", wait: true };
  const waiting = shim.tool("sandy_approval", args);
  await waitFor("the reason", async () => (await approval(dana, ["show", ids[1]])).reason === args.reason);
  await approval(dana, ["approve", ...ids, "--yes", "--note", "go ahead"]);
  const decided = await waiting;
  assert.deepEqual(decided.approvals.map(({ state, votes }) => [state, votes[0].note]), ids.map(() => ["approved", "go ahead"]));
  assert.match(decided.message, /^Approved\. Run the same code again/);
  assert.deepEqual(await shim.tool("sandy_approval", args), decided);
  assert.match((await shim.tool("sandy_approval", { ids, reason: "Another" })).message, /too late/);

  const { sessionName: session } = await shim.tool("sandy_create_session", {});
  const run = await shim.tool("sandy_run", { session, script: "fix.sh", content: command });
  assert.deepEqual(run.approvals.map(({ id, state }) => [id, state]), ids.map((id) => [id, "applied"]));
  for (const bad of [{ ids: [] }, { ids: ["apr-none"] }, { ids, evidence: ["e"] }, { ids, approve: true }]) {
    assert.ok((await shim.call("sandy_approval", bad)).isError, JSON.stringify(bad));
  }
  const listed = (await shim.request("tools/list")).result.tools.filter(({ name }) => /approv|deny/.test(name));
  assert.deepEqual(listed.map((tool) => [tool.name, JSON.stringify(tool).length < 700]), [["sandy_approval", true]]);
});

test("a wait keeps to the client's time limit, and can be cancelled", async (t) => {
  const ids = [await alice.ask(post("slow"))];
  const hurried = await openShim(t, "--max-wait", "1");
  assert.match((await hurried.tool("sandy_approval", { ids, wait: true })).message, /^Still waiting/);

  const shim = await openShim(t);
  const params = { name: "sandy_approval", arguments: { ids, wait: true }, _meta: { progressToken: "wait" } };
  shim.send({ jsonrpc: "2.0", id: "wait", method: "tools/call", params });
  await shim.next(({ method }) => method === "notifications/progress");
  shim.send({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: "wait" } });
  shim.child.stdin.end();
  assert.equal((await shim.done).code, 0);
  assert.doesNotMatch(shim.stdout, /"id":"wait"/);
  assert.equal(await stateOf(dana, ids[0]), "pending");
});

test("snippets and gathers report their approvals too", async (t) => {
  const shim = await openShim(t);
  const snippet = await shim.call("sandy_run_sandbox", { code: 'await fetch("http://flags.test/set", { method: "POST", body: "snippet" })' });
  assertHas(snippet.structuredContent.approvals[0], { action: "POST flags.test:80/set", state: "pending" });
  assert.ok(snippet.content[0].text.includes(idsOf(snippet.structuredContent)[0]));

  const request = { goal: "Set the flag", gather: [{ id: "set", server: "fixture", tool: "write", args: { path: "/tmp/flag", content: "gather" } }] };
  const asked = await shim.tool("sandy_gather", request);
  assertHas(asked.approvals[0], { action: "tool write", state: "pending" });
  await approve(dana, idsOf(asked)[0]);
  alice.write("request.json", JSON.stringify(request));
  assert.match((await alice.ctl(["run", "request.json"])).stderr, /^\[sandy\] Applied by this run: tool write /m);
});

test("access, status and explain say what needs approval, and from whom", async (t) => {
  const shim = await openShim(t);
  const access = await shim.tool("sandy_access", {});
  assertHas(access, { approvers: [`user ${DANA}`, `user ${ERIN}`], mcpToolsNeedApproval: ["write"] });
  assert.deepEqual([access.aws.needApproval, access.hosts[0].needApproval], [["ecs:UpdateService"], ["POST"]]);
  assertHas(access.accounts[0], { ids: ["111122223333"], access: "full", needApproval: ["ecs:*"] });
  assert.match((await alice.ctl(["access"])).stdout, /aws needs approval: +ecs:UpdateService\n[^]*approvers: +user [^]*\n111122223333 +full +ecs:\*/);

  const status = await shim.tool("sandy_status", {});
  assert.deepEqual(status.mcp.servers[0].tools.map(({ name, state, needsApproval }) => [name, state, needsApproval]), [["write", "ready", true], ["seen", "ready", undefined]]);
  const explain = ["policy", "explain", "POST", "http://flags.test/set"];
  assert.match((await alice.ctl(explain)).stdout, /^NEEDS APPROVAL: /);
  assertHas((await alice.ctl([...explain, "--json"])).json, { allowed: false, needsApproval: true });
});

test("a search hit says that it needs approval", { skip: skipSlow }, async () => {
  const { results } = await alice.json(["search", "UpdateServiceCommand", "--library", "@aws-sdk/client-ecs", "--limit", "1"]);
  assertHas(results[0], { action: "ecs:UpdateService", allowed: false, needsApproval: true });
});
