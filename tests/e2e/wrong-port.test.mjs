// A granted host on a port that is not granted is a refusal, and no outage, on every back end.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startProbe, startStandIn } from "../support/aws.mjs";
import { BACKENDS, startDaemonOn } from "../support/backends.mjs";
import { ALICE } from "../support/daemon.mjs";
import { HTTP, assertReply } from "../support/egress.mjs";
import { skipSlow } from "../support/quick.mjs";
import { configOf, fixtureServer, hostingAs, mcpGrant } from "../support/servers.mjs";

const site = await startStandIn({ after }, (request, response) => response.end("hello"));
const to = `connect_to: "127.0.0.1:${site.port}"`;
const GRANT = `aws { access: READ_ONLY endpoint_override: "${site.url}" } ${mcpGrant()}
  egress { host: "secure.test" ${to} }
  egress { host: "web.test" port: 8080 ${to} }
  egress { host: "db.test" port: 5432 opaque_tcp: true ${to} }
  egress { host: "10.1.2.3" port: 9090 ${to} }`;

const SCRIPT = `${HTTP}
  import { once } from "node:events";
  import { connect } from "node:net";
  await see("granted", get("http://web.test:8080/"));
  await see("plain", get("http://secure.test/"));
  await see("tls", get("https://web.test:65535/"));
  await see("another's port", get("https://web.test/"));
  await see("silent", text(connect(3306, "db.test")));
  await see("address", get("http://10.1.2.3:9091/"));
  await see("aws", get("http://sts.amazonaws.com/"));
  await see("cluster", get("https://kubernetes.sandy.internal:6443/"));
  await see("silent aws", text(connect(22, "sts.amazonaws.com").end()));
  await once(http.createServer((_, response) => response.end("mine")).listen(9091).unref(), "listening");
  await see("own", get("http://localhost:9091/"));`;

for (const backend of BACKENDS) {
  test(`${backend.name}: the refusal names the granted port`, { skip: (backend.name !== "native" && skipSlow) || backend.skip }, async (t) => {
    const daemon = await startDaemonOn(t, backend, await backend.start(t), { [ALICE]: GRANT });
    site.requests.length = 0;
    const started = await startProbe(daemon.user(), SCRIPT, "--json");
    const seen = await started.seen();
    assertReply(seen.granted, 200, "hello");
    assertReply(seen.own, 200, "mine");
    assertReply(seen.plain, 403, /granted on port 443, not on port 80; use https:/);
    assert.match(seen.tls.code, /UNRECOGNIZED_NAME/);
    assert.equal(site.requests.length, 1);

    const { refused } = (await started.running.done).json;
    assert.deepEqual(
      refused.map(({ action, reason, count }) => `${count} ${action}: ${reason.split(";")[0]}`),
      [
        "1 connect to secure.test: this host is granted on port 443, not on port 80",
        "1 connect to web.test: this host is granted on port 8080, not on port 65535",
        "1 connect to web.test: this host is granted on port 8080, not on port 443",
        "1 connect to db.test: this host is granted on port 5432, not on port 3306",
        "1 connect to 10.1.2.3: this host is granted on port 9090, not on port 9091",
        "1 connect to sts.amazonaws.com: this host takes only HTTPS on port 443, at the address to which it resolves",
        "1 connect to kubernetes.sandy.internal: this host takes only HTTPS on port 443, at the address to which it resolves",
        "1 connect: AWS endpoints and the cluster take only HTTPS on port 443, not port 22",
      ],
    );
  });
}

test("a hosted server's error names the granted port", async (t) => {
  const daemon = await startDaemonOn(t, BACKENDS[0], { policy: "" }, { [ALICE]: GRANT });
  const { gather } = await hostingAs(t, daemon.user());
  const config = configOf(fixtureServer(daemon, { hosts: ["web.test:8080"] }));
  const [right, wrong] = await gather(config, ["fetch", { url: "http://web.test:8080/" }], ["fetch", { url: "https://web.test:8443/" }]);
  assert.equal(right.text, "200 hello");
  assert.match(wrong.detail, /Sandy has refused it: connect to web\.test .*granted on port 8080, not on port 8443/);
});
