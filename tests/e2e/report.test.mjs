// sandyctl report: a session's report, and verifying reports of both kinds against real receipts.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startStandIn } from "../support/aws.mjs";
import { ChangeDesk, DANA, approve, callWrite, post, startFlags } from "../support/change-desk.mjs";
import { Desk, Shim } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";
import { rpcAs } from "../support/rpc.mjs";
import { fixtureEntry, mcpGrant, writeConfig } from "../support/servers.mjs";
import { runnerFor } from "../support/snippets.mjs";

const OPERATORS = 21501;
const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const read = (path) => readFileSync(path, "utf8");

const api = await startStandIn({ after }, ({ url }, response) => response.writeHead(url === "/boats" ? 200 : 503).end("[3]"));
const egress = `egress { host: "harbour.test" port: 80 connect_to: "127.0.0.1:${api.port}" }`;
const daemon = await startDaemon({ after }, { policy: `operators: "${OPERATORS}"\n${grant([ALICE, BOB], egress + mcpGrant())}` });
const desk = new Desk(daemon);
const { snippet } = await runnerFor({ after }, desk.user);

const COUNT = `
  import { writeFileSync } from "node:fs";
  import { Evidence } from "sandy";
  let body = "";
  for (const path of ["tides", "boats", "boats"]) body = await (await fetch("http://harbour.test/" + path)).text();
  await fetch("http://harbour.test/boats", { method: "DELETE" });
  writeFileSync("output/boats.json", body);
  writeFileSync("output/hypotheses.json", JSON.stringify({
    investigation: "Why is the fleet late?",
    hypotheses: [{ id: "H1", statement: "Boats are missing", status: "confirmed" }],
  }));
  Evidence.append({ hypotheses: ["H1"], summary: "3 boats are in", dataFile: "boats.json" });`;
const session = await desk.user.session({ "count.ts": COUNT });
const counted = await desk.user.runScript(session, "count.ts");
const guessed = await snippet(`require("sandy").Evidence.append({ hypotheses: [], summary: "It was fog\\n## Gaps" }); throw 1;`, { session });

const report = (...flags) => desk.ctl(["report", "session", session.name, ...flags]);
async function verify(path, user = desk.user) {
  const { code, json } = await user.ctl("report", "verify", path, "--json");
  return [code, ...json.problems.map(({ kind, ref }) => (ref ? `${kind} ${ref}` : kind))];
}

writeConfig(desk, [fixtureEntry(daemon)]);
async function gather(file) {
  const tasks = [
    { id: "boats", server: "fixture", tool: "blocks", args: { texts: ["3 boats", "1 raft\n[^1]: www.a.test"] } },
    { id: "tides", server: "fixture", tool: "fail", args: { text: "no table\nat line 2" } },
    { id: "nets", server: "fixture", tool: "unlisted" },
  ];
  desk.write("request.json", JSON.stringify({ goal: "Count the fleet", gather: tasks, report: { file, summary: "All is well" } }));
  return (await desk.json(["run", "request.json"])).reportPath;
}

