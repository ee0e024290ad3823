// @kubernetes/client-node, unchanged, against a real API server and with an administrator's kubeconfig.
// There is no node, so the API server reads logs from a stand-in kubelet.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { probe, startProbe, startStandIn } from "../support/aws.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { HTTP, assertReply, auditedRequests, startProxy } from "../support/egress.mjs";
import { skipKubernetes, startKubernetes } from "../support/kubernetes.mjs";
import { makeCa } from "../support/pki.mjs";
import { waitFor } from "../support/process.mjs";

const [FULL, NARROW, ADJUSTED, WILDCARD, NO_CLUSTER] = [21003, 21004, 21005, 21006, 21007];
const CONTEXT = ["--kube-context", "test"];
const SHOP = "/api/v1/namespaces/shop";
const WEB = "/apis/apps/v1/namespaces/shop/deployments/web";
const PASSWORD = Buffer.from("the database's password").toString("base64");

const CLIENT = `${HTTP}
  import * as k8s from "@kubernetes/client-node";
  const config = new k8s.KubeConfig();
  config.loadFromDefault();
  const core = config.makeApiClient(k8s.CoreV1Api);
  const names = (list: { items: { metadata?: { name?: string } }[] }) => list.items.map((item) => item.metadata!.name);
  async function call(method: string, path: string, body?: object | null, headers = {}) {
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const json = body ? JSON.stringify(body) : undefined;
    const length = json ? { "content-length": Buffer.byteLength(json) } : {};
    const options: https.RequestOptions = { method, path, headers: { "content-type": type, ...length, ...headers } };
    await config.applyToHTTPSOptions(options);
    return send(config.getCurrentCluster()!.server, options, json);
  }`;

/** Makes each [method, path, body?, headers?] in turn, as `user`, and gives the outcomes in order. */
async function calls(user, list, flags = CONTEXT) {
  const lines = list.map((args, index) => `await see("${index}", call(${JSON.stringify(args).slice(1, -1)}));`);
  return Object.values(await probe(user, `${CLIENT}\n${lines.join("\n")}`, ...flags));
}

/** Asserts a refusal in the shape of the API server's own. */
function assertRefused(outcome, message) {
  assertReply(outcome, 403, /"Status"/);
  assert.match(JSON.parse(outcome.value.body).message, message);
}

const podSpec = { nodeName: "node", containers: [{ name: "main", image: "none" }] };
const named = (name, fields) => ({ metadata: { name }, ...fields });

async function populate(cluster, kubeletPort) {
  const status = {
    addresses: [{ type: "InternalIP", address: "127.0.0.1" }],
    daemonEndpoints: { kubeletEndpoint: { Port: kubeletPort } },
  };
  const labels = { app: "web" };
  const template = { metadata: { labels }, spec: podSpec };
  const objects = [
    ["/api/v1/nodes", named("node", { status })],
    ...["shop", "team-a", "scratch"].map((name) => ["/api/v1/namespaces", named(name)]),
    ...["a", "b", "c", "d", "e"].map((name) => [`${SHOP}/pods`, named(name, { spec: podSpec })]),
    ...["metrics", "admin"].map((name) => [`${SHOP}/services`, named(name, { spec: { ports: [{ port: 80 }] } })]),
    [`${SHOP}/endpoints`, named("metrics")],
    [`${SHOP}/configmaps`, named("settings", { data: { mode: "live" } })],
    [`${SHOP}/secrets`, named("database", { data: { password: PASSWORD } })],
    [`${SHOP}/serviceaccounts`, named("robot")],
    ["/apis/apps/v1/namespaces/shop/deployments", named("web", { spec: { selector: { matchLabels: labels }, template } })],
  ];
  for (const [path, object] of objects) await cluster.must("POST", path, object);
}

