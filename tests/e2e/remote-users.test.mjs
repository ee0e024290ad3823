// What a remote user has on the host: sessions, files and records of their own, and nothing else.
import assert from "node:assert/strict";
import { globSync, readFileSync, readdirSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { ALICE, grant } from "../support/daemon.mjs";
import { groupGrant, startRemote } from "../support/front.mjs";
import { FOREVER, isAlive, kill, processes } from "../support/host.mjs";
import { startImds } from "../support/imds.mjs";
import { waitFor } from "../support/process.mjs";
import { rpcAs, status } from "../support/rpc.mjs";
import { FRONT } from "../support/sign-in.mjs";

const SRE = { groups: ["sre"] };
const people = { ada: { ...SRE, email: "ada@example.com" }, bo: SRE, guest: { groups: ["sales"] } };
const AWS = 'aws { access: READ_ONLY endpoint_override: "http://127.0.0.1:9" }';
const { signIn, daemon, agent } = await startRemote({ after }, { people, grants: grant(ALICE) + groupGrant("sre", AWS) });
const [ada, bo] = [agent("ada"), agent("bo")];

const recordsOf = (host, type, subject) => host.audit().filter((record) => record.type === type && record.data.subject === subject);
const uidOf = (host, subject) => recordsOf(host, "remote_user", subject)[0].uid;
const shimsOf = (host, uid) => processes(host).filter((one) => one.command.includes("sandy-mcp") && parseInt(one.field("Uid")) === uid);

async function newSession(user) {
  const { sessionName, error } = await user.call("sandy_create_session");
  assert.ok(sessionName, error);
  return sessionName;
}

test("a remote user runs scripts in a session, and lists, reads and deletes its files", async () => {
  const session = await newSession(ada);
  const content = 'seq 20000 > "$SANDY_OUTPUT/numbers.txt"; printf "\\x00\\xff\\x01" > "$SANDY_OUTPUT/raw.bin"; echo done';
  assert.equal((await ada.call("sandy_run", { session, script: "make.sh", content })).output.trim(), "done");

  const { files } = await ada.call("sandy_files", { session });
  assert.deepEqual(files.map((file) => file.path), ["output/numbers.txt", "output/raw.bin", "scripts/make.sh"]);
  let [text, pages] = ["", 0];
  for (let offset = 0; offset !== undefined; pages++) {
    const page = await ada.call("sandy_files", { session, path: "output/numbers.txt", offset });
    [text, offset] = [text + page.text, page.nextOffset];
  }
  assert.equal(text, Array.from({ length: 20000 }, (_, index) => `${index + 1}\n`).join(""));
  assert.ok(pages > 1);
  assert.equal((await ada.call("sandy_files", { session, path: "output/raw.bin" })).base64, "AP8B");

  assert.equal((await ada.call("sandy_delete", { session, path: "output/raw.bin" })).deleted, true);
  assert.match((await ada.call("sandy_files", { session, path: "output/raw.bin" })).error, /you have no file/);
  assert.equal((await ada.call("sandy_delete", { session })).deleted, true);
  assert.ok(!(await ada.call("sandy_files")).sessions.some((one) => one.name === session));
});

test("a path leads nowhere outside the user's own files", async () => {
  const session = await newSession(ada);
  const { scriptsPath } = await ada.call("sandy_resume_session", { sessionName: session });
  await ada.call("sandy_run", { session, script: "a.sh", content: "true" });
  assert.equal((await ada.call("sandy_files", { path: `${scriptsPath}/a.sh` })).text, "true");
  for (const path of ["/etc/passwd", "/proc/self/environ", "/home/../sandy-mcp", "../../../sandy-mcp", "/sandyd.sock", "/home", "/home/", "//home/x", "", "."]) {
    for (const tool of path ? ["sandy_files", "sandy_delete"] : ["sandy_delete"]) {
      assert.equal((await ada.call(tool, { session, path })).isError, true, `${tool} ${path}`);
    }
  }
  assert.equal((await ada.call("sandy_files", { session, path: "scripts/a.sh" })).text, "true");
});

test("one remote user sees nothing of another's sessions, files, saved scripts or runs", async () => {
  const session = await newSession(ada);
  const made = await ada.call("sandy_run", { session, script: "a.sh", content: 'echo private > "$SANDY_OUTPUT/note"' });
  await ada.call("sandy_run_sandbox", { code: "return 7", scriptName: "seven" });
  const { executionId } = await ada.call("sandy_run_sandbox", { mode: "async", code: "return 8" });
  const probes = [
    ["sandy_resume_session", { sessionName: session }],
    ["sandy_files", { session, path: "output/note" }],
    ["sandy_files", { path: `/home/.sandy/${session}/output/note` }],
    ["sandy_run_sandbox", { cached: "seven" }],
    ["sandy_run_sandbox", { mode: "status", executionId, wait: true }],
  ];
  assert.equal(made.exitCode, 0);
  for (const [tool, args] of probes) {
    assert.equal((await ada.call(tool, args)).isError, false, tool);
    assert.equal((await bo.call(tool, args)).isError, true, tool);
  }
  assert.deepEqual((await bo.call("sandy_files")).sessions, []);
  assert.deepEqual((await daemon.user(ALICE).ctl("session", "list", "--json")).json, []);
});

test("records and reports name the remote user, and operators find them by name or subject", async () => {
  const session = await newSession(ada);
  assert.equal((await ada.call("sandy_shell", { session, command: "sandy evidence --summary 'nothing is wrong'" })).exitCode, 0);
  const { reportPath } = await ada.call("sandy_report_session", { session });
  assert.match((await ada.call("sandy_files", { path: reportPath })).text, /oidc:ada@example\.com/);
  assert.ok((await ada.call("sandy_files")).reports.includes(reportPath));

  const [{ user, data }] = recordsOf(daemon, "remote_sign_in", "ada");
  assert.deepEqual({ user, ...data }, { user: "oidc:ada@example.com", issuer: signIn.issuer, subject: "ada", groups: ["sre"], grant: "sre" });
  const runs = daemon.audit().filter((record) => record.session === session);
  assert.deepEqual([...new Set(runs.map((record) => `${record.uid} ${record.user}`))], [`${uidOf(daemon, "ada")} oidc:ada@example.com`]);
  for (const name of ["oidc:ada", "oidc:ada@example.com"]) {
    assert.match((await daemon.user(0).ctl("session", "list", "--user", name)).stdout, new RegExp(session));
  }
  assert.match((await daemon.user(0).ctl("session", "list", "--user", "oidc:nobody")).stderr, /no remote user "oidc:nobody" has signed in/);
});

test("nobody can take another user's name, and an unverified address is not used", async () => {
  await ada.call("sandy_access");
  await agent("mallory", { ...SRE, email: "ada@example.com" }).call("sandy_access");
  await agent("eve", { ...SRE, email: "ceo@example.com", email_verified: false }).call("sandy_access");
  assert.equal(recordsOf(daemon, "remote_user", "mallory")[0].user, `oidc:ada@example.com#${uidOf(daemon, "mallory")}`);
  assert.equal(recordsOf(daemon, "remote_user", "eve")[0].user, "oidc:eve");
});

test("a name follows the provider's, but two tokens cannot make it flicker", async () => {
  for (const email of ["old@example.com", "new@example.com", "old@example.com", "new@example.com"]) {
    await agent("renamed", { ...SRE, email }).call("sandy_access");
  }
  const names = recordsOf(daemon, "remote_user", "renamed").map(({ user, data }) => [data.was, user]);
  assert.deepEqual(names, [[undefined, "oidc:old@example.com"], ["oidc:old@example.com", "oidc:new@example.com"]]);
});

test("a subject can be revoked before it has signed in, and is never taken for another user's name", async () => {
  const namesake = agent("namesake", { ...SRE, email: "leaver" });
  await namesake.call("sandy_access");
  assert.equal((await daemon.user(0).ctl("user", "revoke", "oidc-subject:leaver")).code, 0);
  assert.equal((await agent("leaver", SRE).request("ping")).status, 403);
  assert.equal((await namesake.request("ping")).status, 200);
  assert.match((await daemon.user(0).ctl("user", "revoke", "oidc:leaver")).stderr, /fits several users/);
  assert.equal((await daemon.user(0).ctl("user", "restore", "oidc-subject:leaver")).code, 0);
  assert.equal((await agent("leaver", SRE).request("ping")).status, 200);
});

test("the shim runs as the user, with no privilege, no network and none of the host's files", async () => {
  await ada.call("sandy_access");
  const [shim] = shimsOf(daemon, uidOf(daemon, "ada"));
  assert.deepEqual(["CapEff", "CapBnd", "NoNewPrivs", "Seccomp"].map(shim.field).map(Number), [0, 0, 1, 2]);
  assert.notEqual(readlinkSync(`/proc/${shim.pid}/ns/net`), readlinkSync("/proc/self/ns/net"));
  assert.deepEqual([...readFileSync(`/proc/${shim.pid}/net/dev`, "utf8").matchAll(/^\s*(\w+):/gm)].map((match) => match[1]), ["lo"]);
  const top = readdirSync(`/proc/${shim.pid}/root`).filter((name) => !name.startsWith("lib"));
  assert.deepEqual(top, ["dev", "home", "proc", "sandy-mcp", "sandyd.sock"]);
  assert.equal(statSync(join(daemon.stateDir, "homes")).mode & 0o777, 0o700);
  assert.deepEqual(globSync("*/*", { cwd: join(daemon.stateDir, "homes") }).filter((path) => !path.endsWith("/home")), []);
});

test("imdsPort is refused, and the host's port hears nothing", async (t) => {
  const imds = await startImds(t, () => ({ accessKeyId: "AKIA", secretAccessKey: "none" }));
  const refused = await ada.call("sandy_shell", { command: "true", imdsPort: imds.port });
  assert.deepEqual([refused.isError, refused.outcome], [true, "refused"]);
  assert.match(refused.output, /imdsPort is refused to remote users/);
  assert.equal(imds.reads, 0);
});

test("a user whom no grant names is told so, and gets no uid, home or shim", async () => {
  const refused = await agent("guest").request("tools/list");
  assert.equal(refused.status, 403);
  assert.match(refused.error.message, /no grant in Sandy's policy names oidc:guest.*oidc_subjects: "guest"/);
  assert.deepEqual(recordsOf(daemon, "remote_user", "guest"), []);
  assert.equal(daemon.audit().findLast((record) => record.type === "rpc_refused").user, "oidc:guest");
});

test("each request has the groups of its own token, and local names match no remote user", async () => {
  assert.equal((await ada.request("tools/list")).status, 200);
  assert.equal((await agent("ada", { groups: [] }).request("tools/list")).status, 403);
  for (const name of [String(ALICE), "root", "0"]) assert.equal((await agent(name, { groups: [name] }).request("tools/list")).status, 403);
  assert.equal((await ada.request("tools/list")).status, 200);
});

test("only the front's user may vouch for a sign-in, and only for a current one from the policy's issuer", async (t) => {
  const user = { issuer: signIn.issuer, subject: "bo", groups: ["sre"], expiresAtMs: Date.now() + 600_000 };
  const asFront = await rpcAs(t, daemon.user(FRONT));
  for (const name of ["CallShim", "HandleRemoteApprovals", "FindHome", "GetFrontSettings"]) {
    await asFront(name, { user, request: {} });
    for (const uid of [ALICE, 0]) await assert.rejects((await rpcAs(t, daemon.user(uid)))(name, { user }), { code: status.PERMISSION_DENIED });
  }
  await assert.rejects(asFront("CallShim", { user: { ...user, expiresAtMs: Date.now() - 1 } }), { code: status.UNAUTHENTICATED });
  await assert.rejects(asFront("CallShim", { user: { ...user, issuer: "https://other.example" } }), { code: status.PERMISSION_DENIED });
  await assert.rejects(asFront("CallShim", { user: { ...user, subject: "a\nb" } }), { code: status.INVALID_ARGUMENT });
  await assert.rejects(asFront("ListSessions"), { code: status.PERMISSION_DENIED });
});

test("a local process with a remote user's uid is not that user", async () => {
  await ada.call("sandy_access");
  const refused = await daemon.user(uidOf(daemon, "ada"), [ALICE]).ctl("session", "list");
  assert.equal(refused.code, 3);
  assert.match(daemon.audit().findLast((record) => record.type === "rpc_refused").data.reason, /reserved for Sandy's remote users/);
});

test("a shim that dies is replaced, and its call is reported as interrupted", async () => {
  const session = await newSession(bo);
  const call = bo.request("tools/call", { name: "sandy_run", arguments: { session, script: "a.ts", content: FOREVER } });
  await waitFor("the run to start", () => daemon.audit().some((record) => record.session === session && record.type === "run_start"));
  kill(shimsOf(daemon, uidOf(daemon, "bo"))[0].pid);
  assert.match((await call).error.message, /interrupted/);
  await waitFor("the run to end", () => daemon.audit().some((record) => record.session === session && record.type === "run_end"));
  assert.equal((await bo.call("sandy_shell", { session, command: "echo back" })).output.trim(), "back");
});

test("a withdrawn grant or a revocation ends a user's calls, runs and shim", async (t) => {
  const own = await startRemote(t, { people, grants: groupGrant("sre") });
  const root = own.daemon.user(0);
  const ways = [
    [() => own.daemon.reload(own.signIn.policy()), () => own.daemon.reload(own.signIn.policy() + groupGrant("sre"))],
    [() => root.ctl("user", "revoke", "oidc:ada"), () => root.ctl("user", "restore", "oidc:ada@example.com")],
  ];
  const user = own.agent("ada");
  for (const [withdraw, restore] of ways) {
    const { executionId } = await user.call("sandy_shell", { command: "sleep 600", async: true });
    const waiting = user.request("tools/call", { name: "sandy_run_sandbox", arguments: { mode: "status", executionId, wait: true } });
    const [shim] = shimsOf(own.daemon, uidOf(own.daemon, "ada"));
    assert.equal((await withdraw()).code, 0);
    assert.equal((await user.request("tools/list")).status, 403);
    await waiting;
    await waitFor("the shim to end", () => !isAlive(shim.pid));
    assert.equal((await restore()).code, 0);
    assert.equal((await user.call("sandy_run_sandbox", { mode: "status", executionId, wait: true })).outcome, "killed");
  }
});

test("a shim stops when its user's token has expired or it is idle, and nothing is lost", async (t) => {
  const own = await startRemote(t, { people, grants: groupGrant("sre"), oidc: "idle_seconds: 3600" });
  const brief = own.agent("ada", { exp: Date.now() / 1000 + 3 });
  const session = await newSession(brief);
  const uid = uidOf(own.daemon, "ada");
  await waitFor("the shim to stop at the token's end", () => shimsOf(own.daemon, uid).length === 0);
  assert.equal((await brief.request("tools/list")).status, 401);

  assert.equal((await own.agent("ada").call("sandy_resume_session", { sessionName: session })).sessionName, session);
  assert.equal(shimsOf(own.daemon, uid).length, 1);
  await own.daemon.reload(own.signIn.policy("idle_seconds: 1") + groupGrant("sre"));
  await waitFor("the idle shim to stop", () => shimsOf(own.daemon, uid).length === 0);
});

test("a user keeps their uid, files and MCP session through a restart, and a new issuer's users are new people", async (t) => {
  const own = await startRemote(t, { people, grants: groupGrant("sre") });
  const user = own.agent("ada");
  await user.initialize();
  const session = await newSession(user);
  await own.daemon.stop("SIGKILL");
  await waitFor("the front to notice", async () => (await user.request("tools/list")).status === 503);
  await own.daemon.start();
  await waitFor("the front to be ready", async () => (await fetch(`${own.front.origin}/readyz`)).ok);
  await newSession(own.agent("bo"));
  assert.deepEqual((await user.call("sandy_files")).sessions.map((one) => one.name), [session]);
  assert.equal(recordsOf(own.daemon, "remote_user", "ada").length, 1);

  await own.daemon.reload(signIn.policy() + groupGrant("sre"));
  user.headers.authorization = `Bearer ${signIn.token("ada")}`;
  delete user.headers["mcp-session-id"];
  await waitFor("the front to follow the policy", async () => (await user.request("tools/list")).status === 200);
  assert.deepEqual((await user.call("sandy_files")).sessions, []);
  assert.equal(new Set(recordsOf(own.daemon, "remote_user", "ada").map((record) => record.uid)).size, 2);
});

test("a home past limits.home_mb ends the run that fills it, and takes no more until files are deleted", async (t) => {
  const own = await startRemote(t, { people, grants: groupGrant("sre", "limits { home_mb: 4 }") });
  const user = own.agent("ada");
  const session = await newSession(user);
  const filled = await user.call("sandy_shell", { session, command: 'head -c 6M /dev/urandom > "$SANDY_OUTPUT/big"; sleep 30' });
  assert.equal(filled.outcome, "limit_exceeded");
  assert.match((await user.call("sandy_run", { session, script: "new.sh", content: "true" })).error, /limits\.home_mb/);
  assert.ok(!(await user.call("sandy_files", { session })).files.some((file) => file.path === "scripts/new.sh"));
  assert.equal((await own.agent("bo").call("sandy_shell", { command: "true" })).exitCode, 0);
  await user.call("sandy_delete", { session, path: "output/big" });
  await waitFor("room again", async () => (await user.call("sandy_shell", { session, command: "true" })).exitCode === 0);
});
