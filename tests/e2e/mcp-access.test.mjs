// What a snippet reaches AWS and Kubernetes with, and what one shim remembers between calls.
import assert from "node:assert/strict";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { startStandIn } from "../support/aws.mjs";
import { Desk } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";
import { skipKubernetes, startKubernetes } from "../support/kubernetes.mjs";
import { Workbench, assertHas } from "../support/workbench.mjs";

// It answers with the key and region that signed the request, and refuses the key REVOKED.
const aws = await startStandIn({ after }, ({ headers }, response) => {
  const [, key, region] = /Credential=(\w+)\/\d+\/([\w-]+)/.exec(headers.authorization);
  if (key === "REVOKED") response.writeHead(403);
  response.end(`<GetCallerIdentityResponse><GetCallerIdentityResult><UserId>${key} ${region}</UserId></GetCallerIdentityResult></GetCallerIdentityResponse>`);
});
const daemon = await startDaemon({ after }, { policy: grant(ALICE, `aws { access: READ_ONLY endpoint_override: "${aws.url}" }`) });

const STS = `const sts = require("@aws-sdk/client-sts"), client = new sts.STSClient();
  const who = async () => (await client.send(new sts.GetCallerIdentityCommand())).UserId;`;
const WHO = `${STS} return who();`;

// Writes ./helper, which prints `answer` with the file ./secret and an expiry. Gives how often it has run.
function installHelper(desk, answer, lifetime = "1 hour") {
  desk.write("asked", "");
  const print = `printf '${JSON.stringify(answer)}' "$(cat secret)" $(date -uIs -d '+${lifetime}')`;
  desk.write("helper", `#!/bin/sh\ncd ${desk.cwd}\necho >> asked\n${print}\n`);
  chmodSync(desk.path("helper"), 0o755);
  return () => readFileSync(desk.path("asked")).length;
}

async function withProcess(t, lifetime) {
  const desk = new Desk(daemon);
  Object.assign(desk.user.env, { AWS_CONFIG_FILE: desk.path("config"), AWS_SHARED_CREDENTIALS_FILE: desk.path("credentials") });
  desk.write("config", `[profile p]\ncredential_process = ${desk.path("helper")}\n`);
  const asked = installHelper(desk, { Version: 1, AccessKeyId: "%s", SecretAccessKey: "s", Expiration: "%s" }, lifetime);
  const bench = await Workbench.open(t, desk);
  return { desk, asked, bench, who: async () => (await bench.call({ code: WHO, profile: "p" })).returnValue };
}

test("a snippet takes a session, an IMDS port and a region, and passes the same gate as a script", async (t) => {
  let accessKeyId = "FIRST";
  const imds = await startImds(t, () => ({ accessKeyId, secretAccessKey: "s" }));
  const bench = await Workbench.open(t, new Desk(daemon));
  const { session, outputPath } = await bench.session();
  const code = `${STS}
    require("node:fs").writeFileSync(process.env.SANDY_OUTPUT + "/who", await who());
    await client.send(new sts.GetSessionTokenCommand());`;
  const result = await bench.call({ code, session, imdsPort: String(imds.port), region: "eu-north-1" });
  assertHas(result, { success: false, sessionName: session, region: "eu-north-1" });
  assert.equal(readFileSync(join(outputPath, "who"), "utf8"), "FIRST eu-north-1");
  assert.deepEqual(result.refused.map(({ action }) => action), ["sts:GetSessionToken"]);
  assert.match(result.text, /^\[sandy] refused sts:GetSessionToken/m);
  const requests = daemon.audit().filter(({ type, run }) => type === "request" && run === result.executionId);
  assert.deepEqual(requests.map(({ data }) => `${data.decision} ${data.action}`), ["allowed sts:GetCallerIdentity", "refused sts:GetSessionToken"]);

  // A port may serve another account at any time, and a call inherits nothing from the one before.
  accessKeyId = "SECOND";
  assert.equal((await bench.call({ code: WHO, imdsPort: imds.port })).returnValue, "SECOND us-west-2");
  assert.equal((await bench.call({ code: WHO })).success, false);
});

