// A reload that comes in the middle of a transfer, an idle connection, or the making of a ready sandbox.
import assert from "node:assert/strict";
import { once } from "node:events";
import { globSync, readdirSync, readlinkSync, truncateSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { skipDocker } from "../support/backends.mjs";
import { ALICE, BOB, grant, keepSandboxesReady, startDaemon } from "../support/daemon.mjs";
import { startDocker } from "../support/docker.mjs";
import { isAlive, processes } from "../support/host.mjs";
import { waitFor } from "../support/process.mjs";
import { skipSlow } from "../support/quick.mjs";
import { connectAs, rpcAs, runSnippet, status } from "../support/rpc.mjs";

keepSandboxesReady();

/** A session that has a copy of its output folder, in `files`. `narrow` takes some of its owner's grant away, and `withdraw` all of it. */
async function startWithCopy(t) {
  const daemon = await startDaemon(t, { policy: grant(ALICE, "aws { access: READ_ONLY }") });
  const call = await rpcAs(t, daemon.user());
  const { name: session } = await daemon.user().session();
  await call("ListCopy", { name: session });
  const [files] = globSync(`${daemon.stateDir}/copies/${ALICE}/*/files`);
  return { daemon, call, session, files, narrow: () => daemon.reload(grant(ALICE)), withdraw: () => daemon.reload(grant(BOB)) };
}

test("a read of a copy that a withdrawn grant cuts short says why", async (t) => {
  const { call, session, files, withdraw } = await startWithCopy(t);
  writeFileSync(join(files, "big"), "");
  truncateSync(join(files, "big"), 200 << 20);
  const parts = call.client.ReadCopy({ session, path: "big" });
  // The stream can end before the reload has answered, so its status is awaited from the start.
  const ended = new Promise((resolve) => parts.on("status", resolve).on("error", () => {}));
  await once(parts, "readable");
  await withdraw();
  parts.resume();
  const { code, details } = await ended;
  assert.equal(code, status.PERMISSION_DENIED);
  assert.match(details, /withdrew or narrowed your grant/);
});

test("a write to a copy is dropped if its grant is withdrawn on the way, but not if it is narrowed", async (t) => {
  const { daemon, call, session, files, narrow, withdraw } = await startWithCopy(t);
  const holdsDraft = () =>
    globSync(`/proc/${daemon.pid}/fd/*`).some((fd) => {
      try {
        return /\/copies\/.* \(deleted\)$/.test(readlinkSync(fd));
      } catch {
        return false; // It has just been closed.
      }
    });
  async function* parts(path, meanwhile) {
    yield { session, entry: { kind: "FILE", path, size: 2 } };
    yield { content: Buffer.from("a") };
    await waitFor("sandyd to begin the file", holdsDraft);
    await meanwhile();
    yield { content: Buffer.from("b") };
  }
  await call("WriteCopy", parts("kept", narrow));
  await assert.rejects(call("WriteCopy", parts("dropped", withdraw)));
  assert.deepEqual(readdirSync(files), ["kept"]);
});

test("the idle connections of a user whose grant is gone are closed, and nobody else's", async (t) => {
  const daemon = await startDaemon(t, { policy: grant(ALICE) + grant(BOB) });
  const [hers, his] = [ALICE, BOB].map((uid) => connectAs(daemon.user(uid)).on("error", () => {}).resume());
  t.after(() => [hers, his].forEach((socket) => socket.destroy()));
  await Promise.all([hers, his].map((socket) => once(socket, "data")));
  await daemon.reload(grant(ALICE));
  await waitFor("his to be closed", () => his.closed);
  assert.ok(!hers.closed);
});

test("a sandbox that was being made ready during a change of `network` is dropped, with its gateway", { skip: skipSlow || skipDocker }, async (t) => {
  const endings = [];
  t.after(async () => {
    for (const ending of endings) await ending();
  });
  const scope = { after: (ending) => endings.unshift(ending) };
  const engine = await startDocker(scope);
  // Between sandyd and the engine. While `held` is a list, each request to create a container waits in it.
  let held;
  const relay = createServer((near) => {
    near.on("error", () => {}).once("data", (first) => {
      near.pause().unshift(first);
      const pass = () => near.pipe(connect(join(engine.env.DOCKER_CONFIG, "docker.sock")).on("error", () => near.destroy())).pipe(near);
      if (held && first.includes("/containers/create")) held.push(pass);
      else pass();
    });
  }).listen(join(engine.env.DOCKER_CONFIG, "relay.sock"));
  scope.after(() => relay.close());
  const policy = `${grant(ALICE, "", "DOCKER")} docker { host: "unix://${relay.address()}" } warm { sandboxes: 1 }`;
  const daemon = await startDaemon(scope, { policy });
  const release = () => {
    for (const pass of held ?? []) pass();
    held = undefined;
  };
  scope.after(release);
  const call = await rpcAs(scope, daemon.user());
  const find = (pattern) => processes(daemon).filter(({ command }) => pattern.test(command));
  assert.equal((await runSnippet(call, "")).outcome, "OK");
  await waitFor("a ready sandbox", async () => (await call("GetStatus")).warm.readySandboxes === 1);
  const [outdated] = find(/sandy-gateway/);

  held = [];
  assert.equal((await runSnippet(call, "")).outcome, "OK");
  await waitFor("its replacement to be asked for", () => held.length === 1);
  assert.equal((await daemon.reload(`${policy} network { no_proxy: "example.test" }`)).code, 0);
  const next = runSnippet(call, ""); // The user has a place in the pool again, which the replacement could take.
  await waitFor("that run's container to be asked for", () => held.length >= 2);
  assert.ok(isAlive(outdated.pid));
  held.shift()();
  await waitFor("the outdated gateway to end", () => !isAlive(outdated.pid), 25);
  release();
  assert.equal((await next).outcome, "OK");
});
