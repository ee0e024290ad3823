// Approvers' webhooks, against receivers on loopback.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { chmodSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { processes } from "../support/host.mjs";
import { makeCa } from "../support/pki.mjs";
import { waitFor } from "../support/process.mjs";
import { skipSlow } from "../support/quick.mjs";
import { rpcAs } from "../support/rpc.mjs";
import { configOf, fixtureServer, hostingAs, mcpGrant } from "../support/servers.mjs";

const SECRET = randomBytes(12).toString("hex");
const ca = makeCa("webhooks");
const daemon = await startDaemon({ after });
writeFileSync(join(daemon.root, "ca.pem"), ca.cert, { mode: 0o644 });
const hosting = await hostingAs({ after }, daemon.user());
const config = configOf(fixtureServer(daemon));

function withWebhooks(...webhooks) {
  const approvers = `approvers { users: "${BOB}" ${webhooks.map((fields) => `webhook { ${fields} }`).join(" ")} }`;
  return daemon.reload(`${grant(ALICE, mcpGrant('approve_tools: "echo"') + approvers)} network { extra_ca_files: "${daemon.root}/ca.pem" }`);
}

function urlFile(name, url) {
  writeFileSync(join(daemon.root, name), `${url}\n`, { mode: 0o600 });
  return `url_file: "${join(daemon.root, name)}"`;
}

/** A receiver that answers with these statuses in turn, or not at all for 0. Each of its `requests` gets a `body`. */
function receive(scope, statuses, tls) {
  return startStandIn(scope, async (request, response) => {
    request.body = Buffer.concat(await request.toArray()).toString();
    const status = statuses.shift() ?? 200;
    if (status !== 0) response.writeHead(status, { location: "/moved" }).end(SECRET);
  }, tls);
}

const ask = async (...texts) => (await hosting.gather(config, ...texts.map((text) => ["echo", { text }]))).map(({ approval }) => approval);

/** The records of `count` messages about an approval, in the order of their webhooks. */
function deliveries(id, count) {
  return waitFor("the deliveries", () => {
    const found = daemon.audit().filter(({ type, data }) => type === "approval_webhook" && data.ids.includes(id));
    return found.length === count && found.map(({ data }) => data).toSorted((a, b) => a.webhook - b.webhook);
  });
}

test("a run's new requests are announced together, in both formats, without their bodies", async (t) => {
  const plain = await receive(t, []);
  const slack = await receive(t, [503], ca.server("hooks.test"));
  const loaded = await withWebhooks(
    `url: "${plain.url}/in?key=${SECRET}"`,
    `${urlFile("slack", `https://hooks.test/services/${SECRET}`)} format: SLACK connect_to: "127.0.0.1:${slack.port}"`,
  );
  assert.deepEqual(loaded.json.warnings, []);
  const ids = await ask("private-1", "private-2", "private-1");
  assert.equal(ids.pop(), ids[0]);
  const common = { ids, grant: "for-21001", status: 200, outcome: "delivered" };
  assert.deepEqual(await deliveries(ids[0], 2), [{ ...common, webhook: 1, attempts: 1 }, { ...common, webhook: 2, attempts: 2 }]);

  const [{ method, url, headers, body }] = plain.requests;
  assert.deepEqual([method, url, headers["content-type"]], ["POST", `/in?key=${SECRET}`, "application/json"]);
  const { approvals } = await hosting.rpc("ListApprovals", { ids });
  assert.deepEqual(JSON.parse(body), {
    event: "approval_requested",
    host: hostname(),
    approvals: approvals.map(({ id, expiresAtMs }) => ({
      id,
      requester: `${ALICE}`,
      action: "tool echo",
      target: "MCP server fixture (node)",
      resource: "",
      expiresAt: new Date(expiresAtMs).toISOString(),
      command: `sandyctl approval show ${id}`,
    })),
  });
  const posted = slack.requests[1];
  assert.deepEqual([posted.headers.host, posted.url], ["hooks.test", `/services/${SECRET}`]);
  assert.deepEqual(JSON.parse(posted.body).blocks.slice(1).map(({ text }) => text.text.split(" ").at(-1)), ids);
  assert.doesNotMatch(posted.body, /private/);

  const shown = await daemon.user().ctl("policy", "show");
  assert.match(shown.stdout, /approvers/);
  assert.doesNotMatch(shown.stdout + daemon.log + JSON.stringify(daemon.audit()), new RegExp(SECRET));
  await (await rpcAs(t, daemon.user(BOB)))("DecideApprovals", { ids, approve: true });
  const { metrics } = await (await rpcAs(t, daemon.user(0)))("GetMetrics");
  const countsOf = (metric) => Object.fromEntries(metrics.find(({ name }) => name === metric).samples.map(({ label, value }) => [label, value]));
  assert.deepEqual(countsOf("sandy_approval_webhooks_total"), { delivered: 2, dropped: 0, failed: 0 });
  assert.deepEqual(countsOf("sandy_approval_decisions_total"), { approved: 2, denied: 0 });
  await waitFor("only the server's gateway to be left", () => processes(daemon).filter(({ command }) => /sandy-gateway/.test(command)).length === 1);
});

