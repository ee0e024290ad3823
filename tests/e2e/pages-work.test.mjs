// Reports, files and approvals through the pages of two hosts behind one URL.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";

import { post, startFlags } from "../support/change-desk.mjs";
import { BOB, grant } from "../support/daemon.mjs";
import { groupGrant } from "../support/front.mjs";
import { askAs, startPages } from "../support/pages.mjs";
import { waitFor } from "../support/process.mjs";

const flags = await startFlags({ after });
const grants = groupGrant("sre", `${flags.egress('approve_methods: "POST"')} approvers { oidc_groups: "leads" }`) + grant(BOB);
const people = { ada: { groups: ["sre"] }, bo: { groups: ["sre"] }, lee: { groups: ["leads"] } };
const site = await startPages({ after }, { people, grants, count: 2 });
const [bo, lee] = await Promise.all(["bo", "lee"].map((subject) => site.visitor(subject).signIn()));

// Ada starts her sign-in on one host and ends it on the other. Her first page then gives her a home.
const starter = site.visitor("ada");
const entry = starter.at(site.hosts[1]);
await entry.open((await starter.visitProvider()).href);
const firstPage = await entry.open("/");
const hasShim = ({ daemon }) => daemon.audit().some((record) => record.type === "remote_sign_in" && record.data.subject === "ada");
const [home, away] = [site.hosts.find(hasShim), site.hosts.find((host) => !hasShim(host))];
const ada = entry.at(away);

const agent = site.agent("ada");
const { sessionName: session } = await agent.call("sandy_create_session");
const ODD_NAME = '<img src=x> "é";&.html';
const command = `cd "$SANDY_OUTPUT"; seq 200000 > big.txt; : > empty; echo '<script>1</script>' > '${ODD_NAME}'; sandy evidence --summary '<script>alert(1)</script> is down'`;
await agent.call("sandy_shell", { session, command });
const reports = {};
for (const format of ["html", "markdown"]) reports[format] = await agent.call("sandy_report_session", { session, format });
const queryOf = ({ reportUrl }) => new URL(reportUrl).search;

test("a person has the same home in a browser as their agent has, and finds their work through any host", async () => {
  assert.match(firstPage.text, /Reports None yet.*Sessions None yet/);
  assert.deepEqual(site.hosts.filter(hasShim), [home]);
  for (const host of site.hosts) {
    const { links } = await ada.at(host).open("/");
    for (const link of [`/session?name=${session}`, ...Object.values(reports).map((report) => `/report${queryOf(report)}`)]) assert.ok(links.includes(link), link);
  }
});

test("a report is shown in a sandbox, in either format", async () => {
  for (const { reportUrl } of Object.values(reports)) {
    const { status, headers, html } = await ada.open(reportUrl);
    assert.equal(status, 200);
    assert.match(headers.get("content-security-policy"), /^default-src 'none';.*frame-ancestors 'none';.*form-action 'none'; sandbox allow-downloads$/);
    assert.match(html, /<h1>[^]*&lt;script&gt;alert\(1\)/);
    assert.doesNotMatch(html, /<script/);
  }
});

test("files are whole attachments with plain names, and what a script wrote is never shown as a report", async () => {
  const { links, html } = await ada.open(`/session?name=${session}`);
  assert.doesNotMatch(html, /<img/);
  const files = {};
  for (const link of links.filter((each) => each.startsWith("/download/file?path=output") && !each.includes("evidence"))) {
    const { headers, bytes } = await ada.open(link);
    assert.deepEqual([headers.get("content-type"), headers.get("x-content-type-options")], ["application/octet-stream", "nosniff"]);
    files[headers.get("content-disposition").match(/^attachment; filename="(.*)"$/)[1]] = bytes.toString();
  }
  const big = Array.from({ length: 200000 }, (_, index) => `${index + 1}\n`).join("");
  assert.deepEqual(files, { "file_img_src_x________.html": "<script>1</script>\n", "big.txt": big, empty: "" });

  assert.equal((await ada.open(`/report?${new URLSearchParams({ path: `.sandy/${session}/output/${ODD_NAME}` })}`)).status, 404);
  for (const path of ["../../../sandy-mcp", "/etc/passwd", "%00", "%ff", ""]) {
    for (const page of [`/download/file?session=${session}&`, "/report?", "/download/bundle?"]) {
      const { status, text } = await ada.open(`${page}path=${path}`);
      assert.ok([400, 404].includes(status) && text.includes("Go back"), `${page}path=${path} answered ${status}`);
    }
  }
});

