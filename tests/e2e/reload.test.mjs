// Changing the policy of a running daemon, and stopping one.
import assert from "node:assert/strict";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { ALICE, BOB, grant, keepSandboxesReady, startDaemon } from "../support/daemon.mjs";
import { groupLimit, isAlive, processes, startAndWait, UNTIL_GO } from "../support/host.mjs";
import { waitFor } from "../support/process.mjs";
import { rpcAs, runSnippet, status } from "../support/rpc.mjs";
import { configOf, fixtureServer, hostingAs, mcpGrant } from "../support/servers.mjs";

keepSandboxesReady();

const OPERATORS = 21501;

const reloads = (daemon) => daemon.audit().filter(({ type }) => type === "policy_reload").map(({ data }) => data.outcome);
async function finish(user, { session, running }) {
  user.write(join(session.outputPath, "go"), "");
  return (await running.done).code;
}

test("a bad policy keeps the one in force, by command and by SIGHUP", async (t) => {
  const daemon = await startDaemon(t, { policy: grant(ALICE) });
  const refused = await daemon.reload(`${grant(BOB)}grant { usrs: "x" }`);
  assert.equal(refused.code, 3);
  assert.match(refused.json.error, /the policy in force stays.*policy\.txtpb:2:\d+.*usrs/);

  writeFileSync(daemon.policyPath, grant(BOB));
  chmodSync(daemon.policyPath, 0o666);
  process.kill(daemon.pid, "SIGHUP");
  await waitFor("the refusal", () => /stays.*writable by users other than root/.test(daemon.log));
  const codes = () => Promise.all([ALICE, BOB].map(async (uid) => (await daemon.user(uid).ctl("session", "list")).code));
  assert.deepEqual(await codes(), [0, 3]);

  chmodSync(daemon.policyPath, 0o644);
  process.kill(daemon.pid, "SIGHUP");
  await waitFor("the reload", () => daemon.log.includes("reloaded the policy"));
  assert.deepEqual(await codes(), [3, 0]);
  assert.deepEqual(reloads(daemon), ["failed", "failed", "ok"]);
});

