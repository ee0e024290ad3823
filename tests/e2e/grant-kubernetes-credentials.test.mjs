// Kubernetes credentials that a grant holds: a kubeconfig, a pod's service account, and a sign-in to EKS.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { chmodSync } from "node:fs";
import { after, describe, test } from "node:test";

import { APPROVERS, approverOn } from "../support/approver.mjs";
import { startStandIn } from "../support/aws.mjs";
import { ALICE, grant } from "../support/daemon.mjs";
import { groupGrant, startRemote } from "../support/front.mjs";
import { configFiles, inlineServer, localAgent, operatorFolder, printedBy, readThrough, startSnippet } from "../support/grant-files.mjs";
import { skipKubernetes, startKubernetes } from "../support/kubernetes.mjs";
import { imagePackage } from "../support/paths.mjs";
import { makeCa } from "../support/pki.mjs";
import { skipSlow } from "../support/quick.mjs";
import { skipTools, TOOLS_POLICY } from "../support/tools.mjs";

const API = `const { clusters, users, "current-context": current } = JSON.parse(require("node:fs").readFileSync(process.env.HOME + "/.kube/config", "utf8"));
  async function api(method, path, body, type = "application/json") {
    const headers = { authorization: "Bearer " + users.find(({ name }) => name === current).user.token, "content-type": type };
    return await (await fetch(clusters[0].cluster.server + path, { method, headers, body: JSON.stringify(body) })).json();
  }
  const review = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" };
  const who = () => api("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", review).then((reply) => reply.message ?? reply.status.userInfo.username);`;
const SAY_WHO = `${API} console.log(await who());`;
const whoIs = (user, more) => printedBy(user, SAY_WHO, more);
const UNREADABLE = /cannot read the grant's Kubernetes credentials "\w+"; an operator will find why/;

