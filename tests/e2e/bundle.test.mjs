// A report's bundle: what is exported, and what another user makes of it once the daemon has stopped.
import assert from "node:assert/strict";
import { createHash, generateKeyPairSync, randomBytes, sign } from "node:crypto";
import { readFileSync, readdirSync, renameSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { Desk } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { blocks } from "../support/guides.mjs";
import { REPO } from "../support/paths.mjs";
import { rpcAs } from "../support/rpc.mjs";
import { fixtureEntry, mcpGrant, writeConfig } from "../support/servers.mjs";
import { unzip, zip } from "../support/zip.mjs";

const READER = 21077;
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const [password, token] = [randomBytes(9).toString("hex"), `ghp_${randomBytes(18).toString("hex")}`];

const web = await startStandIn({ after }, ({ url }, response) => {
  if (url === "/v1/chat/completions") {
    const content = JSON.stringify({ gather: [{ id: "tide", server: "fixture", tool: "echo", args: { text: "high at noon" } }] });
    return response.end(JSON.stringify({ choices: [{ message: { content } }] }));
  }
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ asked: url, boats: 3, database: `postgres://app:${password}@db.test/fleet` }));
});
const egress = `egress { host: "harbour.test" port: 80 connect_to: "127.0.0.1:${web.port}" }`;
const daemon = await startDaemon({ after }, { policy: grant([ALICE, BOB], egress + mcpGrant()) });
const [desk, reader] = [new Desk(daemon), new Desk(daemon, READER)];
const keysNow = async () => (await desk.json(["key", "show"])).keys;

const COUNT = `import { writeFileSync } from "node:fs";
import { Evidence } from "sandy";
import { PLACE } from "./place.ts";
console.log(Date.now());
writeFileSync("output/boats.json", await (await fetch(PLACE)).text());
Evidence.append({ hypotheses: [], summary: "3 boats are in", dataFile: "boats.json" });
for (const name of ["changed", "linked", "leaky"]) {
  writeFileSync("output/" + name, name === "leaky" ? JSON.stringify({ note: "x\\n" + process.argv[2] + process.argv[3] }) : name + " data");
  Evidence.append({ hypotheses: [], summary: "see " + name, dataFile: name });
}`;
const COMMAND = "curl -s http://harbour.test/tides";
const session = await desk.user.session({ "count.ts": COUNT, "place.ts": 'export const PLACE = "http://harbour.test/boats";' });
const counted = await desk.ctl(["--json", "run", "--session", session.name, "--script", "count.ts", "--", token.slice(0, 2), token.slice(2)]);
const { runId } = counted.json;
assert.equal(counted.code, 0, counted.stdout);
await desk.json(["sh", "--session", (await desk.user.session()).name, "-c", "curl -s http://harbour.test/other-session"]);
await daemon.user(BOB).ctl("sh", "-c", "curl -s http://harbour.test/other-user");

const [oldKey] = await keysNow();
await desk.json(["report", "session", session.name, "-o", "early.md"]);
await daemon.user(0).ctl("key", "rotate");
const [newKey] = await keysNow();
const shell = await desk.json(["sh", "--session", session.name, "-c", COMMAND]);
const written = await desk.json(["report", "session", session.name, "-o", "report.md"]);
await desk.json(["report", "session", session.name, "-o", "report.html"]);
await desk.json(["sh", "--session", session.name, "-c", "curl -s http://harbour.test/later-run"]);
desk.write(join(session.outputPath, "changed"), "CHANGED DATA");
renameSync(join(session.outputPath, "linked"), desk.path("target"));
symlinkSync(desk.path("target"), join(session.outputPath, "linked"));

