// `sandyctl session`, and the client's handling of the user's folders.
import assert from "node:assert/strict";
import { chmodSync, chownSync, existsSync, readFileSync, readdirSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, describe, test } from "node:test";

import { Desk, ENDLESS } from "../support/clients.mjs";
import { BOB, startDaemon } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";

const daemon = await startDaemon({ after });

// A session that holds a.ts, and a function that runs a script in it.
async function withSession(desk, source = "console.log('ran');") {
  const session = await desk.json(["session", "create"]);
  desk.write(join(session.scriptsPath, "a.ts"), source);
  const runArgs = (script = "a.ts") => ["run", "--session", session.name, "--script", script];
  return { ...session, runArgs, run: (script) => desk.ctl(runArgs(script)) };
}

function assertRefused({ code, stderr }, cause) {
  assert.match(stderr, cause);
  assert.equal(code, 2);
}

test("create makes private folders that git ignores", async () => {
  const desk = new Desk(daemon);
  const folder = join(desk.cwd, ".sandy/my-session");
  const { stdout } = await desk.ctl(["session", "create", "my-session"]);
  assert.equal(stdout, `sandy: session: my-session\nsandy: scripts: ${folder}/scripts\n`);
  assert.match(readdirSync(folder).join(), /^\.session-\d+,output,scripts$/);
  assert.equal(statSync(folder).mode & 0o777, 0o700);
  assert.equal(readFileSync(join(desk.cwd, ".sandy/.gitignore"), "utf8"), "*\n");
  assertRefused(await desk.ctl(["session", "create", "my-session"]), /my-session/);
  assert.ok(existsSync(folder));
});

test("list and show follow a run, kill ends it, and delete removes the files", async () => {
  const desk = new Desk(daemon);
  const { name, directory, outputPath, runArgs } = await withSession(desk, ENDLESS);
  const run = desk.startCtl(runArgs());
  await waitFor("the script to start", () => existsSync(join(outputPath, "started")));

  const listed = (await desk.json(["session", "list"])).find((session) => session.name === name);
  assert.deepEqual([listed.uid, listed.state, listed.script], [desk.uid, "running", "a.ts"]);
  assert.ok(listed.memoryBytes > 1_000_000);
  const [header, ...rows] = (await desk.ctl(["session", "list"])).stdout.split("\n");
  const row = rows.find((line) => line.startsWith(name));
  assert.match(header, /^NAME +OWNER +STATE +AGE +SCRIPT +MEMORY$/);
  assert.match(row.slice(header.indexOf("STATE")), /^running +\d+[sm] +a\.ts +[\d.]+ MiB$/);

  assert.deepEqual(await desk.json(["session", "kill", name]), { name, killedRuns: 1 });
  assert.equal((await run.done).code, 137);
  const { stdout } = await desk.ctl(["session", "show", name]);
  assert.match(stdout, new RegExp(`^state: +idle$[^]*^${listed.runId} +a\\.ts .* killed +137 `, "m"));
  assert.ok(existsSync(join(outputPath, "started")));

  desk.write(join(outputPath, "locked/inner/file"), "");
  for (const folder of ["locked/inner", "locked"]) chmodSync(join(outputPath, folder), 0);
  assert.equal((await desk.json(["session", "delete", name])).filesRemoved, true);
  assert.ok(!existsSync(directory));
  assertRefused(await desk.ctl(["session", "show", name]), new RegExp(name));
});

test("root deletes another user's session, but not their files", async () => {
  const desk = new Desk(daemon);
  const root = new Desk(daemon, 0);
  const { name, scriptsPath } = await withSession(desk);
  const owner = ["--user", String(desk.uid)];
  for (const scope of [["--all"], owner]) {
    assert.ok((await root.json(["session", "list", ...scope])).some((session) => session.name === name));
  }
  assert.equal((await desk.ctl(["session", "list", "--all"])).code, 3);
  assert.equal((await root.json(["session", "show", name, "--all"])).uid, desk.uid);
  await new Desk(daemon, BOB).json(["session", "create", name]);
  assertRefused(await root.ctl(["session", "delete", name, "--all"]), /choose one with --user/);
  assert.equal((await root.json(["session", "delete", name, ...owner])).filesRemoved, false);
  assert.deepEqual(readdirSync(scriptsPath), ["a.ts"]);
});