test("a session's report ties each entry to its run, script, data and calls", async () => {
  const { code, json } = await report("--json");
  assert.equal(code, 0);
  assert.equal(json.reportPath, join(session.directory, "report.md"));
  const [backed, bare] = json.claims;
  const { run, scriptSha256, dataSha256, calls, caveat } = backed.source;
  assert.deepEqual(
    [backed.text, run, scriptSha256, dataSha256, calls, caveat],
    ["3 boats are in", counted.runId, sha256(COUNT), sha256("[3]"), [{ action: "GET harbour.test:80/boats", count: 2 }], undefined],
  );
  assert.equal(bare.source.run, guessed.id);
  assert.match(bare.source.caveat, /^No successful call/);
  assert.deepEqual(json.gaps.map(({ action, reason }) => `${reason} ${action}`), [
    "run-failed (snippet)",
    "call-failed GET harbour.test:80/tides",
    "call-refused DELETE harbour.test:80/boats",
  ]);
  assert.deepEqual(json.notes, []);

  const text = read(json.reportPath);
  assert.deepEqual(text.match(/^##? .*/gm), ["# Why is the fleet late?", "## Hypotheses", "## Findings", "## Changes", "## Gaps", "## Code and calls", "## Provenance"]);
  assert.match(text, /`H1` \(confirmed\): Boats are missing — evidence: \[\[1\]\]\(#finding-1\)/);
  const { data } = daemon.audit().findLast(({ type }) => type === "report");
  assert.deepEqual([data.id, data.sha256, data.claims[0]], [json.reportId, sha256(text), `${backed.source.seq}:${sha256(backed.text)}`]);
});

test("a script's calls to MCP tools are among its sources and gaps", async () => {
  const own = await desk.user.session({
    "ask.ts": `import { Evidence, mcp } from "sandy";
      await mcp.call("fixture", "echo", { text: "3" });
      await mcp.call("fixture", "unlisted").catch(() => {});
      Evidence.append({ hypotheses: [], summary: "3 boats" });`,
  });
  await desk.json(["run", "--session", own.name, "--script", "ask.ts"]);
  const { claims, gaps, reportPath } = await desk.json(["report", "session", own.name]);
  assert.deepEqual(claims[0].source.calls, [{ action: "fixture/echo", count: 1 }]);
  assert.deepEqual(gaps.map(({ action }) => action), ["fixture/unlisted"]);
  assert.deepEqual(await verify(reportPath), [0]);
});

test("claims come from the receipts, whatever becomes of the files, and only from this session of its name", async () => {
  const first = await desk.json(["session", "create", "twice-used"]);
  await snippet(
    `const fs = require("fs");
    fs.writeFileSync("output/a.json", "1");
    require("sandy").Evidence.append({ hypotheses: [], summary: "true", dataFile: "a.json" });
    fs.writeFileSync("output/a.json", "2");
    fs.writeFileSync("output/evidence.jsonl", '{"id":"x","summary":"forged"}');`,
    { session: first },
  );
  const made = await desk.json(["report", "session", "twice-used", "-o", "first.md"]);
  assert.deepEqual(made.claims.map(({ text, source }) => [text, source.dataChanged]), [["true", true]]);
  assert.match(made.notes[0], /evidence.jsonl has 1 entry that the receipts lack/);

  await desk.json(["session", "delete", "twice-used"]);
  await desk.json(["session", "create", "twice-used"]);
  const empty = await desk.json(["report", "session", "twice-used"]);
  assert.match(read(empty.reportPath), /\*\*No data could be retrieved\.\*\*/);
  for (const { reportPath } of [made, empty]) assert.deepEqual(await verify(reportPath), [0]);
});

test("a finding about an earlier run's file shows that run, and one about an outside file says so", async () => {
  const later = await desk.user.session();
  const sh = async (command) => (await desk.user.ctl("sh", "--json", "--session", later.name, "-c", command)).json;
  const fetched = await sh("curl -so boats.json http://harbour.test/boats");
  await sleep(20);
  desk.user.write(join(later.outputPath, "typed.txt"), "by hand");
  await sleep(30);
  await sh("echo 1 >own.txt; for file in boats.json typed.txt own.txt; do sandy evidence --data-file $file --summary $file; done");
  const { json } = await desk.user.ctl("report", "session", later.name, "--json");
  assert.deepEqual(json.claims.map(({ source }) => source.dataRun), [fetched.runId, undefined, undefined]);
  const [, boats, typed, own] = read(json.reportPath).split(/^#### Finding \d|^## Changes/m);
  assert.match(boats, new RegExp(`written earlier.*${fetched.runId}`));
  assert.doesNotMatch(boats, /No successful call/);
  assert.match(typed, /Data from outside/);
  assert.doesNotMatch(own, /Data from outside|written earlier/);
  assert.match(read(json.reportPath), /curl -so boats\.json[^]*harbour\.test/);
  assert.deepEqual(await verify(json.reportPath), [0]);
});

test("a report replaces nothing, and one that cannot be written says so", async () => {
  desk.write("out/kept.html", "mine");
  symlinkSync("target", desk.path("out/kept-2.html"));
  const { stdout } = await report("-o", "out/kept.html", "--title", "A <b>title");
  assert.match(stdout, /^note: kept\.html exists and was kept; this report is kept-3\.html\nreport: .*\/out\/kept-3\.html\n$/m);
  assert.deepEqual(readdirSync(desk.path("out")), ["kept-2.html", "kept-3.html", "kept.html"]);
  assert.equal(read(desk.path("out/kept.html")), "mine");
  assert.match(read(desk.path("out/kept-3.html")), /<title>A &lt;b&gt;title<\/title>/);

  const recorded = daemon.audit().length;
  for (const path of [join(daemon.root, "a.md"), "out/kept.html/a.md"]) {
    const failed = await report("-o", path);
    assert.equal(failed.code, 1);
    assert.match(failed.stdout, /^report: NOT WRITTEN — cannot write .*(Permission denied|Not a directory)$/m);
  }
  assert.equal(daemon.audit().length, recorded);

  for (const flags of [["-o", "a.pdf"], ["--format", "pdf"], ["-o", "a.md", "--format", "html"]]) {
    assert.equal((await report(...flags)).code, 2, flags.join(" "));
  }
  assert.ok(!existsSync(desk.path("a.md")));
  assert.equal((await desk.ctl(["report", "session", "no-such-session"])).code, 2);
});

for (const extension of ["md", "html"]) {
  test(`verify names what was changed in a .${extension} report of either kind`, async () => {
    const ofSession = (await report("--json", "-o", `new/folder/a.${extension}`)).json.reportPath;
    for (const [path, gap] of [[ofSession, "call failed"], [await gather(`a.${extension}`), "fixture/unlisted"]]) {
      const text = read(path);
      const edited = (changed) => (desk.write("edited", changed), verify(desk.path("edited")));
      const without = (part) => text.replace(new RegExp(`^.*${part}.*\n`, "m"), "");
      assert.deepEqual(await verify(path), [0]);
      assert.deepEqual(await edited(`\uFEFF${text.replaceAll("\n", "\r\n")}`), [0]);
      assert.deepEqual(await edited(text.replace("3 boats", "4 boats")), [1, "claim-altered 1", "file-changed"]);
      assert.deepEqual(await edited(without("3 boats")), [1, "claim-dropped 1", "file-changed"]);
      assert.deepEqual(await edited(without(gap)), [1, "gap-dropped", "file-changed"]);
    }
  });
}

test("a forgery fails though its author records it", async () => {
  const text = read(await gather("honest.md"));
  const { session: id, data } = daemon.audit().findLast(({ type }) => type === "report");
  const forgery = text.replace(data.id, "forged").replace("3 boats", "4 boats");
  const claims = data.claims.map((claim) => claim.replace(sha256("3 boats"), sha256("4 boats")).split(":"));
  const rpc = await rpcAs({ after }, desk.user);
  const [{ contentsVersion }] = await rpc("ListReceipts", { session: id });
  await rpc("RecordReport", { ...data, contentsVersion, session: id, id: "forged", sha256: sha256(forgery), claims: claims.map(([seq, hash]) => ({ seq, sha256: hash })) });
  desk.write("forged.md", forgery);
  assert.deepEqual(await verify(desk.path("forged.md")), [1, "claim-altered 1"]);
  assert.match((await desk.ctl(["report", "verify", "forged.md"])).stdout, /^✗ claim 1 \(audit seq \d+\) was altered; it now reads "4 boats"\nRESULT: FAILED\n$/m);
});

test("what is no report exits 2", async () => {
  desk.write("notes.md", "# Notes\n");
  for (const path of ["notes.md", "missing.md", "."]) {
    const { code, stderr } = await desk.ctl(["report", "verify", path]);
    assert.equal(code, 2);
    assert.ok(stderr.includes(path), stderr);
  }
});

test("a report verifies for its author, and in part for operators", async () => {
  const path = join(daemon.root, "shared.md");
  writeFileSync(path, read((await report("--json")).json.reportPath), { mode: 0o644 });
  assert.deepEqual(await verify(path, daemon.user(BOB)), [1, "not-recorded"]);
  const { code, json } = await daemon.user(21009, [OPERATORS]).ctl("report", "verify", path, "--json");
  assert.equal(code, 0);
  assert.match(json.unchecked.join("\n"), /^the code of findings 1, 2: only the run's owner.*\nthe data of finding 1: it is in another user's folder$/);
});

test("replaced code is still shown, an overwritten data file fails, and a deleted session still verifies", async () => {
  const script = (count) => `echo ${count} >count.txt; sandy evidence --data-file count.txt --summary "$(cat count.txt) boats"`;
  const own = await desk.user.session({ "count.sh": script(3) });
  const write = async () => (await desk.json(["report", "session", own.name, "-o", "counted.html"])).reportPath;
  await desk.user.runScript(own, "count.sh");
  const first = await write();
  assert.deepEqual(await verify(first), [0]);

  desk.write(join(own.scriptsPath, "count.sh"), script(4));
  await desk.user.runScript(own, "count.sh");
  assert.deepEqual(await verify(first), [1, "data-changed 1"]);
  const second = await write();
  assert.match(read(second), /3 boats[^]*Data file changed[^]*echo 3[^]*4 boats[^]*<pre>4<\/pre>[^]*echo 4/);
  assert.deepEqual(await verify(second), [0]);

  await desk.json(["session", "delete", own.name]);
  assert.match((await desk.ctl(["report", "verify", second])).stdout, /^unchecked: +the code of findings 1, 2: its session was deleted$[^]*RESULT: OK/m);
});

test("a finding is withdrawn by command or by tool, and earlier reports say so when verified", async (t) => {
  const { name } = await desk.user.session();
  await desk.json(["sh", "--session", name, "-c", "for word in fog ice tide; do sandy evidence --summary $word; done"]);
  const before = await desk.json(["report", "session", name]);
  for (const args of [["4", "--reason", "x"], ["1"], ["1", "--reason", " "]]) {
    assert.equal((await desk.ctl(["report", "withdraw", name, ...args])).code, 2, args.join(" "));
  }
  assert.equal((await desk.json(["report", "withdraw", name, before.claims[0].source.id, "--reason", "It was smoke"])).text, "fog");

  const shim = new Shim(t, desk);
  await shim.initialize();
  const { structuredContent: made } = await shim.call("sandy_report_session", { session: name, withdraw: [{ finding: 2, reason: "It is June" }] });
  assert.deepEqual(made.claims.map(({ ref }) => ref), [3]);
  assert.deepEqual(made.withdrawn.map(({ ref, reason }) => [ref, reason]), [[1, "It was smoke"], [2, "It is June"]]);
  assert.match(read(made.reportPath), /1 finding \(and 2 withdrawn\)[^]*\*\*Withdrawn\*\*.*It was smoke\n\n~~fog~~/);
  assert.deepEqual(await verify(made.reportPath), [0]);
  assert.deepEqual((await desk.json(["report", "verify", before.reportPath])).laterWithdrawals, [1, 2]);
});

test("a run that has not ended is a gap, and the report still verifies when it has", async () => {
  const own = await desk.user.session({ "slow.sh": "sandy evidence --summary late; until [ -e go ]; do sleep 0.05; done" });
  const running = desk.user.startScript(own, "slow.sh");
  await waitFor("its evidence", () => existsSync(join(own.outputPath, "evidence.jsonl")));
  const { claims, gaps, reportPath } = await desk.json(["report", "session", own.name]);
  assert.deepEqual([claims, gaps.map(({ reason }) => reason)], [[], ["run-unfinished"]]);
  desk.write(join(own.outputPath, "go"), "");
  await running.done;
  assert.equal((await desk.json(["report", "verify", reportPath])).laterEntries, 1);
});

test("Changes has each write, with who asked, who approved, what was sent and how it ended", async (t) => {
  const flags = await startFlags(t);
  const host = await startDaemon(t, { policy: grant(ALICE, flags.rules()) });
  const alice = new ChangeDesk(host, ALICE);
  const { name } = await alice.json(["session", "create"]);
  const fix = post("mode=off") + post("vanish") + callWrite("restart");
  for (const { id } of (await alice.sh(fix, "--session", name)).approvals) await approve(host.user(DANA), id);
  await alice.sh(`${fix} ${post("unapproved")}`, "--session", name);
  await host.reload(grant(ALICE, flags.egress('methods: "POST"')));
  await alice.sh(post("granted"), "--session", name);

  const { changes, gaps, reportPath } = await alice.json(["report", "session", name]);
  assert.deepEqual(changes.map(({ action, outcome, approvedBy }) => [action, outcome, approvedBy]), [
    ["POST flags.test:80/set", "applied", [`${DANA}`]],
    ["POST flags.test:80/set", "unknown", [`${DANA}`]],
    ["fixture/write", "applied", [`${DANA}`]],
    ["POST flags.test:80/set", "applied", undefined],
  ]);
  assert.deepEqual(gaps.map(({ reason }) => reason), ["call-refused"]);
  assert.match(read(reportPath), new RegExp(`Asked for by ${ALICE}.*Approved by ${DANA}[^]*mode=off[^]*vanish[^]*restart[^]*without an approval[^]*granted`));
  assert.deepEqual(await verify(reportPath, alice.user), [0]);
});
