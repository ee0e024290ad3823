// Requests to Kubernetes that need approval, from the real kubectl to a real API server: previews, and restored masks.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { globSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { APPROVERS, approverOn } from "../support/approver.mjs";
import { Desk } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { skipKubernetes, startKubernetes } from "../support/kubernetes.mjs";
import { waitFor } from "../support/process.mjs";
import { skipSlow } from "../support/quick.mjs";
import { rpcAs } from "../support/rpc.mjs";
import { TOOLS_POLICY, skipTools } from "../support/tools.mjs";

const [PASSWORD, OLD_PASSWORD] = ["plum", "pear"].map((tree) => `${tree}-tree-${randomBytes(4).toString("hex")}`);
const ANY_PASSWORD = new RegExp(`${PASSWORD}|${OLD_PASSWORD}`);
const APPS = "/apis/apps/v1/namespaces/default";
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

const template = (app, image, password) => ({
  metadata: { labels: { app } },
  spec: { containers: [{ name: "web", image, env: [{ name: "DB_PASSWORD", value: password }] }] },
});
const workload = (kind, name) => ({
  apiVersion: "apps/v1",
  kind,
  metadata: { name },
  spec: { selector: { matchLabels: { app: name } }, template: template(name, "web:2", PASSWORD) },
});
const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }, revision) => ({
  name: `${name}-${revision}`,
  labels: { app: name },
  annotations: { "deployment.kubernetes.io/revision": `${revision}` },
  ownerReferences: [{ apiVersion, kind, name, uid, controller: true }],
});
const imageAndPassword = ({ spec }) => spec.template.spec.containers.flatMap(({ image, env }) => [image, env[0].value]);