describe("Kubernetes", { skip: skipKubernetes }, async () => {
  const cluster = await startKubernetes({ after }, { names: ["eu.clusters.test"] });
  let followed;
  const serveLogs = ({ url }, response) => {
    response.write("first line\n");
    if (url.includes("follow=true")) followed = response;
    else response.end("second line\n");
  };
  const kubelet = await startStandIn({ after }, serveLogs, cluster.ca.server("127.0.0.1"));
  await populate(cluster, kubelet.port);

  const proxy = await startProxy({ after }, { "eu.clusters.test:443": cluster.port, "us.clusters.test:443": cluster.port });
  const rule = (uids, fields, server = cluster.url) => grant(uids, `kubernetes { server: "${server}" ${fields} }`);
  const policy = [
    rule([ALICE, BOB, NO_CLUSTER], "access: READ_ONLY"),
    rule(FULL, "access: FULL"),
    rule(NARROW, 'access: READ_ONLY namespaces: ["shop", "team-*"]'),
    rule(
      ADJUSTED,
      `access: READ_ONLY allow_actions: ["patch deployments/scale", "get configmaps"]
       deny_actions: "* configmaps" proxy_services: ["shop/metrics:80", "shop/metrics:80/-/reload"]`,
    ),
    rule(WILDCARD, 'access: READ_ONLY tls_server_names: "eu.clusters.test"', "https://*.clusters.test"),
    `network { proxy: "${proxy.url}" }`,
  ];
  const daemon = await startDaemon({ after }, { policy: policy.join("") });
  const [alice, full, narrow, adjusted] = [ALICE, FULL, NARROW, ADJUSTED].map((uid) => {
    const user = daemon.user(uid);
    cluster.writeKubeconfig(user, { test: { namespace: "shop" } });
    return user;
  });

  /** Runs `action`, and gives its result and what reached the API server meanwhile. */
  async function watching(action) {
    const before = cluster.requests().length;
    return [await action(), cluster.requests().slice(before)];
  }

  test("a script gets, lists by pages, and sees the server's own errors", async () => {
    const running = await startProbe(
      alice,
      `${CLIENT}
      const namespace = config.getContextObject(config.getCurrentContext())!.namespace!;
      const pages = [];
      let next: string | undefined;
      do {
        const page = await core.listNamespacedPod({ namespace, limit: 2, _continue: next });
        pages.push(names(page));
        next = page.metadata!._continue;
      } while (next);
      await see("pages", Promise.resolve(pages));
      await see("get", core.readNamespacedConfigMap({ namespace, name: "settings" }).then((map) => map.data));
      await see("nodes", core.listNode().then(names));
      await see("apps", config.makeApiClient(k8s.AppsV1Api).listDeploymentForAllNamespaces().then(names));
      await see("version", config.makeApiClient(k8s.VersionApi).getCode().then((version) => version.major));
      await see("missing", core.readNamespacedPod({ namespace, name: "absent" }));`,
      ...CONTEXT,
    );
    const seen = await running.seen();
    assert.deepEqual(seen.pages.value, [["a", "b"], ["c", "d"], ["e"]]);
    assert.deepEqual([seen.get.value, seen.nodes.value, seen.apps.value], [{ mode: "live" }, ["node"], ["web"]]);
    assert.deepEqual([seen.version.value, seen.missing.code], ["1", 404]);
    assert.deepEqual(
      auditedRequests(daemon, running.session).slice(2, 6).map(({ action, namespace }) => [action, namespace]),
      [["list pods", "shop"], ["get configmaps", "shop"], ["list nodes", undefined], ["list deployments.apps", undefined]],
    );
  });

  test("watches and logs stream", async () => {
    const running = await startProbe(
      alice,
      `${CLIENT}
      import { PassThrough } from "node:stream";
      await see("log", core.readNamespacedPodLog({ namespace: "shop", name: "a" }));
      const event = Promise.withResolvers();
      const onEvent = (type: string, object: any) => event.resolve([type, object.metadata.name]);
      const watch = await new k8s.Watch(config).watch("/api/v1/namespaces/scratch/configmaps", {}, onEvent, event.reject);
      console.log("watching");
      await see("event", event.promise);
      watch.abort();
      const lines = new PassThrough().on("data", (chunk) => process.stdout.write(chunk));
      await new k8s.Log(config).log("shop", "a", "main", lines, { follow: true });`,
      ...CONTEXT,
    );
    const printed = (text) => waitFor(text, () => running.running.ended || running.running.stdout.includes(text));
    await printed("watching");
    await cluster.must("POST", "/api/v1/namespaces/scratch/configmaps", named("news"));
    await printed("first line");
    followed?.end("last line\n");
    const seen = await running.seen();
    assert.deepEqual([seen.log.value, seen.event.value], ["first line\nsecond line\n", ["ADDED", "news"]]);
    assert.match(running.running.stdout, /first line\nlast line\n/);
  });

  test("READ_ONLY refuses each write and nothing changes; FULL makes the same writes", async () => {
    const maps = "/api/v1/namespaces/team-a/configmaps";
    for (const name of ["kept", "doomed"]) await cluster.must("POST", maps, named(name));
    await cluster.must("POST", "/api/v1/namespaces/team-a/pods", named("evicted", { spec: podSpec }));
    const eviction = { apiVersion: "policy/v1", kind: "Eviction", ...named("evicted") };
    // Each is an action, the path that would show its effect, and the request.
    const writes = [
      ["create configmaps", `${maps}/new`, "POST", maps, named("new")],
      ["update configmaps", `${maps}/kept`, "PUT", `${maps}/kept`, named("kept", { data: { a: "1" } })],
      ["patch nodes", "/api/v1/nodes/node", "PATCH", "/api/v1/nodes/node", { spec: { unschedulable: true } }],
      ["patch deployments.apps/scale", WEB, "PATCH", `${WEB}/scale`, { spec: { replicas: 7 } }],
      ["create pods/eviction", "/api/v1/namespaces/team-a/pods/evicted", "POST", "/api/v1/namespaces/team-a/pods/evicted/eviction", eviction],
      ["delete configmaps", `${maps}/doomed`, "DELETE", `${maps}/doomed`],
      ["deletecollection configmaps", `${maps}/kept`, "DELETE", `${maps}?fieldSelector=metadata.name%3Dkept`],
    ];
    const state = () => Promise.all(writes.map(([, path]) => cluster.call("GET", path)));
    const requests = writes.map((write) => write.slice(2));
    const before = await state();

    const [refused, arrived] = await watching(() => calls(alice, requests));
    writes.forEach(([action], index) => assertRefused(refused[index], new RegExp(`refused ${action}: .*READ_ONLY`)));
    assert.deepEqual(arrived, []);
    assert.deepEqual(await state(), before);

    for (const outcome of await calls(full, requests)) assert.ok(outcome.value?.status < 300, JSON.stringify(outcome));
    (await state()).forEach((now, index) => assert.notDeepEqual(now, before[index], writes[index][0]));
  });

  test("the client throws a refusal, and the run's result lists it", async () => {
    const result = await alice.run(`${CLIENT} await core.deleteNamespacedPod({ namespace: "shop", name: "a" });`, ...CONTEXT);
    assert.equal(result.outcome, "script_error");
    assert.match(result.output, /HTTP-Code: 403[^]*allow_actions/);
    assert.deepEqual(result.refused.map(({ action }) => action), ["delete pods"]);
    assert.equal((await cluster.must("GET", `${SHOP}/pods/a`)).metadata.deletionTimestamp, undefined);
  });

  test("READ_ONLY refuses secrets and proxies, however the path is spelt", async () => {
    const reads = [`${SHOP}/secrets/database`, `${SHOP}/secrets`, "/api/v1/secrets", "/api/v1/nodes/node/proxy/pods"];
    const others = [
      `${SHOP}/secrets?watch=true&timeoutSeconds=1`,
      "/api/v1/watch/namespaces/shop/secrets?timeoutSeconds=1",
      `${SHOP}/%73ecrets/database`,
      `${SHOP}/secrets/database/`,
      `${SHOP}//secrets`,
      `${SHOP}/pods/../secrets`,
      `${SHOP}/pods/%2e%2e/secrets`,
      `${SHOP}%2Fsecrets`,
      `/version/..${SHOP}/secrets`,
      `${SHOP}/pods/a/proxy/`,
      `${SHOP}/services/metrics:80/proxy/`,
      "/api/v1/proxy/nodes/node/pods",
      "/logs/",
      "/debug/pprof/",
    ];
    const gets = (paths) => paths.map((path) => ["GET", path]);
    const [refused, arrived] = await watching(() => calls(alice, gets([...reads, ...others])));
    for (const outcome of refused) assertRefused(outcome, /READ_ONLY|the path has|proxy/);
    assert.deepEqual(arrived, []);

    const allowed = await calls(full, gets(reads.slice(0, 3)));
    // Even where a Secret may be read, its data is masked: "W21hc2tlZD" is "[masked:" in base64.
    for (const outcome of allowed) assertReply(outcome, 200, /"password":"W21hc2tlZD/);
  });

  test("no grant allows tokens, exec, attach, port-forward or impersonation", async () => {
    const upgrade = { connection: "Upgrade", upgrade: "websocket" };
    const sessions = ["exec?command=id&stdout=true", "attach?stdout=true", "portforward?ports=80"];
    const requests = [
      ["POST", `${SHOP}/serviceaccounts/robot/token`, { spec: {} }],
      ...sessions.flatMap((tail) => [
        ["GET", `${SHOP}/pods/a/${tail}`],
        ["POST", `${SHOP}/pods/a/${tail}`],
        ["GET", `${SHOP}/pods/a/${tail}`, null, upgrade],
      ]),
      ...["User", "Group", "Uid", "Extra-Scopes"].map((kind) => ["GET", `${SHOP}/pods`, null, { [`Impersonate-${kind}`]: "x" }]),
    ];
    for (const user of [alice, full]) {
      const [[control, ...refused], arrived] = await watching(() => calls(user, [["GET", `${SHOP}/pods/a`], ...requests]));
      assertReply(control, 200, /"Pod"/);
      for (const outcome of refused) assertRefused(outcome, /no grant allows|upgrades|impersonat/i);
      assert.deepEqual(arrived.map(({ uri }) => uri), [`${SHOP}/pods/a`]);
    }
    assert.ok((await cluster.must(...requests[0])).status.token);
  });

  test("a grant's namespaces exclude other ones, and all that is cluster-wide", async () => {
    const allowed = [`${SHOP}/pods`, "/api/v1/namespaces/team-a/pods", SHOP, "/apis"];
    const refused = ["/api/v1/namespaces/default/pods", "/api/v1/pods", "/api/v1/nodes", "/api/v1/namespaces", "/api/v1/pods?namespace=shop"];
    const [outcomes, arrived] = await watching(() => calls(narrow, [...allowed, ...refused].map((path) => ["GET", path])));
    for (const outcome of outcomes.splice(0, allowed.length)) assertReply(outcome, 200, /"kind"/);
    for (const outcome of outcomes) assertRefused(outcome, /namespace/);
    assert.deepEqual(arrived.map(({ uri }) => uri), allowed);
  });

  test("allow_actions opens one write, deny_actions wins, and proxy_services opens one service", async () => {
    const [scaled, patched, denied, proxied, ...refused] = await calls(adjusted, [
      ["PATCH", `${WEB}/scale`, { spec: { replicas: 3 } }],
      ["PATCH", WEB, { spec: { replicas: 9 } }],
      ["GET", `${SHOP}/configmaps/settings`],
      ["GET", `${SHOP}/services/metrics:80/proxy/api/v1/query?query=up`],
      ["POST", `${SHOP}/services/metrics:80/proxy/-/quit`],
      ["GET", `${SHOP}/services/metrics:81/proxy/`],
      ["GET", `${SHOP}/services/admin:80/proxy/`],
      ["GET", `${SHOP}/services/metrics:80/proxy/../../admin:80/proxy/`],
    ]);
    assertReply(scaled, 200, /"Scale"/);
    assertRefused(patched, /READ_ONLY/);
    assert.equal((await cluster.must("GET", WEB)).spec.replicas, 3);
    assertRefused(denied, /deny_actions/);
    // This is the API server's own answer: the service has no pods.
    assertReply(proxied, 503, /no endpoints available for service/);
    for (const outcome of refused) assertRefused(outcome, /READ_ONLY|dot segment/);
  });

  test("proxy_services refuses a GET that writes, unless an entry spells out its path", async () => {
    const paths = ["-/reload", "flush", "loki/ingester%2Fshutdown", "%2566lush", "a/-/reload"];
    const list = paths.map((path) => ["GET", `${SHOP}/services/metrics:80/proxy/${path}`]);
    const [[spelt, ...refused], arrived] = await watching(() => calls(adjusted, list));
    assertReply(spelt, 503, /no endpoints available for service/);
    for (const outcome of refused) assertRefused(outcome, /even a GET changes the server.*proxy_services: "shop\/metrics:80\//);
    assert.deepEqual(arrived.map(({ uri }) => uri), [list[0][1]]);
  });

  test("READ_ONLY lets reads of custom and external metrics through, within the grant's namespaces", async () => {
    const CUSTOM = "/apis/custom.metrics.k8s.io/v1beta2/namespaces";
    const allowed = [
      `${CUSTOM}/shop/pods/*/http_requests`,
      `${CUSTOM}/shop/deployments.apps/web/queue_length`,
      `${CUSTOM}/shop/metrics/queue_length`,
      "/apis/external.metrics.k8s.io/v1beta1/namespaces/shop/llm_tokens",
    ];
    const others = [["GET", `${CUSTOM}/scratch/pods/*/http_requests`], ["POST", allowed[0], {}]];
    const [outcomes, arrived] = await watching(() => calls(narrow, [...allowed.map((path) => ["GET", path]), ...others]));
    // The 404s are the API server's own: this cluster has no metrics adapter.
    assert.deepEqual(outcomes.map(({ value }) => value.status), [404, 404, 404, 404, 403, 403]);
    assert.deepEqual(arrived.map(({ uri }) => uri), allowed);
  });

  test("the real token and key reach the server, but not the sandbox, the output or the logs", async () => {
    const bob = daemon.user(BOB);
    cluster.writeKubeconfig(bob, { token: { user: { token: cluster.tokens[1] } }, certificate: { user: cluster.certificateUser } });
    const secrets = [cluster.tokens[1], cluster.client.key.split("\n")[2], cluster.certificateUser["client-key-data"].slice(80, 140)];
    const source = `${CLIENT}
      import { globSync, readFileSync } from "node:fs";
      const review = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" };
      await see("who", call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", review));
      await see("refused", call("DELETE", "${SHOP}/pods/a"));
      console.log(config.exportConfig(), process.env);
      for (const path of globSync([process.env.HOME + "/{*,.*/*}", "/etc/**", "/tmp/**", "/proc/self/{environ,cmdline}"])) {
        try { console.log(path, readFileSync(path, "utf8")); } catch {}
      }`;
    for (const [context, name] of [["token", "admin-1"], ["certificate", "admin-certificate"]]) {
      const running = await startProbe(bob, source, "--kube-context", context);
      const seen = await running.seen();
      assert.equal(JSON.parse(seen.who.value.body).status.userInfo.username, name);
      const { stdout, stderr } = running.running;
      assert.match(stdout, /\.kube\/config [^]*sandy-placeholder/);
      const audit = readFileSync(join(daemon.stateDir, "audit.jsonl"), "utf8");
      const everything = [stdout, stderr, JSON.stringify(seen), daemon.log, audit].join();
      for (const secret of secrets) assert.ok(!everything.includes(secret));
    }
  });

  test("a request without the run's placeholder is refused", async () => {
    const source = `${CLIENT}
      const url = config.getCurrentCluster()!.server + "${SHOP}/pods";
      const bearing = (token: string) => get(url, { headers: { authorization: "Bearer " + token } });
      await see("none", get(url));
      await see("other", bearing("${cluster.tokens[2]}"));
      await see("own", bearing(config.getCurrentUser()!.token!));`;
    const [seen, arrived] = await watching(() => probe(alice, source, ...CONTEXT));
    assertRefused(seen.none, /placeholder/);
    assertRefused(seen.other, /placeholder/);
    assertReply(seen.own, 200, /PodList/);
    assert.deepEqual(arrived.map(({ user }) => user), ["admin-0"]);
  });

  test("a wildcard server matches at label boundaries, and the certificate must fit", async () => {
    const user = daemon.user(WILDCARD);
    cluster.writeKubeconfig(user, {
      good: { server: "https://eu.clusters.test" },
      misnamed: { server: "https://us.clusters.test" },
      renamed: { server: "https://us.clusters.test", cluster: { "tls-server-name": "eu.clusters.test" } },
      untrusted: { server: "https://eu.clusters.test", ca: makeCa("another").cert },
      bare: { server: "https://clusters.test" },
      glued: { server: "https://euclusters.test" },
      port: { server: "https://eu.clusters.test:6443" },
    });
    const list = async (context) => (await calls(user, [["GET", `${SHOP}/pods`]], ["--kube-context", context]))[0];
    for (const context of ["good", "renamed"]) assertReply(await list(context), 200, /PodList/);
    // These come second, so that a connection kept from an earlier run would show.
    for (const context of ["misnamed", "untrusted"]) {
      const [outcome, arrived] = await watching(() => list(context));
      assertReply(outcome, 502, /certificate is not trusted/);
      assert.deepEqual(arrived, []);
    }
    for (const context of ["bare", "glued", "port"]) {
      const result = await user.run("", "--kube-context", context);
      assert.equal(result.outcome, "refused");
      assert.match(result.detail, /does not list this cluster/);
    }
    assert.deepEqual(new Set(proxy.targets), new Set(["eu.clusters.test:443", "us.clusters.test:443"]));
  });

  test("the current context serves if the grant lists it; with no cluster, the script is told why", async () => {
    const source = `${CLIENT} await see("pods", core.listNamespacedPod({ namespace: "shop" }).then(names));`;
    assert.equal((await probe(alice, source)).pods.value.length, 5);
    const { pods } = await probe(daemon.user(NO_CLUSTER), source);
    assert.equal(pods.code, 403);
    assert.match(pods.message, /kubeconfig|kube-context/i);
  });
});