test("only root and operators reload, or ask for another user", async (t) => {
  const policy = `operators: "${OPERATORS}"\n${grant(ALICE, "aws { access: READ_ONLY }")}${grant([BOB, ALICE])}`;
  const daemon = await startDaemon(t, { policy });
  const operator = daemon.user(21003, [OPERATORS]);
  assert.equal((await daemon.user().ctl("policy", "reload")).code, 3);
  assert.deepEqual(reloads(daemon), []);
  for (const command of ["reload", "check"]) {
    const { code, stderr } = await operator.ctl("policy", command);
    assert.equal(code, 0, stderr);
    assert.match(stderr, /:3:\d+.*"21001" never gets this grant, as the earlier grant "for-21001" shadows it/);
  }

  const explain = (asker, uid) => asker.ctl("policy", "explain", "ec2:DescribeInstances", "--user", `${uid}`, "--json");
  const answers = await Promise.all([ALICE, BOB, 21009].map(async (uid) => (await explain(operator, uid)).json));
  assert.deepEqual(answers.map((answer) => [answer.allowed, answer.grant]), [[true, "for-21001"], [false, "for-21002"], [false, ""]]);
  assert.match((await explain(daemon.user(BOB), ALICE)).json.error, /only root and the policy's operators/);
});

test("a withdrawn grant ends that user's runs, servers and streams, and nobody else's", async (t) => {
  const daemon = await startDaemon(t, { policy: grant(ALICE, mcpGrant()) + grant(BOB) });
  const [alice, bob] = [daemon.user(ALICE), daemon.user(BOB)];
  const hosting = await hostingAs(t, alice);
  assert.equal((await hosting.gather(configOf(fixtureServer(daemon)), ["echo"]))[0].outcome, "ok");
  const server = processes(daemon).find(({ command }) => command.includes("server.mjs"));
  const [hers, his] = await Promise.all([alice, bob].map((user) => startAndWait(user, UNTIL_GO)));
  const waiting = alice.runScript(hers.session, "main.ts");
  const following = alice.start("sandyctl", ["audit", "list", "--follow", "--type", "run_start"]);
  await waitFor("her second run", () => following.stdout.match(/run_start/g)?.length === 2);

  const { json } = await daemon.reload(grant(BOB));
  assert.deepEqual([json.endedRuns, json.endedServers], [2, 1]);
  const ended = await hers.running.done;
  assert.equal(ended.code, 137);
  assert.match(ended.stderr, /a new policy withdrew or narrowed your grant/);
  assert.equal((await waiting).outcome, "killed");
  assert.equal((await following.done).code, 3);
  await assert.rejects(hosting.rpc("ListSessions"), { code: status.PERMISSION_DENIED });
  await waitFor("all her jails to go", () => !isAlive(server.pid) && groupLimit(daemon, ALICE, "pids.max") === undefined);
  assert.equal(await finish(bob, his), 0);
});

test("a first grant with no back end cuts off one member of a group", async (t) => {
  const shared = 'grant { name: "all" groups: "21500" backends: NATIVE }';
  const daemon = await startDaemon(t, { policy: shared });
  const [alice, bob] = [ALICE, BOB].map((uid) => daemon.user(uid, [21500]));
  const { running } = await startAndWait(alice);
  assert.equal((await daemon.reload(`grant { name: "off" users: "${ALICE}" } ${shared}`)).json.endedRuns, 1);
  assert.equal((await running.done).code, 137);
  assert.deepEqual([(await alice.run("")).exitCode, (await bob.run("")).exitCode], [3, 0]);
});

test("added access and new limits spare a run, and removing access that it used ends it", async (t) => {
  const api = await startStandIn(t, (_, response) => response.end("here"));
  const egress = `egress { host: "api.test" port: 80 connect_to: "127.0.0.1:${api.port}" }`;
  const daemon = await startDaemon(t, { policy: grant(ALICE) });
  const alice = daemon.user();
  const call = await rpcAs(t, alice);
  const fetched = async () => (await runSnippet(call, 'console.log(await fetch("http://api.test/").then((r) => r.text(), () => "no"))')).output;
  assert.equal(await fetched(), "no\n");

  const first = await startAndWait(alice, UNTIL_GO);
  assert.equal((await daemon.reload(grant(ALICE, `${egress} limits { memory_mb: 128 }`))).json.endedRuns, 0);
  assert.equal(await fetched(), "here\n");
  assert.equal((await runSnippet(call, "Buffer.alloc(200e6, 1)")).outcome, "OUT_OF_MEMORY", "no sandbox of the old policy serves");
  assert.equal(await finish(alice, first), 0);

  const second = await startAndWait(alice, `await fetch("http://api.test/"); ${UNTIL_GO}`);
  assert.equal((await daemon.reload(grant(ALICE))).json.endedRuns, 1);
  assert.equal((await second.running.done).code, 137);
  assert.equal(await fetched(), "no\n");
  assert.equal(api.requests.length, 2);

  const { warnings } = (await daemon.reload(`${grant(ALICE)} image { packages: "ms@2.1.3" }`)).json;
  assert.deepEqual(warnings, ["the change to `image` waits for a restart of sandyd"]);
});

test("SIGTERM lets the work under way finish, and starts no more", async (t) => {
  const daemon = await startDaemon(t);
  const alice = daemon.user();
  const going = await startAndWait(alice, UNTIL_GO);
  const stopped = daemon.stop("SIGTERM");
  await waitFor("the drain", () => daemon.log.includes("stopping"));
  assert.match((await alice.ctl("run", "--code", "1")).stderr, /sandyd is stopping/);
  assert.equal(await finish(alice, going), 0);
  assert.equal((await stopped).code, 0);
  assert.deepEqual(daemon.audit().slice(-2).map(({ type }) => type), ["run_end", "daemon_stop"]);
});

test("a drain ends at host.drain_seconds, or at a second signal", async (t) => {
  for (const [seconds, signals] of [[1, 1], [600, 2]]) {
    const daemon = await startDaemon(t, { policy: `${grant(ALICE)} host { drain_seconds: ${seconds} }` });
    const { running } = await startAndWait(daemon.user());
    const stopped = daemon.stop("SIGTERM");
    await waitFor("the drain", () => daemon.log.includes("stopping"));
    if (signals === 2) daemon.stop("SIGTERM");
    assert.deepEqual([(await stopped).code, (await running.done).code], [0, 137]);
    assert.equal(daemon.audit().at(-2).data.outcome, "interrupted");
  }
});

test("the stop is the last record, and the saved head is its own, whatever was under way", async (t) => {
  const daemon = await startDaemon(t, { policy: grant([ALICE, BOB], mcpGrant()) });
  const types = () => daemon.audit().map(({ type }) => type);
  const hosting = await hostingAs(t, daemon.user());
  const config = configOf(fixtureServer(daemon));
  const gathering = hosting.gather(config, ["echo"], ["hang"], ["hang"]).catch(() => {});
  await waitFor("the first call", () => types().includes("mcp_call"));
  const following = daemon.user(BOB).start("sandyctl", ["audit", "list", "--follow"]);
  await daemon.user(BOB).session();
  await waitFor("the follower", () => following.stdout.includes("session_"));

  assert.equal((await daemon.stop("SIGINT")).code, 0);
  await Promise.all([gathering, following.stop("SIGINT")]);
  const { type, seq, hash } = daemon.audit().at(-1);
  assert.equal(type, "daemon_stop");
  assert.ok(types().includes("server_stop"));
  assert.equal(readFileSync(join(daemon.stateDir, "audit.head"), "utf8"), `${seq} ${hash}\n`);
});
