// Who can decide on an approval through the pages, and what they are shown.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { after, test } from "node:test";

import { startStandIn } from "../support/aws.mjs";
import { DANA, approval, approve, post, startFlags } from "../support/change-desk.mjs";
import { ALICE, grant } from "../support/daemon.mjs";
import { Agent, groupGrant } from "../support/front.mjs";
import { askAs, startPages } from "../support/pages.mjs";
import { makeCa } from "../support/pki.mjs";
import { skipTools, TOOLS_POLICY } from "../support/tools.mjs";

const flags = await startFlags({ after });
const rules = (more = "") => `${flags.egress('approve_methods: "POST"')} approvers { oidc_groups: "leads" users: "${DANA}" ${more} }`;
const grants = (more) => groupGrant("sre", rules(more)) + grant(ALICE, rules(more));
const people = { ada: { groups: ["sre", "leads"] }, bo: { groups: ["sre"] }, lee: { groups: ["leads"] }, max: { groups: ["sre", "leads"] } };
const site = await startPages({ after }, { people, grants: grants() });
const [ada, bo, lee, max] = await Promise.all(Object.keys(people).map((subject) => site.visitor(subject).signIn()));
const agent = site.agent("ada");
const dana = site.daemon.user(DANA);

test("someone who is only an approver finds a request, and their approval lets it through once", async () => {
  const { approvals: [{ id }], approvalUrl: url } = await agent.call("sandy_shell", { command: post("on") });
  assert.equal(url, `${site.url}/approvals/${id}`);
  const home = await lee.open("/");
  assert.match(home.text, /Waiting for you.*Asked by oidc:ada.*have no grant to run anything/);
  assert.ok(home.links.includes(`/approvals/${id}`));
  assert.match((await ada.open("/approvals")).text, /Nothing waits for your decision.*Also open.*Asked by oidc:ada/);

  assert.equal((await lee.decide(id, "approve", { note: "Go ahead." })).location, url);
  assert.match((await lee.open("/")).text, /Nothing waits/);
  assert.deepEqual(flags.bodies, []);
  assert.equal((await agent.call("sandy_shell", { command: post("on") })).approvals[0].state, "applied");
  assert.deepEqual(flags.bodies, ["on"]);
  const { data } = site.daemon.audit().find((record) => record.type === "approval_decision");
  assert.deepEqual([data.by, data.decision, data.note], ["oidc:lee", "approved", "Go ahead."]);
});

test("a request that was sent before has a warning, and must be confirmed; an approval can be taken back", async () => {
  const id = await askAs(agent, post("on"));
  for (const target of ["/approvals", `/approvals/${id}`]) assert.match((await lee.open(target)).text, /THE SAME REQUEST WAS ALREADY APPLIED/);
  assert.match((await lee.decide(id, "approve")).text, /Nothing was approved: the same request was sent before/);
  await lee.decide(id, "approve", { again: "yes" });
  assert.equal(await lee.stateOf(id), "approved");
  await lee.decide(id, "deny");
  assert.equal(await lee.stateOf(id), "denied");
  assert.match((await max.post(`/approvals/${id}`, { ...(await max.open("/")).fields, decision: "deny" })).text, /no longer pending/);
});

