// A session whose folder is renamed, moved or copied.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, globSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { Desk } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { sessionOnFuse, skipFuse } from "../support/fuse.mjs";
import { waitFor } from "../support/process.mjs";
import { rpcAs, status } from "../support/rpc.mjs";
import { Workbench } from "../support/workbench.mjs";

const daemon = await startDaemon({ after }, { policy: grant([ALICE, BOB, 0]) });

const shell = (desk, name, command, ...flags) => desk.json(["sh", "--session", name, ...flags, "-c", command]);
const folderAt = (desk, name) => desk.path(`.sandy/${name}`);
const recordedFolder = async (name) => (await new Desk(daemon).json(["session", "show", name])).directory;
const claim = (word) => `echo ${word} >${word}; sandy evidence --summary ${word} --data-file ${word}`;

/** A new session, and a second project folder that `carry` has given its `.sandy`. */
async function carried(carry, command) {
  const [old, here] = [new Desk(daemon), new Desk(daemon)];
  const { name } = await old.json(["session", "create"]);
  if (command) await shell(old, name, command);
  await carry(old.path(".sandy"), here.path(".sandy"), old, name);
  return { old, here, name };
}
const copy = (from, to) => execFileSync("cp", ["--recursive", "--preserve=ownership", from, to]);

test("after a rename, runs and reports go on, and the move is recorded once", async () => {
  const { old, here, name } = await carried(async (from, to, desk, session) => {
    await desk.json(["report", "session", session]);
    renameSync(from, to);
  }, claim("before"));
  const lost = await old.ctl(["sh", "--session", name, "-c", "true"]);
  assert.match(lost.stderr, /is gone.*session move/);

  const first = await shell(here, name, `cat before; ${claim("after")} >/dev/null 2>&1`);
  assert.equal(first.output, "before\n");
  assert.match(first.warnings.join(), /has moved from/);
  assert.equal((await shell(old, name, "cat after")).warnings, undefined, "it is found from anywhere again");
  assert.equal((await here.json(["session", "show", name])).runs.length, 3);

  assert.equal((await here.ctl(["report", "verify", join(folderAt(here, name), "report.md")])).code, 0);
  const { claims, gaps, reportPath } = await here.json(["report", "session", name]);
  assert.deepEqual([claims.length, gaps], [2, []]);
  assert.ok(reportPath.startsWith(folderAt(here, name)));
  assert.equal((await here.ctl(["report", "verify", reportPath])).code, 0);
  const moves = await here.json(["audit", "list", "--session", name, "--type", "session_move"]);
  assert.deepEqual(moves.map(({ data }) => data), [{ from: folderAt(old, name), directory: folderAt(here, name) }]);
});

test("show, resume and delete follow a move too, whatever is left in the old place", async (t) => {
  const linked = await carried((from, to) => (renameSync(from, to), symlinkSync(to, from)));
  assert.equal((await linked.here.json(["session", "show", linked.name])).directory, folderAt(linked.here, linked.name));

  const remade = await carried((from, to, desk, name) => (renameSync(from, to), desk.write(`.sandy/${name}/scripts/late.ts`, "")));
  const bench = await Workbench.open(t, remade.here);
  const resumed = await bench.tool("sandy_resume_session", { sessionName: remade.name });
  assert.equal(resumed.outputPath, join(folderAt(remade.here, remade.name), "output"));

  const { here, name } = await carried((from, to) => (copy(from, to), rmSync(from, { recursive: true })));
  assert.equal((await here.json(["session", "delete", name])).filesRemoved, true);
  assert.ok(!existsSync(folderAt(here, name)));
});

test("a copy is not the session until its owner says so", async () => {
  const { old, here, name } = await carried(copy);
  assert.match((await shell(here, name, "touch first")).warnings.join(), /is a copy.*session move/);
  assert.equal((await here.json(["session", "move", name])).directory, folderAt(here, name));
  await shell(old, name, "touch second");
  const files = (desk) => globSync("*", { cwd: join(folderAt(desk, name), "output") });
  assert.deepEqual([files(old), files(here)], [["first"], ["second"]]);
});

test("nor is the folder of an earlier session of the same name, which delete leaves alone", async () => {
  const { old, here, name } = await carried(copy);
  await old.json(["session", "delete", name]);
  await old.json(["session", "create", name]);
  rmSync(old.path(".sandy"), { recursive: true });
  assert.match((await here.ctl(["sh", "--session", name, "-c", "true"])).stderr, /is gone/);
  assert.equal((await here.json(["session", "delete", name])).filesRemoved, false);
  assert.ok(existsSync(folderAt(here, name)));
});

test("a folder with no mark is moved by hand, and gets one", async () => {
  const { old, here, name } = await carried((from, to) => (rmSync(globSync(`${from}/*/.session-*`)[0]), renameSync(from, to)));
  assert.match((await old.ctl(["session", "move", name])).stderr, /you have no folder \.sandy\//);
  await here.json(["session", "move", name]);
  renameSync(here.path(".sandy"), old.path(".sandy"));
  assert.equal((await old.json(["session", "show", name])).directory, folderAt(old, name));
});

test("a running run follows a rename and holds back a move to a copy, while a waiting one fails", async () => {
  const { here, name } = await carried(async (from, to, desk, session) => {
    await shell(desk, session, "touch started; until [ -e go ]; do sleep 0.02; done; echo one >one", "--async");
    await shell(desk, session, "echo two >two", "--async");
    await waitFor("the start", () => existsSync(join(from, session, "output/started")));
    renameSync(from, to);
  });
  assert.equal((await here.json(["session", "show", name])).directory, folderAt(here, name));
  const third = new Desk(daemon);
  copy(here.path(".sandy"), third.path(".sandy"));
  assert.match((await third.ctl(["session", "move", name])).stderr, /has a run under way/);
  here.write(`.sandy/${name}/output/go`, "");
  assert.match((await here.lastRun(name)).detail, /the output folder .* cannot be used/);
  assert.equal((await shell(here, name, "cat one; ls")).output, "one\ngo\none\nstarted\n");
});

test("output that sandyd still holds is collected in the new place", { skip: skipFuse }, async (t) => {
  const { desk, name } = await sessionOnFuse(t, daemon);
  await shell(desk, name, "echo early >early");
  await shell(desk, name, "echo late >late", "--async");
  await desk.lastRun(name);
  const here = new Desk(daemon);
  execFileSync("mv", [desk.path(".sandy"), here.cwd]);
  assert.ok(!existsSync(join(folderAt(here, name), "output/late")));
  assert.equal((await shell(here, name, "cat early late; echo edited >late")).output, "early\nlate\n");
  assert.equal(readFileSync(join(folderAt(here, name), "output/late"), "utf8"), "edited\n");
});

test("sandyd moves only the caller's own session, and only to a sound path", async (t) => {
  const { name, directory } = await new Desk(daemon).json(["session", "create"]);
  const move = async (uid, parentDirectory) => (await rpcAs(t, daemon.user(uid)))("MoveSession", { name, parentDirectory });
  for (const uid of [BOB, 0]) await assert.rejects(move(uid, "/elsewhere"), { code: status.NOT_FOUND });
  for (const path of ["relative", "/two\nlines"]) await assert.rejects(move(ALICE, path), { code: status.INVALID_ARGUMENT });
  assert.equal(await recordedFolder(name), directory);
  await move(ALICE, "/elsewhere");
  assert.equal(await recordedFolder(name), `/elsewhere/${name}`);
});
