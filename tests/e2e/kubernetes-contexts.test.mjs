// Which contexts a run has, and when their credentials are fetched.
import assert from "node:assert/strict";
import { chmodSync, cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";

import { startStandIn } from "../support/aws.mjs";
import { Desk } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { startProxy } from "../support/egress.mjs";
import { skipKubernetes, startKubernetes } from "../support/kubernetes.mjs";
import { start } from "../support/process.mjs";
import { RIGS } from "../support/rigs.mjs";
import { Workbench, assertHas } from "../support/workbench.mjs";

// `list(context)` gives "ok", or the status of the failure. The code never has the word "kube".
const LIST = `
  const library = require("@ku" + "bernetes/client-node");
  const list = async (context) => {
    const config = new library["Ku" + "beConfig"]();
    config.loadFromDefault();
    if (context) config.setCurrentContext(context);
    const { namespace = "default" } = config.getContextObject(config.currentContext);
    return config.makeApiClient(library.CoreV1Api).listNamespacedPod({ namespace }).then(() => "ok", (error) => error.code);
  };`;
const ONCE = `${LIST} return list();`;
const idToken = (seconds, subject) =>
  [{}, { sub: subject, exp: Math.round(Date.now() / 1000) + seconds }, {}].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");

describe("contexts", { skip: skipKubernetes }, () => {
  const cleanups = [];
  let cluster, daemon, proxy, provider, byName;
  after(() => Promise.all(cleanups.map((cleanup) => cleanup())));
  before(async () => {
    const scope = { after: (cleanup) => cleanups.push(cleanup) };
    cluster = await startKubernetes(scope, { names: ["behind.test"] });
    byName = `https://localhost:${cluster.port}`;
    proxy = await startProxy(scope, { "behind.test:443": cluster.port });
    // Both an OIDC provider and an API server that takes any token.
    provider = await startStandIn(scope, ({ url }, response) => {
      const answers = {
        "/.well-known/openid-configuration": { token_endpoint: `${provider.url}/token` },
        "/token": { access_token: "unused", id_token: idToken(3600, "refreshed"), refresh_token: "next" },
      };
      response.setHeader("content-type", "application/json").end(JSON.stringify(answers[url] ?? { items: [] }));
    }, cluster.ca.server("127.0.0.1"));
    const rules = [
      `server: "${cluster.url}" namespaces: "a-*"`,
      `server: "${byName}" namespaces: "b-*"`,
      `server: "https://behind.test" proxy: "${proxy.url}"`,
      `server: "${provider.url}"`,
    ];
    daemon = await startDaemon(scope, { policy: grant(ALICE, rules.map((rule) => `kubernetes { ${rule} access: READ_ONLY }`).join(" ")) });
  });

  function deskWith(contexts) {
    const desk = new Desk(daemon);
    desk.user.env.KUBECONFIG = cluster.writeKubeconfig(desk.user, contexts, desk.path("config"));
    desk.read = (name) => readFileSync(desk.path(name), "utf8");
    desk.run = async (code, ...flags) => (await desk.ctl(["run", "--json", "--code", code, ...flags])).json;
    return desk;
  }

  // Its plugin notes each run in ./asked, and answers with the next of `tokens`.
  function deskWithPlugin(namespace, tokens, server) {
    const apiVersion = "client.authentication.k8s.io/v1";
    const desk = deskWith({ plugged: { namespace, server, user: { exec: { apiVersion, command: "./plugin" } } } });
    const answer = JSON.stringify({ kind: "ExecCredential", apiVersion, status: { token: "%s" } });
    desk.write("asked", "");
    desk.write("tokens", tokens.join("\n"));
    desk.write("plugin", `#!/bin/sh\ncd ${desk.cwd}\necho >> asked\nprintf '${answer}' "$(sed -n "$(wc -l < asked)p" tokens)"\n`);
    chmodSync(desk.path("plugin"), 0o755);
    return desk;
  }

  const usersIn = (namespace) => cluster.requests().filter(({ object }) => object?.namespace === namespace).map(({ user }) => user);

  test("the current context serves any code, and its plugin runs only when a request needs it", async () => {
    const desk = deskWithPlugin("a-lazy", [cluster.tokens[1], cluster.tokens[2]]);
    assertHas(await desk.run('return "kubernetes";'), { exitCode: 0, kubeContext: undefined });
    assert.equal(desk.read("asked"), "");
    const several = `${LIST} return (await Promise.all([list(), list(), list()])).join();`;
    assertHas(await desk.run(several), { returnValue: "ok,ok,ok", kubeContext: "plugged" });
    const { runId } = await desk.run(ONCE, "--async");
    assertHas(await desk.ctl(["exec", "status", runId, "--wait"]), { code: 0 });
    assert.deepEqual(usersIn("a-lazy"), ["admin-1", "admin-1", "admin-1", "admin-2"]);

    assert.match((await desk.run(ONCE)).refused[0].reason, /context "plugged": exec plugin: .*no token/);
    const unlisted = deskWithPlugin("a-lazy", [], "https://unlisted.test");
    assert.match((await unlisted.run(ONCE)).refused[0].reason, /unlisted\.test/);
    assert.equal(unlisted.read("asked"), "");
  });

  test("after a 401 the plugin runs again", async () => {
    const desk = deskWithPlugin("a-again", ["revoked", cluster.tokens[3]]);
    const thrice = `${LIST} return [await list(), await list(), await list()].join();`;
    assertHas(await desk.run(thrice, "--kube-context", "plugged"), { returnValue: "401,ok,ok" });
    assert.equal(desk.read("asked"), "\n\n");
  });

  test("one run uses several contexts, each with its own credentials and its own block of the grant", async (t) => {
    const desk = deskWith({
      unnamed: { namespace: "a-unnamed" },
      a: { namespace: "a-one", user: { token: cluster.tokens[1] } },
      b: { namespace: "b-one", server: byName, user: cluster.certificateUser },
      crossed: { namespace: "a-crossed", server: byName },
    });
    const code = `${LIST} return [await list(), await list("a"), await list("crossed")].join();`;
    const expected = { returnValue: "ok,ok,403", kubeContext: "b", kubeContexts: ["b", "a", "crossed"] };
    assertHas(await desk.run(code, ...["b", "a", "crossed", "a"].flatMap((name) => ["--kube-context", name])), expected);
    assert.deepEqual(["a-one", "b-one", "a-crossed"].map(usersIn), [["admin-1"], ["admin-certificate"], []]);
    assert.deepEqual(daemon.audit().filter(({ type }) => type === "request").slice(-3).map(({ data }) => data.context), ["b", "a", "crossed"]);
    const bench = await Workbench.open(t, desk);
    assertHas(await bench.call({ code, kubeContext: "b", kubeContexts: ["a", "crossed"] }), expected);
    assertHas(await desk.run(`${LIST} return list("unnamed");`, "--kube-context", "a"), { exitCode: 1 });
    assertHas(await desk.run(ONCE, ...Array.from({ length: 17 }, (_, index) => `--kube-context=c${index}`)), { exitCode: 2 });
  });

  test("a proxy-url is used if the grant names it, and is refused by name if not", async () => {
    const through = (url, server = "https://behind.test") => ({ namespace: "a-proxied", server, cluster: { "proxy-url": url } });
    const desk = deskWith({ same: through(proxy.url), other: through("http://127.0.0.1:9", cluster.url), socks: through("socks5://127.0.0.1:9") });
    assertHas(await desk.run(ONCE), { returnValue: "ok" });
    assert.deepEqual(proxy.targets, ["behind.test:443"]);
    assert.match((await desk.run(ONCE, "--kube-context", "other")).detail, /kubernetes { proxy: "http:\/\/127\.0\.0\.1:9" }/);
    assert.match((await desk.run(ONCE, "--kube-context", "socks")).detail, /only a proxy-url of the form http:/);
  });

  test("an oidc auth-provider's token is used, and kubectl refreshes one that has expired", async () => {
    const subjectSeenWith = async (token) => {
      const config = {
        "id-token": token,
        "refresh-token": "first",
        "client-id": "sandy",
        "idp-issuer-url": provider.url,
        "idp-certificate-authority-data": Buffer.from(cluster.ca.cert).toString("base64"),
      };
      const desk = deskWith({ oidc: { server: provider.url, user: { "auth-provider": { name: "oidc", config } } } });
      cpSync(join(RIGS, "kubectl"), join(daemon.root, "tools/kubectl"), { dereference: true });
      desk.user.env.PATH = `${join(daemon.root, "tools")}:/usr/bin:/bin`;
      assertHas(await desk.run(ONCE), { returnValue: "ok" });
      return JSON.parse(Buffer.from(provider.requests.at(-1).headers.authorization.split(".")[1], "base64url")).sub;
    };
    assert.equal(await subjectSeenWith(idToken(3600, "stored")), "stored");
    assert.equal(await subjectSeenWith(idToken(-60, "stale")), "refreshed");
  });

  test("in a pod with no kubeconfig, the service account is the current context", async () => {
    const desk = new Desk(daemon);
    const files = { token: cluster.tokens[2], "ca.crt": cluster.ca.cert, namespace: "a-pod" };
    for (const [name, text] of Object.entries(files)) desk.write(`run/secrets/kubernetes.io/serviceaccount/${name}`, text);
    const { command, args, env } = desk.user.command("sandyctl", ["run", "--json", "--code", ONCE]);
    const inPod = ["--mount", "sh", "-c", `mount --bind ${desk.path("run")} /var/run && exec "$@"`, "sh", command, ...args];
    const variables = { ...env, KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: String(cluster.port) };
    const { json } = await start("unshare", inPod, { cwd: desk.cwd, env: variables }).done;
    assertHas(json, { returnValue: "ok", kubeContext: "in-cluster" });
    assert.deepEqual(usersIn("a-pod"), ["admin-2"]);
  });
});
