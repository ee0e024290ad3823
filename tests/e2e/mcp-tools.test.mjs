// sandy-mcp's tools against a real daemon, through the official clients and by raw stdio.
import assert from "node:assert/strict";
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";

import { Client as ClientV2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as TransportV2 } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/stdio.js";

import { Desk, ENDLESS, Shim, deadPort } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";
import { startMoto } from "../support/moto.mjs";
import { waitFor } from "../support/process.mjs";

const moto = await startMoto({ after });
const imds = await startImds({ after }, () => moto.credentials);
const policy = grant(ALICE, `aws { access: READ_ONLY endpoint_override: "${moto.url}" }`);
const daemon = await startDaemon({ after }, { policy });

const IDENTITY = { name: "test", version: "1" };

// A run's result, once it is known to be the same as text and as structure.
function body(result) {
  assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
  return result.structuredContent;
}

async function connectV1(desk) {
  const client = new ClientV1(IDENTITY);
  await client.connect(new TransportV1(desk.shimCommand()));
  return { client, call: (params, options) => client.callTool(params, undefined, options) };
}

function connectV2(mode, revision) {
  return async (desk) => {
    const client = new ClientV2(IDENTITY, { versionNegotiation: { mode } });
    await client.connect(new TransportV2(desk.shimCommand()));
    assert.equal(client.getNegotiatedProtocolVersion(), revision);
    return { client, call: (params, options) => client.callTool(params, options) };
  };
}

const CLIENTS = {
  v1: connectV1,
  "v2, legacy": connectV2("legacy", "2025-11-25"),
  "v2, auto": connectV2("auto", "2026-07-28"),
  "v2, pinned": connectV2({ pin: "2026-07-28" }, "2026-07-28"),
};

for (const [name, connect] of Object.entries(CLIENTS)) {
  test(`the official client (${name}) runs a script, sees progress and cancels`, async (t) => {
    const desk = new Desk(daemon);
    const { client, call } = await connect(desk);
    t.after(() => client.close());
    assert.equal((await client.listTools()).tools.length, 12);
    const { sessionName: session, scriptsPath } = body(await call({ name: "sandy_create_session" }));
    assert.equal(scriptsPath, join(desk.cwd, ".sandy", session, "scripts"));

    const content = `console.log(process.argv.slice(2), process.env.AWS_REGION); console.error("careful");`;
    const request = { session, script: "sub/a.ts", content, args: ["x y"], region: "eu-west-1" };
    const { runId, output, ...result } = body(await call({ name: "sandy_run", arguments: request }));
    assert.deepEqual(result, { exitCode: 0, outcome: "ok", sessionName: session, region: "eu-west-1" });
    assert.deepEqual(output.split("\n").toSorted(), ["", "[ 'x y' ] eu-west-1", "[err] careful"]);
    assert.equal(readFileSync(join(scriptsPath, "sub/a.ts"), "utf8"), content);
    assert.equal((await desk.lastRun(session)).runId, runId);

    const abort = new AbortController();
    const onprogress = ({ message }) => message === "started" && abort.abort();
    const endless = { name: "sandy_run", arguments: { session, script: "b.ts", content: ENDLESS } };
    await assert.rejects(call(endless, { onprogress, signal: abort.signal }));
    assert.ok(abort.signal.aborted);
    assert.equal((await desk.lastRun(session)).outcome, "cancelled");
  });
}

// An initialized shim with a session.
async function start(t, target = daemon) {
  const desk = new Desk(target);
  const shim = new Shim(t, desk);
  await shim.initialize();
  const { sessionName: session, ...paths } = body(await shim.call("sandy_create_session"));
  const run = (content, more) => shim.call("sandy_run", { session, script: "a.ts", content, ...more });
  const startEndless = async () => {
    const params = { name: "sandy_run", arguments: { session, script: "a.ts", content: ENDLESS } };
    shim.send({ jsonrpc: "2.0", id: "endless", method: "tools/call", params: { ...params, _meta: { progressToken: 0 } } });
    return (await shim.next((message) => message.params?.message === "started")).params;
  };
  return { desk, shim, session, run, startEndless, ...paths };
}