test("a helper's answer serves several calls, until the profile's files change", async (t) => {
  const { desk, asked, bench, who } = await withProcess(t);
  desk.write("secret", "ONE");
  assert.equal(await who(), "ONE us-west-2");
  assert.equal((await bench.call({ code: "throw 'a slip'", profile: "p" })).success, false);
  assert.deepEqual([await who(), asked()], ["ONE us-west-2", 1]);

  desk.write("secret", "TWO");
  desk.write("config", `[profile p]\nregion = sa-east-1\ncredential_process = ${desk.path("helper")}\n`);
  assert.deepEqual([await who(), asked()], ["TWO sa-east-1", 2]);
  for (const key of ["AAA", "BBB"]) {
    desk.write("credentials", `[p]\naws_access_key_id = ${key}\naws_secret_access_key = s\n`);
    assert.equal(await who(), `${key} sa-east-1`);
  }
  for (const file of ["config", "credentials"]) desk.write(file, "");
  assert.match((await bench.call({ code: WHO, profile: "p" })).error, /unknown AWS profile "p"/);
});

for (const mode of ["execute", "async"]) {
  test(`once AWS has refused a remembered key in mode ${mode}, a new login is seen`, async (t) => {
    const { desk, bench, who } = await withProcess(t);
    desk.write("secret", "REVOKED");
    const { executionId } = await bench.call({ mode, code: WHO, profile: "p" });
    if (mode === "async") assert.equal((await bench.ended(executionId)).state, "failed");
    desk.write("secret", "FRESH");
    assert.equal(await who(), "FRESH us-west-2");
  });
}

test("each call sees the kubeconfig as it is, and a plugin is asked only when that changes", { skip: skipKubernetes }, async (t) => {
  const cluster = await startKubernetes(t);
  const own = await startDaemon(t, { policy: grant(ALICE, `kubernetes { server: "${cluster.url}" access: READ_ONLY }`) });
  const desk = new Desk(own);
  const apiVersion = "client.authentication.k8s.io/v1";
  const asked = installHelper(desk, { kind: "ExecCredential", apiVersion, status: { token: "%s", expirationTimestamp: "%s" } });
  const plugin = {
    user: { exec: { apiVersion, command: desk.path("helper") } },
    cluster: { "certificate-authority-data": undefined, "certificate-authority": desk.path("ca.pem") },
  };
  desk.write("ca.pem", cluster.ca.cert);
  desk.write("secret", cluster.tokens[1]);
  cluster.writeKubeconfig(desk.user, { plain: {}, plugin });

  const bench = await Workbench.open(t, desk);
  const code = `
    const { CoreV1Api, KubeConfig } = require("@kubernetes/client-node");
    const config = new KubeConfig();
    config.loadFromDefault();
    await config.makeApiClient(CoreV1Api).listNamespacedPod({ namespace: "default" });`;
  const seen = async (args) => {
    const result = await bench.call(args);
    assert.ok(result.success, result.text);
    return [result.kubeContext, cluster.requests().at(-1).user, asked()];
  };
  assert.deepEqual(await seen({ code, scriptName: "pods" }), ["plain", "admin-0", 0]);
  assert.deepEqual(await seen({ code, kubeContext: "plugin" }), ["plugin", "admin-1", 1]);
  cluster.writeKubeconfig(desk.user, { plugin, plain: { user: { token: cluster.tokens[2] } } });
  assert.deepEqual(await seen({ cached: "pods" }), ["plugin", "admin-1", 1]);
  assert.deepEqual(await seen({ code, kubeContext: "plain" }), ["plain", "admin-2", 1]);
  desk.write("secret", cluster.tokens[3]);
  desk.write("ca.pem", `${cluster.ca.cert}\n`);
  assert.deepEqual(await seen({ code }), ["plugin", "admin-3", 2]);

  // The shim remembers the plugin's answer, which must neither permit it nor run the code twice.
  await own.stop();
  writeFileSync(own.policyPath, grant(ALICE));
  await own.start();
  const [requests, records] = [cluster.requests().length, own.audit().length];
  assertHas(await bench.call({ code }), { success: false, isError: false, kubeContext: undefined });
  assert.equal(cluster.requests().length, requests);
  assert.equal(own.audit().slice(records).filter(({ type }) => type === "run_start").length, 1);
});
