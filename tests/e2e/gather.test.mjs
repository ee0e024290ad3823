// `sandyctl check` and `run REQUEST`, and the same through sandy-mcp, with a hosted server.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { after, describe, test } from "node:test";

import { startStandIn } from "../support/aws.mjs";
import { Desk, Shim } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";
import { fixtureEntry, mcpGrant, writeConfig } from "../support/servers.mjs";
import { assertHas } from "../support/workbench.mjs";

const api = await startStandIn({ after }, (_, response) => response.end("high at noon"));
const egress = `egress { host: "tides.test" port: 80 connect_to: "127.0.0.1:${api.port}" }`;
const daemon = await startDaemon({ after }, { policy: grant(ALICE, egress + mcpGrant("servers: 32")) + grant(BOB) });

const ALLOWED = ["echo", "blocks", "result", "fail", "seen", "hang", "huge", "env", "write", "fetch"];
const ENTRY = fixtureEntry(daemon, { allowed_tools: ALLOWED });
const SETTINGS = { sandbox: { allowed_network: ["tides.test"] }, write_allowlist: [{ server: "fixture", tool: "write" }] };

function newDesk({ servers = [ENTRY], uid, ...changes } = {}) {
  const desk = new Desk(daemon, uid);
  writeConfig(desk, servers, changes);
  return desk;
}

// A config has servers of its own, so most tests share this one.
const desk = newDesk(SETTINGS);

const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const read = (path) => readFileSync(path, "utf8");
const task = (id, tool, args) => ({ id, server: "fixture", tool, args });
const request = (gather, report) => ({ goal: "Know the tides", gather, report });
const HELLO = request([task("hello", "echo", { text: "hi" })]);
const MIXED = [task("tide", "blocks", { texts: ["high at noon", "low at six"] }), task("moon", "fail", { text: "clouds" }), task("wind", "blocks", { texts: [] })];
const FORBIDDEN = [task("unlisted", "crash"), task("writes", "write", { path: "/tmp/a", content: "" }), { id: "stranger", server: "other", tool: "echo" }];

function run(at, document, ...flags) {
  at.write("request.json", typeof document === "string" ? document : JSON.stringify(document));
  return at.ctl(["run", "request.json", ...flags]);
}

function assertFailed({ code, stdout, stderr }, expected, message) {
  assert.match(stderr, message);
  assert.deepEqual([code, stdout], [expected, ""], stderr);
}