describe("sandy_run", () => {
  test("runs a script against AWS, and keeps its file", async (t) => {
    const { run, outputPath } = await start(t);
    const { Instances } = await moto.call("ec2", "RunInstances", { ImageId: "ami-12c6146b", MinCount: 2, MaxCount: 2 });
    const content = `import { writeFileSync } from "node:fs";
      import { EC2 } from "@aws-sdk/client-ec2";
      import { progress } from "sandy";
      const ids = (await new EC2().describeInstances()).Reservations?.[0].Instances?.map(({ InstanceId }) => InstanceId) ?? [];
      progress("listed");
      writeFileSync(process.env.SANDY_OUTPUT + "/instances.json", JSON.stringify(ids));
      console.log(ids.length, "instances");`;
    const { output, exitCode, region } = body(await run(content, { imdsPort: String(imds.port) }));
    assert.equal(exitCode, 0, output);
    assert.equal(region, "us-west-2");
    const ids = JSON.parse(readFileSync(join(outputPath, "instances.json"), "utf8"));
    assert.deepEqual(ids.toSorted(), Instances.map((instance) => instance.InstanceId).toSorted());
    assert.equal(output, "[--> listed\n2 instances\n");
  });

  test("gives a failing script an ordinary result", async (t) => {
    const { run } = await start(t);
    const cases = [
      ["process.exit(7);", {}, 7, "script_error", /^$/],
      ["const n: number = 'x';", {}, 1, "type_error", /TS2322/],
      [ENDLESS, { timeout: "3000" }, 124, "timeout", /^so far\n[^]*^\[sandy\] timeout.*\n$/m],
    ];
    for (const [content, more, exitCode, outcome, output] of cases) {
      const result = await run(content, more);
      assert.equal(result.isError, undefined);
      assert.deepEqual([body(result).exitCode, body(result).outcome], [exitCode, outcome]);
      assert.match(body(result).output, output);
    }
  });

  test("gives a bad call a tool error, and leaves the script as it was", async (t) => {
    const { run, scriptsPath } = await start(t);
    assert.equal(body(await run("// original", { args: '["a"]' })).exitCode, 0);
    const cases = [
      [{ session: "../escape" }, /invalid session name/],
      [{ session: "no-such-session" }, /no-such-session/],
      [{ script: "../output/a.ts" }, /invalid script name/],
      [{ script: "/etc/a.ts" }, /invalid script name/],
      [{ script: "absent.ts", content: undefined }, /absent\.ts.* not found/],
      [{ content: "x".repeat(1024 * 1024 + 1) }, /limit of 1048576 bytes/],
      [{ args: ["x".repeat(65537)] }, /past the limit/],
      [{ args: ["a\0b"] }, /no NUL/],
      [{ region: "Mars" }, /invalid region/],
      [{ imdsPort: "abc" }, /"imdsPort" must be a whole number/],
      [{ imdsPort: await deadPort() }, /IMDS server at 127\.0\.0\.1:\d+: nothing is listening/],
      [{ sesion: "typo" }, /"sesion" is unknown/],
    ];
    for (const [more, cause] of cases) {
      const result = await run("// replaced", more);
      assert.equal(result.isError, true, String(cause));
      assert.match(result.content[0].text, cause);
    }
    assert.deepEqual(readdirSync(scriptsPath), ["a.ts"]);
    assert.equal(readFileSync(join(scriptsPath, "a.ts"), "utf8"), "// original");
  });

  test("cuts long output, and keeps the whole", async (t) => {
    const { run, scriptsPath } = await start(t);
    const lines = Array.from({ length: 50_000 }, (_, i) => `línea ${i} 😀\n`).join("");
    const result = body(await run("for (let i = 0; i < 50_000; i++) console.log(`\\x1b[31mlínea ${i} 😀  \\n`);"));
    assert.equal(result.outputFile, join(scriptsPath, "../logs", `${result.runId}.log`));
    assert.ok(readFileSync(result.outputFile, "utf8") === lines);

    const [head, notice, tail] = result.output.split(/^(\[sandy\] output cut.*)\n/m);
    assert.ok(notice.endsWith(result.outputFile));
    assert.ok(lines.startsWith(head) && lines.endsWith(tail));
    const kept = Buffer.byteLength(head + tail);
    assert.ok(kept > 9_900 && kept <= 10_000, `${kept} bytes`);
  });

  test("runs each parallel call's own content", async (t) => {
    const { run } = await start(t);
    const numbers = [0, 1, 2, 3, 4, 5];
    const results = await Promise.all(numbers.map((n) => run(`console.log(${n});`)));
    assert.deepEqual(results.map((result) => body(result).output), numbers.map((n) => `${n}\n`));
  });
});

describe("a run in flight", () => {
  test("holds up no other call, has a heartbeat, and is not answered once cancelled", async (t) => {
    const { desk, shim, session, startEndless } = await start(t);
    const started = await startEndless();
    assert.equal(body(await shim.call("sandy_check", { action: "baseline" })).exitCode, 0);
    const beat = await shim.next((message) => message.params?.progress === started.progress + 1);
    assert.equal(beat.params.progressToken, 0);
    assert.match(beat.params.message, /still working/);

    shim.send({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: "endless" } });
    const { outcome } = await desk.lastRun(session);
    assert.equal(outcome, "cancelled");
    shim.child.stdin.end();
    await shim.done;
    assert.doesNotMatch(shim.stdout, /"id":"endless"/);
  });

  const endings = {
    "stdin closes": [(child) => child.stdin.end(), true],
    "the shim gets SIGTERM": [(child) => child.kill("SIGTERM"), true],
    "the shim gets SIGKILL": [(child) => child.kill("SIGKILL"), false],
    "stdout closes": [(child) => child.stdout.destroy(), false],
  };
  for (const [name, [end, answered]] of Object.entries(endings)) {
    test(`is cancelled when ${name}`, async (t) => {
      const { desk, shim, session, startEndless } = await start(t);
      await startEndless();
      end(shim.child);
      await shim.done;
      assert.equal((await desk.lastRun(session)).outcome, "cancelled");
      if (answered) assert.match(body((await shim.response("endless")).result).output, /^so far\n/);
    });
  }
});

