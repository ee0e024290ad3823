// What particular MCP clients need. These tests give the clients' names; they do not run the clients.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { Desk, Shim } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";
import { skipSlow } from "../support/quick.mjs";
import { assertHas, gate } from "../support/workbench.mjs";

const policyWith = (bobs) => grant(ALICE, 'egress { host: "wiki.test" port: 80 connect_to: "127.0.0.1:1" }') + grant(BOB, bobs);
const READ_ONLY = policyWith("aws { access: READ_ONLY }");
const daemon = await startDaemon({ after }, { policy: READ_ONLY });

async function connect(t, { name, flags, uid } = {}) {
  const desk = new Desk(daemon, uid);
  const shim = new Shim(t, desk, flags);
  await shim.initialize(undefined, name);
  const call = async (tool, args) => (await shim.call(tool, args)).structuredContent;
  return { desk, shim, call, status: (executionId, more) => call("sandy_run_sandbox", { mode: "status", executionId, ...more }) };
}

describe("annotations", () => {
  const hintsOf = async (shim) => Object.fromEntries((await shim.request("tools/list")).result.tools.map((tool) => [tool.name, tool.annotations]));
  async function assertRunTools(shim, readOnlyHint) {
    const hints = await hintsOf(shim);
    for (const name of ["sandy_shell", "sandy_run", "sandy_run_sandbox"]) {
      assert.deepEqual(hints[name], { readOnlyHint, destructiveHint: !readOnlyHint, openWorldHint: true }, name);
    }
  }
  const changed = (shim) => shim.next(({ method }) => method === "notifications/tools/list_changed");

  test("follow the grant, and nothing runs under a promise of read-only that no longer holds", async (t) => {
    const { shim, call, desk } = await connect(t, { uid: BOB });
    await assertRunTools(shim, true);
    assert.equal((await hintsOf(shim)).sandy_image.destructiveHint, false);
    assert.equal((await call("sandy_shell", { command: "true" })).outcome, "ok");
    assert.doesNotMatch(shim.stdout, /list_changed/);

    await daemon.reload(policyWith("aws { access: FULL } manage_images: true"));
    assertHas(await call("sandy_shell", { command: "true" }), { outcome: "refused", runId: undefined });
    assert.match((await call("sandy_run_sandbox", { code: "1" })).error, /grant now allows changes/);
    assert.equal((await desk.json(["exec", "list"])).length, 1);
    await Promise.all([changed(shim), changed(shim)]);
    await assertRunTools(shim, false);
    assert.equal((await hintsOf(shim)).sandy_image.destructiveHint, true);
    assert.equal((await call("sandy_shell", { command: "true" })).outcome, "ok");

    await daemon.reload(READ_ONLY);
    assert.equal((await call("sandy_shell", { command: "true" })).outcome, "ok");
    await changed(shim);
    await assertRunTools(shim, true);
  });

  test("are cautious for a stranger, and while sandyd does not answer", async (t) => {
    await assertRunTools((await connect(t, { uid: 21009 })).shim, false);
    const { shim } = await connect(t, { uid: BOB });
    process.kill(daemon.pid, "SIGSTOP");
    await assertRunTools(shim, false).finally(() => process.kill(daemon.pid, "SIGCONT"));
    await assertRunTools(shim, true);
  });
});

test("Gemini CLI's wait_for_previous is accepted by every tool", async (t) => {
  const { shim, call } = await connect(t, { flags: ["-c", "absent.json"] });
  assert.equal((await call("sandy_shell", { command: "echo 1", wait_for_previous: true })).output, "1\n");
  for (const { name, inputSchema } of (await shim.request("tools/list")).result.tools) {
    if (Object.keys(inputSchema.properties).length === 0) continue;
    const { error } = await call(name, { wait_for_previous: false, typo: 1 });
    assert.deepEqual(error.match(/"\w+" is unknown/g), ['"typo" is unknown'], name);
  }
});

