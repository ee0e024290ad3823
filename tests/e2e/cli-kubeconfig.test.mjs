// The user's kubeconfig, from its files to the identity that a real API server sees.
import assert from "node:assert/strict";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { after, before, describe, test } from "node:test";

import { startProbe } from "../support/aws.mjs";
import { Desk, Shim } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { skipKubernetes, startKubernetes } from "../support/kubernetes.mjs";
import { waitFor } from "../support/process.mjs";

const V1 = "client.authentication.k8s.io/v1";
// `list()` asks for the config maps of the context's namespace, by which each test finds its requests.
const CLIENT = `
  import { CoreV1Api, KubeConfig } from "@kubernetes/client-node";
  const config = new KubeConfig();
  config.loadFromDefault();
  const namespace = config.getContextObject(config.currentContext)?.namespace ?? "default";
  const list = () => config.makeApiClient(CoreV1Api).listNamespacedConfigMap({ namespace });`;
const ONCE = `${CLIENT} await list().catch((error) => console.log(error.message));`;
const REPEATEDLY = `${CLIENT}
  import { setTimeout as sleep } from "node:timers/promises";
  let going = true;
  void meet("enough").then(() => (going = false));
  while (going) await Promise.all([list(), sleep(200)]);`;

function install(desk, name, body) {
  desk.write(name, `#!/bin/sh\ncd ${desk.cwd}\n${body}\n`);
  chmodSync(desk.path(name), 0o755);
}

