// The real kubectl and Python's Kubernetes client, against a real API server. Logs come from a stand-in kubelet, and
// metrics from a custom resource in metrics-server's place.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { after, describe, test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { Desk } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { skipKubernetes, startKubernetes } from "../support/kubernetes.mjs";
import { waitFor } from "../support/process.mjs";
import { TOOLS_POLICY, skipDebianTools, skipTools } from "../support/tools.mjs";
import { assertHas } from "../support/workbench.mjs";

const PASSWORD = `plum-tree-${randomBytes(4).toString("hex")}`;
const SHOP = "/api/v1/namespaces/shop";

async function populate(cluster) {
  const kubelet = await startStandIn({ after }, (_, response) => response.end(`listening\npassword=${PASSWORD}\n`), cluster.ca.server("127.0.0.1"));
  const status = { addresses: [{ type: "InternalIP", address: "127.0.0.1" }], daemonEndpoints: { kubeletEndpoint: { Port: kubelet.port } } };
  await cluster.must("POST", "/api/v1/nodes", { metadata: { name: "node" }, status });
  await cluster.must("POST", "/api/v1/namespaces", { metadata: { name: "shop" } });
  const containers = [{ name: "web", image: "web:1", env: [{ name: "DB_PASSWORD", value: PASSWORD }] }];
  const { metadata } = await cluster.must("POST", `${SHOP}/pods`, { metadata: { name: "web" }, spec: { nodeName: "node", containers } });
  const involvedObject = { kind: "Pod", name: "web", namespace: "shop", uid: metadata.uid };
  await cluster.must("POST", `${SHOP}/events`, { metadata: { name: "web.1" }, involvedObject, type: "Warning", reason: "BackOff", message: "it crashed" });

  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  await cluster.must("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
    metadata: { name: "pods.metrics.k8s.io", annotations: { "api-approved.kubernetes.io": "unapproved" } },
    spec: { group: "metrics.k8s.io", scope: "Namespaced", names: { kind: "PodMetrics", plural: "pods" }, versions: [{ name: "v1beta1", served: true, storage: true, schema }] },
  });
  const usage = { apiVersion: "metrics.k8s.io/v1beta1", kind: "PodMetrics", metadata: { name: "web" }, containers: [{ name: "web", usage: { cpu: "250m", memory: "64Mi" } }] };
  await waitFor("the metrics API", async () => (await cluster.call("POST", "/apis/metrics.k8s.io/v1beta1/namespaces/shop/pods", usage)).status === 201);
}

describe("Kubernetes from the shell and Python", { skip: skipKubernetes || skipTools }, async () => {
  const cluster = await startKubernetes({ after });
  await populate(cluster);
  const granted = grant(ALICE, `kubernetes { server: "${cluster.url}" access: READ_ONLY }`);
  const daemon = await startDaemon({ after }, { policy: granted + TOOLS_POLICY });
  const desk = new Desk(daemon);
  const contexts = {
    staging: { namespace: "shop" },
    "arn:aws:eks:eu-west-1:123456789012:cluster/prod": { user: { token: cluster.tokens[1] } },
    other: { server: "https://127.0.0.1:1" },
  };
  cluster.writeKubeconfig(desk.user, contexts);
  const sh = (command, ...flags) => desk.ctl(["sh", ...flags, "-c", command]);

  const READS = [
    ["kubectl get pods -o wide", /^NAME +READY +STATUS.*\nweb +0\/1 +Pending.* node /],
    ["kubectl get pod web -o yaml", /name: DB_PASSWORD\n +value: '\[masked:\w{8}\]'/],
    ["kubectl get all -A -o name", /^pod\/web\nservice\/kubernetes\n/],
    ["kubectl describe pod web", /DB_PASSWORD: +\[masked:\w{8}\][^]*Warning +BackOff.*it crashed/],
    ["kubectl logs web", /^listening\npassword=\[masked\]\n$/],
    ["kubectl events", /Warning +BackOff +Pod\/web +it crashed/],
    ["kubectl top pods", /web +250m +64Mi/],
    ["kubectl explain pod.spec.nodeName", /FIELD: +nodeName/],
    ["kubectl auth can-i list pods", /^yes\n$/],
  ];
  for (const [command, expected] of READS) {
    test(command, async () => {
      const { code, stdout, stderr } = await sh(command);
      assert.equal(code, 0, stderr);
      assert.match(stdout, expected);
      assert.doesNotMatch(stderr, /refused/);
      assert.ok(!stdout.includes(PASSWORD));
    });
  }

  test("a write, a secret and an exec are refused by name", async () => {
    const { stdout, stderr } = await sh("for verb in 'delete pod web' 'get secrets' 'exec web -- id'; do kubectl $verb 2>&1; done");
    assert.match(stdout, /Sandy refused delete pods.*\n.*Sandy refused list secrets.*\n.*upgrades are not supported/);
    assert.match(stderr, /\[sandy\] refused delete pods.*\n.*refused list secrets.*\n.*refused \w+ pods\/exec/);
    assert.equal((await cluster.call("GET", `${SHOP}/pods/web`)).status, 200);
  });

  test("--context in the command picks that context's user, and is recorded", async () => {
    const prod = Object.keys(contexts)[1];
    const { json } = await sh(`kubectl --context=${prod} get namespace shop -o name`, "--json");
    assertHas(json, { output: "namespace/shop\n", kubeContext: prod, kubeContexts: undefined });
    assert.equal(cluster.requests().at(-1).user, "admin-1");
    assert.match((await sh(`kubectl --context=${prod} get pods`, "--kube-context", "staging")).stderr, /context was not found|does not exist/);
  });

  test("a context that the grant does not list says so, and a named one never becomes the current one", async () => {
    assert.match((await sh("kubectl --context other get pods")).stderr, /\[sandy\] refused .*cannot use the Kubernetes context "other".*an operator can/);
    const path = cluster.writeKubeconfig(desk.user, { other: contexts.other, staging: contexts.staging }, desk.path("config"));
    const command = "kubectl get pods -n shop -o name; echo $?; kubectl --context staging get pods -o name";
    assertHas(await desk.ctl(["sh", "-c", command], { env: { KUBECONFIG: path } }), { stdout: "1\npod/web\n" });
  });

  desk.write(
    "pods.py",
    `from kubernetes import client, config
config.load_kube_config()
core = client.CoreV1Api()
[pod] = core.list_namespaced_pod("shop").items
print(pod.metadata.name, pod.spec.containers[0].env[0].value[:8])
try:
    core.delete_namespaced_pod("web", "shop")
except client.ApiException as error:
    print(error.status, "delete pods" in str(error))`,
  );
  for (const [name, policy, skip] of [["current", TOOLS_POLICY, false], ["Debian's", "", skipDebianTools]]) {
    test(`Python's client, ${name}, works with no set-up`, { skip }, async () => {
      await daemon.reload(granted + policy);
      const { stdout, stderr } = await desk.ctl(["run", "--script", "pods.py"]);
      assert.equal(stdout, "web [masked:\n403 True\n", stderr);
    });
  }
});
