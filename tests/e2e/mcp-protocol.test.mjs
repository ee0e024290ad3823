// sandy-mcp's wire protocol, by raw stdio. No daemon runs here.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { after, describe, test } from "node:test";

import { Desk, Shim } from "../support/clients.mjs";
import { Daemon } from "../support/daemon.mjs";

const stopped = new Daemon();
after(() => stopped.destroy());

const HANDSHAKE_REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
const TOOLS = [
  "sandy_shell", "sandy_access", "sandy_run", "sandy_run_sandbox", "sandy_search_tools", "sandy_create_session",
  "sandy_resume_session", "sandy_report_session", "sandy_approval", "sandy_check", "sandy_image", "prime",
];
const REVISION_KEY = "io.modelcontextprotocol/protocolVersion";
const STATELESS_META = { [REVISION_KEY]: "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} };

const ping = (id) => ({ jsonrpc: "2.0", id, method: "ping" });
const toolCall = (params) => ({ jsonrpc: "2.0", id: 7, method: "tools/call", params });
// The id comes last, as the official clients write it.
const withParams = (params) => `{"jsonrpc":"2.0","method":"ping","params":${params},"id":7}`;

describe("revisions with a handshake", () => {
  for (const revision of HANDSHAKE_REVISIONS) {
    test(`${revision} gets its own features and no others`, async (t) => {
      const shim = new Shim(t, new Desk(stopped));
      const hello = await shim.initialize(revision);
      assert.equal(hello.protocolVersion, revision);
      assert.equal(hello.serverInfo.name, "sandy");
      assert.deepEqual(hello.capabilities, { tools: { listChanged: true }, resources: {} });

      const { result: list } = await shim.request("tools/list");
      assert.deepEqual(Object.keys(list), ["tools"]);
      assert.deepEqual(list.tools.map((tool) => tool.name), TOOLS);
      assert.equal("annotations" in list.tools[0], revision >= "2025-03-26");
      assert.equal("title" in list.tools[0], revision >= "2025-06-18");

      const result = await shim.call("sandy_create_session");
      assert.equal(result.isError, true);
      assert.match(result.content[0].text, /cannot reach sandyd/);
      assert.equal("structuredContent" in result, revision >= "2025-06-18");

      shim.send([ping("a"), { jsonrpc: "2.0", method: "notifications/unknown" }, ping("b")]);
      const batch = await shim.next();
      if (revision === "2025-03-26") {
        assert.deepEqual(batch.map((response) => response.id), ["a", "b"]);
      } else {
        assert.equal(batch.error.code, -32600);
        assert.equal(batch.id, revision >= "2025-11-25" ? undefined : null);
      }
    });
  }

  test("any other version is offered the newest of them", async (t) => {
    for (const wanted of ["2024-10-07", "2026-07-28", "2099-01-01"]) {
      assert.equal((await new Shim(t, new Desk(stopped)).initialize(wanted)).protocolVersion, "2025-11-25");
    }
  });

  test("only ping is served before initialize", async (t) => {
    const shim = new Shim(t, new Desk(stopped));
    assert.deepEqual((await shim.request("ping")).result, {});
    assert.equal((await shim.request("tools/list")).error.code, -32602);
    assert.equal((await shim.request("initialize", {})).error.code, -32602);
  });
});

describe("2026-07-28", () => {
  test("needs no handshake, and marks every result", async (t) => {
    const shim = new Shim(t, new Desk(stopped));
    const ask = async (method, params) => (await shim.request(method, { ...params, _meta: STATELESS_META })).result;
    const list = await ask("tools/list");
    const discovery = await ask("server/discover");
    const call = await ask("tools/call", { name: "sandy_create_session" });

    assert.deepEqual(discovery.supportedVersions.toSorted(), [...HANDSHAKE_REVISIONS, "2026-07-28"]);
    assert.deepEqual(discovery.capabilities, { tools: {}, resources: {} });
    assert.match(discovery.instructions, /sandy_shell/);
    assert.deepEqual(list.tools.map((tool) => tool.name), TOOLS);
    for (const result of [discovery, list]) {
      assert.ok(result.ttlMs >= 0);
      assert.equal(result.cacheScope, "private");
    }
    for (const { resultType, _meta: meta } of [discovery, list, call]) {
      assert.equal(resultType, "complete");
      assert.equal(meta["io.modelcontextprotocol/serverInfo"].name, "sandy");
    }
  });

  test("checks each request's metadata, and has no ping", async (t) => {
    const shim = new Shim(t, new Desk(stopped));
    const error = async (method, meta) => (await shim.request(method, { _meta: meta })).error;
    assert.equal(await error("tools/list", STATELESS_META), undefined);
    assert.equal((await error("tools/list", {})).code, -32602);
    assert.equal((await error("server/discover", {})).code, -32602);
    assert.equal((await error("tools/list", { [REVISION_KEY]: "2026-07-28" })).code, -32602);
    assert.equal((await error("ping", STATELESS_META)).code, -32601);

    const unsupported = await error("server/discover", { ...STATELESS_META, [REVISION_KEY]: "2099-01-01" });
    assert.equal(unsupported.code, -32022);
    assert.equal(unsupported.data.requested, "2099-01-01");
    assert.ok(unsupported.data.supported.includes("2026-07-28"));
  });

  test("shares a process with a handshake", async (t) => {
    const shim = new Shim(t, new Desk(stopped));
    await shim.initialize("2024-11-05");
    assert.equal((await shim.request("tools/list", { _meta: STATELESS_META })).result.resultType, "complete");
    assert.equal((await shim.request("tools/list")).result.resultType, undefined);
  });
});

function assertTyped({ properties }) {
  for (const property of Object.values(properties)) {
    assert.match(property.type, /^(string|integer|boolean|array|object)$/);
    if (property.type === "array") assertTyped({ properties: { items: property.items } });
    if (property.type === "object") assertTyped(property);
  }
}

test("tools are declared in the form that every client accepts", async (t) => {
  const shim = new Shim(t, new Desk(stopped));
  const { instructions } = await shim.initialize();
  const { tools } = (await shim.request("tools/list")).result;
  assert.ok(Buffer.byteLength(instructions) < 2048);
  for (const { name, description, inputSchema } of tools) {
    assert.match(name, /^[a-z0-9_]{1,30}$/);
    assert.ok(Buffer.byteLength(description) < 2048);
    assert.equal(inputSchema.type, "object");
    assert.doesNotMatch(JSON.stringify(inputSchema), /"(\$schema|\$ref|oneOf|anyOf|allOf)"/);
    assertTyped(inputSchema);
  }
  assert.deepEqual(tools.find(({ name }) => name === "sandy_run").inputSchema.required, ["session", "script"]);
});

test("the whole tool list fits in 12,000 characters, and the instructions in 1,000", async (t) => {
  const desk = new Desk(stopped);
  for (const flags of [[], ["--prodisco-names"]]) {
    // With a config, every tool is listed. Nothing here reads it.
    const shim = new Shim(t, desk, ["-c", "sandy.json", ...flags]);
    assert.ok((await shim.initialize()).instructions.length <= 1000);
    for (const params of [{}, { _meta: STATELESS_META }]) {
      const { result } = await shim.request("tools/list", params);
      assert.equal(result.tools.length, TOOLS.length + 3);
      const { length } = JSON.stringify(result);
      t.diagnostic(`${length} characters`);
      assert.ok(length <= 12_000, `${length} characters`);
    }
  }
});

test("malformed input gets its error, and the server stays up", async (t) => {
  const shim = new Shim(t, new Desk(stopped));
  await shim.initialize("2025-06-18");
  const padded = (bytes) => withParams(`{"pad":"${"x".repeat(bytes - withParams('{"pad":""}').length)}"}`);
  const cases = [
    ["{not json", -32700, null],
    [`${withParams("{}")} trailing`, -32700, null],
    [Buffer.from(withParams('{"a":"\xff"}'), "latin1"), -32700, null],
    ["42", -32600, null],
    ["[]", -32600, null],
    [{ jsonrpc: "2.0", id: 7 }, -32600, 7],
    [{ jsonrpc: "1.0", id: 7, method: "ping" }, -32600, 7],
    [ping(null), -32600, null],
    [ping(1.5), -32600, null],
    [ping({}), -32600, null],
    [withParams('{"a":1,"a":2}'), -32600, 7],
    ['{"jsonrpc":"2.0","method":"ping","id":7,"id":8}', -32600, null],
    [withParams(`{"a":${"[".repeat(100_000)}${"]".repeat(100_000)}}`), -32600, 7],
    [padded(10 * 1024 * 1024), undefined, 7],
    [padded(10 * 1024 * 1024 + 1), -32600, 7],
    [withParams("[]"), -32602, 7],
    [{ jsonrpc: "2.0", id: 7, method: "no/such" }, -32601, 7],
    [{ jsonrpc: "2.0", id: 7, method: "tools/list", params: { cursor: "nope" } }, -32602, 7],
    [toolCall({ name: "no_such_tool" }), -32602, 7],
    [toolCall({ name: "sandy_run", arguments: [] }), -32602, 7],
  ];
  for (const [index, [input, code, id]] of cases.entries()) {
    shim.send(input);
    const response = await shim.next();
    assert.deepEqual([response.error?.code, response.id], [code, id], `case ${index}`);
  }

  for (const ignored of ["", " \r", { jsonrpc: "2.0", id: 7, result: {} }, { jsonrpc: "2.0", method: "tools/call" }]) {
    shim.send(ignored);
  }
  shim.send(ping("alive"));
  assert.deepEqual(await shim.next(), { jsonrpc: "2.0", id: "alive", result: {} });
});

test("starting and listing leave no trace, and the end of stdin ends the server", async (t) => {
  const desk = new Desk(stopped);
  const shim = new Shim(t, desk);
  await shim.initialize();
  shim.child.stdin.end(JSON.stringify({ jsonrpc: "2.0", id: "last", method: "tools/list" }));
  assert.equal((await shim.next()).id, "last");
  const { code, stderr } = await shim.done;
  assert.deepEqual([code, stderr, readdirSync(desk.cwd)], [0, "", []]);
});
