// Work that may be cut off at any point. Each kind notes what Sandy acknowledged, and later checks that it is still there.
import assert from "node:assert/strict";
import { join } from "node:path";
import { BOB } from "./daemon.mjs";
import { printed, rpcAs } from "./rpc.mjs";

const REQUESTS = 8;

/** The stand-in answers each request with its own path, so each recorded reply can be checked. */
const codeFor = (tag) => `for (let i = 0; i < ${REQUESTS}; i++) await fetch("http://api.test/${tag}/" + i); console.log("${tag}");`;

/** Sessions, runs and their recordings, of a local user and of a remote one. */
export class Runs {
  sessions = [];
  remoteSessions = [];
  /** The tag of each run that was reported to have succeeded, by its id. */
  succeeded = new Map();
  remotelySucceeded = new Map();
  started = [];

  constructor(desk, imds) {
    this.desk = desk;
    this.imds = imds;
  }

  async script(bench, tag) {
    const { sessionName: session, scriptsPath } = await bench.tool("sandy_create_session");
    if (!session) return;
    this.sessions.push(session);
    this.desk.write(join(scriptsPath, "main.ts"), codeFor(tag));
    const result = await bench.tool("sandy_run", { session, script: "main.ts", imdsPort: this.imds.port });
    if (result.outcome === "ok") this.succeeded.set(result.runId, tag);
  }

  async snippet(bench, tag) {
    const { sessionName: session } = await bench.tool("sandy_create_session");
    if (!session) return;
    this.sessions.push(session);
    const { executionId } = await bench.call({ mode: "async", session, code: codeFor(tag) });
    if (executionId) this.started.push(executionId);
  }

  async remote(agent, tag) {
    const { sessionName: session } = await agent.call("sandy_create_session");
    if (!session) return;
    this.remoteSessions.push(session);
    const content = `curl -s 'http://api.test/${tag}/[1-${REQUESTS}]' >/dev/null && echo ${tag} | tee note`;
    const result = await agent.call("sandy_run", { session, script: "main.sh", content });
    if (result.outcome === "ok") this.remotelySucceeded.set(result.runId, { session, tag });
  }

  /** Gives the outcomes that the runs had, and how many recorded replies were read. */
  async check(scope, daemon, agent) {
    const call = await rpcAs(scope, this.desk.user);
    const sessions = new Set((await call("ListSessions")).sessions.map(({ name }) => name));
    assert.deepEqual(this.sessions.filter((name) => !sessions.has(name)), []);
    for (const sessionName of this.remoteSessions) assert.ok(!(await agent.call("sandy_resume_session", { sessionName })).isError, sessionName);
    for (const { session, tag } of this.remotelySucceeded.values()) {
      assert.equal((await agent.call("sandy_files", { session, path: "output/note" })).text, `${tag}\n`);
    }

    const records = daemon.audit();
    const ends = new Map(records.filter(({ type }) => type === "run_end").map(({ run, data }) => [run, data.outcome]));
    assert.deepEqual(records.filter(({ type, run }) => type === "run_start" && !ends.has(run)), []);
    for (const runId of this.remotelySucceeded.keys()) assert.equal(ends.get(runId), "ok");
    const found = { outcomes: new Set(), replies: 0 };
    for (const runId of [...this.started, ...this.succeeded.keys()]) {
      const events = await call("AttachRun", { runId });
      const outcome = events.at(-1).finished.result.outcome.toLowerCase();
      found.outcomes.add(outcome);
      assert.equal(ends.get(runId), outcome);
      if (this.succeeded.has(runId)) assert.deepEqual([outcome, printed(events)], ["ok", `${this.succeeded.get(runId)}\n`]);
      found.replies += await this.#checkRecording(runId, outcome);
    }
    return found;
  }

  /** A run that was cut off keeps each reply that its audit records name. */
  async #checkRecording(runId, outcome) {
    const { json, stderr } = await this.desk.user.ctl("exec", "show", runId, "--replies", "--json");
    assert.ok(json?.requests, stderr);
    const answered = json.requests.filter(({ status, error }) => status === 200 && !error);
    for (const { request, reply } of answered) assert.equal(reply, request?.match(/^GET http:\/\/api\.test(\S+)/)[1] ?? "a request", JSON.stringify(json.requests));
    if (outcome === "ok") assert.equal(answered.length, REQUESTS, runId);
    return answered.length;
  }
}

/** Changes that Alice asks for and Bob approves. Sandy keeps only the newest approvals, so each is checked soon after. */
export class Changes {
  /** How many were last acknowledged in each state. */
  counts = { pending: 0, approved: 0, applied: 0 };
  #unchecked = [];
  #approvedPaths = new Set();

  /** `api` is the stand-in that receives them. */
  constructor(daemon, api) {
    this.alice = daemon.user();
    this.bob = daemon.user(BOB);
    this.api = api;
  }

  async #post(path) {
    return (await this.alice.ctl("sh", "--json", "-c", `curl -s http://api.test${path} -d on=1`)).json ?? {};
  }

  async #approve({ id, path }) {
    this.#approvedPaths.add(path);
    return (await this.bob.ctl("approval", "approve", id, "--yes")).code === 0;
  }

  #received(path) {
    return this.api.requests.filter(({ method, url }) => method === "POST" && url === path).length;
  }

  /** Asks, approves and sends, and stops at the first step that is not acknowledged or when `isOver()`. */
  async make(tag, isOver) {
    const path = `/${tag}`;
    const id = (await this.#post(path)).output?.match(/Approval (apr-\w+) is pending/)?.[1];
    if (!id) return;
    const change = { id, path, state: "pending" };
    this.#unchecked.push(change);
    if (isOver() || !(await this.#approve(change))) return;
    change.state = "approved";
    if (isOver()) return;
    const { outcome, output } = await this.#post(path);
    if (outcome === "ok" && output === `${path}\n`) change.state = "applied";
  }

  /** Checks the changes since the last call, and finishes those that are still open. Nothing may be killed meanwhile. */
  async finish() {
    const mayBe = { pending: /^(pending|approved)$/, approved: /^(approved|applied|unknown)$/, applied: /^applied$/ };
    for (const change of this.#unchecked.splice(0)) {
      this.counts[change.state]++;
      if (change.state === "applied") assert.equal(this.#received(change.path), 1);
      const { state } = (await this.bob.ctl("approval", "show", change.id, "--json")).json;
      assert.match(state, mayBe[change.state], JSON.stringify(change));
      if (state !== "pending" && state !== "approved") continue;
      assert.equal(this.#received(change.path), 0);
      if (state === "pending") assert.ok(await this.#approve(change));
      assert.equal((await this.#post(change.path)).output, `${change.path}\n`);
    }
    // What is left was asked for in a run whose answer was lost.
    const left = (await this.bob.ctl("approval", "list", "--json")).json.map(({ id }) => id);
    if (left.length > 0) assert.equal((await this.bob.ctl("approval", "deny", ...left)).code, 0);
  }

  /** No change was sent without an approval, or twice. */
  check() {
    const sent = this.api.requests.filter(({ method }) => method === "POST").map(({ url }) => url);
    assert.deepEqual(sent.filter((path) => !this.#approvedPaths.has(path)), []);
    assert.equal(new Set(sent).size, sent.length);
  }
}
