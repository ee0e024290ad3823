// What hosted servers leave on the host when they, or their callers, end badly.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Desk } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import * as host from "../support/host.mjs";
import { waitFor } from "../support/process.mjs";
import { configOf, fixtureEntry, fixtureServer, hostingAs, mcpGrant, writeConfig } from "../support/servers.mjs";
import { Workbench } from "../support/workbench.mjs";

const policy = grant(ALICE, mcpGrant("idle_seconds: 1"));
const isClear = (daemon) => host.processes(daemon).length + host.jailCgroups(daemon).length === 0;

test("a server's detached child does not hold up a timeout, and ends with the server", async (t) => {
  const daemon = await startDaemon(t, { policy });
  const { gather } = await hostingAs(t, daemon.user());
  const results = gather(configOf(fixtureServer(daemon, { timeoutMs: 8000 })), ["detach"]);
  const child = await waitFor("the child", () => host.processes(daemon).find(({ command }) => command.includes("left-behind")));
  assert.match((await results)[0].detail, /timed out/);
  await waitFor("the child to go", () => !host.isAlive(child.pid) && isClear(daemon));
});

test("a shim that is killed amid 50 calls leaves no process, mount or descriptor", async (t) => {
  const daemon = await startDaemon(t, { policy });
  const desk = new Desk(daemon);
  writeConfig(desk, [fixtureEntry(daemon)]);
  await desk.json(["check"]);
  await waitFor("the idle time", () => isClear(daemon));
  const [descriptors, mounts] = [host.descriptors(daemon), host.mounts()];

  const bench = await Workbench.open(t, desk);
  const gather = Array.from({ length: 50 }, (_, index) => ({ id: `t${index}`, server: "fixture", tool: index < 10 ? "seen" : "hang", args: {} }));
  const cutOff = assert.rejects(bench.tool("sandy_gather", { goal: "Fifty calls", gather }));
  await waitFor("calls to hang", () => daemon.audit().some(({ type, data }) => type === "mcp_request" && data.tool === "hang"));
  assert.ok(host.descriptors(daemon) > descriptors);
  host.kill(bench.pid);
  await cutOff;
  await waitFor("all to be given back", () => isClear(daemon) && host.descriptors(daemon) <= descriptors);
  assert.equal(host.mounts(), mounts);
});
