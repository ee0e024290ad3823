// An output folder of many files is not counted for each run, and is held to output_mb all the same.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, renameSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";

const FILES = 2000; // They count as 8 MB.
const daemon = await startDaemon({ after }, { policy: grant(ALICE) + grant(BOB, "limits { output_mb: 24 }") });

/** A session with many files in output/old. `run` gives the outcome of a snippet, with any detail. */
async function crowdedSession(uid) {
  const user = daemon.user(uid);
  const { name, outputPath } = await user.session();
  const old = join(outputPath, "old");
  for (let i = 0; i < FILES; i++) user.write(join(old, `${i}`), "");
  const run = async (code = "") => {
    const { outcome, detail } = (await user.ctl("run", "--json", "--session", name, "--code", `import * as fs from "node:fs"; ${code}`)).json;
    return detail ? `${outcome}: ${detail}` : outcome;
  };
  assert.equal(await run(), "ok");
  return { user, outputPath, old, run };
}

const FULL = /^limit_exceeded: the output folder grew past 24 MB/;
const megabytes = (count, prefix) => `for (let i = 0; i < ${count}; i++) fs.writeFileSync("output/old/${prefix}" + i, Buffer.alloc(1 << 20, 1));`;

test("a run that writes a little does not list the files that are there", async (t) => {
  const { user, outputPath, old, run } = await crowdedSession(ALICE);
  const isListedBy = async (work) => {
    utimesSync(old, 0, new Date());
    await work();
    return statSync(old).atimeMs > 0;
  };
  if (!(await isListedBy(() => readdirSync(old)))) return t.skip("this file system keeps no access times");
  const append = async () => assert.equal(await run('fs.appendFileSync("output/log", "x"); fs.appendFileSync("output/old/0", "x");'), "ok");
  // A run that happens to be slow is counted.
  await waitFor("a run that lists nothing", async () => !(await isListedBy(append)));
  user.write(join(outputPath, "given"), "");
  assert.ok(await isListedBy(append), "it is counted again once its owner has changed it");
});

for (const [way, code] of Object.entries({
  "new files": megabytes(20, "new"),
  "longer files": 'for (let i = 0; i < 20; i++) fs.appendFileSync("output/old/" + i, Buffer.alloc(1 << 20, 1));',
  "empty files": 'for (let i = 0; i < 5000; i++) fs.writeFileSync("output/old/new" + i, "");',
  "empty folders": 'for (let i = 0; i < 5000; i++) fs.mkdirSync("output/old/new" + i);',
})) {
  test(`a run that passes the limit with ${way} fails`, async () => {
    assert.match(await (await crowdedSession(BOB)).run(code), FULL);
  });
}

test("growth adds up over runs, and a folder that is too big can be read and tidied but not grown", async () => {
  const { run } = await crowdedSession(BOB);
  for (const prefix of ["a", "b"]) assert.equal(await run(megabytes(6, prefix)), "ok");
  assert.match(await run(megabytes(6, "c")), FULL);
  assert.equal(await run('fs.readFileSync("output/old/a0");'), "ok");
  assert.match(await run(megabytes(1, "d")), FULL);
  assert.equal(await run('for (const name of fs.readdirSync("output/old")) if (/^[a-d]/.test(name)) fs.rmSync("output/old/" + name);'), "ok");
  assert.equal(await run(megabytes(12, "e")), "ok");
});

test("writing the same file again and again is no growth", async () => {
  const { run } = await crowdedSession(BOB);
  assert.equal(await run(`for (let round = 0; round < 10; round++) ${megabytes(5, "same")}`), "ok");
});

test("what the owner writes or moves into the folder between runs counts", async () => {
  const written = await crowdedSession(BOB);
  writeFileSync(join(written.old, "given"), Buffer.alloc(14 << 20, 1));
  assert.match(await written.run(megabytes(4, "new")), FULL);

  const elsewhere = join(daemon.root, "elsewhere");
  mkdirSync(elsewhere);
  writeFileSync(join(elsewhere, "given"), Buffer.alloc(14 << 20, 1));
  const moved = await crowdedSession(BOB);
  renameSync(elsewhere, join(moved.outputPath, "given"));
  assert.match(await moved.run(megabytes(4, "new")), FULL);
});