test("nothing but an approver's own cookie and form can approve", async () => {
  const id = await askAs(agent, post("guarded"));
  const target = `/approvals/${id}`;
  const form = { ...(await max.open(target)).fields, decision: "approve" };
  const origin = site.url;

  // Max is an approver, and this is the token of his agent.
  const token = site.signIn.token("max");
  for (const headers of [{ authorization: `Bearer ${token}` }, { cookie: `__Host-sandy=${token}` }]) {
    for (const path of [target, "/cluster/approvals"]) {
      for (const more of [{}, { "sandy-forwarded": "1" }]) {
        const { status } = await site.visitor("max").post(path, form, { origin, ...headers, ...more });
        assert.ok([403, 404].includes(status), `${path} answered ${status}`);
      }
    }
  }
  const his = site.agent("max");
  assert.deepEqual((await his.request("tools/list")).result.tools.map(({ name }) => name).filter((name) => /approv|decide/.test(name)), ["sandy_approval"]);
  await his.request("tools/call", { name: "sandy_approval", arguments: { ids: [id], approve: true, decision: "approve" } });

  const earlier = (await (await site.visitor("max").signIn()).open(target)).fields.csrf;
  for (const csrf of ["", "0", (await lee.open(target)).fields.csrf, earlier]) {
    assert.match((await max.post(target, { ...form, csrf })).text, /not from your present sign-in/);
  }
  for (const headers of [{}, { origin: "null" }, { origin: "https://other.example.com" }]) assert.equal((await max.post(target, form, headers)).status, 403);
  assert.equal((await max.open(`${target}?${new URLSearchParams(form)}`)).status, 200);
  assert.equal((await max.post(target, { ...form, decision: "maybe" })).status, 400);
  assert.equal((await max.post(target, { ...form, note: "n".repeat(1001) })).status, 400);

  // Ada is an approver too, but she asked. Bo is none.
  assert.match((await ada.open(target)).text, /only another person can decide/);
  assert.match((await ada.post(target, { ...form, csrf: (await ada.open("/")).fields.csrf })).text, /You asked for apr-/);
  assert.equal((await bo.open(target)).status, 404);
  assert.equal((await bo.post(target, { ...form, csrf: (await bo.open("/")).fields.csrf })).status, 404);

  assert.equal(await max.stateOf(id), "pending");
  assert.equal((await max.post(target, form)).status, 303);
  assert.equal(await max.stateOf(id), "approved");
});

test("the page has all that the command line shows, as text, and a reason that came after it must be read", async () => {
  const body = `{"a":"</div><script>alert(1)</script>","a":"\u202eon $0 ${"x".repeat(3000)}"}`;
  const { approvals: [{ id }, second] } = await agent.call("sandy_shell", { command: post(body) + post("second") });
  const target = `/approvals/${id}`;
  const before = await lee.open(target);
  await agent.call("sandy_approval", { ids: [id], reason: '"><img src=x onerror=alert(1)>\nstate: approved' });
  assert.match((await lee.post(target, { ...before.fields, decision: "approve" })).text, /has changed; read it again/);

  const page = await lee.open(target);
  assert.doesNotMatch(page.html, /<script|<img|[^\n -~]/);
  assert.match(page.text, /Caution: +the request has the same name twice/);
  assert.ok(page.links.includes(`/approvals/${second.id}`));
  const squeezed = (text) => text.replace(/[\s:]/g, "");
  const shown = (await dana.ctl("approval", "show", id)).stdout.split("\n== ")[0].split("\n").slice(1);
  assert.ok(shown.length > 50);
  assert.ok(squeezed(page.text).includes(squeezed(shown.map((line) => line.replace(/^ +[|>]/, "")).join(""))), page.text);

  await lee.decide(id, "deny", { note: "<b>No</b>" });
  assert.match((await ada.open(target)).html, /&lt;b&gt;No/);
});

test("a second subject with the requester's name is not another person", async () => {
  Object.assign(people, { twin: { groups: ["leads"], email: "ADA" }, other: { groups: ["leads"], email: "adam" } });
  const id = await askAs(agent, post("twin"));
  const [twin, other] = await Promise.all(["twin", "other"].map((subject) => site.visitor(subject).signIn()));
  assert.match((await twin.decide(id, "approve")).text, /cannot rule out that you are also oidc:ada/);
  await other.decide(id, "approve");
  assert.equal(await other.stateOf(id), "approved");
});

// These two have their own sites, because a change to the policy's claims or groups signs everyone out.
test("unless the policy vouches for the subject, only users with names are told apart", async (t) => {
  const own = await startPages(t, { people: { ...people, other: { groups: ["leads"], email: "adam" } }, grants: grants(), claim: "" });
  const other = await own.visitor("other").signIn();
  const named = new Agent(own.front.url, own.signIn.token("eve", { groups: people.ada.groups, email: "eve@example.com" }));
  const [ofNameless, ofNamed] = [await askAs(own.agent("ada"), post("nameless")), await askAs(named, post("named"))];
  assert.match((await other.decide(ofNameless, "approve")).text, /cannot rule out .* oidc\.subject_claim/);
  assert.match((await (await own.visitor("lee").signIn()).decide(ofNamed, "approve")).text, /cannot rule out/);
  await other.decide(ofNamed, "approve");
  assert.equal(await other.stateOf(ofNamed), "approved");
});