describe("kubeconfig", { skip: skipKubernetes }, () => {
  const cleanups = [];
  let cluster, daemon, unlisted;
  after(() => Promise.all(cleanups.map((cleanup) => cleanup())));
  before(async () => {
    const scope = { after: (cleanup) => cleanups.push(cleanup) };
    cluster = await startKubernetes(scope);
    unlisted = `https://localhost:${cluster.port}`;
    const rule = `kubernetes { server: "${cluster.url}" access: READ_ONLY namespaces: "in-*" }`;
    daemon = await startDaemon(scope, { policy: grant(ALICE, rule) });
  });

  function deskWith(contexts) {
    const desk = new Desk(daemon);
    desk.user.env.KUBECONFIG = cluster.writeKubeconfig(desk.user, contexts, desk.path("kube/config"));
    return desk;
  }

  const usersIn = (namespace) => [
    ...new Set(cluster.requests().filter(({ object }) => object?.namespace === namespace).map(({ user }) => user)),
  ];

  test("each kind of credential reaches the server", async () => {
    const exec = { apiVersion: `${V1}beta1`, command: "./plugin", args: ["a b"], env: [{ name: "WORD", value: "set" }] };
    const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { port: 1, id: "2" } }];
    const desk = deskWith({
      data: { namespace: "in-data", user: cluster.certificateUser },
      files: { namespace: "in-files", user: { "client-certificate": "c.pem", "client-key": "../k.pem" } },
      plugin: { namespace: "in-plugin", user: { exec: { ...exec, provideClusterInfo: true } }, cluster: { extensions } },
    });
    desk.write("kube/c.pem", cluster.client.cert);
    desk.write("k.pem", cluster.client.key);
    const status = { clientCertificateData: cluster.client.cert, clientKeyData: cluster.client.key };
    desk.write("answer", JSON.stringify({ kind: "ExecCredential", apiVersion: exec.apiVersion, status }));
    install(desk, "kube/plugin", `printf '["%s", "%s", %s]' "$1" "$WORD" "$KUBERNETES_EXEC_INFO" > given; cat answer`);

    await Promise.all(["data", "files", "plugin"].map(async (name) => {
      const result = await desk.user.run(ONCE, "--kube-context", name);
      assert.deepEqual([result.output, result.kubeContext], ["", name]);
      assert.deepEqual(usersIn(`in-${name}`), ["admin-certificate"]);
    }));
    const ca = Buffer.from(cluster.ca.cert).toString("base64");
    const spec = { interactive: false, cluster: { server: cluster.url, "certificate-authority-data": ca, config: { port: 1, id: "2" } } };
    const given = JSON.parse(readFileSync(desk.path("given"), "utf8"));
    assert.deepEqual(given, ["a b", "set", { kind: "ExecCredential", apiVersion: exec.apiVersion, spec }]);
  });

  test("files are merged, and kubeContext outranks the current context", async (t) => {
    const desk = deskWith({ one: { namespace: "in-one" }, two: { namespace: "in-two" } });
    desk.write("first.yaml", `current-context: two\nusers:\n- name: two\n  user:\n    token: "${cluster.tokens[1]}"\n`);
    desk.user.env.KUBECONFIG = `${desk.path("first.yaml")}:${desk.path("absent")}:${desk.user.env.KUBECONFIG}`;
    const session = await desk.user.session({ "main.ts": ONCE });
    assert.equal((await desk.user.startScript(session, "main.ts").done).stderr, "[sandy] Kubernetes: two\n");
    assert.deepEqual([usersIn("in-one"), usersIn("in-two")], [[], ["admin-1"]]);

    const shim = new Shim(t, desk);
    await shim.initialize();
    const result = await shim.call("sandy_run", { session: session.name, script: "main.ts", kubeContext: "one" });
    assert.equal(result.structuredContent.kubeContext, "one");
    assert.deepEqual(usersIn("in-one"), ["admin-0"]);
  });

  test("a named context that cannot be used stops the run, and a plugin runs only for a listed server", async () => {
    const user = { exec: { apiVersion: V1, command: "./plugin" } };
    const desk = deskWith({ failing: { user }, unlisted: { user, server: unlisted }, posing: { user: { as: "viewer" } } });
    install(desk, "kube/plugin", "touch ran; echo hush >&2; exit 9");
    assert.equal((await desk.user.run("console.log(1);")).output, "1\n");
    const cases = [
      ["unlisted", 3, /context "unlisted".*localhost/],
      ["posing", 2, /impersonation/],
      ["absent", 2, /it has "failing", "posing", "unlisted"/],
      ["failing", 1, /exited with 9/],
    ];
    for (const [name, code, message] of cases) {
      const { exitCode, output, runId } = await desk.user.run(ONCE, "--kube-context", name);
      assert.deepEqual([exitCode, runId, existsSync(desk.path("ran"))], [code, undefined, name === "failing"], output);
      assert.match(output, message);
      assert.doesNotMatch(output, /hush/);
    }
  });

  test("a current context that cannot be used leaves the run going, and the script is told why", async () => {
    for (const [context, reason] of [[{ server: unlisted }, /localhost/], [{ namespace: "No Such" }, /invalid namespace/]]) {
      const { exitCode, output, kubeContext } = await deskWith({ current: context }).user.run(ONCE);
      assert.deepEqual([exitCode, kubeContext], [0, undefined], output);
      assert.match(output, reason);
    }
  });

  // Changes the token in `desk`'s kube/token during a run, and waits for the server to see each. The run
  // makes a further request once `lateEnough`.
  async function rotate(desk, namespace, lateEnough = () => true) {
    desk.write("kube/token", `${cluster.tokens[2]}\n`);
    const probe = await startProbe(desk.user, REPEATEDLY);
    const seen = (user) => () => {
      assert.ok(!probe.running.ended, probe.running.stdout + probe.running.stderr);
      return usersIn(namespace).includes(user);
    };
    await waitFor("the first token", seen("admin-2"));
    desk.write("kube/token", `${cluster.tokens[3]}\n`);
    await waitFor("the second token", seen("admin-3"));
    await waitFor("the time for a further request", lateEnough);
    const count = cluster.requests().length;
    await waitFor("a further request", () => probe.running.ended || cluster.requests().length > count);
    probe.answer("enough");
    await probe.seen();
  }

  test("a token file is read again during a run", () =>
    rotate(deskWith({ file: { namespace: "in-file", user: { tokenFile: "token" } } }), "in-file"));

  test("a plugin's token that expires during a run is replaced, and no request fails", () => {
    const desk = deskWith({ brief: { namespace: "in-brief", user: { exec: { apiVersion: V1, command: "./plugin" } } } });
    const answer = JSON.stringify({ kind: "ExecCredential", apiVersion: V1, status: { token: "%s", expirationTimestamp: "%s" } });
    install(desk, "kube/plugin", `printf '${answer}' "$(cat kube/token)" $(date -uIs -d '+6 seconds' | tee -a expiries)`);
    const firstExpiry = () => Date.parse(readFileSync(desk.path("expiries"), "utf8").split("\n")[0]);
    return rotate(desk, "in-brief", () => Date.now() > firstExpiry());
  });

  test("policy explain takes a verb, a namespace, and a server or a context", async () => {
    const desk = deskWith({ listed: {}, unlisted: { server: unlisted } });
    const cases = [
      ["list pods -n in-shop", 0],
      ["list pods", 3],
      ["delete pods --namespace in-shop --name web", 3],
      ["get pods/log -n in-shop --kube-context listed", 0],
      ["get pods/log -n in-shop --kube-context unlisted", 3],
      [`get pods/log -n in-shop --server ${unlisted}`, 3],
      [`list pods --server ${unlisted} --kube-context listed`, 2],
    ];
    for (const [words, status] of cases) {
      const { code, stdout, stderr } = await desk.ctl(["policy", "explain", ...words.split(" ")]);
      assert.equal(code, status, `${words}: ${stdout}${stderr}`);
    }
  });
});