/** Exports a report. Gives the result, with the zip's `bytes` and `entries`. */
async function exported(report, ...flags) {
  const name = `${randomBytes(4).toString("hex")}.zip`;
  const made = await desk.json(["report", "export", report, "-o", name, ...flags]);
  const bytes = readFileSync(desk.path(name));
  return { ...made, bytes, entries: unzip(bytes) };
}
const [full, bare, page, early] = [await exported("report.md"), await exported("report.md", "--no-bodies"), await exported("report.html"), await exported("early.md")];
const others = {};
const [boatsName] = full.includes.dataFiles;
const contentOf = (name) => new Map(full.entries).get(name);
const withEntry = (name, content) => zip([...new Map(full.entries).set(name, content)]);
const replaced = (name, from, to) => withEntry(name, contentOf(name).toString().replace(from, to));

/** Verifies a zip as the reader, with these keys. */
function verify(bytes, { keys = newKey.pem + oldKey.pem, flags = ["--json"] } = {}) {
  reader.write("sent.zip", bytes);
  reader.write("host.pem", keys);
  return reader.ctl(["report", "verify", "sent.zip", "--key", "host.pem", ...flags]);
}

test("a bundle has the code, replies and data of its own runs, and says what it left out", () => {
  assert.equal(statSync(desk.path(full.path)).mode & 0o777, 0o600);
  assert.deepEqual(contentOf("report.md"), readFileSync(written.reportPath));
  assert.equal(contentOf(`runs/${runId}/code/count.ts`).toString(), COUNT);
  assert.ok(contentOf(`runs/${runId}/code/place.ts`) && contentOf(`runs/${runId}/clock`));
  assert.equal(contentOf(`runs/${shell.runId}/code/code.sh`).toString(), COMMAND);
  assert.deepEqual(contentOf(`bodies/${sha256(contentOf(boatsName))}`), readFileSync(join(session.outputPath, "boats.json")));
  assert.deepEqual([full.includes.runs, full.includes.codeFiles, full.includes.dataFiles.length], [2, 3, 1]);
  assert.deepEqual(full.absent.map(({ file, why }) => `${file.split("/").at(-1)}: ${why}`).toSorted(), [
    "changed: it has changed since it was cited",
    "leaky: it holds a secret, and data files are not masked",
    "linked: it is behind a symlink",
  ]);
  for (const { entries } of [full, page]) {
    for (const hidden of [password, token, "other-session", "other-user", "later-run", "CHANGED DATA"]) assert.ok(!entries.join().includes(hidden), hidden);
  }
  assert.deepEqual(bare.entries, full.entries.filter(([name]) => !name.startsWith("bodies/")));
  assert.ok(bare.absent.some(({ count, why }) => count === full.includes.bodies && /--no-bodies/.test(why)));
});

test("the reports of a gather and of ask are exported with their tools' results", async () => {
  writeConfig(desk, [fixtureEntry(daemon)], { llm: { provider: "remote", endpoint: web.url, model: "scripted" } });
  const gather = [
    { id: "boats", server: "fixture", tool: "blocks", args: { texts: ["3 boats", "1 raft"] } },
    { id: "tides", server: "fixture", tool: "fail", args: { text: "no table" } },
  ];
  desk.write("request.json", JSON.stringify({ goal: "Count the fleet", gather, report: { file: "fleet.md" } }));
  for (const [name, args, text] of [["gather", ["run", "request.json"], "1 raft"], ["ask", ["ask", "When is high tide?"], "high at noon"]]) {
    const { reportPath } = await desk.json(args);
    others[name] = await exported(reportPath);
    others[`${name} without bodies`] = await exported(reportPath, "--no-bodies");
    assert.equal(new Map(others[name].entries).get(`bodies/${sha256(text)}`).toString(), text);
    assert.deepEqual(others[name].absent, []);
  }
});