test("another person gets none of it", async () => {
  const query = queryOf(reports.html);
  for (const target of [`/report${query}`, `/download/report${query}`, `/download/bundle${query}`, `/session?name=${session}`, `/download/file?session=${session}&path=output/empty`]) {
    const own = await ada.open(target);
    assert.equal(own.status, 200, own.text);
    assert.equal((await bo.at(home).open(target)).status, 404, target);
    assert.equal((await lee.at(home).open(target)).status, 403, target);
    assert.equal((await site.visitor("ada", home).open(target, { headers: { "sandy-forwarded": "1" } })).status, 303, target);
  }
  assert.doesNotMatch((await bo.open("/")).text, new RegExp(session));
});

test("a downloaded bundle verifies with /keys, which has the keys of both hosts", async () => {
  const [keys, same] = await Promise.all(site.hosts.map(async (host) => (await site.visitor("", host).open("/keys")).html));
  assert.equal(keys, same);
  assert.equal(keys.match(/BEGIN PUBLIC KEY/g).length, 2);
  const reader = away.daemon.user(BOB);
  reader.write(join(reader.home, "keys.pem"), keys);
  reader.write(join(reader.home, "sent.zip"), (await ada.open(`/download/bundle${queryOf(reports.html)}`)).bytes);
  const verified = await reader.ctl("report", "verify", "sent.zip", "--key", "keys.pem");
  assert.equal(verified.code, 0, verified.stdout + verified.stderr);
  assert.notEqual((await reader.ctl("report", "verify", "sent.zip")).code, 0);
});

test("what hosts ask each other takes the cookie, but no other site's page can ask it", async () => {
  const marked = { "sandy-forwarded": "1" };
  for (const [path, method] of [["/cluster/home", "POST"], ["/cluster/approvals", "GET"]]) {
    assert.equal((await ada.open(path, { method, headers: marked })).status, 200);
    assert.equal((await ada.open(path, { method })).status, 404);
    assert.equal((await ada.open(path, { method, headers: { ...marked, origin: "https://other.example.com" } })).status, 403);
    assert.equal((await site.visitor("ada").open(path, { method, headers: marked })).status, 403);
  }
});

test("an approver decides through any host, and is told when one does not answer", async () => {
  const [id, other] = [await askAs(agent, post("on")), await askAs(agent, post("off"))];
  const far = lee.at(away);
  assert.ok((await far.open("/")).links.includes(`/approvals/${id}`));
  assert.equal((await far.open("/approvals/apr-000000000000")).status, 404);
  assert.equal((await bo.at(away).open(`/approvals/${id}`)).status, 404);
  assert.equal((await far.decide(id, "approve", { csrf: "" })).status, 403);
  assert.equal((await far.decide(id, "approve")).status, 303);
  await agent.call("sandy_shell", { command: post("on") });
  assert.deepEqual([flags.bodies, await far.stateOf(id)], [["on"], "applied"]);

  await home.front.stop("SIGINT");
  for (const target of ["/", "/approvals", `/approvals/${other}`]) {
    const { text } = await far.open(target);
    assert.ok(text.includes(`The host ${home.name} did not answer`) && !text.includes("Nothing waits"), text);
  }
  // The whole file is kept for a moment after it was last asked for.
  const keys = await waitFor("the kept keys to expire", () => far.open("/keys").then((page) => page.status !== 200 && page));
  assert.deepEqual([keys.status, /BEGIN/.test(keys.html)], [503, false]);
});