test("a webhook that cannot be called is recorded, and the request still waits for its approver", async (t) => {
  const moved = await receive(t, [307]);
  const open = urlFile("open", `${moved.url}/${SECRET}`);
  chmodSync(join(daemon.root, "open"), 0o644);
  const { warnings } = (await withWebhooks(`url: "${moved.url}/${SECRET}"`, open, urlFile("clear", `http://hooks.test/${SECRET}`))).json;
  assert.match(warnings.join("\n"), /^.*open to users other than root.*\n.*would be sent in the clear.*$/);
  const [id] = await ask("failing");
  const records = await deliveries(id, 3);
  assert.deepEqual(records.map(({ outcome }) => outcome), Array(3).fill("failed"));
  assert.match(records.map(({ error }) => error).join("\n"), /^it answered 307\n.*chmod 600.*\n.*in the clear/);
  assert.equal(moved.requests.length, 1);
  assert.equal((await hosting.rpc("ListApprovals", { ids: [id] })).approvals[0].state, "PENDING");
  assert.doesNotMatch(warnings + daemon.log + JSON.stringify(daemon.audit()), new RegExp(SECRET));
});

test("a silent webhook is tried again after a time limit, and one with the wrong certificate is told nothing", { skip: skipSlow }, async (t) => {
  const silent = await receive(t, [0]);
  const impostor = await receive(t, [], ca.server("other.test"));
  await withWebhooks(`url: "${silent.url}"`, `${urlFile("named", `https://${SECRET}.test/`)} connect_to: "127.0.0.1:${impostor.port}"`);
  const records = await deliveries((await ask("slow"))[0], 2);
  assert.deepEqual(records.map(({ outcome, attempts }) => [outcome, attempts]), [["delivered", 2], ["failed", 3]]);
  assert.match(records[1].error, /certificate/);
  assert.deepEqual(impostor.requests, []);
  assert.doesNotMatch(daemon.log + JSON.stringify(records), new RegExp(SECRET));
});

test("a webhook that hangs holds up neither the next request nor a stop", async (t) => {
  const silent = await receive(t, [0, 0, 0, 0]);
  await withWebhooks(`url: "${silent.url}"`);
  const [sent] = await ask("first");
  await waitFor("the message", () => silent.requests.length > 0);
  const [next] = await ask("second");
  assert.equal((await daemon.stop()).code, 0);
  assert.match((await deliveries(sent, 1))[0].error, /gateway that was to call it stopped/);
  assert.notEqual((await deliveries(next, 1))[0].outcome, "delivered");
  assert.equal(daemon.audit().at(-1).type, "daemon_stop");
});
