// A session cookie that a server gives for a real credential must not reach the script.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { probe, startStandIn } from "../support/aws.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { HTTP, assertReply } from "../support/egress.mjs";
import { makeCa } from "../support/pki.mjs";

function serve({ url }, response) {
  response.statusCode = url.endsWith("/missing") ? 404 : 200;
  response.setHeader("set-cookie", ["session=1", "other=2"]);
  if (url.endsWith("/streamed")) response.flushHeaders();
  response.end("ok");
}

test("Set-Cookie is dropped wherever the gateway added a credential", async (t) => {
  const folder = mkdtempSync("/var/tmp/sandy-test-");
  t.after(() => rmSync(folder, { recursive: true }));
  const secret = join(folder, "secret");
  writeFileSync(secret, "the-operator's-secret", { mode: 0o600 });
  const ca = makeCa("the cluster");
  const [web, cluster] = [await startStandIn(t, serve), await startStandIn(t, serve, ca.server("127.0.0.1"))];
  const rules = `
    egress { host: "open.test" port: 80 connect_to: "127.0.0.1:${web.port}" }
    egress { host: "keyed.test" port: 80 connect_to: "127.0.0.1:${web.port}" inject_header { name: "X-Key" file: "${secret}" } }
    kubernetes { server: "${cluster.url}" access: READ_ONLY }`;
  const user = (await startDaemon(t, { policy: grant(ALICE, rules) })).user();
  const kubeconfig = {
    clusters: [{ name: "test", cluster: { server: cluster.url, "certificate-authority-data": btoa(ca.cert) } }],
    users: [{ name: "test", user: { token: "the-user's-token" } }],
    contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
  };
  user.write(join(user.home, ".kube/config"), JSON.stringify(kubeconfig));

  const { control, ...credentialed } = await probe(
    user,
    `${HTTP}
    import { KubeConfig } from "@kubernetes/client-node";
    const config = new KubeConfig();
    config.loadFromDefault();
    const headers = { authorization: "Bearer " + config.getCurrentUser()!.token };
    await see("control", send("http://open.test/"));
    for (const name of ["streamed", "missing"]) {
      await see("keyed " + name, send("http://keyed.test/" + name));
      await see("cluster " + name, send(config.getCurrentCluster()!.server + "/api/v1/nodes/" + name, { headers }));
    }`,
    "--kube-context",
    "test",
  );
  assert.deepEqual(control.value.headers["set-cookie"], ["session=1", "other=2"]);
  assert.equal(Object.keys(credentialed).length, 4);
  for (const [name, outcome] of Object.entries(credentialed)) {
    assertReply(outcome, name.endsWith("missing") ? 404 : 200, "ok");
    assert.equal(outcome.value.headers["set-cookie"], undefined, name);
  }
});