describe("finding a session", () => {
  test("it lives in its recorded folder, and a script may be named by a path into it", async () => {
    const desk = new Desk(daemon);
    const { name, scriptsPath, runArgs, run } = await withSession(desk);
    const elsewhere = new Desk(daemon);
    elsewhere.write(`.sandy/${name}/scripts/a.ts`, "console.log('impostor');");
    assert.equal((await elsewhere.ctl(runArgs(join(scriptsPath, "a.ts")))).stdout, "ran\n");
    assert.equal((await run(`.sandy/${name}/scripts/a.ts`)).stdout, "ran\n");
  });

  test("a folder that sandyd does not know is adopted only by its owner", async () => {
    const desk = new Desk(daemon);
    desk.write(".sandy/older-work/scripts/a.ts", "console.log('adopted');");
    const args = ["run", "--session", "older-work", "--script", "a.ts"];
    for (const folder of [desk.cwd, ".sandy", ".sandy/older-work"]) chmodSync(desk.path(folder), 0o777);
    assertRefused(await new Desk(daemon, BOB).ctl(args, { cwd: desk.cwd }), /older-work/);
    assert.equal((await desk.ctl(args)).stdout, "adopted\n");
  });

  test("an unwritable working directory gives way to a folder that must be private", async () => {
    const desk = new Desk(daemon);
    chownSync(desk.cwd, 0, 0);
    chmodSync(desk.cwd, 0o755);
    const { directory, run } = await withSession(desk);
    const fallback = join(desk.tmp, `sandy-${desk.uid}`);
    assert.equal(dirname(dirname(directory)), fallback);
    assert.equal((await run()).stdout, "ran\n");

    chmodSync(fallback, 0o777);
    assertRefused(await desk.ctl(["session", "create"]), /open to other users/);
    chownSync(fallback, BOB, BOB);
    assertRefused(await desk.ctl(["session", "create"]), /belongs to uid/);
  });
});

describe("bad names and links", () => {
  test("names that leave their folder are refused", async () => {
    const desk = new Desk(daemon);
    const { run } = await withSession(desk);
    for (const name of ["../up-one", "/tmp/a-b", "a-b/c", "..", "Upper-Case", "a-\x1b[2J"]) {
      for (const command of ["create", "show", "kill", "delete"]) {
        const result = await desk.ctl(["session", command, name]);
        assertRefused(result, /invalid session name/);
        assert.ok(!result.stderr.includes("\x1b"));
      }
    }
    desk.write("outside.ts", "");
    for (const script of ["../../../outside.ts", desk.path("outside.ts"), "sub/../a.ts"]) {
      assertRefused(await run(script), /invalid script name/);
    }
    assertRefused(await run("outside.ts"), /not found/);
    assertRefused(await desk.ctl(["run", "--script", "absent.ts"]), /absent\.ts/);
  });

  test("a symlink in place of any folder is refused", async () => {
    const desk = new Desk(daemon);
    const { directory, scriptsPath, outputPath, run } = await withSession(desk);
    const real = desk.path("real");
    for (const folder of [dirname(directory), directory, scriptsPath, outputPath]) {
      renameSync(folder, real);
      symlinkSync(real, folder);
      assertRefused(await run(), /symlink/);
      if (folder === dirname(directory)) assertRefused(await desk.ctl(["session", "create"]), /symlink/);
      rmSync(folder);
      renameSync(real, folder);
    }
    assert.equal((await run()).stdout, "ran\n");
  });

  test("delete does not reach through a symlink", async () => {
    const desk = new Desk(daemon);
    const { name, directory } = await withSession(desk);
    renameSync(directory, desk.path("real"));
    symlinkSync(desk.path("real"), directory);
    assertRefused(await desk.ctl(["session", "delete", name]), /files of it remain.*symlink/);
    assert.ok(existsSync(desk.path("real/scripts/a.ts")));
  });

  test("stray files only earn a warning, but too much in all is refused", async () => {
    const desk = new Desk(daemon);
    const listing = `import { readdirSync } from "node:fs"; console.log(readdirSync("/workspace/scripts").join());`;
    const { scriptsPath, run, runArgs } = await withSession(desk, listing);
    desk.write("private.ts", "");
    symlinkSync(desk.path("private.ts"), join(scriptsPath, "link.ts"));
    desk.write(join(scriptsPath, "node_modules/x/index.js"), "");
    desk.write(join(scriptsPath, "dump.json"), Buffer.alloc(1024 * 1024 + 1));
    const { output, warnings } = await desk.json(runArgs());
    assert.deepEqual([output, warnings.length], ["a.ts\n", 3]);
    assert.match((await run()).stderr, /^\[sandy\] warning: "dump\.json" is left out/m);
    assertRefused(await run("link.ts"), /symlink/);

    for (let i = 0; i < 8; i++) desk.write(join(scriptsPath, `${i}.bin`), Buffer.alloc(1024 * 1024));
    assertRefused(await run(), /limit of 8388608 bytes/);
  });
});