async function assertForbidden(gaps) {
  assert.deepEqual(gaps.map(({ task: id }) => id), ["unlisted", "writes", "stranger"]);
  for (const [index, cause] of [/not in the server's allowed_tools/, /is in write_allowlist/, /no server named "other"/].entries()) {
    assert.match(gaps[index].detail, cause);
  }
  const { claims } = (await run(desk, request([task("seen", "seen")]), "--json")).json;
  const { calls } = JSON.parse(claims[0].text);
  assert.deepEqual(["echo", "crash", "write"].filter((tool) => calls.includes(tool)), ["echo"]);
}

describe("check", () => {
  test("a healthy config is OK, as text and as JSON", async () => {
    const { code, stdout } = await desk.ctl(["check"]);
    assert.match(stdout, /^Sandy check\n[^]*sandbox: +native \(declared: native\)\n[^]*✓ fixture — connected\n[^]*\nRESULT: OK\n$/);
    assert.match(stdout, /✗ write is refused: .*write_allowlist/);
    assert.equal(code, 0);

    const { ok, config, sandbox, mcp, engine } = await desk.json(["check"]);
    assert.deepEqual([ok, engine.status], [true, "ready"]);
    assertHas(config, { mode: "plugin", configDir: desk.cwd, manifestPath: desk.path("servers.json"), reportOutputDir: desk.path("reports") });
    assertHas(sandbox, { declaredRuntime: "native", runtime: "native", degraded: false, allowedNetwork: ["tides.test"] });
    assertHas(mcp, { connected: ["fixture"], failed: [], health: { connected: ["fixture"], degraded: [], unreachable: [] } });
  });

  test("a server that does not start is DEGRADED, with its last words, and exits 0", async () => {
    const broken = newDesk({ servers: [fixtureEntry(daemon, { flags: ["--die"] })] });
    const { code, stdout } = await broken.ctl(["check"]);
    assert.match(stdout, /✗ fixture — startup failure[^]*cannot open the database[^]*\nRESULT: DEGRADED\n$/);
    assert.equal(code, 0);
    const { json } = await run(broken, HELLO, "--json");
    assert.deepEqual([json.claims, json.gaps.map(({ reason }) => reason)], [[], ["server-unavailable"]]);
  });

  test("it names unused keys and how each variable passes, and prints no value", async () => {
    const env = { AGENT: "literal-agent", PLAIN: "${MY_PLAIN}", BOUND: "${MY_BOUND}" };
    const own = newDesk({
      servers: [{ ...ENTRY, env, secret_hosts: { BOUND: ["tides.test"] } }],
      sandbox: { ...SETTINGS.sandbox, runtime: "custom" },
      policy: { confirmation_required: ["delete", "overwrite"], undo_depth: 3 },
      preferences: { default_report_format: "pdf" },
    });
    assertFailed(await own.ctl(["check"]), 3, /MY_(PLAIN|BOUND) is unset or empty/);

    Object.assign(own.user.env, { MY_PLAIN: "plain-value", MY_BOUND: "bound-value" });
    const { stdout } = await own.ctl(["check"]);
    assert.match(stdout, /sandbox: +native \(declared: custom\)/);
    assert.match(stdout, /unused keys: policy.confirmation_required, policy.undo_depth, preferences.default_report_format\n/);
    assert.match(stdout, /env passed as is .*: AGENT, PLAIN\n +env as a placeholder: BOUND, for tides.test\n/);
    assert.doesNotMatch(stdout + JSON.stringify(await own.json(["check"])), /literal-agent|plain-value|bound-value/);

    const seen = JSON.parse((await run(own, request([task("env", "env")]), "--json")).json.claims[0].text);
    assert.deepEqual([seen.AGENT, seen.PLAIN, seen.MY_PLAIN], ["literal-agent", "[masked]", undefined]);
    assert.ok(seen.BOUND && !seen.BOUND.includes("bound-value"));
  });
});

describe("run", () => {
  test("claims, gaps, progress and the report agree", async () => {
    const { code, stdout, stderr } = await run(desk, request(MIXED, { file: "tides.md" }), "--audit", "audit.jsonl");
    assert.equal(code, 0, stderr);
    assert.deepEqual(stdout.split("\n").slice(0, 7), [
      "Sandy run",
      "  goal: Know the tides",
      "  claims (2):",
      "    1. high at noon  [task=tide, fixture/blocks]",
      "    2. low at six  [task=tide, fixture/blocks]",
      "  gaps (2):",
      "    − moon (fixture/fail): call-failed — the tool reported an error: clouds",
    ]);
    assert.match(stdout, /− wind \(fixture\/blocks\): empty-result — .*\n {2}report: .*\/reports\/tides\.md\n {2}audit: audit\.jsonl/);
    assert.match(stderr, /→ tide: fixture\/blocks\n[^]*✓ tide \(\d+ms\)\n[^]*• done: 2 claim\(s\), 2 gap\(s\)\n$/);

    const argsHash = sha256(JSON.stringify(MIXED[0].args));
    const text = read(desk.path("reports/tides.md"));
    assert.match(text, new RegExp(`^high at noon \\[\\^1\\]$[^]*^\\[\\^1\\]: source: \`fixture/blocks\`[^]*^\\| \\[1\\] .*${argsHash}`, "m"));
    const copied = read(desk.path("audit.jsonl")).trim().split("\n").map((line) => JSON.parse(line));
    const call = copied.find(({ type, data }) => type === "mcp_call" && data.task === "tide");
    assert.equal(call.data.argsHash, argsHash);
    assert.deepEqual(daemon.audit().find(({ seq }) => seq === call.seq), call);
  });

  test("as JSON, the arguments' hash does not depend on the order of their keys", async () => {
    const tasks = [task("hello", "echo", { text: "hi", a: { z: 1, b: 2 } }), task("data", "result", { result: { content: [], structuredContent: { n: 1 } } })];
    const { json, stderr } = await run(desk, request(tasks), "--json", "--no-progress");
    assert.equal(stderr, "");
    assert.deepEqual(json.claims.map(({ ref, text }) => [ref, text]), [[1, "hi"], [2, '{"n":1}']]);
    assertHas(json.claims[0].source, { task: "hello", server: "fixture", tool: "echo", argsHash: sha256('{"a":{"b":2,"z":1},"text":"hi"}') });
    assert.match(json.reportPath, /\/reports\/report-\d+\.md$/);
    assert.equal(read(json.reportPath), json.reportContent);
    assert.equal(json.transcript.events.length, json.transcript.count);
  });

  test("a server's text cannot drive the terminal, or pass for a line of the listing", async () => {
    const text = "calm\x1b[2J\n  gaps (0):\n  report: /etc/passwd";
    const { stdout, stderr } = await run(desk, request([task("a", "echo", { text }), task("b", "fail", { text })]));
    assert.ok(!(stdout + stderr).includes("\x1b"));
    assert.deepEqual(stdout.match(/^ +(gaps|report)\b/gm), ["  gaps", "  report"]);
  });

  test("a tool that is unlisted, or writes, is a gap and reaches no server", async () => {
    const { code, json } = await run(desk, request([...FORBIDDEN, ...HELLO.gather]), "--json");
    assert.deepEqual([code, json.claims.length], [0, 1]);
    await assertForbidden(json.gaps);
  });

  test("offline, a call that needs the network is a gap, and the report says that it has nothing", async () => {
    const fetching = request([task("tide", "fetch", { url: "http://tides.test/" })]);
    assert.equal((await run(desk, fetching, "--json")).json.claims[0].text, "200 high at noon");
    const { code, json } = await run(desk, fetching, "--json", "--offline");
    assert.deepEqual([code, json.claims, json.gaps.map(({ reason }) => reason), api.requests.length], [0, [], ["call-failed"], 1]);
    assert.match(json.reportContent, /\*\*Offline:\*\*[^]*\*\*No data could be retrieved\.\*\*/);
  });

  test("files saved with a byte order mark and CRLF load, and so does a template", async () => {
    const own = newDesk({ templates: { path: "templates.json" } });
    own.write("templates.json", JSON.stringify({ hello: HELLO }));
    own.write("hello.json", JSON.stringify(HELLO));
    for (const name of ["sandy.json", "servers.json", "templates.json", "hello.json"]) {
      own.write(name, `\uFEFF${JSON.stringify(JSON.parse(read(own.path(name))), null, 2).replaceAll("\n", "\r\n")}\r\n`);
    }
    for (const name of ["hello.json", "hello"]) assert.equal((await own.json(["run", name])).claims[0].text, "hi");
    assertFailed(await own.ctl(["run", "goodbye"]), 2, /unknown template .*the templates are: hello/);
  });

  test("a signal cancels the calls, and leaves no report", async () => {
    const own = newDesk();
    own.write("request.json", JSON.stringify(request([task("stuck", "hang")])));
    const running = own.startCtl(["run", "request.json"]);
    await waitFor("the call to start", () => running.stderr.includes("→ stuck"));
    assertFailed(await running.stop("SIGINT"), 137, /cancelled after .* no report was written/);
    assert.ok(!existsSync(own.path("reports")));
  });
});

describe("exit codes", () => {
  test("1: the report cannot be written, and the claims are still printed", async () => {
    const own = newDesk({ report_output_dir: daemon.root });
    const { code, stdout } = await run(own, HELLO);
    assert.match(stdout, /1\. hi [^]*report: NOT WRITTEN — .*Permission denied/);
    assert.equal(code, 1);
    const asJson = await run(own, HELLO, "--json");
    assert.match(asJson.json.reportError, /Permission denied/);
    assert.deepEqual([asJson.code, asJson.json.reportPath], [1, undefined]);
  });

  test("2: a bad request names its fault, and nothing is called", async () => {
    const gathers = () => daemon.audit().filter(({ type }) => type === "session_start").length;
    const before = gathers();
    for (const [document, message] of [
      [request([...HELLO.gather, ...HELLO.gather]), /gather\[1\]\.id: duplicate task id "hello"/],
      [request([]), /gather: needs at least one task/],
      [{ ...HELLO, reprot: {} }, /reprot/],
      [request(HELLO.gather, { file: "a.pdf" }), /report\.file: .*\.md/],
      [request(HELLO.gather, { file: "../a.md" }), /report\.file: /],
      ['{"goal": "a",\n}', /request\.json: line 2, column 1/],
    ]) {
      assertFailed(await run(desk, document), 2, message);
    }
    assertFailed(await desk.ctl(["run", "missing.json"]), 2, /no request file "missing\.json"/);
    assertFailed(await run(desk, HELLO, "--timeout", "5"), 2, /none of a script's options/);
    assertFailed(await desk.ctl(["run", "--code", "1", "--offline"]), 2, /go with a request file/);
    assert.equal(gathers(), before);
  });

  test("3: a config that is missing or faulty", async () => {
    assertFailed(await run(new Desk(daemon), HELLO), 3, /there is no sandy\.json/);
    for (const [changes, message] of [
      [{ sandbox: { allowed_hosts: [] } }, /sandy\.json: sandbox.*allowed_hosts/],
      [{ mcp_servers: "later.json" }, /later\.json does not exist/],
      [{ servers: [{ ...ENTRY, command: ["npx", "-y", "tides@latest"] }] }, /servers\.json: servers\[0\]\.command: .*no exact version/],
    ]) {
      const own = newDesk(changes);
      assertFailed(await own.ctl(["check"]), 3, message);
      assertFailed(await run(own, HELLO), 3, message);
    }
  });

  test("a server that the grant does not allow never starts", async () => {
    assertFailed(await run(newDesk({ uid: BOB }), HELLO), 3, /grant "for-21002" .*mcp \{/);
    assert.ok(!daemon.audit().some(({ type, uid }) => type === "server_start" && uid === BOB));
  });

  test("4: with no such boundary, or no daemon, it is a sandbox violation", async () => {
    const stopped = newDesk();
    stopped.user.env.SANDY_SOCKET = stopped.path("no.sock");
    for (const own of [stopped, ...["docker", "microvm", "firejail"].map((runtime) => newDesk({ sandbox: { runtime } }))]) {
      assertFailed(await own.ctl(["check"]), 4, /^error: sandbox violation/);
      assertFailed(await run(own, HELLO), 4, /^error: sandbox violation/);
      assert.ok(!existsSync(own.path("reports")));
    }
  });
});

describe("sandy-mcp", () => {
  async function shimAt(t, at = desk) {
    const shim = new Shim(t, at);
    await shim.initialize();
    return shim;
  }

  function body({ isError, content, structuredContent }) {
    assert.ok(!isError, content[0].text);
    assert.deepEqual(JSON.parse(content[0].text), structuredContent);
    return structuredContent;
  }

  function assertError({ isError, content }, message) {
    assert.match(content[0].text, message);
    assert.equal(isError, true);
  }

  test("the tools for servers are listed only with a config", async (t) => {
    const listed = async (at) => (await (await shimAt(t, at)).request("tools/list")).result.tools.map(({ name }) => name);
    const without = await listed(new Desk(daemon));
    assert.deepEqual((await listed(desk)).filter((name) => !without.includes(name)), ["sandy_status", "sandy_gather", "sandy_report"]);
    const flagged = { shimCommand: () => desk.user.command("sandy-mcp", ["-c", desk.path("sandy.json")]) };
    assert.deepEqual(await listed(flagged), await listed(desk));
  });

  for (const joint of "_.") {
    test(`sandy${joint}status, sandy${joint}gather and sandy${joint}report`, async (t) => {
      const shim = await shimAt(t);
      const { ok, mcp } = body(await shim.call(`sandy${joint}status`, {}));
      assert.deepEqual([ok, mcp.connected, mcp.servers[0].tools.map(({ name }) => name)], [true, ["fixture"], ALLOWED]);
      assertHas(mcp.servers[0].tools[0], { state: "ready", description: "Says it back" });
      assert.deepEqual(mcp.servers[0].tools[0].inputSchema.required, ["text"]);

      const gathered = body(await shim.call(`sandy${joint}gather`, request(MIXED)));
      assert.deepEqual(gathered.claims.map(({ text }) => text), ["high at noon", "low at six"]);
      assert.deepEqual(gathered.gaps.map(({ reason }) => reason), ["call-failed", "empty-result"]);
      assert.deepEqual([gathered.progress.at(-1), gathered.reportPath], [{ type: "done", claims: 2, gaps: 2 }, undefined]);

      const { reportPath } = body(await shim.call(`sandy${joint}report`, request(MIXED, { title: "Tides", file: "tides.html" })));
      assert.match(read(reportPath), /<title>Tides<\/title>/);
      assertHas(await desk.json(["report", "verify", reportPath]), { ok: true, claims: 2, gaps: 2 });
    });
  }

  test("a tool that is unlisted, or writes, is refused by gather, by report and in a snippet", async (t) => {
    const shim = await shimAt(t);
    const snippet = async (tool) => (await shim.call("sandy_run_sandbox", { code: `return (await require("sandy").mcp.call("fixture", "${tool}", { text: "hi" })).text` })).structuredContent;
    assert.equal((await snippet("echo")).returnValue, "hi");
    assert.match((await snippet("crash")).error, /not in the server's allowed_tools/);
    for (const name of ["sandy_gather", "sandy_report"]) await assertForbidden(body(await shim.call(name, request(FORBIDDEN))).gaps);
  });

  test("a long result is cut, and saved whole", async (t) => {
    const result = await (await shimAt(t)).call("sandy_gather", request([task("big", "huge", { mb: 1 })]));
    const { truncated, claims, resultFile } = body(result);
    assert.ok(truncated && result.content[0].text.length < 25_000);
    assert.deepEqual([claims[0].cutFromBytes, JSON.parse(read(resultFile)).claims[0].text.length], [1 << 20, 1 << 20]);
  });

  test("a bad call, an unwritable report and a missing boundary are errors, and the config is read afresh", async (t) => {
    const own = newDesk({ report_output_dir: daemon.root });
    const shim = await shimAt(t, own);
    assertError(await shim.call("sandy_gather", request([...HELLO.gather, ...HELLO.gather])), /duplicate task id "hello"/);
    assertError(await shim.call("sandy_report", request(HELLO.gather, { file: "/tmp/a.md" })), /report\.file/);
    assertError(await shim.call("sandy_status", { tool: "crash" }), /no such server or tool/);
    assertError(await shim.call("sandy_report", HELLO), /"reportError":".*Permission denied/);
    writeConfig(own, [ENTRY], { sandbox: { runtime: "docker" } });
    assertError(await shim.call("sandy_status", {}), /sandbox violation/);
    assertError(await shim.call("sandy_gather", HELLO), /sandbox violation/);
  });

  test("sandy_report_session needs no config, and writes only in the session's folder", async (t) => {
    const own = new Desk(daemon);
    const shim = await shimAt(t, own);
    const { sessionName: session } = body(await shim.call("sandy_create_session", {}));
    await shim.call("sandy_run_sandbox", { session, code: 'require("sandy").Evidence.append({ hypotheses: ["H1"], summary: "It was fog" })' });
    const { claims, reportPath } = body(await shim.call("sandy_report_session", { session, format: "html" }));
    assert.deepEqual([claims[0].text, reportPath], ["It was fog", own.path(`.sandy/${session}/report.html`)]);
    assert.match(claims[0].source.caveat, /^No successful call/);
    assertHas(await own.json(["report", "verify", reportPath]), { ok: true, claims: 1 });

    assertError(await shim.call("sandy_report_session", { session, file: "../../a.md" }), /a\.md/);
    assertError(await shim.call("sandy_report_session", { session: "no-such-session" }), /no-such-session/);
    assert.deepEqual(readdirSync(own.cwd), [".sandy"]);
  });
});