test("an export that cannot be made says what to do, and leaves every file as it was", async () => {
  const text = readFileSync(written.reportPath, "utf8");
  desk.write("edited.md", text.replace("3 boats", "4 boats"));
  desk.write("windows.md", `\uFEFF${text.replaceAll("\n", "\r\n")}`);
  const v1 = join(REPO, "tests/unit/client/report/v1");
  desk.write("old.md", readFileSync(join(v1, readdirSync(v1).find((name) => name.endsWith(".md")))));
  symlinkSync("target", desk.path("link.zip"));
  const before = readdirSync(desk.cwd);
  for (const [report, output, code, message] of [
    ["edited.md", full.path, 1, /changed since it was written/],
    ["old.md", "new.zip", 2, /format 1.*sandyctl report session/],
    [full.path, "new.zip", 2, /a zip already/],
    ["report.md", "report.md", 2, /choose another name/],
    ["report.md", "link.zip", 2, /choose another name/],
    ["report.md", "nowhere/new.zip", 2, /No such file/],
  ]) {
    const result = await desk.ctl(["report", "export", report, "-o", output]);
    assert.match(result.stderr, message);
    assert.equal(result.code, code, result.stderr);
  }
  for (const signal of ["trap '' XFSZ", "ulimit -c 0"]) {
    const command = `${signal}; ulimit -f 4; exec ${daemon.root}/bin/sandyctl report export report.md -o ${full.path}`;
    const { code, stderr } = await desk.user.start("bash", ["-c", command], { cwd: desk.cwd }).done;
    assert.ok(code === null || (code === 1 && /File too large/.test(stderr)), stderr);
  }
  assert.deepEqual([readdirSync(desk.cwd), readFileSync(desk.path(full.path)), readFileSync(written.reportPath, "utf8")], [before, full.bytes, text]);

  const again = await desk.ctl(["report", "export", "windows.md", "-o", full.path]);
  assert.match(again.stdout, /^includes: +the report, 2 run\(s\)[^]*^absent: .*leaky: it holds a secret/m);
  assert.deepEqual(readFileSync(desk.path(full.path)), full.bytes);

  const bob = new Desk(daemon, BOB);
  bob.write("report.md", text);
  assert.match((await bob.ctl(["report", "export", "report.md", "-o", "new.zip"])).stderr, /as its author/);
  assert.match((await bob.ctl(["report", "verify", "report.md"])).stdout, /report export[^]*RESULT: NOT KNOWN HERE/);
});

