// Output folders that sandyd cannot mount: on FUSE, and of a client with mounts of its own.
import assert from "node:assert/strict";
import { existsSync, globSync, readFileSync, readdirSync, rmSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { Desk } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { sessionOnFuse, skipFuse } from "../support/fuse.mjs";
import { run, waitFor } from "../support/process.mjs";
import { rpcAs } from "../support/rpc.mjs";
import { assertHas } from "../support/workbench.mjs";

const FS = 'import * as fs from "node:fs";';
const read = (...path) => readFileSync(join(...path), "utf8");
const daemon = await startDaemon({ after }, { policy: grant(ALICE) + grant(BOB, "limits { output_mb: 2 }") });

const copies = (uid, pattern = "**") => globSync(`${daemon.stateDir}/copies/${uid}/*/files/${pattern}`).filter((path) => statSync(path).isFile());

describe("on FUSE", { skip: skipFuse }, () => {
  test("changes go both ways, as the user, and only changed files move", async (t) => {
    const session = await sessionOnFuse(t, daemon);
    session.write("given/a.txt", "from the user");
    const first = await session.run(`fs.mkdirSync("empty"); fs.writeFileSync("é 1.bin", Buffer.alloc(2_500_000, 7));
      fs.writeFileSync("same-size", "aaa"); fs.writeFileSync("doomed", ""); console.log(fs.readFileSync("given/a.txt", "utf8"));`);
    assertHas(first, { outcome: "ok", output: "from the user\n", warnings: undefined });
    assert.deepEqual(session.tree(), ["doomed", "empty", "given", "given/a.txt", "same-size", "é 1.bin"]);
    assert.ok(readFileSync(join(session.stored, "é 1.bin")).equals(Buffer.alloc(2_500_000, 7)));
    assert.equal(statSync(join(session.stored, "doomed")).uid, ALICE);

    const inodes = () => [join(session.stored, "é 1.bin"), ...copies(ALICE, "é 1.bin")].map((path) => statSync(path).ino);
    const before = inodes();
    rmSync(join(session.stored, "given"), { recursive: true });
    session.write("given", "now a file");
    const second = await session.run(`const { mtime } = fs.statSync("same-size"); fs.writeFileSync("same-size", "bbb"); fs.utimesSync("same-size", mtime, mtime);
      fs.rmSync("doomed"); fs.rmdirSync("empty"); fs.writeFileSync("empty", "x"); console.log(fs.readFileSync("given", "utf8"));`);
    assertHas(second, { output: "now a file\n", warnings: undefined });
    assert.deepEqual([session.tree(), read(session.stored, "same-size"), inodes()], [["empty", "given", "same-size", "é 1.bin"], "bbb", before]);

    await session.desk.json(["session", "delete", session.name]);
    assert.deepEqual(copies(ALICE), []);
  });

  test("output survives a timeout, a kill, and the death of the client", async (t) => {
    const session = await sessionOnFuse(t, daemon);
    const forever = (name) => `fs.writeFileSync("${name}", ""); console.log("started"); setInterval(() => {}, 1000);`;
    assert.equal((await session.run(forever("timeout"), "--timeout", "3")).outcome, "timeout");
    for (const [name, end] of [["kill", () => session.desk.ctl(["session", "kill", session.name])], ["death", (running) => running.stop("SIGKILL")]]) {
      const running = session.begin(forever(name));
      await waitFor("the start", () => running.stdout.includes("started"));
      await end(running);
      await running.done;
    }
    assert.deepEqual(session.tree(), ["kill", "timeout"]);
    await session.desk.lastRun(session.name);
    assertHas(await session.desk.json(["session", "collect", session.name]), { warnings: [] });
    assert.deepEqual([session.tree(), copies(ALICE)], [["death", "kill", "timeout"], []]);
    assert.equal((await session.run('console.log(fs.readdirSync(".").length)')).output, "3\n");
  });

  test("an async run's output is collected later, and a change of the user's meanwhile is kept", async (t) => {
    const session = await sessionOnFuse(t, daemon);
    for (const name of ["both", "dropped"]) {
      session.write(name, "first");
      utimesSync(join(session.stored, name), 1, 1);
    }
    const { runId } = await session.run('fs.writeFileSync("both", "theirs"); fs.rmSync("dropped"); fs.writeFileSync("new", "n");', "--async");
    // As on a file system whose clock is coarse, neither the size nor the time shows these edits.
    for (const name of ["both", "dropped"]) {
      session.write(name, "mine!");
      utimesSync(join(session.stored, name), 1, 1);
    }
    await session.desk.lastRun(session.name);
    assert.ok(!existsSync(join(session.stored, "new")));
    const { warnings } = await session.desk.json(["exec", "status", runId]);
    assert.match(warnings.join(), /both you and a run changed "both"; yours is now "both.yours-/);
    assert.deepEqual(session.tree().map((path) => read(session.stored, path)), ["theirs", "mine!", "mine!", "n"]);
  });

  test("only regular files and folders move, within the limits", async (t) => {
    const session = await sessionOnFuse(t, daemon, BOB);
    session.desk.write(join(session.desk.user.home, "private"), "secret");
    symlinkSync(join(session.desk.user.home, "private"), join(session.stored, "link"));
    const linked = await session.run('console.log(fs.readdirSync(".").length); fs.writeFileSync("link", "overwritten");');
    assert.match(linked.warnings.join(), /"link" is neither a regular file nor a folder/);
    assert.deepEqual([linked.output, read(session.desk.user.home, "private"), read(session.stored, "link")], ["0\n", "secret", "overwritten"]);

    const sparse = await session.run('for (const name of ["a", "b", "c"]) { fs.writeFileSync(name, ""); fs.truncateSync(name, 1_500_000); }');
    assert.match(sparse.warnings.join(), /not all output was copied back: "[abc]" takes the folder past 2 MB/);
    assert.equal(session.tree().filter((name) => name.length === 1).length, 1);
    session.write("huge", Buffer.alloc(3 << 20));
    assert.match((await session.run("")).detail, /"huge" is over 2 MB/);
  });
});

test("a client in its own mount namespace gets its output, and the host's folder of that name is untouched", async () => {
  const desk = new Desk(daemon);
  const { command, args, env } = desk.user.command("sandyctl");
  const script = `mount -t tmpfs -o uid=${ALICE} own "$PWD" && cd "$PWD" && echo "$SOURCE" > a.ts && "$@" run --script a.ts >&2 && cat .sandy/*/output/found`;
  const SOURCE = `${FS} fs.writeFileSync("output/found", "inside");`;
  const { code, stdout, stderr } = await run("unshare", ["--mount", "sh", "-c", script, "sh", command, ...args], { cwd: desk.cwd, env: { ...env, SOURCE } });
  assert.deepEqual([code, stdout, readdirSync(desk.cwd)], [0, "inside", []], stderr);
});

test("sandyd checks each path, owner, stamp and size of a copy itself", async (t) => {
  const [alice, bob] = await Promise.all([ALICE, BOB].map((uid) => rpcAs(t, daemon.user(uid))));
  const { name: session } = await daemon.user(BOB).session();
  const write = (entry, content = "", as = bob) => as("WriteCopy", [{ session, entry: { kind: "FILE", size: content.length, ...entry } }, { content: Buffer.from(content) }]);
  await assert.rejects(write({ path: "a" }), /has no copy/);
  await bob("ListCopy", { name: session });
  const { stamp } = await write({ path: "a" }, "one");
  for (const path of ["", "../id", "/etc/passwd", "a/../../id", "./a", "a//b", "a\0", "x".repeat(513)]) {
    await assert.rejects(write({ path }), /not a plain relative path/);
    await assert.rejects(bob("ReadCopy", { session, path }), /not a plain relative path/);
  }
  await assert.rejects(write({ path: "a" }, "two"), /a run has changed it/);
  await assert.rejects(write({ path: "a", stamp, size: 2 }, "two"), /does not match its size/);
  await assert.rejects(write({ path: "a", stamp, size: 4 }, "two"), /does not match its size/);
  await assert.rejects(write({ path: "a", stamp }, "two", alice), /session ".*" not found/);
  await assert.rejects(alice("ReadCopy", { session, path: "a" }), /session ".*" not found/);
  assert.equal(String((await bob("ReadCopy", { session, path: "a" }))[0].content), "one");

  const fill = async () => {
    for (let i = 0; i < 9; i++) await write({ path: `big-${i}` }, "x".repeat(1 << 20));
  };
  await assert.rejects(fill(), /would pass 8 MB/);
});