describe("a grant's clusters", { skip: skipKubernetes }, async () => {
  const cluster = await startKubernetes({ after });
  const byName = `https://localhost:${cluster.port}`;
  const eksTokens = [];
  const eks = await startStandIn(
    { after },
    (request, response) => {
      eksTokens.push(request.headers.authorization);
      response.writeHead(200, { "content-type": "application/json" }).end('{"status":{"userInfo":{"username":"on-eks"}}}');
    },
    cluster.ca.server("127.0.0.1"),
  );

  const files = operatorFolder({ after });
  const mountToken = (token, ca = cluster.ca.cert) => files.project("pod", { token, "ca.crt": ca });
  const writeKubeconfig = (context) => files.secret("kubeconfig", cluster.kubeconfig({ other: {}, chosen: { server: byName, ...context } }));
  const writeEks = (args) => files.secret("eks", cluster.kubeconfig({ eks: { server: eks.url, user: { exec: { command: "aws", args, env: null } } } }));
  const EKS_ARGS = ["--region", "eu-west-1", "eks", "get-token", "--cluster-name", "shop", "--output", "json"];
  const keys = { accessKeyId: "SIGNER", secretAccessKey: randomBytes(20).toString("hex"), sessionToken: randomBytes(30).toString("base64") };
  const keyFile = files.secret("keys", { AccessKeyId: keys.accessKeyId, SecretAccessKey: keys.secretAccessKey, SessionToken: keys.sessionToken });
  const servers = files.project("servers", configFiles([inlineServer("reader", "reader.mjs", { kubernetes: true, allowed_tools: ["kubernetes"] })]));

  const POD = `credentials { name: "pod" service_account: "${mountToken(cluster.tokens[0])}" namespace: "shop" }`;
  const kubeconfig = writeKubeconfig({ user: cluster.certificateUser });
  const FIELDS = `${APPROVERS}
    kubernetes { server: "${cluster.url}" access: READ_ONLY approve_actions: "patch configmaps" ${POD} }
    kubernetes { server: "${byName}" access: READ_ONLY credentials { name: "file" kubeconfig: "${kubeconfig}" context: "chosen" } }
    kubernetes { server: "${eks.url}" access: READ_ONLY credentials { name: "eks" kubeconfig: "${writeEks(EKS_ARGS)}" } }
    aws { endpoint_override: "http://127.0.0.1:9" credentials { name: "signer" file: "${keyFile}" } }
    mcp { programs: "node" kubernetes_readers: "node" tools: "*" config: "${servers}/sandy.json" }`;
  const grants = grant(ALICE, FIELDS) + groupGrant("sre", FIELDS) + groupGrant("bare", `kubernetes { server: "${cluster.url}" access: READ_ONLY }`) + (skipTools ? "" : TOOLS_POLICY);
  const { signIn, daemon, agent } = await startRemote({ after }, { people: { ada: { groups: ["sre"] }, di: { groups: ["bare"] } }, grants });
  const [ada, di, alice] = [agent("ada"), agent("di"), daemon.user()];
  const local = await localAgent({ after }, daemon);

  test("a run gets the first, or the one that it names, and sandy_access lists them", async () => {
    assert.equal(await whoIs(ada), "admin-0");
    assert.equal(await whoIs(ada, { kubeContext: "file" }), "admin-certificate");
    const { contexts, problems } = await ada.call("sandy_access");
    assert.deepEqual(contexts[0], { name: "pod", current: true, server: cluster.url, granted: true, source: "grant" });
    assert.deepEqual([contexts.map(({ name }) => name), problems], [["pod", "file", "eks"], undefined]);
    assert.ok(!(await printedBy(ada, `${API} console.log(JSON.stringify(users))`)).includes(cluster.tokens[0]));
  });

  test("kubectl picks one by name, and has the grant's namespace", { skip: skipTools }, async () => {
    const command = "kubectl --context file auth whoami -o jsonpath='{.status.userInfo.username} '; kubectl config view --minify -o jsonpath='{..namespace}'";
    assert.equal((await ada.call("sandy_shell", { command })).output.trim(), "admin-certificate shop");
  });

  test("a remote agent with no credentials, or an unknown context, is not sent to the host's files", async () => {
    const [none, unknown] = [await whoIs(di), await whoIs(ada, { kubeContext: "prod" })];
    assert.match(none, /your grant holds no Kubernetes credentials.*ask an operator/);
    assert.match(unknown, /unknown Kubernetes context "prod"; your grant offers pod, file, eks.*sandy_access lists/);
    assert.doesNotMatch(none + unknown + (await di.call("sandy_access")).problems, /\.kube|KUBECONFIG|log in/);
  });

  test("a hosted server reads with them, and goes on with a rotated token", async () => {
    for (const index of [1, 0]) {
      mountToken(cluster.tokens[index]);
      assert.equal((await readThrough(ada, "kubernetes", { path: "/api/v1/namespaces/default/pods" })).status, 200);
      assert.equal(cluster.requests().at(-1).user, `admin-${index}`);
    }
    assert.equal(daemon.audit().filter(({ type }) => type === "server_start").length, 1);
  });

  test("an approver sees a dry run's diff, and the approved change is made", async (t) => {
    const path = "/api/v1/namespaces/default/configmaps";
    await cluster.must("POST", path, { metadata: { name: "flags" }, data: { colour: "red" } });
    const change = `${API} const reply = await api("PATCH", "${path}/flags", { data: { colour: "blue" } }, "application/merge-patch+json");
      console.log(reply.message ?? reply.data.colour);`;
    const { diff, target } = await (await approverOn(t, daemon)).approve(await printedBy(local, change));
    assert.match(diff, /-.*colour: red\n\+.*colour: blue/);
    assert.equal(target, `cluster ${cluster.url} with the grant's credentials pod`);
    assert.equal(await printedBy(local, change), "blue");
  });

  test("check connect and doctor try them on the cluster", { skip: skipSlow }, async () => {
    assert.match((await alice.ctl("check", "connect")).stdout, /pod.*accepts the credentials/);
    assert.match((await alice.ctl("doctor", "--kube-context", "file")).stdout, /file.*accepts the credentials/);
  });

  test("sandyctl lists them, and a user's own current context comes first", async () => {
    assert.match((await alice.ctl("access")).stdout, /^pod +yes .* grant$/m);
    assert.ok(!(await alice.ctl("policy", "show")).stdout.includes(kubeconfig));
    const own = cluster.writeKubeconfig(alice, { mine: { user: { token: cluster.tokens[3] } } });
    assert.equal(await whoIs(local), "admin-3");
    assert.equal(await whoIs(local, { kubeContext: "pod" }), "admin-0");
    alice.write(own, "{ broken");
    assert.match(await whoIs(local), /not valid YAML/);
  });

  test("a kubeconfig is refused if it is for another server, needs more than it holds, or is open to others", async () => {
    const token = cluster.tokens[2];
    const refusals = [
      [{ server: cluster.url, user: { token } }, /it is for the server "https:..127.0.0.1:\d+", but its block in the grant is for/],
      [{ user: { token, as: "viewer" } }, /its user has "as", which a grant's kubeconfig cannot have/],
      [{ user: { tokenFile: "/run/token" } }, /"tokenFile".*name its folder in `service_account`/],
      [{ user: { exec: { command: "gke-gcloud-auth-plugin" } } }, /Sandy runs none for a grant.*service account's token/],
      [{ user: { token }, cluster: { "insecure-skip-tls-verify": true } }, /its cluster has "insecure-skip-tls-verify"/],
      [{ user: { token }, cluster: { "tls-server-name": "other.test" } }, /tls_server_names: "other.test"/],
    ];
    for (const [context, reason] of refusals) {
      writeKubeconfig(context);
      assert.match(await whoIs(ada, { kubeContext: "file" }), UNREADABLE);
      assert.match(daemon.log, reason);
    }
    files.secret("kubeconfig", `users: [{ token: "${token}`);
    assert.match(await whoIs(ada, { kubeContext: "file" }), UNREADABLE);
    assert.match(daemon.log, /it is not a kubeconfig in YAML or JSON/);
    chmodSync(writeKubeconfig({ user: { token } }), 0o644);
    assert.match(await whoIs(ada, { kubeContext: "file" }), UNREADABLE);
    assert.ok(!cluster.requests().some(({ user }) => user === "admin-2") && !daemon.log.includes(token));
    chmodSync(kubeconfig, 0o600);
    assert.equal(await whoIs(ada, { kubeContext: "file" }), "admin-2");
  });

  test("a default that cannot be used fails only Kubernetes requests, and its CA is the only one trusted", async () => {
    mountToken("");
    assert.match(await whoIs(ada), UNREADABLE);
    assert.equal(await printedBy(ada, 'console.log("ran")'), "ran");
    mountToken(cluster.tokens[0], makeCa("another").cert);
    assert.match(await whoIs(ada), /certificate/);
    mountToken(cluster.tokens[0]);
    assert.equal(await whoIs(ada), "admin-0");
  });

  test("for EKS, Sandy signs the token that the SDK would, and runs no helper", async () => {
    assert.equal(await whoIs(ada, { kubeContext: "eks" }), "on-eks");
    const url = new URL(Buffer.from(eksTokens[0].match(/^Bearer k8s-aws-v1\.([\w-]+)$/)[1], "base64url").toString());
    assert.equal(url.origin, "https://sts.eu-west-1.amazonaws.com");
    const { SignatureV4 } = imagePackage("@smithy/signature-v4");
    const signer = new SignatureV4({ service: "sts", region: "eu-west-1", credentials: keys, sha256: imagePackage("@smithy/core/checksum").Sha256 });
    const signingDate = new Date(url.searchParams.get("X-Amz-Date").replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:"));
    const request = { method: "GET", path: "/", query: { Action: "GetCallerIdentity", Version: "2011-06-15" }, headers: { host: url.host, "x-k8s-aws-id": "shop" } };
    assert.deepEqual(Object.fromEntries(url.searchParams), (await signer.presign(request, { signingDate, expiresIn: 60 })).query);

    writeEks([...EKS_ARGS, "--role-arn", "arn:aws:iam::111122223333:role/viewer"]);
    assert.match(await whoIs(ada, { kubeContext: "eks" }), UNREADABLE);
    assert.match(daemon.log, /has "--role-arn", which Sandy does not support/);
  });

  test("a hosted server ends when the AWS credentials that could sign its tokens change", async () => {
    const starts = () => daemon.audit().filter(({ type }) => type === "server_start").length;
    const read = () => readThrough(ada, "kubernetes", { path: "/api/v1/namespaces/default/pods" });
    await read();
    const before = starts();
    await daemon.reload(signIn.policy() + grants.replaceAll(`credentials { name: "signer" file: "${keyFile}" }`, ""));
    await daemon.reload(signIn.policy() + grants);
    assert.deepEqual([(await read()).status, starts()], [200, before + 1]);
  });

  test("a run follows a rotated token, and ends when the credentials are withdrawn", async () => {
    const shows = await startSnippet(ada, `${API} for (let last; ; await new Promise((wake) => setTimeout(wake, 200))) if (last !== (last = await who())) console.log(last);`);
    await shows(/admin-0/);
    await daemon.reload(signIn.policy() + grants.replaceAll('context: "chosen"', 'context: "other"'));
    mountToken(cluster.tokens[1]);
    await shows(/admin-1/);
    await daemon.reload(signIn.policy() + grants.replaceAll(POD, ""));
    await shows(/the Kubernetes credentials ..pod/);
  });
});
