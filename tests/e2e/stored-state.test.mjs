// state/ has a state folder of each released format, as a killed daemon left it. They are never made again.
import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ALICE, BOB, Daemon, grant } from "../support/daemon.mjs";
import { run } from "../support/process.mjs";
import { rpcAs } from "../support/rpc.mjs";
import { configOf, fixtureServer, hostingAs, mcpGrant } from "../support/servers.mjs";

test("a state folder of version 4 opens whole, and its audit log goes on", async (t) => {
  const sample = join(import.meta.dirname, "state/v4");
  const daemon = new Daemon({ policy: grant([ALICE, BOB], mcpGrant()) });
  t.after(() => daemon.destroy());
  cpSync(sample, daemon.stateDir, { recursive: true });
  await run("chmod", ["-R", "go=", daemon.stateDir]);
  const before = daemon.audit();
  await daemon.start();
  const json = async (uid, ...args) => (await daemon.user(uid).ctl(...args, "--json")).json;

  const { runs } = await json(ALICE, "session", "show", "first-look");
  assert.deepEqual(runs.map(({ script, outcome }) => [script, outcome]), [["main.ts", "ok"]]);
  assert.equal((await json(ALICE, "exec", "status", runs[0].runId)).output, "three instances\n");
  const listed = await (await rpcAs(t, daemon.user()))("ListReceipts", { session: "first-look" });
  assert.deepEqual(listed.flatMap(({ receipts }) => receipts.map((receipt) => receipt.run)), [runs[0].runId]);
  const shown = await json(ALICE, "exec", "show", runs[0].runId);
  assert.deepEqual([shown.outcome, shown.script, shown.stdout], ["ok", "main.ts", "three instances\n"]);
  assert.equal((await json(ALICE, "run", "--cached", "answer")).returnValue, "42");
  const [his] = await json(BOB, "session", "list");
  assert.equal((await json(BOB, "session", "show", his.name)).runs[0].outcome, "interrupted");

  const changed = fixtureServer(daemon, { allowedTools: ["echo"], env: [{ name: "DESCRIPTION", value: "Not as it was pinned" }] });
  const [call] = await (await hostingAs(t, daemon.user())).gather(configOf(changed, { path: "/configs/sandy.json" }), ["echo", { text: "x" }]);
  assert.match(call.error, /repin/);

  assert.deepEqual(await json(0, "user", "revoked"), []);
  assert.equal((await json(BOB, "session", "delete", his.name)).name, his.name);
  assert.equal((await json(0, "user", "revoke", `${BOB}`)).uid, BOB);
  await daemon.stop();
  await daemon.start();
  assert.match((await json(BOB, "session", "list")).error, /revoked your access/);

  assert.deepEqual((await json(0, "audit", "list", "--all")).slice(0, before.length), before);
  assert.equal((await json(0, "audit", "verify")).ok, true);
});