test("a quick call is answered though stdin closes at once", async (t) => {
  const shim = new Shim(t, new Desk(daemon));
  const answers = Promise.all([shim.initialize(), shim.call("sandy_create_session")]);
  shim.child.stdin.end();
  assert.ok(existsSync(body((await answers)[1]).scriptsPath));
  assert.equal((await shim.done).code, 0);
});

test("a session is resumed by another shim in another folder", async (t) => {
  const { session, scriptsPath } = await start(t);
  const shim = new Shim(t, new Desk(daemon));
  await shim.initialize();
  assert.equal(body(await shim.call("sandy_resume_session", { sessionName: session })).scriptsPath, scriptsPath);
  assert.equal((await shim.call("sandy_resume_session", { sessionName: "no-such-session" })).isError, true);
});

test("sandy_check reaches AWS, and leaves no session", async (t) => {
  const { desk, shim, session } = await start(t);
  const before = await desk.json(["session", "list"]);
  const result = body(await shim.call("sandy_check", { action: "connect", imdsPort: imds.port, region: "ap-southeast-2" }));
  assert.deepEqual([result.exitCode, result.region, result.sessionName], [0, "ap-southeast-2", undefined]);
  assert.match(result.output, /^sandy: connect OK$/m);
  assert.deepEqual(await desk.json(["session", "list"]), before);
  assert.deepEqual(readdirSync(join(desk.cwd, ".sandy")), [".gitignore", session]);
  assert.match((await shim.call("sandy_check", { action: "connect" })).content[0].text, /imdsPort/);
});

test("the shim outlasts the daemon, and works again when it is back", async (t) => {
  const { shim, run, startEndless } = await start(t);
  await startEndless();
  await daemon.stop();
  const cut = body((await shim.response("endless")).result);
  assert.deepEqual([cut.exitCode, cut.outcome], [137, "interrupted"]);
  assert.match(cut.output, /^so far\n/);
  const down = await run("");
  assert.deepEqual([down.isError, body(down).exitCode, body(down).outcome], [true, 4, "no_boundary"]);

  await daemon.start();
  assert.equal(body(await run("console.log('back');")).output, "back\n");
});

test("sandy_image accepts a current image, and passes on a refusal", async (t) => {
  const { shim } = await start(t);
  assert.equal((await shim.call("sandy_image", { action: "create" })).content[0].text, "Image create complete.");
  const forced = await shim.call("sandy_image", { action: "create", force: "true" });
  assert.equal(forced.isError, true);
  assert.match(forced.content[0].text, /manage_images/);
});

test("with no image, runs exit 1 and name the remedy", async (t) => {
  const bare = await startDaemon(t, { policy: grant(ALICE, "manage_images: true"), images: null });
  const { shim, run } = await start(t, bare);
  assert.equal((await shim.call("sandy_image", { action: "delete" })).content[0].text, "Image delete complete.");
  for (const result of [await run(""), await shim.call("sandy_check", { action: "baseline" })]) {
    assert.deepEqual([result.isError, body(result).exitCode, body(result).outcome], [undefined, 1, "failed"]);
    assert.match(body(result).output, /image create|sandy_image/);
  }
});

test("an image build reports its progress, over MCP and on sandyctl's stderr", async (t) => {
  // The first step is enough, so the build is given no registry to go on with.
  const registry = `http://127.0.0.1:${await deadPort()}`;
  const env = { npm_config_registry: registry, NPM_CONFIG_REGISTRY: registry, no_proxy: "127.0.0.1" };
  const { desk, shim } = await start(t, await startDaemon(t, { images: null, env }));
  const params = { name: "sandy_image", arguments: { action: "create" }, _meta: { progressToken: "build" } };
  shim.send({ jsonrpc: "2.0", id: "image", method: "tools/call", params });
  assert.equal((await shim.next((message) => /Node/.test(message.params?.message))).params.progressToken, "build");

  const create = desk.startCtl(["image", "create"]);
  await waitFor("a line of progress", () => create.stderr.startsWith("sandy: "));
  assert.equal((await create.stop()).stdout, "");
});
