// Requests to other hosts that need approval: what the form covers, and that an approved one is sent once.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { APPROVERS, approverOn } from "../support/approver.mjs";
import { startStandIn } from "../support/aws.mjs";
import { Desk, deadPort } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";
import { skipSlow } from "../support/quick.mjs";

const received = [];
const held = [];
const web = await startStandIn({ after }, async (request, response) => {
  received.push({ url: request.url, headers: request.headers, body: await text(request) });
  if (request.url === "/lose") request.socket.destroy();
  else if (request.url.startsWith("/hold")) held.push(response);
  else response.end("done");
});
const downPort = await deadPort();
const rule = (host, port) => `egress { host: "${host}" port: 80 connect_to: "127.0.0.1:${port}" approve_methods: "POST" }`;
const daemon = await startDaemon({ after }, { policy: grant(ALICE, `${rule("flags.test", web.port)} ${rule("down.test", downPort)} ${APPROVERS}`) });
const desk = new Desk(daemon);
const approver = await approverOn({ after }, daemon);
const sh = async (command) => (await desk.ctl(["sh", "--json", "-c", command])).json;
const sentTo = (url) => received.filter((request) => request.url === url);

test("a POST is sent once it is approved, and only as it was shown", async () => {
  const post = (body, more = "") => `id=${randomUUID()}
    curl -s 'http://flags.test/set?a=b+c' -A $id -H "X-Request-Id: $id" -H "Idempotency-Key: $id" -H 'X-Team: web' ${more} -d '${body}'`;
  const asked = await approver.approve((await sh(post("on=1"))).output);
  assert.equal(
    asked.form,
    `POST http://flags.test/set?a=b+c
accept: */*
content-type: application/x-www-form-urlencoded
idempotency-key: ANY-IDEMPOTENCY-TOKEN-MADE-BY-AN-SDK
x-team: web

on=1`,
  );
  for (const changed of [post("on=2"), post("on=1", "-H 'X-Force: 1'")]) {
    assert.notEqual((await approver.pendingIn((await sh(changed)).output)).id, asked.id);
  }
  assert.deepEqual(received, []);

  const { output } = await sh(`${post("on=1", "-H 'Transfer-Encoding: chunked' -H 'Expect: 100-continue'")}\n${post("on=1")}`);
  assert.match(output, /^done.*already sent it under approval apr-\w+, and it was applied/);
  const [{ headers, body }, ...others] = received;
  assert.deepEqual([body, headers["user-agent"], headers["x-request-id"], others], ["on=1", "sandy", undefined, []]);
  assert.match(headers["idempotency-key"], /^[\da-f-]{36}$/);
});

test("a request that is too large, or that holds a mask, is refused and makes no approval", async () => {
  const before = await approver.count();
  const { output } = await sh(`post() { curl -s http://flags.test/big "$@" --data-binary @-; echo; }
    head -c 1048577 /dev/zero | post
    head -c 1048577 /dev/zero | post -H 'Transfer-Encoding: chunked'
    head -c 1048570 /dev/zero | post
    (head -c 500000 /dev/zero; echo '[masked:1a2b3c4d]') | post`);
  assert.match(output, /^(.*over the limit of 1 MiB.*\n){3}.*holds a mask/);
  assert.equal(await approver.count(), before);

  const large = "head -c 1000000 /dev/zero | curl -s http://flags.test/big --data-binary @-";
  await approver.approve((await sh(large)).output);
  assert.equal((await sh(large)).output, "done\n");
  assert.deepEqual(sentTo("/big").map(({ body }) => body.length), [1_000_000]);
});

test("a lost reply is an error that no client retries, and the outcome is unknown", async () => {
  const command = "curl -s --retry 3 -w '%{http_code}' http://flags.test/lose -d x";
  await approver.approve((await sh(command)).output);
  const { output, runId } = await sh(command);
  assert.match(output, /^\{"error":"ReplyLost".*its outcome is unknown.*\}424\n$/);
  assert.equal(sentTo("/lose").length, 1);
  assert.deepEqual(await approver.statesIn(runId), ["UNKNOWN"]);
});

test("an unreachable server gives the approval back", async (t) => {
  const command = "curl -s http://down.test/ -d x";
  const asked = await approver.approve((await sh(command)).output);
  assert.match((await sh(command)).output, /BadGateway/);
  assert.equal(await approver.state(asked), "APPROVED");

  const server = createServer((_, response) => response.end("up"));
  await new Promise((listening) => server.listen(downPort, "127.0.0.1", listening));
  t.after(() => server.close().closeAllConnections());
  assert.equal((await sh(command)).output, "up\n");
  assert.equal(await approver.state(asked), "APPLIED");
});

/** Starts a run that ends while the server holds its approved request. */
async function leaveInFlight(path) {
  const post = `curl -s http://flags.test${path} -d x`;
  await approver.approve((await sh(post)).output);
  const { name, outputPath } = await desk.user.session();
  const wait = 'until [ -e "$SANDY_OUTPUT/go" ]; do sleep 0.02; done';
  const running = desk.startCtl(["sh", "--session", name, "-c", `${post} & ${wait}; kill $!; wait; echo left`]);
  const response = await waitFor("the request", () => held.pop());
  desk.write(`${outputPath}/go`, "");
  await waitFor("the script to leave", () => running.stdout.includes("left"));
  const end = async () => {
    await running.done;
    return daemon.audit().findLast(({ type }) => type === "approval_end").data.outcome;
  };
  return { response, end };
}

test("the reply is awaited after the script has gone", async () => {
  const { response, end } = await leaveInFlight("/hold-briefly");
  response.end("late");
  assert.equal(await end(), "applied");
});

test("but not for long after the run has ended", { skip: skipSlow }, async () => {
  const { end } = await leaveInFlight("/hold-for-ever");
  assert.equal(await end(), "unknown");
  assert.doesNotMatch(JSON.stringify(daemon.audit()), /the gateway stopped/);
});
