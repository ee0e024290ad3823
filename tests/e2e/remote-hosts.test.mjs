// Several hosts behind one URL: each user has a home host, and reaches it through any of them.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import * as https from "node:https";
import { once } from "node:events";
import { join } from "node:path";
import { test } from "node:test";

import { startDaemon } from "../support/daemon.mjs";
import { Agent, groupGrant, messagesIn, startFront } from "../support/front.mjs";
import { makeCa } from "../support/pki.mjs";
import { waitFor } from "../support/process.mjs";
import { freePorts } from "../support/rigs.mjs";
import { startSignIn } from "../support/sign-in.mjs";

class Hosts {
  all = [];

  /** Starts `count` hosts, with ports for one more. `flags` gives a daemon's front's further flags. */
  static async start(scope, count, flags = () => ["--behind-proxy"], more = () => "") {
    const hosts = Object.assign(new Hosts(), { scope, flags, more, signIn: await startSignIn(scope) });
    hosts.names = (await freePorts(count + 1)).map((port) => `127.0.0.1:${port}`);
    for (let index = 0; index < count; index++) await hosts.add(hosts.names.slice(0, count));
    return hosts;
  }

  policy(listed, retired = []) {
    const fields = [...listed.map((name) => `hosts: "${name}"`), ...retired.map((name) => `retired_hosts: "${name}"`)];
    return this.signIn.policy(`url: "https://sandy.example.com" ${fields.join(" ")}`) + groupGrant("sre");
  }

  async add(listed) {
    const host = { name: this.names[this.all.length], daemon: await startDaemon(this.scope, { policy: this.policy(listed) }) };
    await host.daemon.reload(this.policy(listed) + this.more(host.daemon));
    this.all.push(host);
    await this.startFront(host);
    return host;
  }

  async startFront(host) {
    host.front = await startFront(this.scope, host.daemon, ["--self", host.name, ...this.flags(host.daemon)], host.name);
  }

  agent(subject, host) {
    return new Agent(host.front.url, this.signIn.token(subject, { groups: ["sre"] }));
  }

  /** The hosts on which a shim has ever run for the user. */
  homesOf(subject) {
    return this.all.filter(({ daemon }) => daemon.audit().some((record) => record.type === "remote_sign_in" && record.data.subject === subject));
  }

  /** Signs new users in through `entry`, until one has `home` as their home. */
  userOf(home, entry = home) {
    return waitFor("a user of that host", async () => {
      const subject = `user-${Math.random()}`;
      assert.equal((await this.agent(subject, entry).request("ping")).status, 200);
      return this.homesOf(subject)[0] === home && subject;
    });
  }
}

const sessionsOf = async (user) => (await user.call("sandy_files")).sessions.map((session) => session.name);

test("a user has one home, even when their first calls reach all hosts at once, and finds their work through any", async (t) => {
  const hosts = await Hosts.start(t, 3);
  for (const subject of ["ada", "bo", "cy", "di"]) {
    const agents = hosts.all.map((host) => hosts.agent(subject, host));
    const made = await Promise.all(agents.map((agent) => agent.call("sandy_create_session")));
    assert.equal(hosts.homesOf(subject).length, 1);
    for (const agent of agents) assert.deepEqual((await sessionsOf(agent)).toSorted(), made.map((one) => one.sessionName).toSorted());
  }
  const [first, second, third] = hosts.all.map((host) => hosts.agent("ada", host));
  await first.initialize();
  for (const other of [second, third]) other.headers = first.headers;
  const { executionId } = await second.call("sandy_shell", { command: "echo later", async: true });
  for (const agent of [first, third]) {
    assert.match((await agent.call("sandy_run_sandbox", { mode: "status", executionId, wait: true })).output, /later/);
  }

  const away = hosts.all.find((host) => host !== hosts.homesOf("ada")[0]);
  assert.equal((await hosts.agent("ada", away).request("ping", {}, { "sandy-forwarded": "1" })).status, 503);
  assert.equal((await fetch(`${away.front.origin}/cluster/home`, { method: "POST" })).status, 401);
  assert.equal(hosts.homesOf("ada").length, 1);

  const hangUp = new AbortController();
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "sandy_shell", arguments: { command: "sleep 600" } } };
  const records = (type) => hosts.homesOf("ada")[0].daemon.audit().filter((record) => record.type === type);
  hosts.agent("ada", away).post(call, {}, hangUp.signal).catch(() => {});
  await waitFor("the run to start", () => records("run_start").length === 2);
  hangUp.abort();
  assert.equal((await waitFor("the run to end", () => records("run_end")[1])).data.outcome, "cancelled");
});

