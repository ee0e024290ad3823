// A name is itself a way to send data out. The resolver here is the test's own, on loopback.
import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { probe } from "../support/aws.mjs";
import { ALICE, Daemon, grant } from "../support/daemon.mjs";

const RESOLVER = "127.53.0.53";
const NO_SUCH_NAME = 0x8183;

test("the host's resolver hears of a name only once its request is allowed", async (t) => {
  let heard = "";
  const resolver = createSocket("udp4", (query, { port, address }) => {
    heard += query.toString("latin1");
    query.writeUInt16BE(NO_SUCH_NAME, 2);
    resolver.send(query, port, address);
  });
  await once(resolver.bind(53, RESOLVER), "listening");
  t.after(() => resolver.close());

  const daemon = new Daemon({ policy: grant(ALICE, 'egress { host: "*.wild.test" port: 80 }') });
  t.after(() => daemon.destroy());
  const settings = join(daemon.root, "resolv.conf");
  writeFileSync(settings, `nameserver ${RESOLVER}\n`, { mode: 0o644 });
  await daemon.start(["unshare", "--mount", "sh", "-c", 'mount --bind "$1" /etc/resolv.conf && shift && exec "$@"', "sh", settings]);

  await probe(
    daemon.user(),
    `await see("unlisted", fetch("http://unlisted.test/"));
     await see("looked up", (await import("node:dns/promises")).lookup("resolved.wild.test"));
     await see("refused", fetch("http://refused.wild.test/", { method: "PUT" }).then(({ status }) => status));
     await see("allowed", fetch("http://allowed.wild.test/").then(({ status }) => status));`,
  );
  assert.deepEqual(["unlisted", "resolved", "refused", "allowed"].filter((label) => heard.includes(label)), ["allowed"]);
});
