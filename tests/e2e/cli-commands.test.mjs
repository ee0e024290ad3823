// sandyctl's usage, its way to the daemon, and the audit, policy and image commands.
import assert from "node:assert/strict";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { after, describe, test } from "node:test";

import { Desk } from "../support/clients.mjs";
import { ALICE, Daemon, grant, startDaemon } from "../support/daemon.mjs";
import { start, waitFor } from "../support/process.mjs";

const daemon = await startDaemon({ after });
const stopped = new Daemon();
after(() => stopped.destroy());

const COMMANDS = [
  "run", "access", "check", "check baseline", "check connect", "image create", "image delete", "image show",
  "session create", "session list", "session show", "session kill", "session delete",
  "audit list", "audit verify", "policy check", "policy show",
  "ask", "import", "report session", "report withdraw", "report verify",
].map((command) => command.split(" "));

describe("usage", () => {
  test("every command has help", async () => {
    const desk = new Desk(stopped);
    for (const words of [[], ...COMMANDS]) {
      const { code, stdout } = await desk.ctl([...words, "--help"]);
      assert.equal(code, 0);
      assert.ok(stdout.includes(`Usage: ${["sandyctl", ...words].join(" ")} `), stdout);
    }
    assert.match((await desk.ctl(["--version"])).stdout, /^sandyctl \d+\.\d+\.\d+\n$/);
  });

  test("misuse exits 2, and is JSON if JSON was asked for", async () => {
    const desk = new Desk(stopped);
    const cases = [
      [[], /name a command: run, .*session/],
      [["session"], /name a command: create, list/],
      [["session", "list", "--bogus"], /--bogus/],
      [["session", "show"], /name is required/],
      [["session", "delete", "a-b", "--user", ""], /--user: it is empty/],
      [["image", "show", "--", "x"], /nothing after --/],
      [["audit", "list", "--limit", "ten"], /--limit: "ten"/],
    ];
    for (const [args, cause] of cases) {
      const plain = await desk.ctl(args);
      assert.deepEqual([plain.code, plain.stdout], [2, ""]);
      assert.match(plain.stderr, cause);
      const { error, exitCode } = JSON.parse((await desk.ctl(["--json", ...args])).stdout);
      assert.equal(exitCode, 2);
      assert.match(error, cause);
    }
  });
});

describe("finding the daemon", () => {
  test("--socket, before or after the command, beats SANDY_SOCKET", async () => {
    const desk = new Desk(stopped);
    const { code, stderr } = await desk.ctl(["session", "list"]);
    assert.equal(code, 4);
    assert.ok(stderr.includes(stopped.socket) && stderr.includes("Start it"));
    assert.equal((await desk.ctl(["--socket", daemon.socket, "session", "list"])).code, 0);
    assert.equal((await desk.ctl(["session", "list", "--socket", daemon.socket])).code, 0);
    assert.equal((await desk.ctl(["check", "--socket", `${stopped.socket}${"x".repeat(200)}`])).code, 4);
  });

  test("a listener that is not root is sent nothing", async () => {
    const desk = new Desk(stopped);
    const socket = desk.path("impostor.sock");
    const listener = start(process.execPath, ["-e", `
      const server = require("node:net").createServer((peer) => {
        peer.on("close", () => { console.log(peer.bytesRead); server.close(); }).resume();
      });
      process.setuid(${desk.uid});
      server.listen(process.env.SOCKET, () => console.log("listening"));`], { env: { SOCKET: socket } });
    await waitFor("the listener", () => listener.stdout !== "");
    const { code, stderr } = await desk.ctl(["session", "list", "--socket", socket]);
    assert.equal(code, 4);
    assert.match(stderr, new RegExp(`runs as uid ${desk.uid} and not as root`));
    assert.equal((await listener.done).stdout, "listening\n0\n");
  });

  test("a caller with no grant exits 3", async () => {
    const { code, stderr } = await new Desk(daemon, 29999).ctl(["session", "list"]);
    assert.match(stderr, /grant/);
    assert.equal(code, 3);
  });
});