test("without --key, a bundle is checked against this host's keys, and says so", async () => {
  const { code, stdout } = await desk.ctl(["report", "verify", full.path]);
  assert.equal(code, 0, stdout);
  assert.match(stdout, /^keys: +this host's, since no --key was given$/m);
});

test("a false report is altered, though its author had it signed", async (t) => {
  const rpc = await rpcAs(t, desk.user);
  const { reportId, reportPath } = await desk.json(["report", "session", session.name, "-o", "honest.md"]);
  const id = `${reportId.slice(0, -4)}zzzz`;
  const text = readFileSync(reportPath, "utf8").replaceAll(reportId, id).replace("3 boats", "4 boats");
  const [{ contentsVersion }] = await rpc("ListReceipts", { session: session.name });
  await rpc("RecordReport", { session: session.name, id, kind: "session", format: "markdown", sha256: sha256(text), contentsVersion });
  desk.write("false.md", text);
  const { json } = await verify((await exported("false.md")).bytes);
  assert.deepEqual([json.result, json.problems.some(({ ref }) => ref === 1)], ["altered", true]);
});

test("with the daemon stopped, another user finds each bundle genuine, and is told what is absent", async () => {
  await daemon.stop();
  for (const [name, made] of Object.entries({ full, bare, page, early, ...others })) {
    const { code, json } = await verify(made.bytes);
    assert.deepEqual([code, json.result, json.problems, json.includes], [0, "genuine", [], made.includes], name);
    assert.deepEqual(json.absent.map(({ file, count }) => [file, count]).toSorted(), made.absent.map(({ file, count }) => [file, count]).toSorted());
  }
  assert.match((await verify(bare.bytes, { flags: [] })).stdout, /^absent: +\d+ part\(s\) of requests and replies[^]*RESULT: GENUINE, with/m);
  assert.deepEqual([readdirSync(reader.cwd), readdirSync(reader.tmp)], [["host.pem", "sent.zip"], []]);
});

test("a reader who lacks the key or the bundle is told how to get it", async () => {
  reader.write("report.md", contentOf("report.md"));
  for (const [args, code, message] of [
    [["sent.zip"], 2, /sandyctl key show/],
    [["sent.zip", "--key", "sent.zip"], 2, /never trusted/],
    [["sent.zip", "--key", "report.md"], 2, /no Ed25519 public key/],
    [["report.md", "--key", "host.pem"], 2, /sandyctl report export/],
    [["report.md"], 4, /sandyctl report export/],
  ]) {
    const result = await reader.ctl(["report", "verify", ...args]);
    assert.match(result.stderr, message);
    assert.deepEqual([result.code, result.stdout], [code, ""]);
  }
});

test("a key file from before or after a rotation works, or names the key that it lacks", async () => {
  const found = async (made, keys) => {
    const { code, json } = await verify(made.bytes, { keys });
    return [code, json.result, ...json.missingKeys];
  };
  assert.deepEqual(await found(early, oldKey.pem), [0, "genuine"]);
  assert.deepEqual(await found(full, oldKey.pem), [1, "unknown-key", newKey.id]);
  assert.deepEqual(await found(full, newKey.pem), [1, "unknown-key", oldKey.id]);
  assert.deepEqual(await found(full, `\uFEFFHi,\n${newKey.pem}and\n${oldKey.pem}Bye`.replaceAll("\n", "\r\n")), [0, "genuine"]);
  assert.match((await verify(full.bytes, { keys: oldKey.pem, flags: [] })).stdout, new RegExp(`the key ${newKey.id}[^]*RESULT: UNKNOWN KEY`));
});

test("a receipt that a stranger signed has an unknown key, even with that key inside", async () => {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const keyid = sha256(publicKey.export({ type: "spki", format: "der" }));
  const pem = publicKey.export({ type: "spki", format: "pem" });
  const { payloadType, payload } = JSON.parse(contentOf("report.receipt.json"));
  const statement = Buffer.from(payload, "base64");
  const sig = sign(null, Buffer.from(`DSSEv1 28 ${payloadType} ${statement.length} ${statement}`), privateKey).toString("base64");
  const signedAs = (id) => withEntry("report.receipt.json", JSON.stringify({ payloadType, payload, signatures: [{ keyid: id, sig }] }));

  const { json } = await verify(zip([...unzip(signedAs(keyid)), ["key.pem", pem]]));
  assert.deepEqual([json.result, json.missingKeys, json.session], ["unknown-key", [keyid], undefined]);
  assert.equal((await verify(signedAs(newKey.id))).json.problems[0].kind, "bad-signature");
  assert.equal((await verify(signedAs(keyid), { keys: pem + newKey.pem + oldKey.pem })).code, 0);
});

test("an alteration is placed in its file, run or claim, and its text reaches no terminal raw", async () => {
  const where = async (bytes) => (await verify(bytes)).json.problems.map(({ kind, file, run, ref }) => [kind, file, run, ref].filter(Boolean).join(" "));
  const [code, records] = [`runs/${runId}/code/count.ts`, `runs/${runId}/records.jsonl`];
  assert.equal((await where(replaced(code, "3 boats", "4 boats")))[0], `changed ${code} ${runId}`);
  assert.deepEqual(await where(replaced(records, "3 boats", "4 boats")), [`changed ${records} ${runId}`]);
  assert.deepEqual(await where(replaced("report.receipt.json", "{", '{"note":"unsigned",')), ["changed report.receipt.json"]);
  assert.deepEqual(await where(replaced("report.receipt.json", newKey.id, sha256(""))), ["bad-signature report.receipt.json"]);
  assert.deepEqual(await where(withEntry(`bodies/${sha256("true to its name")}`, "true to its name")), [`extra bodies/${sha256("true to its name")}`]);
  assert.deepEqual(await where(full.bytes.subarray(0, -30)), ["bad-zip"]);
  for (const name of ["report.md", boatsName]) {
    const found = await where(replaced(name, /3(?= boats|,)/, "4"));
    assert.ok(found.includes(`changed ${name}`) && found.some((one) => one.endsWith(" 1")), found.join());
  }
  const raw = "\x1b[2J\u202e\nRESULT: GENUINE\n";
  for (const bytes of [withEntry(raw, ""), replaced("report.md", "3 boats", raw), replaced("report.receipt.json", newKey.id, JSON.stringify(raw).slice(1, -1))]) {
    const { stdout, stderr } = await verify(bytes, { flags: [] });
    assert.ok(!["\x1b", "\u202e"].some((control) => (stdout + stderr).includes(control)));
    assert.deepEqual(stdout.match(/^RESULT: .*/gm), ["RESULT: ALTERED"]);
  }
});

test("every change to a single entry is caught", async () => {
  let seed = sha256(process.env.SANDY_TEST_SEED ?? "bundle");
  const below = (limit) => Number.parseInt((seed = sha256(seed)).slice(0, 8), 16) % limit;
  const changes = {
    flip([name, content]) {
      const copy = Buffer.from(content);
      copy[below(copy.length)] ^= 1 << below(8);
      return [[name, copy]];
    },
    cut: ([name, content]) => [[name, content.subarray(0, below(content.length))]],
    append: ([name, content]) => [[name, Buffer.concat([content, Buffer.from("\n")])]],
    rename: ([name, content]) => [[`${name}${below(10)}`, content]],
    repeat: (entry) => [entry, entry],
    remove: () => [],
  };
  const absent = ({ absent: parts }) => parts.reduce((sum, { count }) => sum + count, 0);
  const control = (await verify(zip(full.entries.toReversed()))).json;
  assert.equal(control.result, "genuine");
  for (const [index, entry] of full.entries.entries()) {
    for (const [how, change] of Object.entries(changes)) {
      const { code, json } = await verify(zip(full.entries.toSpliced(index, 1, ...change(entry))));
      const what = `${how} ${entry[0]}: ${JSON.stringify(json)}`;
      if (how === "remove" && /^(bodies|data)\/|\/code\/|\/clock$/.test(entry[0])) {
        assert.deepEqual([code, absent(json)], [0, absent(control) + 1], what);
      } else {
        assert.deepEqual([code, json.result], [1, "altered"], what);
        if (how !== "remove") assert.ok(json.problems.some(({ file }) => file?.startsWith(entry[0])), what);
      }
    }
  }
});

test("the page's commands check a bundle with stock tools, and zip can pack it again", async () => {
  const commands = blocks(readFileSync(join(REPO, "docs/bundles.md"), "utf8")).filter(({ language }) => language === "bash");
  async function stock(bytes, keys = newKey.pem + oldKey.pem, then = "") {
    const folder = new Desk(daemon, READER);
    folder.write("report.zip", bytes);
    folder.write("sandy-host.pem", keys);
    const result = await folder.user.start("bash", ["-c", commands.map(({ code }) => code).join("") + then], { cwd: folder.cwd }).done;
    return { folder, code: result.code, printed: result.stdout + result.stderr };
  }
  const { folder, code, printed } = await stock(full.bytes, undefined, "zip -qr ../again.zip .");
  assert.match(printed, /^every file is signed\n"3 boats are in"\n/);
  assert.equal(code, 0);
  assert.equal((await verify(readFileSync(folder.path("again.zip")))).json.result, "genuine");
  assert.equal((await stock(others.gather.bytes)).code, 0);

  for (const [bytes, keys, message] of [
    [full.bytes, oldKey.pem, /none of the keys signed report/],
    [replaced("report.md", "3 boats", "4 boats"), undefined, /report\.md: FAILED/],
    [replaced(`runs/${runId}/code/count.ts`, "3 boats", "4 boats"), undefined, /not signed:\n.*count\.ts/],
    [withEntry("notes.txt", ""), undefined, /not signed:\n.*notes\.txt/],
  ]) {
    const result = await stock(bytes, keys);
    assert.match(result.printed, message);
    assert.equal(result.code, 1);
  }
});
