// sandyctl sh, and .sh and .py scripts, apart from what they do on the network.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { chmodSync, chownSync, existsSync, mkdirSync, readFileSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { Desk } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";
import { fixtureEntry, mcpGrant, writeConfig } from "../support/servers.mjs";
import { assertHas } from "../support/workbench.mjs";

const policy = grant(ALICE, `${mcpGrant()} limits { pids: 64 }`) + grant(BOB, "languages: [TYPESCRIPT, PYTHON]");
const daemon = await startDaemon({ after }, { policy });
const desk = new Desk(daemon);
writeConfig(desk, [fixtureEntry(daemon, { max_concurrent_calls: 4 })]);

const sh = (command, ...flags) => desk.ctl(["sh", ...flags, "-c", command]);
const sha256 = (data) => createHash("sha256").update(data).digest("hex");
const recordsOf = (type, runId) => daemon.audit().filter((record) => record.type === type && record.run === runId);

function script(name, source, ...flags) {
  desk.write(name, source);
  return desk.ctl(["run", "--script", name, ...flags]);
}

test("stdout, stderr and the exit code are the command's", async () => {
  assertHas(await sh("printf '[--> a\\n\\n\\033[1m b  '; echo c >&2; exit 42"), { code: 42, stdout: "[--> a\n\n\x1b[1m b  ", stderr: "c\n" });
  assertHas(await sh("kill -TERM $$"), { code: 143 });
  assertHas(await sh("cat; echo stdin is empty"), { code: 0, stdout: "stdin is empty\n" });
});

test("binary output arrives unchanged", async () => {
  const inside = "head -c 3000000 /dev/urandom | tee /tmp/data; sha256sum </tmp/data >&2";
  const piped = await desk.user.start("/bin/sh", ["-c", '"$0" sh -c "$1" | sha256sum', join(daemon.root, "bin/sandyctl"), inside]).done;
  assert.match(piped.stdout, /^[0-9a-f]{64}/);
  assert.equal(piped.stdout, piped.stderr);
});

test("words after -- stay words", async () => {
  const words = ["a b", "$(id)", "it's", "", "*", "-c", "~", "a\nb", "é", "{x,y}", "#", "A=1"];
  assertHas(await desk.ctl(["sh", "--", "printf", "<%s>", ...words]), { code: 0, stdout: words.map((word) => `<${word}>`).join("") });
  assertHas(await desk.ctl(["sh", "-c", 'echo "$2|$1"', "--", "a b", "$c"]), { stdout: "$c|a b\n" });
});

test("everyday commands work without complaint", async () => {
  const command = `set -e; mkdir -p a/b; echo x >a/b/f; sed -i s/x/y/ a/b/f; cp -r a c; cp -p a/b/f g; mv c ~/d; ls -lR . >/dev/null
    tar czf t.tgz a; tar xzf t.tgz -C /tmp; diff <(cat g) /tmp/a/b/f; seq 3 | xargs -P2 -n1 echo | sort -r | awk '{ n += $1 } END { print n }'
    timeout 0.1 sleep 60 || echo $?; date -ud @0 +%F; find . -name f; whoami; yes | head -1; cat <<<"done"`;
  const { name } = await desk.json(["session", "create"]);
  assertHas(await sh(command, "--session", name), { code: 0, stdout: "6\n124\n1970-01-01\n./a/b/f\nsandy\ny\ndone\n", stderr: "" });
});

test("with no session nothing is kept, and with one the command works in its output folder", async () => {
  const before = readdirSync(desk.cwd, { recursive: true });
  assertHas(await sh("pwd; echo x >file; ls"), { stdout: "/tmp\nfile\n" });
  assertHas(await sh("ls"), { stdout: "" });
  assert.deepEqual(readdirSync(desk.cwd, { recursive: true }), before);

  const { name, outputPath } = await desk.json(["session", "create"]);
  await sh("echo kept >file", "--session", name);
  assertHas(await sh('cat "$SANDY_OUTPUT/file"', "--session", name), { stdout: "kept\n" });
  assert.equal(readFileSync(join(outputPath, "file"), "utf8"), "kept\n");
});

test("background jobs end with the command, and those that have ended are reaped", async () => {
  assertHas(await sh("sleep 600 & echo left"), { code: 0, stdout: "left\n", stderr: "sandy: background jobs were killed; end with `wait` to let them finish\n" });
  assertHas(await sh("exec > >(sleep 0.1; sort); echo b; echo a"), { code: 0, stdout: "a\nb\n", stderr: "" });
  assertHas(await sh("for i in {1..200}; do (true &) | cat; done; echo all"), { code: 0, stdout: "all\n", stderr: "" });
});

test("a timeout keeps what was printed, and an async command can be followed and cancelled", async () => {
  const python = await script("slow.py", 'import time\nprint("so far")\ntime.sleep(600)', "--timeout", "3");
  assertHas(python, { code: 124, stdout: "so far\n" });
  const id = (await sh("echo so far; sleep 600", "--async")).stdout.trim();
  await waitFor("its output", async () => (await desk.json(["exec", "status", id])).output === "so far\n");
  await desk.json(["exec", "cancel", id]);
  assertHas(await desk.json(["exec", "status", id]), { state: "cancelled" });
});

