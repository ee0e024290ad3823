// The chart as installed on a Node, with what a company would put around it: a provider, and a proxy that ends TLS.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import tls from "node:tls";

import { CHART } from "../support/chart.mjs";
import { AUDIENCE, SignIn } from "../support/sign-in.mjs";
import { NODE_ADDRESS } from "./node.mjs";

export const IMAGE = "localhost/sandy";

export class Release {
  url = `https://${NODE_ADDRESS}`;

  constructor(node) {
    this.node = node;
    tls.setDefaultCACertificates([node.ca.cert]);
  }

  /** `changes` are values beside those that every release needs. */
  async install(scope, changes) {
    const site = { origin: `https://${NODE_ADDRESS}:8443` };
    await this.#listen(scope, 8443, (request, response) => site.handle(request, response));
    this.signIn = new SignIn(site);
    const pages = { client_id: "pages", client_secret: randomBytes(16).toString("hex"), redirect_uris: [`${this.url}/signed-in`] };
    this.signIn.clients.push(pages);
    this.signIn.restart();
    const stringData = { "ca.pem": this.node.ca.cert, "pages-secret": pages.client_secret };
    await this.node.apply({ apiVersion: "v1", kind: "Secret", metadata: { name: "company" }, stringData });
    await this.node.until("the default account", async () => (await this.node.get("serviceaccounts")).items.length > 0);
    this.values = {
      image: { repository: IMAGE, tag: "test", pullPolicy: "Never" },
      url: this.url,
      oidc: { issuer: site.origin, audience: AUDIENCE },
      secrets: ["company"],
      networkPolicy: { from: [{ ipBlock: { cidr: `${NODE_ADDRESS}/32` } }] },
    };
    await this.upgrade(changes);
    const { clusterIP } = (await this.node.get("service/sandy")).spec;
    await this.#listen(scope, 443, (request, response) => this.#proxy(clusterIP, request, response));
    await this.node.until("the Service", async () => (await fetch(`${this.url}/readyz`)).ok);
    return this;
  }

  /** Gives Helm's result, and keeps the changes only if it succeeds. */
  async tryUpgrade(changes, ...flags) {
    const values = { ...this.values, ...changes };
    const file = this.node.write("values.json", values);
    const result = await this.node.run("helm", ["upgrade", "--install", "sandy", CHART, "--values", file, "--timeout=2m", ...flags]);
    if (result.code === 0) this.values = values;
    return result;
  }

  /** Returns once every pod runs the new version. */
  async upgrade(changes, ...flags) {
    const { code, stderr } = await this.tryUpgrade(changes, ...flags);
    if (code !== 0) throw new Error(`helm failed: ${stderr}`);
    await this.settled();
  }

  async settled() {
    const isSettled = async () => {
      const { metadata, spec, status } = await this.node.get("statefulset/sandy");
      const counts = [status.replicas, status.updatedReplicas, status.availableReplicas];
      return status.observedGeneration === metadata.generation && counts.every((count) => count === spec.replicas);
    };
    await this.node.until("the pods", isSettled, 300).catch(async (error) => {
      const logs = await this.node.run("kubectl", ["logs", "sandy-0", "--all-containers", "--ignore-errors", "--prefix", "--tail=20"]);
      throw new Error(`${error.message}\n${await this.node.kubectl("get", "pods,events")}${logs.stdout}`);
    });
  }

  async pods() {
    return (await this.node.get("pods", "--selector=app.kubernetes.io/name=sandy")).items;
  }

  /** `kubectl sandy`, which has to succeed. */
  plugin(...args) {
    return this.node.kubectl("sandy", ...args);
  }

  async records(...flags) {
    return (await this.plugin("audit", ...flags)).split("\n").filter(Boolean).map((line) => JSON.parse(line));
  }

  /** Runs a shell command in a container, and gives { code, stdout, stderr }. */
  exec(pod, container, command) {
    return this.node.run("kubectl", ["exec", pod, "--container", container, "--", "bash", "-c", command]);
  }

  async #listen(scope, port, handle) {
    const server = https.createServer({ ...this.node.ca.server(NODE_ADDRESS), keepAliveTimeout: 600_000 }, handle);
    scope.after(() => (server.close(), server.closeAllConnections()));
    await once(server.listen(port, NODE_ADDRESS), "listening");
  }

  // It tries nothing twice, so that the tests see every failure.
  #proxy(host, request, response) {
    const headers = { ...request.headers, "x-forwarded-for": request.socket.remoteAddress };
    const options = { host, port: 8080, method: request.method, path: request.url, headers, agent: false };
    const sent = (this.values.tlsSecret ? https : http).request({ ...options, checkServerIdentity: (_, cert) => tls.checkServerIdentity(NODE_ADDRESS, cert) });
    const fail = (error) => (response.headersSent ? response.destroy() : response.writeHead(502).end(error.message));
    sent.on("error", fail).on("response", (reply) => {
      delete reply.headers.connection;
      reply.on("error", fail).pipe(response.writeHead(reply.statusCode, reply.headers));
    });
    request.pipe(sent);
  }
}
