// Policies that name accounts of a directory, which may be down, changed or hung.
import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, test } from "node:test";
import { ALICE, BOB, grant } from "../support/daemon.mjs";
import { DirectoryDaemon } from "../support/directory.mjs";
import { startAndWait } from "../support/host.mjs";
import { waitFor } from "../support/process.mjs";
import { connectAs, rpcAs } from "../support/rpc.mjs";

const [INTERNS, STAFF] = [21510, 21511];
const BROAD = `grant { name: "broad" groups: "${STAFF}" backends: NATIVE }`;
const strict = (entry) => `grant { name: "strict" ${entry} backends: NATIVE }`;

/** The name of the user's grant, or else why they were refused. */
async function grantOf(user) {
  const { code, stdout, stderr } = await user.ctl("policy", "show");
  assert.ok(code === 0 || code === 3, stderr);
  return code === 0 ? stdout.match(/name: "(.*)"/)[1] : stderr;
}
const logged = (daemon, text) => waitFor(text, () => daemon.log.includes(text));

describe("the directory", { concurrency: 3 }, () => {
  test("a group that does not resolve holds back later grants, until it does", async (t) => {
    const daemon = await new DirectoryDaemon(t, grant(21003) + strict('groups: "sandy-interns"') + BROAD, []).start();
    const [intern, other] = [daemon.user(ALICE, [INTERNS, STAFF]), daemon.user(BOB, [STAFF])];
    for (const user of [intern, other]) {
      assert.match(await grantOf(user), /grant "strict" names group "sandy-interns", which does not resolve.*getent group/);
    }
    assert.equal(await grantOf(daemon.user(21003)), "for-21003", "an earlier grant is not in doubt");
    assert.ok(daemon.audit().some(({ type, uid, data }) => type === "rpc_refused" && uid === ALICE && data.reason.includes("sandy-interns")));

    const warning = /grant "strict": group "sandy-interns" does not resolve, so nobody gets a later grant/;
    assert.match(daemon.log, warning);
    for (const command of ["check", "reload"]) {
      const { code, stderr } = await daemon.user(0).ctl("policy", command);
      assert.equal(code, 0);
      assert.match(stderr, warning);
    }

    daemon.setAccounts([`group sandy-interns ${INTERNS}`]);
    await logged(daemon, `group "sandy-interns" now resolves to ${INTERNS}`);
    assert.deepEqual([await grantOf(intern), await grantOf(other)], ["strict", "broad"]);
    assert.deepEqual(new Set(daemon.lookups.filter((line) => line.startsWith("group"))), new Set(["group sandy-interns"]), "no caller's groups");
  });

  test("a user who does not resolve holds back only callers who could be that user", async (t) => {
    const daemon = await new DirectoryDaemon(t, strict('users: "sandy-dana"') + BROAD, [`user sandy-bob ${BOB}`]).start();
    assert.match(await grantOf(daemon.user(ALICE, [STAFF])), /names user "sandy-dana", which does not resolve/);
    assert.equal(await grantOf(daemon.user(BOB, [STAFF])), "broad");
    assert.equal((await daemon.user(BOB, [STAFF]).session()).user, "sandy-bob");
  });

  test("ids outlast an outage and a reload, but not a new owner", async (t) => {
    const policy = `operators: "sandy-interns" ${strict('groups: "sandy-interns"')} ${BROAD}`;
    const daemon = await new DirectoryDaemon(t, policy, [`group sandy-interns ${INTERNS}`]).start();
    const [intern, other] = [daemon.user(ALICE, [INTERNS, STAFF]), daemon.user(BOB, [STAFF])];
    const { running } = await startAndWait(intern);
    daemon.setAccounts([]);
    await logged(daemon, `its last id, ${INTERNS}, stands for it`);
    assert.equal((await daemon.reload(policy)).json.endedRuns, 0);
    assert.deepEqual([await grantOf(intern), await grantOf(other)], ["strict", "broad"]);
    assert.equal((await intern.ctl("user", "revoked")).code, 0);

    daemon.setAccounts([`group sandy-newcomers ${INTERNS}`]);
    const ended = await running.done;
    assert.equal(ended.code, 137);
    assert.match(ended.stderr, /"sandy-interns", which does not resolve/);
    assert.equal((await intern.ctl("user", "revoked")).code, 3);
  });

  test("a changed id moves the grant, on connections that are open too", async (t) => {
    const daemon = await new DirectoryDaemon(t, `${strict('groups: "sandy-interns"')} ${BROAD}`, ["group sandy-interns 21599"]).start();
    const call = await rpcAs(t, daemon.user(ALICE, [INTERNS, STAFF]));
    assert.equal((await call("GetStatus")).grant, "broad");
    daemon.setAccounts([`group sandy-interns ${INTERNS}`]);
    await logged(daemon, `now resolves to ${INTERNS}`);
    assert.equal((await call("GetStatus")).grant, "strict");
  });

  test("while it hangs, sandyd starts, serves, reloads, revokes and stops, with few threads", async (t) => {
    const policy = `grant { name: "local" users: "nobody" users: "${BOB}" backends: NATIVE } ${strict('groups: "sandy-interns"')} ${BROAD}`;
    const daemon = await new DirectoryDaemon(t, policy, ["hang"]).start();
    const root = daemon.user(0);
    assert.equal((await daemon.user(65534).session()).user, "nobody");
    assert.match(await grantOf(daemon.user(ALICE, [STAFF])), /"sandy-interns", which does not resolve/);

    const crowd = Array.from({ length: 100 }, (_, i) => connectAs({ daemon, uid: 22000 + i, groups: [] }).on("error", () => {}).resume());
    t.after(() => crowd.forEach((socket) => socket.destroy()));
    await Promise.all(crowd.map((socket) => once(socket, "data")));
    assert.equal(daemon.lookups.filter((line) => line.startsWith("user")).length, 32, "each holds a thread");
    assert.equal((await daemon.user(BOB).run("")).outcome, "ok");

    assert.equal((await daemon.reload(policy)).json.warnings.length, 1);
    assert.deepEqual(daemon.lookups.filter((line) => line.startsWith("group")), ["group sandy-interns"], "it is asked once");
    assert.match((await root.ctl("user", "revoke", "sandy-bob")).stderr, /give a uid instead.*does not answer/);
    assert.equal((await root.ctl("user", "revoke", `${BOB}`)).code, 0);
    assert.match(await grantOf(daemon.user(BOB)), /revoked your access/);
    assert.equal((await daemon.stop("SIGTERM")).code, 0);
  });

  test("lookups that hung take effect when they end", async (t) => {
    const daemon = await new DirectoryDaemon(t, strict('users: "sandy-dana"') + BROAD, ["hang"]).start();
    const dana = daemon.user(ALICE, [STAFF]);
    assert.match(await grantOf(dana), /does not resolve/);
    daemon.setAccounts([`user sandy-dana ${ALICE}`]);
    await logged(daemon, `now resolves to ${ALICE}`);
    assert.equal(await grantOf(dana), "strict");

    assert.equal((await daemon.user(0).ctl("user", "revoke", "sandy-dana", "--json")).json.uid, ALICE);
    daemon.setAccounts([]);
    assert.equal((await daemon.user(0).ctl("user", "restore", "sandy-dana", "--json")).json.uid, ALICE, "by the name in the list");
  });
});