describe("a run that outlasts the client's patience", () => {
  const WAITS = "echo early; until [ -e go ]; do sleep 0.02; done; echo late";

  async function assertHandedBack({ desk, call, status }, tool, args) {
    const { sessionName: session, outputPath } = await call("sandy_create_session");
    const { executionId, message } = await call(tool, { session, ...args });
    assert.match(message, /do not run it again.*"mode":"status"/);
    desk.write(join(outputPath, "go"), "");
    const ended = await waitFor("the run to end", () => status(executionId, { wait: true }).then((now) => now.result && now));
    assertHas(ended, { state: "completed", output: "early\nlate\n" });
  }

  test("goes on, and is followed by its id", async (t) => {
    const client = await connect(t, { flags: ["--max-wait", "1"] });
    await Promise.all([
      assertHandedBack(client, "sandy_shell", { command: WAITS }),
      assertHandedBack(client, "sandy_run", { script: "a.sh", content: WAITS }),
      assertHandedBack(client, "sandy_run_sandbox", { code: `console.log("early"); ${gate("go")} console.log("late");` }),
    ]);
  });

  test("is handed back to Codex by default", { skip: skipSlow }, async (t) => {
    await assertHandedBack(await connect(t, { name: "codex-mcp-client" }), "sandy_shell", { command: WAITS });
  });

  test("ends with the server", async (t) => {
    const { desk, shim, call } = await connect(t, { flags: ["--max-wait", "1"] });
    const { executionId } = await call("sandy_shell", { command: "sleep 600" });
    shim.child.stdin.end();
    assert.equal((await shim.done).code, 0);
    assert.equal((await desk.json(["exec", "status", executionId])).state, "cancelled");
  });

  test("is no different while the client still waits", async (t) => {
    const { desk, shim, call } = await connect(t, { name: "codex-mcp-client" });
    assertHas(await call("sandy_shell", { command: "echo 1" }), { output: "1\n", exitCode: 0, executionId: undefined });
    const { sessionName: session } = await call("sandy_create_session");
    const params = { name: "sandy_shell", arguments: { session, command: "sandy progress begun; sleep 600" }, _meta: { progressToken: 1 } };
    shim.send({ jsonrpc: "2.0", id: "long", method: "tools/call", params });
    await shim.next((message) => message.params?.message === "begun");
    shim.send({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: "long" } });
    assert.equal((await desk.lastRun(session)).outcome, "cancelled");
  });
});

for (const [name, limit] of [["Visual Studio Code", 8192], ["gemini-cli-mcp-client", 40_000]]) {
  test(`${name} gets no result of over ${limit} characters, and can read the rest`, async (t) => {
    const { shim } = await connect(t, { name });
    async function call(tool, args) {
      const { content, structuredContent } = await shim.call(tool, args);
      for (const form of [content.map(({ text }) => text).join(""), JSON.stringify(structuredContent)]) {
        assert.ok(form.length <= limit, `${tool} gave ${form.length} characters`);
      }
      return structuredContent;
    }
    // JSON doubles each quotation mark.
    const quotes = '"'.repeat(15_000);
    const code = `const text = '"'.repeat(15_000); console.log(text); console.error(text);
      for (let i = 0; i < 50; i++) await fetch("http://wiki.test/" + i, { method: "PUT" });
      return text;`;
    let page = await call("sandy_run_sandbox", { mode: "stream", code });
    const { executionId, refused, omitted } = page;
    assert.equal(refused.length + (omitted?.refused ?? 0), 50);
    let { output, errorOutput } = page;
    while (page.truncated && output.length + errorOutput.length < 30_002) {
      const offsets = { outputOffset: page.nextOutputOffset, errorOutputOffset: page.nextErrorOutputOffset };
      page = await call("sandy_run_sandbox", { mode: "status", executionId, ...offsets });
      output += page.output;
      errorOutput += page.errorOutput;
    }
    assert.ok(output === `${quotes}\n` && errorOutput === output);

    assert.match((await call("sandy_shell", { command: `yes '""""' | head -n 9000` })).output, /output cut.*"mode":"status"/);
    const tested = await call("sandy_run_sandbox", { mode: "test", tests: "for (let i = 0; i < 1000; i++) test('test ' + i, () => assert.ok(i !== 999));" });
    assert.deepEqual([tested.summary.total, tested.tests[0].name, tested.tests.length + tested.omitted.tests], [1000, "test 999", 1000]);
    const found = await call("sandy_search_tools", { query: "list", limit: 50 });
    assert.ok(found.results.length < 50 && found.pagination.hasMore);
    assert.match(found.summary, new RegExp(`More are at offset ${found.results.length}\\.`));
  });
}
