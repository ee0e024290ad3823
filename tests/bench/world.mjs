// What all contenders share: the servers, one unprivileged user, and the image's Node and packages.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { ALICE, Daemon, grant } from "../support/daemon.mjs";
import { skipKubernetes, startKubernetes } from "../support/kubernetes.mjs";
import { makeCa } from "../support/pki.mjs";
import { start, waitFor } from "../support/process.mjs";
import { PODS } from "./cases.mjs";
import { ACCESS_KEY_ID, SECOND_ACCESS_KEY_ID } from "./stand-in.mjs";

async function startStandIn(scope, ca, names) {
  const input = JSON.stringify(ca.server("127.0.0.1", ...names));
  const server = start(process.execPath, [join(import.meta.dirname, "stand-in.mjs")], { input });
  scope.after(() => server.stop());
  return waitFor("the stand-in for AWS", () => {
    if (server.ended) throw new Error(`the stand-in for AWS exited: ${server.stderr}`);
    return Number(server.stdout);
  });
}

async function startCluster(scope, user) {
  const cluster = await startKubernetes(scope);
  for (let index = 0; index < PODS; index++) {
    const pod = { metadata: { name: `web-${index}` }, spec: { containers: [{ name: "web", image: "web:1" }] } };
    await cluster.must("POST", "/api/v1/namespaces/default/pods", pod);
  }
  cluster.writeKubeconfig(user);
  return cluster;
}

export class World {
  /** Its state, policy and user's home. Sandy starts it. */
  daemon = new Daemon();
  user = this.daemon.user();
  caPath = join(this.daemon.root, "ca.pem");

  /** `grantFields` are added to the user's grant. */
  constructor(scope, grantFields = "") {
    this.grantFields = grantFields;
    this.scope = scope;
    scope.after(() => this.daemon.destroy());
  }

  /** The stand-in for AWS has a certificate for `awsNames` too. */
  async start(withCluster, awsNames = []) {
    if (Object.keys(networkInterfaces()).join() !== "lo") throw new Error("start this through scripts/bench");
    const ca = makeCa("bench");
    writeFileSync(this.caPath, ca.cert, { mode: 0o644 });
    this.awsPort = await startStandIn(this.scope, ca, awsNames);
    this.awsUrl = `https://127.0.0.1:${this.awsPort}`;
    const keys = (id) => `aws_access_key_id = ${id}\naws_secret_access_key = ${randomBytes(30).toString("base64")}`;
    this.user.write(join(this.user.home, ".aws/credentials"), `[default]\n${keys(ACCESS_KEY_ID)}\n[second]\n${keys(SECOND_ACCESS_KEY_ID)}\n`);
    this.user.write(join(this.user.home, ".aws/config"), "[default]\nregion = us-west-2\n");
    if (withCluster && !skipKubernetes) this.cluster = await startCluster(this.scope, this.user);
    return this;
  }

  /** The defaults, but for where the servers are. */
  policy() {
    const { engine } = this.daemon;
    const fields = `${engine ? "backends: DOCKER" : ""} ${this.grantFields}
      aws { access: READ_ONLY allow_actions: "s3:GetObject" allow_actions: "lambda:ListFunctions"
            buckets: "bench" endpoint_override: "${this.awsUrl}" }
      egress { host: "127.0.0.1" port: ${this.awsPort} path_prefixes: "/echo" }
      ${this.cluster ? `kubernetes { server: "${this.cluster.url}" access: READ_ONLY }` : ""}`;
    return `${grant(ALICE, fields)}network { extra_ca_files: "${this.caPath}" }\n${engine?.policy ?? ""}`;
  }

  /** Shows the user a folder that may be closed to them, under `name`. Gives the new path. */
  expose(folder, name) {
    const target = join(this.daemon.root, name);
    mkdirSync(target);
    execFileSync("mount", ["--bind", "-o", "ro", folder, target]);
    this.scope.after(() => execFileSync("umount", ["--lazy", target]));
    return target;
  }
}
