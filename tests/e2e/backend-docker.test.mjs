// What is particular to the Docker back end. backends.test.mjs has the promises that all share.
import assert from "node:assert/strict";
import { readFileSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { skipDocker } from "../support/backends.mjs";
import { Desk } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { startDocker } from "../support/docker.mjs";
import { isAlive, processes, startAndWait } from "../support/host.mjs";
import { waitFor } from "../support/process.mjs";
import { rpcAs, runSnippet } from "../support/rpc.mjs";
import { fixtureEntry, mcpGrant, writeConfig } from "../support/servers.mjs";
import { assertHas } from "../support/workbench.mjs";

const TOUCH = 'import { writeFileSync } from "node:fs"; writeFileSync("output/ran", "");';
const statusOf = async (user) => (await user.ctl("check", "--json")).json.backends.find(({ name }) => name === "docker");

test("with no engine, check says why, and nothing runs in its place", async (t) => {
  for (const [policy, why] of [
    [grant(ALICE), /no grant names it.*backends: DOCKER/],
    [`${grant(ALICE, "backends: DOCKER")} docker { host: "unix:///nonexistent/docker.sock" }`, /\/nonexistent\/docker.sock: connect: No such file/],
    [`${grant(ALICE, "backends: DOCKER")} docker { host: "tcp://docker.invalid:2375" }`, /no socket on this host/],
  ]) {
    const alice = (await startDaemon(t, { policy })).user();
    const { usable, granted, detail } = await statusOf(alice);
    assert.match(detail, why);
    const { exitCode, session } = await alice.run(TOUCH, "--backend", "docker");
    assert.deepEqual([usable, exitCode, readdirSync(session.outputPath)], [false, granted ? 4 : 3, []]);
  }
});

describe("with an engine", { skip: skipDocker }, async () => {
  const endings = [];
  after(async () => {
    for (const ending of endings) await ending();
  });
  const scope = { after: (ending) => endings.unshift(ending) };
  const engine = await startDocker(scope);
  const { docker } = engine;
  const policy = `${grant(ALICE, `backends: DOCKER limits { memory_mb: 300 pids: 50 } ${mcpGrant()}`)} ${grant(BOB, "limits { memory_mb: 800 user_memory_mb: 900 }", "DOCKER")}
    ${engine.policy} warm { sandboxes: 0 }`;
  const daemon = Object.assign(await startDaemon(scope, { policy }), { engine });
  const alice = daemon.user();
  const containers = () => docker("ps", "--all", "--quiet").split("\n").filter(Boolean);

  test("the first run imports the image, and the engine sees a container with nothing of the host's", async () => {
    assert.match((await statusOf(alice)).detail, /^Docker \d+\./);
    assert.equal((await alice.run("", "--backend", "docker")).outcome, "ok"); // On a busy host the import outlasts a waitFor.
    await waitFor("its container to go", () => containers().length === 0);
    const { running } = await startAndWait(alice, undefined, "--backend", "docker");
    const [{ Config, HostConfig, Mounts }] = JSON.parse(docker("inspect", ...containers()));
    assertHas(HostConfig, { NetworkMode: "none", ReadonlyRootfs: true, CapDrop: ["ALL"], Privileged: false, Binds: null, Memory: 300 << 20, PidsLimit: 50 });
    assert.equal(HostConfig.SecurityOpt[0], "no-new-privileges");
    const { defaultAction, syscalls } = JSON.parse(HostConfig.SecurityOpt[1].replace("seccomp=", ""));
    const named = syscalls.flatMap(({ names }) => names);
    assert.deepEqual([defaultAction, ["read", "mount", "ptrace"].filter((name) => named.includes(name))], ["SCMP_ACT_ERRNO", ["read"]]);
    assert.match(Config.User, /^(189\d{7}):\1$/);
    assert.deepEqual([Object.keys(Config.Labels), Config.Env, Mounts], [["sandy.owner"], null, []]);
    await running.stop();
    await waitFor("the container to go", () => containers().length === 0);
  });

  test("a container counts against its user's totals, and so the host's", async (t) => {
    const bob = daemon.user(BOB);
    const { running } = await startAndWait(bob, undefined, "--backend", "docker");
    const { pid } = processes(daemon).find(({ command }) => /runner\.js/.test(command));
    const all = readFileSync(`/proc/${pid}/cgroup`, "utf8");
    for (const controller of ["memory", "cpu", "pids"]) {
      const [line] = all.match(new RegExp(`^.*[:,]${controller}[:,].*$`, "m")) ?? all.match(/^0::.*$/m);
      assert.match(line, new RegExp(`/sandy-[0-9a-f]{16}/user-${BOB}\\.\\d+/\\d+$`));
    }
    await running.stop();

    const call = await rpcAs(t, bob);
    const hold = (ms) => runSnippet(call, `globalThis.kept = Buffer.alloc(550e6, 1); await new Promise((wake) => setTimeout(wake, ${ms}));`, { timeoutMs: 120_000 });
    assert.equal((await hold(0)).outcome, "OK");
    const first = await Promise.race([1, 2].map(() => hold(60_000).catch(() => {})));
    assert.equal(first.outcome, "OUT_OF_MEMORY", "each fits in memory_mb, and both do not fit in user_memory_mb");
    await daemon.stop();
    await daemon.start();
    assert.deepEqual(containers(), []);
  });

  test("a config with runtime docker runs its servers in containers", async () => {
    const desk = new Desk(daemon);
    writeConfig(desk, [fixtureEntry(daemon)], { sandbox: { runtime: "docker" } });
    assert.match((await desk.ctl(["check"])).stdout, /sandbox: +docker \(declared: docker\)[^]*RESULT: OK/);
    desk.write("request.json", JSON.stringify({ goal: "g", gather: [{ id: "a", server: "fixture", tool: "echo", args: { text: "hi" } }] }));
    assert.equal((await desk.json(["run", "request.json"])).claims[0].text, "hi");
    assert.equal(containers().length, 1);
    await daemon.stop();
    await daemon.start();
  });

  test("a container whose helper is killed ends, and the next daemon reclaims it and no other", async () => {
    const [image] = docker("images", "--quiet").split("\n");
    const strangers = docker("create", "--label", "sandy.owner=another", image, "/bin/node").slice(0, 12);
    const { running } = await startAndWait(alice, undefined, "--backend", "docker");
    const find = (pattern) => processes(daemon).find(({ command }) => pattern.test(command)).pid;
    const runner = find(/runner\.js/);
    process.kill(find(/sandy-docker/), "SIGKILL");
    assert.equal((await running.done).code, 1);
    await waitFor("the script to end", () => !isAlive(runner));
    assert.equal(containers().length, 2);
    await daemon.stop();
    await daemon.start();
    assert.deepEqual(containers(), [strangers]);
    docker("rm", strangers);
  });

  test("an engine that has gone is no boundary", async () => {
    rmSync(join(engine.env.DOCKER_CONFIG, "docker.sock"));
    assertHas(await alice.run(TOUCH, "--backend", "docker"), { outcome: "no_boundary", exitCode: 4 });
  });
});