test("a bad command is refused with the reason", async () => {
  assertHas(await desk.ctl(["sh"]), { code: 2 });
  const long = await sh(`#${"x".repeat(125_000)}`);
  assert.deepEqual([long.code, /limit of 122880 bytes; run it as a \.sh file/.test(long.stderr)], [2, true], long.stderr);
  assertHas(await sh(`#${"x".repeat(122_000)}`), { code: 0 });
  assert.match((await script("notes.txt", "echo")).stderr, /must end in \.ts, \.py or \.sh/);
});

test("a missing program or module says how to get it", async () => {
  const missing = await sh("no-such-tool; PATH=/nowhere; kubectl get pods");
  assert.equal(missing.code, 127);
  assert.match(missing.stderr, /^no-such-tool: command not found; .*tools\.prefixes.*\nkubectl: command not found; .*apt install kubernetes-client/);
  const module = await script("needs.py", "import no_such_module");
  assert.match(module.stderr, /ModuleNotFoundError.*\nsandy: a sandbox cannot install no_such_module\. An operator can/);
});

test("scripts get their arguments and neighbours, and fail as their interpreters do", async () => {
  desk.write("lib/__init__.py", "");
  desk.write("lib/numbers.py", "from .base import BASE\ndef twice(n): return BASE * n");
  desk.write("lib/base.py", "BASE = 2");
  const source = `import sys
from lib import numbers as n
unclosed = open("kept", "w")
unclosed.write("all of it")
def fail(): raise ValueError("é")
print(__name__, sys.argv[1:], n.twice(21))
fail()`;
  const python = (await script("main.py", source, "--json", "--", "a b")).json;
  assertHas(python, { outcome: "script_error", exitCode: 1 });
  assert.match(python.output, /__main__ \['a b'\] 42\n/);
  assert.match(python.output, /Traceback.*\n.*File "\/workspace\/scripts\/main.py", line 7[^]*ValueError: é\n/);
  assert.doesNotMatch(python.output, /_runner/);
  assert.equal(readFileSync(desk.path(`.sandy/${python.sessionName}/output/kept`), "utf8"), "all of it");
  assertHas(await script("exit.py", "raise SystemExit(9)"), { code: 9 });
  assert.match((await script("broken.py", "print(1)\nif")).stderr, /line 2[^]*SyntaxError/);

  desk.write("lib/twice.sh", "twice() { echo $((2 * $1)); }");
  assertHas(await script("main.sh", 'source "$(dirname "$0")/lib/twice.sh"; twice "$1"; exit 5', "--", "21"), { code: 5, stdout: "42\n" });
});

test("a script that was saved on Windows works like any other", async () => {
  assertHas(await script("windows.sh", '\uFEFF#!/bin/bash\r\nif true; then\r\n  echo "é"\r\nfi\r\n'), { code: 0, stdout: "é\n" });
  assertHas(await script("windows.py", '\uFEFFif True:\r\n    print("é")\r\n'), { code: 0, stdout: "é\n" });
  for (const name of ["wide.sh", "wide.py"]) {
    const wide = await script(name, Buffer.from("\uFEFFecho", "utf16le"));
    assert.deepEqual([wide.code, /is UTF-16; save it as UTF-8/.test(wide.stderr)], [2, true], wide.stderr);
  }
});

test("the shell and Python report progress outside their stdout, and record evidence", async () => {
  const { name, outputPath } = await desk.json(["session", "create"]);
  const command = `echo "<$(sandy progress step $'one\\n2')>"; mkdir data; cd data; echo 42 >n
    sandy evidence --hypothesis H1 --hypothesis=H2 --summary 'it is "42"' --data-file n >/dev/null
    python3 -c 'import sandy; sandy.progress("two"); print(sandy.Evidence.append(summary="again", data_file="data/n")["dataFile"])'`;
  const { stdout, stderr } = await sh(command, "--session", name);
  assert.equal(stdout, "<>\ndata/n\n");
  assert.equal(stderr, '[--> step one 2\n[--> evidence[H1,H2] data/n — it is "42"\n[--> two\n[--> evidence[] data/n — again\n');
  const ledger = readFileSync(join(outputPath, "evidence.jsonl"), "utf8").trim().split("\n").map((line) => JSON.parse(line));
  const recorded = daemon.audit().filter(({ type, session }) => type === "evidence" && session === name).map(({ data }) => data);
  assert.deepEqual(recorded.map(({ id, dataSha256 }) => [id, dataSha256]), ledger.map(({ id }) => [id, sha256("42\n")]));
  assertHas(ledger[0], { hypotheses: ["H1", "H2"], summary: 'it is "42"', dataFile: "data/n" });

  assert.match((await sh("sandy evidence --summary x")).stderr, /no output folder\. Pass `session`/);
  assert.match((await sh("sandy evidence --summary x --data-file /etc/passwd", "--session", name)).stderr, /not inside the output folder/);
  assert.match((await sh("sandy evidence --sumary x", "--session", name)).stderr, /unknown option "--sumary"/);
});

