// The audit log's index only saves time. One that has lost entries spoils no receipt, and does not outlast `audit verify`.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { startDaemon } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";
import { rpcAs } from "../support/rpc.mjs";

test("an index that hides a run is passed over by its receipt, and replaced by audit verify", async (t) => {
  const daemon = await startDaemon(t);
  const [alice, root] = [daemon.user(), daemon.user(0)];
  const { name } = await alice.session();
  const running = alice.start("sandyctl", ["sh", "--session", name, "-c", "sleep 60"]);
  const isStart = ({ session, type }) => session === name && type === "run_start";
  const { run: runId } = await waitFor("the run to start", () => daemon.audit().find(isStart));

  // A rotated file is indexed to its end.
  assert.equal((await root.ctl("audit", "rotate")).code, 0);
  const path = join(daemon.stateDir, "audit.index");
  await waitFor("the index", () => {
    if (!existsSync(`${path}-wal`)) return false;
    using index = new DatabaseSync(path, { readOnly: true, timeout: 5000 });
    return index.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'blocks'").get() && index.prepare("SELECT 1 FROM blocks").get();
  });
  await daemon.stop("SIGKILL");
  await running.done;
  const index = new DatabaseSync(path);
  index.exec("DELETE FROM blocks");
  index.close();
  await daemon.start();

  const listed = async () => (await alice.ctl("audit", "list", "--session", name, "--json")).json;
  assert.equal((await listed()).some(isStart), false, "the index hides the record");
  const rpc = await rpcAs(t, alice);
  const [{ envelope }] = (await rpc("ListReceipts", { runId })).flatMap((batch) => batch.receipts);
  const { receipt } = JSON.parse(Buffer.from(JSON.parse(envelope).payload, "base64")).predicate;

  assert.equal((await root.ctl("audit", "verify")).code, 0);
  const records = (await listed()).filter(({ run }) => run === runId);
  assert.ok(records.some(isStart));
  assert.deepEqual([receipt.rebuilt, Number(receipt.records)], [true, records.length]);
});
