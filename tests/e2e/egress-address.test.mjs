// An egress rule for an address. It exists only inside the sandbox, so no packet leaves loopback.
import assert from "node:assert/strict";
import { test } from "node:test";
import { probe, startStandIn } from "../support/aws.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";

test("a rule for an address opens that address, and not its neighbour", async (t) => {
  const server = await startStandIn(t, (request, response) => response.end(request.headers.host));
  const rule = `egress { host: "192.0.2.7" port: 9090 connect_to: "127.0.0.1:${server.port}" }`;
  const daemon = await startDaemon(t, { policy: grant(ALICE, rule) });
  const seen = await probe(
    daemon.user(),
    `await see("listed", fetch("http://192.0.2.7:9090/").then((reply) => reply.text()));
     await see("neighbour", fetch("http://192.0.2.8:9090/"));`,
  );
  assert.equal(seen.listed.value, "192.0.2.7:9090");
  assert.equal(seen.neighbour.code, "ENETUNREACH");
  assert.equal(server.requests.length, 1);
});
