// sandy-mcp lasts as long as an agent's whole conversation, so it must give back what a large call took.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { Desk, Shim } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";

const REQUESTS = 10_000;

test("sandy-mcp does not grow with each report of a large session", async (t) => {
  const api = await startStandIn(t, (_, response) => response.end());
  const fields = `egress { host: "api.test" port: 80 connect_to: "127.0.0.1:${api.port}" } limits { requests_per_second: 100000 }`;
  const desk = new Desk(await startDaemon(t, { policy: grant(ALICE, fields) }));
  const { name: session } = await desk.json(["session", "create"]);
  const code = `import { get } from "node:http";
    const ask = () => new Promise((done, fail) => get("http://api.test/", (reply) => reply.resume().on("end", done)).on("error", fail));
    await Promise.all(Array.from({ length: 10 }, async () => { for (let i = 0; i < ${REQUESTS / 10}; i++) await ask(); }));`;
  await desk.json(["run", "--session", session, "--code", code, "--timeout", "500"]);
  assert.equal(api.requests.length, REQUESTS);

  const shim = new Shim(t, desk);
  await shim.initialize();
  const megabytes = (field) => Number(readFileSync(`/proc/${shim.child.pid}/status`, "utf8").match(`${field}:\\s*(\\d+)`)[1]) / 1024;
  const report = async () => assert.ok((await shim.call("sandy_report_session", { session })).structuredContent.reportPath);
  // Calls that overlap leave several threads, and the allocator keeps a heap for each.
  await Promise.all(Array.from({ length: 8 }, () => shim.call("sandy_report_session", { session: "absent" })));
  const [atFirst, firstPeak] = [megabytes("RssAnon"), megabytes("VmHWM")];
  await report();
  const needed = megabytes("VmHWM") - firstPeak;
  assert.ok(needed > 6, `a report took only ${needed} MB, which is too little to tell`);
  for (let i = 0; i < 5; i++) await report();
  assert.ok(megabytes("VmHWM") - firstPeak < 1.5 * needed, `six took ${megabytes("VmHWM") - firstPeak} MB, and one ${needed} MB`);
  // What libraries set up at their first use stays, which is about 3 MB.
  await waitFor("the memory to be given back", () => megabytes("RssAnon") - atFirst < needed / 2);
});