describe("approved requests to Kubernetes", { skip: skipKubernetes || skipTools }, async () => {
  const cluster = await startKubernetes({ after });
  const otherUrl = `https://localhost:${cluster.port}`;
  const rules = ["patch *", "update *", "create *", "delete *", "create pods/eviction", "create *.*.example.com"].map((action) => `approve_actions: "${action}"`);
  const blocks = [cluster.url, otherUrl].map((server) => `kubernetes { server: "${server}" access: READ_ONLY ${rules.join(" ")} }`);
  const daemon = await startDaemon({ after }, { policy: grant(ALICE, `${blocks.join(" ")} ${APPROVERS}`) + TOOLS_POLICY });
  const desk = new Desk(daemon);
  const approver = await approverOn({ after }, daemon);
  cluster.writeKubeconfig(desk.user, { here: {}, there: { server: otherUrl } });
  const { name: session } = await desk.user.session();

  async function sh(command) {
    const { json, stdout } = await desk.ctl(["sh", "--json", "--session", session, "-c", `exec 2>&1\n${command}`]);
    assert.doesNotMatch(stdout, ANY_PASSWORD);
    return json;
  }
  /** Runs the command, approves its request, and runs it again. */
  async function withApproval(command) {
    const asked = await approver.approve((await sh(command)).output);
    assert.doesNotMatch(JSON.stringify(asked), ANY_PASSWORD);
    return { ...asked, ...(await sh(command)), outcome: await approver.state(asked) };
  }
  const ask = async (command) => approver.pendingIn((await sh(command)).output);
  const live = (name) => cluster.must("GET", `${APPS}/deployments/${name}`);
  const writesTo = (name) => cluster.requests().filter(({ verb, object }) => object?.name === name && !["get", "list"].includes(verb));

  /** As `kubectl apply` and the controllers would leave it, at its second revision. */
  async function deploy(name, firstPassword = PASSWORD) {
    const object = workload("Deployment", name);
    object.metadata.annotations = { [LAST_APPLIED]: JSON.stringify(object), "deployment.kubernetes.io/revision": "2" };
    const deployment = await cluster.must("POST", `${APPS}/deployments`, object);
    for (const [revision, password] of [[1, firstPassword], [2, PASSWORD]]) {
      const spec = { selector: object.spec.selector, template: template(name, `web:${revision}`, password) };
      await cluster.must("POST", `${APPS}/replicasets`, { metadata: ownedBy(deployment, revision), spec });
    }
  }

  test("kubectl rollout undo leaves the real password in place, and nothing shows it", async (t) => {
    await deploy("undo");
    const { form, diff, output, outcome, runId } = await withApproval("kubectl rollout undo deployment/undo -o yaml");
    assert.match(form, /^PATCH https:\/\/kubernetes\.sandy\.internal\/apis\/apps\/v1\/[^]*"value":"\[masked:\w{8}\]"/);
    assert.deepEqual(diff.match(/^[-+] .*(image|value).*/gm).map((line) => line.replace(/ +/, " ")), ["- image: web:2", "+ image: web:1"], diff);
    assert.doesNotMatch(diff, /managedFields|resourceVersion/);
    assert.equal(outcome, "APPLIED", output);
    const { id } = (await (await rpcAs(t, desk.user))("ListApprovals", { all: true })).approvals.at(-1);
    const own = await (await rpcAs(t, desk.user))("GetApproval", { id });
    assert.deepEqual([own.diff, own.diffProblem, own.request.length], ["", "only approvers may see it", 0]);

    const deployment = await live("undo");
    assert.deepEqual(imageAndPassword(deployment), ["web:1", PASSWORD]);
    assert.deepEqual(imageAndPassword(JSON.parse(deployment.metadata.annotations[LAST_APPLIED])), ["web:2", PASSWORD]);
    assert.deepEqual(writesTo("undo").map(({ uri }) => uri.includes("dryRun=All")), [true, false]);

    const { stdout: recording } = await desk.ctl(["exec", "show", runId, "--replies"]);
    assert.match(recording, /PATCH [^]*\[masked/);
    assert.doesNotMatch(recording + daemon.log, ANY_PASSWORD);
    const files = globSync(["*", "audit/*", "evidence/*"], { cwd: daemon.stateDir }).map((name) => join(daemon.stateDir, name));
    for (const file of files.filter((path) => statSync(path).isFile())) assert.doesNotMatch(readFileSync(file, "latin1"), ANY_PASSWORD, file);
    const purposes = daemon.audit().map(({ data }) => data?.purpose);
    assert.deepEqual(purposes.filter(Boolean), ["approval_read", "dry_run", "approval_read"]);
  });

  test("a rollback takes an earlier password from the ReplicaSet or the ControllerRevision", async () => {
    await deploy("rotated", OLD_PASSWORD);
    const { diff } = await withApproval("kubectl rollout undo deployment/rotated");
    assert.match(diff, /^- +value: "\[masked:\w{8}\]"\n(-.*\n)*\+ +value: "\[masked:\w{8}\]"/m);
    assert.deepEqual(imageAndPassword(await live("rotated")), ["web:1", OLD_PASSWORD]);

    const set = await cluster.must("POST", `${APPS}/statefulsets`, workload("StatefulSet", "db"));
    for (const [revision, password] of [[1, OLD_PASSWORD], [2, PASSWORD]]) {
      const data = { spec: { template: { $patch: "replace", ...template("db", `web:${revision}`, password) } } };
      await cluster.must("POST", `${APPS}/controllerrevisions`, { metadata: ownedBy(set, revision), revision, data });
    }
    await withApproval("kubectl rollout undo statefulset/db");
    assert.deepEqual(imageAndPassword(await cluster.must("GET", `${APPS}/statefulsets/db`)), ["web:1", OLD_PASSWORD]);
  });

  for (const [name, verb] of [["replaced", "replace"], ["applied", "apply"], ["server-side", "apply --server-side --force-conflicts"]]) {
    test(`an object that was read, edited and written with kubectl ${verb} keeps its password`, { skip: verb !== "apply" && skipSlow }, async () => {
      await deploy(name);
      const { output, outcome } = await withApproval(`kubectl get deployment ${name} -o json | sed s/web:2/web:3/ | kubectl ${verb} -o yaml -f -`);
      assert.equal(outcome, "APPLIED", output);
      const deployment = await live(name);
      assert.deepEqual(imageAndPassword(deployment), ["web:3", PASSWORD]);
      assert.doesNotMatch(JSON.stringify(deployment), /\[masked/);
    });
  }

  test("a merge patch edits a file around its mask, but only while the password is the one that was read", async () => {
    const path = "/api/v1/namespaces/default/configmaps";
    const file = (password, pool) => ({ data: { "app.ini": `password=${password}\npool=${pool}\n` } });
    await cluster.must("POST", path, { metadata: { name: "app" }, ...file(PASSWORD, 2) });
    const [mask] = (await sh("kubectl get configmap app -o json")).output.match(/\[masked:\w{8}\]/);
    const patch = (pool) => `kubectl patch configmap app --type merge -p '${JSON.stringify(file(mask, pool))}'`;
    const { diff } = await withApproval(patch(20));
    assert.deepEqual(diff.match(/^[-+] .*/gm), ["-    pool=2", "+    pool=20"]);
    assert.deepEqual((await cluster.must("GET", `${path}/app`)).data, file(PASSWORD, 20).data);

    const asked = await approver.approve((await sh(patch(30))).output);
    await cluster.must("PATCH", `${path}/app`, file(OLD_PASSWORD, 20));
    assert.match((await sh(patch(30))).output, /is not one that this field has now/);
    assert.equal(await approver.state(asked), "APPROVED");
  });

  test("any other mask is refused, and makes no approval", async () => {
    await deploy("moved");
    const stranger = { selector: { matchLabels: { app: "moved" } }, template: template("moved", "web:0", OLD_PASSWORD) };
    await cluster.must("POST", `${APPS}/replicasets`, { metadata: { name: "stranger", labels: { app: "moved" } }, spec: stranger });
    const before = await approver.count();
    const { output } = await sh(`mask() { kubectl get $1 -o 'jsonpath={.spec.template.spec.containers[0].env[0].value}'; }
      own=$(mask deployment/moved)
      kubectl set env deployment/moved NOTE="$own"
      kubectl set env deployment/moved DB_PASSWORD="$(mask replicaset/stranger)"
      kubectl set env deployment/moved 'DB_PASSWORD=[masked]'
      kubectl get deployment moved -o json | sed 's/"moved"/"copy"/' | kubectl create -f -`);
    assert.equal(output.match(/holds a mask that Sandy cannot replace/g)?.length, 4, output);
    assert.match(output, /the mask at \.spec\.template\.spec\.containers\[name="web"\]\.env\[name="NOTE"\]\.value/);
    assert.deepEqual([await approver.count(), writesTo("moved")], [before, []]);
  });

  test("neither a preview nor an error shows a secret that the request moves or that the server quotes", async () => {
    await deploy("quoted");
    const from = "/spec/template/spec/containers/0/env/0";
    const patch = (operation) => `kubectl patch deployment quoted --type json -p '${JSON.stringify([operation])}'`;
    const renamed = await ask(patch({ op: "replace", path: `${from}/name`, value: "NOTE" }));
    assert.match(renamed.diff, /^\+ +- name: NOTE\n\+ +value: "\[masked\]"/m);
    const copied = await ask(patch({ op: "copy", from: `${from}/value`, path: "/spec/template/spec/restartPolicy" }));
    assert.match(copied.diffProblem, /answered 422 Invalid, at spec.template.spec.restartPolicy; Sandy withheld/);

    const rejected = await withApproval(`kubectl get deployment quoted -o json | sed 's/"Always"/"Seldom"/' | kubectl replace -f -`);
    assert.match(rejected.diffProblem, /the dry run failed: the cluster answered 422: .*Seldom/);
    assert.match(rejected.output, /Sandy withheld the text/);
    assert.equal(rejected.outcome, "FAILED");
  });

  test("kubectl scale is approved for one count and one cluster", async () => {
    await deploy("scaled");
    const asked = await approver.approve((await sh("kubectl scale deployment scaled --replicas 3")).output);
    assert.match(asked.diff, /^- +replicas: 1\n\+ +replicas: 3$/m);
    assert.notEqual((await ask("kubectl scale deployment scaled --replicas 0")).id, asked.id);
    const elsewhere = await ask("kubectl --context there scale deployment scaled --replicas 3");
    assert.deepEqual([elsewhere.form, elsewhere.target], [asked.form, `cluster ${otherUrl}`]);
    assert.equal((await live("scaled")).spec.replicas, 1);
    assert.equal((await sh("kubectl scale deployment scaled --replicas 3")).output, "deployment.apps/scaled scaled\n");
    assert.equal((await live("scaled")).spec.replicas, 3);
  });

  test("kubectl rollout restart is approved for whatever time it runs at", { skip: skipSlow }, async () => {
    await deploy("restarted");
    const { form, outcome } = await withApproval("kubectl rollout restart deployment/restarted");
    assert.deepEqual([form.includes("THE-TIME-AT-WHICH-IT-IS-SENT"), outcome], [true, "APPLIED"]);
    assert.match((await live("restarted")).spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"], /^\d{4}-/);
  });

  test("a deletion and an eviction get no dry run, and a script's own dryRun is replaced", async () => {
    await deploy("doomed");
    assert.match((await ask("kubectl delete deployment doomed")).diff, /^-kind: Deployment$[^]*^- +value: "\[masked:\w{8}\]"$/m);
    assert.match((await ask("echo {} | kubectl create --raw /api/v1/namespaces/default/pods/doomed/eviction -f -")).diffProblem, /previews only/);
    assert.deepEqual(writesTo("doomed"), []);

    const maps = "/api/v1/namespaces/default/configmaps";
    const { diff } = await ask(`echo '{"metadata":{"name":"tried"}}' | kubectl create --raw '${maps}?dryRun=' -f -`);
    assert.match(diff, /^\+kind: ConfigMap$/m);
    assert.equal(cluster.requests().at(-1).uri, `${maps}?dryRun=All`);
    assert.equal((await cluster.call("GET", `${maps}/tried`)).status, 404);
  });

  test("a custom resource gets a dry run, and an aggregated API does not", async () => {
    const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
    await cluster.must("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
      metadata: { name: "flags.local.example.com" },
      spec: { group: "local.example.com", scope: "Cluster", names: { kind: "Flag", plural: "flags" }, versions: [{ name: "v1", served: true, storage: true, schema }] },
    });
    const services = "/apis/apiregistration.k8s.io/v1/apiservices";
    for (const path of [`${services}/v1.local.example.com`, "/apis/local.example.com/v1/flags"]) {
      await waitFor(path, async () => (await cluster.call("GET", path)).status === 200);
    }
    // The service does not exist, so the API server dials nothing.
    const spec = { group: "far.example.com", version: "v1", groupPriorityMinimum: 1, versionPriority: 1, service: { namespace: "default", name: "none" } };
    await cluster.must("POST", services, { metadata: { name: "v1.far.example.com" }, spec });
    const create = (group) => ask(`echo '{"apiVersion":"${group}/v1","kind":"Flag","metadata":{"name":"on"}}' | kubectl create --raw /apis/${group}/v1/flags -f -`);
    assert.match((await create("local.example.com")).diff, /^\+kind: Flag$/m);
    assert.match((await create("far.example.com")).diffProblem, /another server provides this API/);
    assert.deepEqual(cluster.requests().filter(({ uri }) => uri.startsWith("/apis/far.")), []);
    await cluster.must("DELETE", `${services}/v1.far.example.com`);
  });

  test("a protobuf body is refused, with a remedy that works", async () => {
    const create = "kubectl create configmap flags --from-literal on=1";
    const remedy = (await sh(create)).output.match(/add `(.*?)`/)?.[1];
    assert.equal((await withApproval(`${create} ${remedy}`)).output, "configmap/flags created\n");
  });
});