describe("policy", () => {
  test("show prints the caller's grant, and --all is for operators", async () => {
    const desk = new Desk(daemon);
    const { path, text } = await desk.json(["policy", "show"]);
    assert.match(text, /memory_mb: \d+/);
    assert.equal((await desk.ctl(["policy", "show"])).stdout, `# ${path}\n${text}`);
    assert.equal((await desk.ctl(["policy", "show", "--all"])).code, 3);

    const root = new Desk(daemon, 0);
    assert.match((await root.ctl(["policy", "show", "--all"])).stdout, /^grant \{$/m);
    assert.equal((await root.ctl(["policy", "check"])).stdout, `${path}: OK\n`);
  });

  test("check needs no daemon, warns, and exits 3 on an error", async () => {
    const root = new Desk(stopped, 0);
    const file = root.path("policy.txtpb");
    root.write(file, `grant { name: "idle" users: "2101" }`);
    const { code, stdout, stderr } = await root.ctl(["policy", "check", file]);
    assert.deepEqual([code, stdout], [0, `${file}: OK\n`]);
    assert.match(stderr, /^warning: /);
    assert.equal((await root.json(["policy", "check", "--policy", "policy.txtpb"])).ok, true);

    chmodSync(file, 0o666);
    assert.equal((await root.ctl(["policy", "check", file])).code, 3);
    chmodSync(file, 0o644);
    root.write(file, `grant {\n  nmae: "typo"\n}`);
    const broken = await root.ctl(["policy", "check", file]);
    assert.equal(broken.code, 3);
    assert.match(broken.stderr, /policy\.txtpb:2.*nmae/);
  });
});

test("image show describes the image, and create accepts a current one", async () => {
  const desk = new Desk(daemon);
  const image = await desk.json(["image", "show"]);
  assert.deepEqual([image.state, image.nodeVersion.match(/\d+/)[0]], ["ready", "24"]);
  assert.match((await desk.ctl(["image", "create"])).stdout, new RegExp(`^state: +ready\nid: +${image.id}\n`));
  assert.equal((await desk.ctl(["image", "create", "--force"])).code, 3);
});

test("with no image, each command says so", async (t) => {
  const desk = new Desk(await startDaemon(t, { policy: grant(ALICE, "manage_images: true"), images: null }));
  assert.deepEqual(await desk.json(["snapshot", "show"]), { state: "missing", usable: false, building: false });
  assert.deepEqual(await desk.json(["image", "delete"]), { existed: false });
  assert.equal((await desk.ctl(["image", "delete"])).stdout, "sandy: there was no image\n");
  assert.match((await desk.ctl(["check"])).stdout, /^image: +missing[^]*^RESULT: DEGRADED$/m);
  const { code, stderr } = await desk.ctl(["check", "baseline"]);
  assert.equal(code, 1);
  assert.match(stderr, /image create/);
});

describe("audit", () => {
  test("list filters, and its table shows each record's fields", async () => {
    const desk = new Desk(daemon);
    const { name, directory } = await desk.json(["session", "create"]);
    await desk.json(["session", "delete", name]);
    const types = async (who, ...flags) => (await who.json(["audit", "list", "--session", name, ...flags])).map(({ type }) => type);
    assert.deepEqual(await types(desk), ["session_create", "session_delete"]);
    assert.deepEqual(await types(desk, "--limit", "1"), ["session_delete"]);
    assert.deepEqual(await types(desk, "--run", "00000000-0000-4000-8000-000000000000"), []);

    const root = new Desk(daemon, 0);
    assert.deepEqual(await types(root), []);
    assert.deepEqual(await types(root, "--user", String(desk.uid)), await types(root, "--all"));
    assert.equal((await types(root, "--all")).length, 2);
    assert.deepEqual(Object.keys(JSON.parse((await desk.ctl(["audit", "list", "--all", "--json"])).stdout)), ["error", "exitCode"]);

    const [header, row] = (await desk.ctl(["audit", "list", "--session", name])).stdout.split("\n");
    assert.equal(row.slice(header.indexOf("TYPE")), `session_create  directory=${directory}`);
  });

  test("verify exits 1 once a record is altered, and list shows what it now says", async () => {
    const root = new Desk(daemon, 0);
    assert.match((await root.ctl(["audit", "verify"])).stdout, /^chain: +OK$/m);
    const path = `${daemon.stateDir}/audit.jsonl`;
    const log = readFileSync(path, "utf8");
    writeFileSync(path, log.replace("daemon_start", "future_event").replace('"data":{', '"more":{'));
    const { code, stdout } = await root.ctl(["audit", "verify", "--json"]);
    assert.deepEqual([code, JSON.parse(stdout).ok], [1, false]);
    assert.match((await root.ctl(["audit", "list", "--all"])).stdout, /future_event +more=\{/);
  });
});
