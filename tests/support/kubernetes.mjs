// A real kube-apiserver and etcd, on loopback. No controller, scheduler or kubelet runs.
import { generateKeyPairSync, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { request } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { makeCa } from "./pki.mjs";
import { Rig, freePorts, skipWithout } from "./rigs.mjs";

/** For the `skip` option of tests that start a cluster. */
export const skipKubernetes = skipWithout("kube-apiserver", "etcd");

const base64 = (pem) => Buffer.from(pem).toString("base64");

class Cluster {
  ca = makeCa("test cluster");
  /** Administrators' tokens. The server knows tokens[i] as the user `admin-i`. */
  tokens = Array.from({ length: 4 }, () => randomBytes(24).toString("hex"));
  /** An administrator's { key, cert }. The server knows it as the user `admin-certificate`. */
  client = this.ca.client("/O=system:masters/CN=admin-certificate");
  #ownToken = randomBytes(24).toString("hex");
  #rig;

  async start(scope, names) {
    const rig = (this.#rig = new Rig(scope));
    const [port, etcd, peer] = await freePorts(3);
    const [etcdUrl, peerUrl] = [etcd, peer].map((number) => `http://127.0.0.1:${number}`);
    this.port = port;
    this.url = `https://127.0.0.1:${port}`;
    this.#writeFiles(names);
    rig.start("etcd", {
      "data-dir": "etcd",
      "listen-client-urls": etcdUrl,
      "advertise-client-urls": etcdUrl,
      "listen-peer-urls": peerUrl,
      "initial-advertise-peer-urls": peerUrl,
      "initial-cluster": `default=${peerUrl}`,
      "unsafe-no-fsync": true,
    });
    await rig.until("etcd", async () => (await fetch(`${etcdUrl}/health`)).ok);
    rig.start("kube-apiserver", {
      "etcd-servers": etcdUrl,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "secure-port": port,
      "endpoint-reconciler-type": "none",
      "kubelet-preferred-address-types": "InternalIP", // Never a node's name, which would be looked up.
      "watch-cache": false, // With an older etcd, the cache fails a watch that names no resourceVersion.
      "tls-cert-file": "server.pem",
      "tls-private-key-file": "server.pem",
      "client-ca-file": "ca.pem",
      "token-auth-file": "tokens.csv",
      "authorization-mode": "RBAC",
      "service-account-key-file": "accounts.pem",
      "service-account-signing-key-file": "accounts.pem",
      "service-account-issuer": "https://sandy.test",
      "service-cluster-ip-range": "10.96.0.0/24",
      "disable-admission-plugins": "ServiceAccount",
      "audit-policy-file": "audit-policy.json",
      "audit-log-path": "audit.jsonl",
    });
    for (const path of ["/readyz", "/api/v1/namespaces/default"]) {
      await rig.until("kube-apiserver", async () => (await this.call("GET", path)).status === 200);
    }
    return this;
  }

  #writeFiles(names) {
    const server = this.ca.server("127.0.0.1", "localhost", ...names);
    const users = [[this.#ownToken, "rig"], ...this.tokens.map((token, index) => [token, `admin-${index}`])];
    const rules = [{ level: "Metadata", users: [...users.slice(1).map(([, name]) => name), "admin-certificate"] }];
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    const files = {
      "ca.pem": this.ca.cert,
      "server.pem": server.cert + server.key,
      "accounts.pem": privateKey.export({ type: "sec1", format: "pem" }),
      "tokens.csv": users.map(([token, name]) => `${token},${name},${name},system:masters\n`).join(""),
      "audit-policy.json": JSON.stringify({ apiVersion: "audit.k8s.io/v1", kind: "Policy", rules }),
    };
    for (const [name, content] of Object.entries(files)) writeFileSync(join(this.#rig.folder, name), content);
  }

  /** Calls the server as an administrator, without Sandy. Gives { status, body }. PATCH is a merge patch. */
  async call(method, path, body) {
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const headers = { authorization: `Bearer ${this.#ownToken}`, "content-type": type };
    const sent = request(this.url + path, { method, headers, ca: this.ca.cert, agent: false });
    const [response] = await once(sent.end(JSON.stringify(body)), "response");
    const reply = await text(response);
    const isJson = response.headers["content-type"] === "application/json";
    return { status: response.statusCode, body: isJson ? JSON.parse(reply) : reply };
  }

  /** Like call(), but gives only the body, and throws unless the call succeeds. */
  async must(method, path, body) {
    const reply = await this.call(method, path, body);
    if (reply.status >= 300) throw new Error(`${method} ${path}: ${reply.status} ${JSON.stringify(reply.body)}`);
    return reply.body;
  }

  /** What has arrived with `tokens` or `client`, by the server's own audit log: { user, verb, uri, object }. */
  requests() {
    const lines = readFileSync(join(this.#rig.folder, "audit.jsonl"), "utf8").split("\n").slice(0, -1);
    return lines
      .map((line) => JSON.parse(line))
      .filter(({ stage }) => stage === "RequestReceived")
      .map(({ user, verb, requestURI, objectRef }) => ({ user: user.username, verb, uri: requestURI, object: objectRef }));
  }

  /** The `user` of a kubeconfig that authenticates with `client`. */
  get certificateUser() {
    return { "client-certificate-data": base64(this.client.cert), "client-key-data": base64(this.client.key) };
  }

  /**
   * A kubeconfig, as an object. `contexts` maps each name to { user?, namespace?, server?, ca?, cluster? },
   * where `user` and `cluster` hold kubeconfig fields. The defaults are this server and tokens[0], and the
   * first context is the current one.
   */
  kubeconfig(contexts = { test: {} }) {
    const config = { apiVersion: "v1", kind: "Config", clusters: [], users: [], contexts: [] };
    for (const [name, context] of Object.entries(contexts)) {
      const { user = { token: this.tokens[0] }, namespace, server = this.url, ca = this.ca.cert, cluster } = context;
      config.clusters.push({ name, cluster: { server, "certificate-authority-data": base64(ca), ...cluster } });
      config.users.push({ name, user });
      config.contexts.push({ name, context: { cluster: name, user: name, namespace } });
      config["current-context"] ??= name;
    }
    return config;
  }

  /** Writes kubeconfig(contexts) for a User, by default as ~/.kube/config, and gives the path. */
  writeKubeconfig(user, contexts, path = join(user.home, ".kube/config")) {
    user.write(path, JSON.stringify(this.kubeconfig(contexts), null, 2));
    return path;
  }
}

/** Starts a cluster that ends with `scope`. Its certificate is for 127.0.0.1, localhost and `names`. */
export const startKubernetes = (scope, { names = [] } = {}) => new Cluster().start(scope, names);