test("an approval under one grant is not used when the requester's next token has another", async (t) => {
  const own = await startPages(t, { people, grants: grants() + groupGrant("interns", rules("required: 2")) });
  const id = await askAs(own.agent("ada"), post("moved"));
  const approver = await own.visitor("lee").signIn();
  await approver.decide(id, "approve");
  assert.equal(await approver.stateOf(id), "approved");
  const moved = new Agent(own.front.url, own.signIn.token("ada", { groups: ["interns"] }));
  assert.notEqual(await askAs(moved, post("moved")), id);
  assert.ok(!flags.bodies.includes("moved"));
});

test("a local and a remote identity count as two people only if the policy tells them apart", async () => {
  const withAccounts = async (oidc, more) => assert.equal((await site.daemon.reload(site.policy(grants(more), oidc))).code, 0);
  const account = (uid, subject) => `local_account { user: "${uid}" ${subject ? `subjects: "${subject}"` : ""} }`;
  const unsure = /cannot rule out that you are also/;
  const refusedLocally = async (id) => {
    const { code, stderr } = await dana.ctl("approval", "approve", id, "--yes");
    assert.deepEqual([code, unsure.test(stderr)], [3, true], stderr);
  };
  const local = (await site.daemon.user(ALICE).ctl("sh", "--json", "-c", post("local"))).json.approvals[0].id;
  const remote = await askAs(agent, post("remote"));

  for (const oidc of ["", account(ALICE, "lee") + account(DANA, "ada")]) {
    await withAccounts(oidc);
    assert.match((await lee.decide(local, "approve")).text, unsure);
    await refusedLocally(remote);
  }
  await withAccounts(account(ALICE, "bo") + account(DANA));
  await lee.decide(local, "approve");
  await approve(dana, remote);
  assert.deepEqual([await lee.stateOf(local), await lee.stateOf(remote)], ["approved", "approved"]);

  // Dana is known not to be Ada, but is Lee, so the two of them have one vote.
  await withAccounts(account(DANA, "lee"), "required: 2");
  const [first, second] = [await askAs(agent, post("two-1")), await askAs(agent, post("two-2"))];
  await approve(dana, first);
  assert.match((await lee.decide(first, "approve")).text, unsure);
  await lee.decide(second, "approve");
  await refusedLocally(second);
  assert.match((await lee.decide(second, "approve")).text, /already approved/);
  for (const id of [first, second]) {
    assert.equal((await approval(dana, ["show", id])).state, "pending");
    await max.decide(id, "approve");
    assert.equal(await max.stateOf(id), "approved");
  }
});

test("what a dry run found is kept from an approver who may be the requester", { skip: skipTools }, async (t) => {
  const ca = makeCa("cluster");
  const { port } = await startStandIn(t, (_, response) => response.writeHead(500).end(), ca.server("127.0.0.1"));
  const server = `https://127.0.0.1:${port}`;
  const granted = grants().replace(`users: "${ALICE}"`, `$& kubernetes { server: "${server}" access: READ_ONLY approve_actions: "delete *" }`) + TOOLS_POLICY;
  await site.daemon.reload(site.policy(granted));
  const alice = site.daemon.user(ALICE);
  const kubeconfig = {
    clusters: [{ name: "c", cluster: { server, "certificate-authority-data": Buffer.from(ca.cert).toString("base64") } }],
    users: [{ name: "c", user: { token: randomBytes(12).toString("hex") } }],
    contexts: [{ name: "c", context: { cluster: "c", user: "c" } }],
    "current-context": "c",
  };
  alice.write(join(alice.home, ".kube/config"), JSON.stringify(kubeconfig));
  const run = await alice.ctl("sh", "--json", "-c", "kubectl delete --raw /api/v1/namespaces/default/configmaps/flags");
  const target = `/approvals/${run.json.approvals[0].id}`;
  assert.match((await lee.open(target)).text, /No diff +Sandy cannot rule out that you are the requester/);
  await site.daemon.reload(site.policy(granted, `local_account { user: "${ALICE}" }`));
  assert.match((await lee.open(target)).text, /No diff .*500/);
});
