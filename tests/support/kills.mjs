// Kills Sandy's processes at random points of mixed work, and checks that nothing acknowledged is lost or left behind.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Changes, Runs } from "./acknowledged-work.mjs";
import { APPROVERS } from "./approver.mjs";
import { startStandIn } from "./aws.mjs";
import { Desk } from "./clients.mjs";
import { ALICE, grant, startDaemon } from "./daemon.mjs";
import { Agent, groupGrant, startFront } from "./front.mjs";
import * as host from "./host.mjs";
import { startImds } from "./imds.mjs";
import { imagePackage } from "./paths.mjs";
import { run, waitFor } from "./process.mjs";
import { startSignIn } from "./sign-in.mjs";
import { Workbench } from "./workbench.mjs";

const LATEST_KILL_MS = 900;

/** A host with a local and a remote user, whose processes can be killed and started again. */
class Site {
  static async start(scope) {
    const site = new Site();
    site.scope = scope;
    site.canary = `canary-${randomBytes(10).toString("hex")}`;
    site.api = await startStandIn(scope, ({ url }, response) => setTimeout(() => response.end(url), 10));
    site.imds = await startImds(scope, () => ({ accessKeyId: "key-of-alice", secretAccessKey: site.canary }));
    site.signIn = await startSignIn(scope, { ada: { groups: ["sre"] } });
    const egress = (more) => `egress { host: "api.test" port: 80 connect_to: "127.0.0.1:${site.api.port}" ${more} }`;
    const grants = grant(ALICE, `${egress('approve_methods: "POST"')} ${APPROVERS} aws { access: READ_ONLY }`) + groupGrant("sre", egress(""));
    site.daemon = await startDaemon(scope, { policy: `${site.signIn.policy()} ${grants} warm { sandboxes: 1 idle_seconds: 4 }` });
    site.desk = new Desk(site.daemon);
    site.bench = await Workbench.open(scope, site.desk);
    site.front = await startFront(scope, site.daemon);
    return site;
  }

  get agent() {
    return new Agent(this.front.url, this.signIn.token("ada"));
  }

  /** Every jailed process but the remote user's shim, which waits longer for its next call. */
  get working() {
    return host.processes(this.daemon).filter(({ command }) => !/sandy-mcp|sandy-spawn/.test(command));
  }

  pidsOf(victim) {
    const jailed = (pattern) => host.processes(this.daemon).filter(({ command }) => pattern.test(command));
    const victims = {
      sandyd: () => [this.daemon],
      "sandy-mcp": () => [this.bench],
      "sandy-mcp-http": () => [this.front],
      "a gateway": () => jailed(/^\/sandy-gateway/),
      "a type checker": () => jailed(/checker\.js/),
      "a remote user's shim": () => jailed(/^\/sandy-mcp/),
    };
    return victims[victim]().map(({ pid }) => pid);
  }

  async restart(victim) {
    const { daemon, scope } = this;
    if (victim === "sandy-mcp") this.bench = await Workbench.open(scope, this.desk);
    if (victim === "sandy-mcp-http") this.front = await startFront(scope, daemon);
    if (victim !== "sandyd") return;
    await daemon.process.done;
    await waitFor("every jail to follow sandyd", () => host.processes(daemon).length === 0);
    assert.equal((await run("grep", ["-rqF", "--devices=skip", "--exclude-dir=bin", this.canary, daemon.root])).code, 1);
    assert.ok(!daemon.log.includes(this.canary));
    await daemon.start();
    assert.deepEqual(host.jailCgroups(daemon), []);
  }
}

const VICTIMS = ["sandyd", "sandy-mcp", "sandy-mcp-http", "a gateway", "a type checker", "a remote user's shim"];

/** Shares `count` kills among the victims. Rejects on the first loss, and otherwise gives what was checked. */
export async function killAtRandom(scope, count, seed) {
  const random = imagePackage("seedrandom")(seed);
  const pick = (list) => list[Math.floor(random() * list.length)];
  const mounts = host.mounts();
  const site = await Site.start(scope);
  const { daemon } = site;
  const [runs, changes] = [new Runs(site.desk, site.imds), new Changes(daemon, site.api)];
  const kills = Object.fromEntries(VICTIMS.map((victim) => [victim, 0]));
  const left = Array.from({ length: count }, (_, index) => VICTIMS[index % VICTIMS.length]);

  for (let round = 0; left.length > 0; round++) {
    assert.ok(round < 4 * count, `too few kills found their process: ${JSON.stringify(kills)}`);
    const victim = pick(left);
    const over = new AbortController();
    const repeat = async (name, work) => {
      for (let turn = 0; !over.signal.aborted; turn++) await work(`${name}-${round}-${turn}`);
    };
    const work = Promise.allSettled([
      runs.script(site.bench, `script-${round}`),
      runs.snippet(site.bench, `snippet-${round}`),
      repeat("remote", (tag) => runs.remote(site.agent, tag)),
      repeat("change", (tag) => changes.make(tag, () => over.signal.aborted)),
    ]);
    await sleep(random() ** 2 * LATEST_KILL_MS);
    const pid = pick(site.pidsOf(victim));
    const isKilled = pid !== undefined && host.kill(pid);
    over.abort();
    await work;
    if (isKilled) {
      kills[victim]++;
      left.splice(left.indexOf(victim), 1);
      await site.restart(victim);
    }
    await changes.finish();
  }

  await runs.script(site.bench, "last");
  assert.equal([...runs.succeeded.values()].at(-1), "last");
  await waitFor("the idle time", () => site.working.length === 0 && host.hasNoEmptyJail(daemon));
  const { outcomes, replies } = await runs.check(scope, daemon, site.agent);
  assert.ok(outcomes.has("interrupted") && outcomes.has("ok"), [...outcomes].join());
  changes.check();
  const allowed = daemon.audit().filter(({ type, data }) => type === "request" && data.decision === "allowed");
  assert.ok(allowed.length >= site.api.requests.length);
  assert.equal((await daemon.user(0).ctl("audit", "verify")).code, 0);
  assert.ok(site.imds.reads > 0, "the canary was fetched");
  await daemon.stop();
  assert.deepEqual([host.processes(daemon), host.mounts()], [[], mounts]);
  return {
    kills,
    sessions: runs.sessions.length + runs.remoteSessions.length,
    runs: runs.started.length + runs.succeeded.size + runs.remotelySucceeded.size,
    replies,
    approvals: changes.counts,
  };
}