test("while a host is down the others' users go on, and its own wait for it and are not run twice", async (t) => {
  const hosts = await Hosts.start(t, 3);
  const [first, second, third] = hosts.all;
  const [firsts, seconds] = [await hosts.userOf(first, second), await hosts.userOf(second)];
  const { sessionName: session } = await hosts.agent(firsts, second).call("sandy_create_session");
  const cut = hosts.agent(firsts, second).request("tools/call", { name: "sandy_shell", arguments: { command: "sleep 600" } });
  const withProgress = { name: "sandy_run_sandbox", arguments: { code: 'require("sandy").progress("begun"); await new Promise(() => setInterval(() => {}, 1000))' }, _meta: { progressToken: 1 } };
  const streaming = await hosts.agent(firsts, second).post({ jsonrpc: "2.0", id: 5, method: "tools/call", params: withProgress });
  const starts = () => first.daemon.audit().filter((record) => record.type === "run_start").length;
  await waitFor("the runs to start", () => starts() === 2);
  await Promise.all([first.front.stop("SIGKILL"), first.daemon.stop("SIGKILL")]);
  assert.match((await cut).error.message, /interrupted, and may have run in part/);
  const last = messagesIn(await streaming.text()).at(-1);
  assert.deepEqual([last.id, last.error.message], [5, (await cut).error.message]);

  assert.equal((await hosts.agent(seconds, third).call("sandy_shell", { command: "true" })).exitCode, 0);
  const [waiting, newcomer] = [sessionsOf(hosts.agent(firsts, third)), sessionsOf(hosts.agent("new", third))];
  await first.daemon.start();
  await hosts.startFront(first);
  assert.deepEqual([await waiting, await newcomer], [[session], []]);
  assert.equal(starts(), 2);
});

test("an added host moves nobody and takes new users, and a retired host's users start afresh", async (t) => {
  const hosts = await Hosts.start(t, 2);
  const [first, second] = hosts.all;
  const old = await hosts.userOf(second);
  const { sessionName: session } = await hosts.agent(old, first).call("sandy_create_session");
  const third = await hosts.add(hosts.names);
  assert.deepEqual(await sessionsOf(hosts.agent(old, third)), [session]);

  // The second host still has the old list.
  await first.daemon.reload(hosts.policy(hosts.names));
  const recent = await hosts.userOf(third, second);
  await hosts.agent(recent, second).call("sandy_create_session");
  assert.deepEqual(hosts.homesOf(recent), [third]);

  // A host that is no longer listed gets no token, and its users do not lose their home by that alone.
  await first.daemon.reload(hosts.policy([first.name, second.name]));
  const askFirst = () => fetch(`${first.front.origin}/cluster/home`, { method: "POST", headers: hosts.agent(recent, first).headers });
  await waitFor("the home to be withheld", async () => /not in the policy's oidc\.hosts/.test(await (await askFirst()).text()));

  await third.front.stop();
  for (const { daemon } of [first, second]) await daemon.reload(hosts.policy([first.name, second.name], [third.name]));
  assert.deepEqual(await sessionsOf(hosts.agent(recent, second)), []);
  assert.deepEqual(await sessionsOf(hosts.agent(old, first)), [session]);
});

test("the users of a host that was alone keep their work when it becomes one of several", async (t) => {
  const hosts = await Hosts.start(t, 2);
  const [first, second] = hosts.all;
  await second.front.stop();
  await second.daemon.reload(hosts.policy([]));
  await hosts.startFront(second);
  const subjects = Array.from({ length: 8 }, (_, index) => `user-${index}`);
  for (const subject of subjects) await hosts.agent(subject, second).call("sandy_create_session");
  await second.daemon.reload(hosts.policy([first.name, second.name]));
  for (const subject of subjects) assert.equal((await sessionsOf(hosts.agent(subject, first))).length, 1);

  await first.daemon.user(0).ctl("user", "revoke", "oidc-subject:leaver");
  await second.front.stop();
  await hosts.startFront(second);
  assert.match((await hosts.agent("leaver", second).request("ping")).error.message, /an operator has revoked your access/);
});

test("hosts that serve HTTPS use it between them, and check the certificate", async (t) => {
  const ca = makeCa("company");
  const flags = (daemon) => {
    const { key, cert } = ca.server("sandy.example.com");
    writeFileSync(join(daemon.root, "tls.pem"), cert + key);
    return ["--tls-cert", join(daemon.root, "tls.pem"), "--tls-key", join(daemon.root, "tls.pem")];
  };
  const trust = (daemon) => {
    writeFileSync(join(daemon.root, "ca.pem"), ca.cert);
    return `network { extra_ca_files: "${daemon.root}/ca.pem" }`;
  };
  const hosts = await Hosts.start(t, 2, flags, trust);
  const ping = async (subject, host, signal) => {
    const options = { method: "POST", headers: hosts.agent(subject, host).headers, ca: ca.cert, servername: "sandy.example.com", agent: false, signal };
    const [response] = await once(https.request(host.front.url, options).end('{"jsonrpc":"2.0","id":1,"method":"ping"}'), "response");
    return response.resume().statusCode;
  };
  for (const host of hosts.all) assert.equal(await ping("ada", host), 200);
  assert.equal(hosts.homesOf("ada").length, 1);

  const away = hosts.all.find((host) => host !== hosts.homesOf("ada")[0]);
  await away.daemon.reload(hosts.policy(hosts.names.slice(0, 2)));
  await away.front.stop();
  await hosts.startFront(away);
  const hangUp = new AbortController();
  const stuck = ping("ada", away, hangUp.signal).catch(() => "gave up");
  await waitFor("the failure to be logged", () => /certificate/.test(away.front.stderr));
  hangUp.abort();
  assert.equal(await stuck, "gave up");
});
