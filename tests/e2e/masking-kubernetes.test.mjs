// What a script gets to see of secrets that were planted in a real API server. Logs come from a stand-in kubelet.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { after, describe, test } from "node:test";
import { gunzipSync, gzipSync } from "node:zlib";
import { probe, startStandIn } from "../support/aws.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { HTTP, assertReply } from "../support/egress.mjs";
import { skipKubernetes, startKubernetes } from "../support/kubernetes.mjs";

const PASSWORD = `plum-tree-${randomBytes(3).toString("hex")}`;
const MASK = /\[masked:[0-9a-f]{8}\]/;
const API = "/api/v1/namespaces/default";
const base64 = (bytes) => Buffer.from(bytes).toString("base64");

const CLIENT = `${HTTP}
  import * as k8s from "@kubernetes/client-node";
  const config = new k8s.KubeConfig();
  config.loadFromDefault();
  const core = config.makeApiClient(k8s.CoreV1Api);
  const namespace = "default";
  async function raw(path: string, headers = {}) {
    const options: https.RequestOptions = { path, headers };
    await config.applyToHTTPSOptions(options);
    return send(config.getCurrentCluster()!.server, options);
  }`;

describe("masking in Kubernetes", { skip: skipKubernetes }, async () => {
  const cluster = await startKubernetes({ after });
  const serveLog = (_, response) => response.write(`connecting with password=${PASSWORD.slice(0, 6)}`, () => response.end(`${PASSWORD.slice(6)}\nready\n`));
  const kubelet = await startStandIn({ after }, serveLog, cluster.ca.server("127.0.0.1"));
  const status = { addresses: [{ type: "InternalIP", address: "127.0.0.1" }], daemonEndpoints: { kubeletEndpoint: { Port: kubelet.port } } };
  await cluster.must("POST", "/api/v1/nodes", { metadata: { name: "node" }, status });
  const env = [{ name: "DB_PASSWORD", value: PASSWORD }, { name: "LOG_LEVEL", value: "debug" }];
  const spec = { nodeName: "node", containers: [{ name: "main", image: "none", args: ["--admin-token", PASSWORD], env }] };
  const annotations = { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify({ spec }) };
  for (const name of ["a", "b"]) await cluster.must("POST", `${API}/pods`, { metadata: { name, annotations }, spec });
  const release = base64(gzipSync(JSON.stringify({ name: "shop", config: { db: { password: PASSWORD } } })));
  const data = { "app.yaml": `db:\n  password: ${PASSWORD}\n  pool: 2\n`, release };
  await cluster.must("POST", `${API}/configmaps`, { metadata: { name: "settings" }, data });
  await cluster.must("POST", `${API}/secrets`, { metadata: { name: "db" }, data: { anything: base64(PASSWORD) } });

  const rule = (uid, access) => grant(uid, `kubernetes { server: "${cluster.url}" access: ${access} }`);
  const daemon = await startDaemon({ after }, { policy: rule(ALICE, "READ_ONLY") + rule(BOB, "FULL") });
  function look(uid, source) {
    cluster.writeKubeconfig(daemon.user(uid));
    return probe(daemon.user(uid), CLIENT + source, "--kube-context", "test");
  }

  test("lists, tables, watches and logs lose the secret and keep the rest", async () => {
    const seen = await look(ALICE, `
      const first = await core.listNamespacedPod({ namespace, limit: 1 });
      await see("second", core.listNamespacedPod({ namespace, limit: 1, _continue: first.metadata!._continue }));
      await see("table", raw("${API}/pods?includeObject=Object", { accept: "application/json;as=Table;v=v1;g=meta.k8s.io" }));
      await see("protobuf", raw("${API}/pods", { accept: "application/vnd.kubernetes.protobuf" }));
      await see("yaml", raw("${API}/pods", { accept: "application/yaml", "accept-encoding": "gzip" }));
      await see("watch", new Promise((resolve, reject) => {
        new k8s.Watch(config).watch("${API}/pods", {}, (_, pod) => resolve(pod), reject).catch(reject);
      }));
      await see("log", core.readNamespacedPodLog({ namespace, name: "a" }));
      await see("settings", core.readNamespacedConfigMap({ namespace, name: "settings" }));
      process.exit(0);`);

    assert.ok(!JSON.stringify(seen).includes(PASSWORD));
    const [pod] = seen.second.value.items;
    const [mask] = pod.spec.containers[0].env[0].value.match(MASK);
    const masked = (value) => JSON.stringify(value).replaceAll(PASSWORD, mask);
    assert.equal(pod.metadata.name, "b");
    assert.deepEqual(pod.metadata.annotations, JSON.parse(masked(annotations)));
    const table = JSON.parse(seen.table.value.body);
    const lists = [seen.protobuf, seen.yaml].map(({ value }) => JSON.parse(value.body).items[0]);
    for (const { spec: { containers: [container] } } of [pod, table.rows[0].object, seen.watch.value, ...lists]) {
      assert.equal(JSON.stringify([container.args, container.env]), masked([["--admin-token", PASSWORD], env]));
    }
    assert.equal(seen.log.value, "connecting with password=[masked]\nready\n");
    assert.equal(seen.settings.value.data["app.yaml"], `db:\n  password: ${mask}\n  pool: 2\n`);
    const unpacked = gunzipSync(Buffer.from(seen.settings.value.data.release, "base64"));
    assert.deepEqual(JSON.parse(unpacked), { name: "shop", config: { db: { password: mask } } });
  });

  test("FULL masks Secrets too, and cannot write a mask back", async () => {
    const seen = await look(BOB, `
      const secret = await core.readNamespacedSecret({ namespace, name: "db" });
      await see("secret", Promise.resolve(secret.data));
      await see("replaceSecret", core.replaceNamespacedSecret({ namespace, name: "db", body: secret }));
      const settings = await core.readNamespacedConfigMap({ namespace, name: "settings" });
      await see("replace", core.replaceNamespacedConfigMap({ namespace, name: "settings", body: settings }));
      const body = { ...settings, data: { release: settings.data!.release } };
      await see("replacePacked", core.replaceNamespacedConfigMap({ namespace, name: "settings", body }));
      await see("patch", core.patchNamespacedConfigMap({ namespace, name: "settings", body: [{ op: "add", path: "/data/mode", value: "live" }] }));
      await see("missing", raw("${API}/pods/password=guess1"));`);
    assert.match(Buffer.from(seen.secret.value.anything, "base64").toString(), MASK);
    for (const name of ["replaceSecret", "replace", "replacePacked"]) assert.match(seen[name].message ?? name, /holds a mask/);
    assert.deepEqual((await cluster.must("GET", `${API}/configmaps/settings`)).data, { ...data, mode: "live" });
    assert.ok(!JSON.stringify(seen.patch.value).includes(PASSWORD));
    assertReply(seen.missing, 404, /password=\[masked\]/);
  });
});