test("the shell and Python call hosted tools, many at once", async () => {
  const command = `seq 20 | xargs -P12 -I{} sandy mcp call fixture echo '{"text": "n{}"}' | sort -V | paste -sd' '
    echo '{"result": {"content": [], "structuredContent": {"id": "#1234567890123456789012#"}}}' | sandy mcp call fixture result -
    sandy mcp call fixture fail; echo $?; sandy mcp call fixture echo '[1]'; echo $?`;
  const { json } = await sh(command, "--json");
  const lines = json.output.split("\n");
  assert.deepEqual(lines.filter((line) => /^\d$/.test(line)), ["1", "2"]);
  assert.equal(lines[0], Array.from({ length: 20 }, (_, i) => `n${i + 1}`).join(" "));
  assert.match(json.output, /"id":1234567890123456789012\}/);
  assert.match(json.output, /sandy: mcp\.call fixture\/fail: .*it went wrong/);
  assert.equal(recordsOf("mcp_call", json.runId).length, 22);

  const source = `from sandy import SandyError, mcp
print(mcp.call("fixture", "echo", {"text": "é"}).text)
print(mcp.call("fixture", "result", {"result": {"content": [], "structuredContent": {"n": 4}}}).structured_content)
try:
    mcp.call("fixture", "absent")
except SandyError as error:
    print(str(error).split(":")[0])`;
  assertHas(await script("calls.py", source), { code: 0, stdout: "é\n{'n': 4}\nmcp.call fixture/absent\n" });
});

test("a grant can narrow the languages", async () => {
  const bob = new Desk(daemon, BOB);
  bob.write("a.sh", "echo");
  bob.write("a.py", "print(1)");
  for (const refused of [await bob.ctl(["sh", "-c", "echo"]), await bob.ctl(["run", "--script", "a.sh"])]) {
    assert.equal(refused.code, 3);
    assert.match(refused.stderr, /does not allow the language shell; an operator can allow it with: languages: SHELL/);
  }
  assertHas(await bob.ctl(["run", "--script", "a.py"]), { code: 0, stdout: "1\n" });
});

test("tools.prefixes come first on PATH, are in the run's record, and must be root's alone", async (t) => {
  const own = await startDaemon(t, { policy: grant(ALICE) });
  const prefix = join(own.root, "tools");
  mkdirSync(join(prefix, "bin"), { recursive: true });
  writeFileSync(join(prefix, "bin/jq"), "#!/bin/sh\necho from the prefix\n", { mode: 0o755 });
  writeFileSync(join(own.root, "aws"), "#!/bin/sh\n", { mode: 0o755 });
  symlinkSync(join(own.root, "aws"), join(prefix, "bin/aws")); // It leads out of what is mounted.
  const run = () => own.user().ctl("sh", "-c", "jq --version; command -v aws jq curl");
  assert.doesNotMatch((await run()).stdout, /from the prefix/);

  const withPrefix = `${grant(ALICE)} tools { prefixes: "${prefix}" } warm { sandboxes: 1 }`;
  await own.reload(withPrefix);
  const [first, ...found] = (await run()).stdout.trim().split("\n");
  const { language, tools } = own.audit().findLast(({ type }) => type === "run_start").data;
  assert.deepEqual([first, language], ["from the prefix", "shell"]);
  assert.deepEqual(tools.split(":").filter((path) => /\/(aws|jq|curl)$/.test(path)), found);
  assert.ok(found.includes(join(prefix, "bin/jq")) && existsSync(join(prefix, "bin/aws")));

  // The ready sandbox has the prefix, and must not outlast it.
  await waitFor("a ready sandbox", async () => (await own.user().ctl("check", "--json")).json.warm.readySandboxes === 1);
  await own.reload(`${grant(ALICE)} warm { sandboxes: 0 }`);
  assert.doesNotMatch((await run()).stdout, /from the prefix/);

  chownSync(join(prefix, "bin/jq"), BOB, BOB);
  await own.reload(withPrefix.replace("sandboxes: 1", "sandboxes: 0").replace("NATIVE", "NATIVE limits { pids: 99 }"));
  assert.match((await run()).stderr, /make the host's programs safe to run for others: .*bin\/jq/);
  chownSync(join(prefix, "bin/jq"), 0, 0);
  symlinkSync(prefix, `${prefix}-link`);
  await own.reload(withPrefix.replace(prefix, `${prefix}-link`));
  assert.match((await run()).stderr, /leads through a symlink; name \S+\/tools instead/);

  for (const spoil of [() => chmodSync(join(prefix, "bin"), 0o777), () => chownSync(prefix, BOB, BOB)]) {
    chmodSync(join(prefix, "bin"), 0o755);
    spoil();
    assert.match((await own.reload(withPrefix)).json.warnings.join(), /tools\.prefixes: no shell command/);
    const refused = await run();
    assert.deepEqual([refused.code, refused.stdout], [4, ""]);
    assert.match(refused.stderr, /an operator must fix the policy's tools\.prefixes/);
  }
});
