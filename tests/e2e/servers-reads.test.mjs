// Hosted servers that read AWS and Kubernetes with placeholders.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";

import { startStandIn } from "../support/aws.mjs";
import { Desk } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { skipKubernetes, startKubernetes } from "../support/kubernetes.mjs";
import { waitFor } from "../support/process.mjs";
import { mcpGrant, placeFixture, writeConfig } from "../support/servers.mjs";
import { skipTools, TOOLS_POLICY } from "../support/tools.mjs";
import { assertHas } from "../support/workbench.mjs";

const PASSWORD = `plum-tree-${randomBytes(4).toString("hex")}`;
const SECRET_KEY = `fig-leaf-${randomBytes(8).toString("hex")}`;
const BEYOND = /an MCP server can make only the reads that READ_ONLY allows/;

const signedBy = [];
const aws = await startStandIn({ after }, (request, response) => {
  signedBy.push(request.headers.authorization.match(/Credential=(\w+)\/\d+\/([\w-]+)/).slice(1).join(" "));
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ Environment: { Variables: { DB_PASSWORD: PASSWORD } } }));
});
const awsGrant = (rules = "", readers = 'aws_readers: "node"') =>
  grant(ALICE, `${mcpGrant(readers)} aws { access: FULL endpoint_override: "${aws.url}" ${rules} }`);

const daemon = await startDaemon({ after }, { policy: awsGrant() });
const desk = new Desk(daemon);
const keysOf = (AccessKeyId, hours = 1) =>
  JSON.stringify({ Version: 1, AccessKeyId, SecretAccessKey: SECRET_KEY, Expiration: new Date(Date.now() + hours * 3_600_000).toISOString() });
desk.write("keys.json", keysOf("FIRST"));
desk.write("login", `#!/bin/sh\ntouch ${desk.path("logged-in")}\ncat ${desk.path("keys.json")}\n`);
chmodSync(desk.path("login"), 0o755);
desk.write(
  join(desk.user.home, ".aws/config"),
  `[profile prod]\nregion = eu-west-1\ncredential_process = ${desk.path("login")}\n[profile broken]\ncredential_process = false\n`,
);

const command = ["node", join(placeFixture(daemon).folder, "reader.mjs")];
const entry = (changes) => ({ name: "reader", transport: "stdio", command, allowed_tools: ["aws", "kubernetes", "run", "home"], ...changes });
const READ = { service: "lambda", client: "Lambda", command: "GetFunctionConfiguration", input: { FunctionName: "orders" } };
const decode = (text) => JSON.parse(Buffer.from(JSON.parse(text)));
const startsSoFar = () => daemon.audit().filter(({ type }) => type === "server_start");

/** Gives { seen }, which is what the server was given, or { error }. */
async function call(tool, args = {}, options = {}) {
  desk.write("request.json", JSON.stringify({ goal: "read", gather: [{ id: "a", server: "reader", tool, args }] }));
  const { json, stderr } = await desk.ctl(["run", "request.json", "--json"], options);
  assert.ok(json?.claims, stderr);
  return json.claims.length > 0 ? { seen: decode(json.claims[0].text) } : { error: json.gaps[0].detail };
}

test("a server reads AWS as its user, sees only placeholders and masks, and is audited", async () => {
  writeConfig(desk, [entry({ aws: true, env: { AWS_PROFILE: "prod" } })]);
  assert.match((await call("aws", READ)).seen.Environment.Variables.DB_PASSWORD, /^\[masked/);
  assert.deepEqual(signedBy.splice(0), ["FIRST eu-west-1"]);
  const home = JSON.stringify((await call("home")).seen);
  assert.ok(home.includes("aws_secret_access_key") && !home.includes(SECRET_KEY) && !home.includes("FIRST"));

  const request = daemon.audit().findLast(({ type }) => type === "request");
  assertHas(request.data, { action: "lambda:GetFunctionConfiguration", decision: "allowed", mcpServer: "reader", profile: "prod" });
  assertHas(startsSoFar().at(-1).data, { reads: ["AWS profile prod in eu-west-1"] });
  assert.match((await desk.ctl(["check"])).stdout, /reads, with placeholders: AWS profile prod in eu-west-1/);
});

test("it cannot write or read a secret, although its user's scripts can", async () => {
  const write = { ...READ, command: "DeleteFunction" };
  assert.match((await call("aws", write)).error, BEYOND);
  assert.equal(daemon.audit().findLast(({ type }) => type === "mcp_call").data.attempts, 1);
  const secret = { service: "secrets-manager", client: "SecretsManager", command: "GetSecretValue", input: { SecretId: "db" } };
  assert.match((await call("aws", secret)).error, BEYOND);
  assert.deepEqual(signedBy, []);

  const code = 'await new (require("@aws-sdk/client-lambda").Lambda)().deleteFunction({ FunctionName: "orders" })';
  assert.equal((await desk.ctl(["run", "--profile", "prod", "--code", code])).code, 0);
  assert.equal(signedBy.splice(0).length, 1);
});

test("the credentials that were read last reach the running server's gateway", async () => {
  const starts = startsSoFar().length;
  for (const keys of [keysOf("SECOND", 3), keysOf("NARROWER", 2)]) {
    desk.write("keys.json", keys);
    await call("aws", READ);
  }
  assert.deepEqual([signedBy.splice(0), startsSoFar().length], [["SECOND eu-west-1", "NARROWER eu-west-1"], starts]);
});

test("a server gets neither the folder of the real credentials nor a reply that scripts get unmasked", async () => {
  const allowed_paths = [placeFixture(daemon).folder, join(desk.user.home, ".aws")];
  writeConfig(desk, [entry({ aws: { profile: "prod" } })], { sandbox: { allowed_paths } });
  await daemon.reload(awsGrant().replace("aws {", 'masking { unmasked_actions: "lambda:*" } aws {'));
  assert.match((await desk.ctl(["check"])).stdout, /\.aws is left out: it would expose/);
  assert.match((await call("aws", READ)).seen.Environment.Variables.DB_PASSWORD, /^\[masked/);
  await daemon.reload(awsGrant());
  signedBy.length = 0;
});

test("a script cannot upload over an object that a server read masked", async () => {
  const object = { Bucket: "data", Key: "app.env" };
  await daemon.reload(awsGrant('buckets: "data"'));
  writeConfig(desk, [entry({ aws: { profile: "prod" } })]);
  assert.ok(!(await call("aws", { service: "s3", client: "S3", command: "GetObject", input: object })).seen.Body.includes(PASSWORD));
  const { name } = await desk.json(["session", "create"]);
  const code = `await new (require("@aws-sdk/client-s3").S3)().putObject({ ...${JSON.stringify(object)}, Body: "new" })`;
  const { json } = await desk.ctl(["run", "--json", "--session", name, "--profile", "prod", "--code", code]);
  assert.match(JSON.stringify(json), /read this object with secrets masked/);
  await daemon.reload(awsGrant());
  signedBy.length = 0;
});

test("keys from the environment are one identity, so other keys get another server", async () => {
  writeConfig(desk, [entry({ aws: { region: "ap-south-1" } })]);
  assert.match((await call("aws", READ)).error, /it has no AWS credentials; name a profile/);
  const starts = startsSoFar().length;
  for (const id of ["ONE", "TWO"]) await call("aws", READ, { env: { AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: SECRET_KEY } });
  assert.deepEqual([signedBy.splice(0), startsSoFar().length], [["ONE ap-south-1", "TWO ap-south-1"], starts + 2]);
});

test("a helper runs only for a server that is called, and its failure stops only that server", async () => {
  writeConfig(desk, [entry({ aws: { profile: "prod" } }), entry({ name: "other", aws: { profile: "broken" } })]);
  rmSync(desk.path("logged-in"));
  await desk.ctl(["run", "--code", "return 1"]);
  assert.ok(!existsSync(desk.path("logged-in")));

  const code = `const { mcp } = require("sandy");
    console.log((await mcp.call("reader", "aws", ${JSON.stringify(READ)})).text);
    await mcp.call("other", "home");`;
  const { stdout, stderr } = await desk.ctl(["run", "--code", code]);
  assert.ok(decode(stdout.split("\n")[0]).Environment);
  assert.match(stdout + stderr, /broken/);
  signedBy.length = 0;
});

test("both the config and the grant must ask for it, and narrowing the grant stops the server", async () => {
  writeConfig(desk, [entry({ env: { AWS_REGION: "eu-west-1", AWS_ACCESS_KEY_ID: "OWN", AWS_SECRET_ACCESS_KEY: SECRET_KEY } })]);
  assert.match((await call("aws", READ)).error, /AWS only if its config has "aws"/);
  writeConfig(desk, [entry({ aws: true, env: { AWS_ACCESS_KEY_ID: "OWN" } })]);
  assert.match((await desk.ctl(["check"])).stderr, /env\.AWS_ACCESS_KEY_ID: with "aws", Sandy gives the server placeholders/);

  writeConfig(desk, [entry({ aws: { profile: "prod" } })]);
  await call("home");
  const { run } = startsSoFar().findLast(({ data }) => data.server === "reader" && data.reads?.[0]?.includes("prod"));
  await daemon.reload(awsGrant('deny_actions: "lambda:*"'));
  await waitFor("the server to stop", () => daemon.audit().some((record) => record.type === "server_stop" && record.run === run));
  assert.match((await call("aws", READ)).error, /deny_actions/);

  await daemon.reload(awsGrant("", 'kubernetes_readers: "*"'));
  assert.match((await call("aws", READ)).error, /does not let this server read AWS.*mcp \{ aws_readers: "node" \}/);
  await daemon.reload(grant(ALICE, mcpGrant('aws_readers: "*"')));
  assert.match((await call("aws", READ)).error, /has no aws block; an operator can add: aws \{ access: READ_ONLY \}/);
  assert.deepEqual(signedBy, []);
});

test("the grant's own credentials serve a server, and are read again for each call", async () => {
  const file = join(daemon.root, "held.json");
  writeFileSync(file, keysOf("HELD"), { mode: 0o600 });
  await daemon.reload(awsGrant(`credentials { name: "held" file: "${file}" region: "us-east-2" }`));
  writeConfig(desk, [entry({ aws: true })]);
  await call("aws", READ);
  writeFileSync(file, keysOf("ROTATED", 2));
  await call("aws", READ);
  assert.deepEqual(signedBy.splice(0), ["HELD us-east-2", "ROTATED us-east-2"]);
});

describe("Kubernetes", { skip: skipKubernetes }, async () => {
  const cluster = await startKubernetes({ after });
  const PODS = "/api/v1/namespaces/default/pods";
  const FLUSH = "/api/v1/namespaces/default/services/loki:3100/proxy/flush";
  const pod = (name) => ({ metadata: { name }, spec: { containers: [{ name, image: "web:1", env: [{ name: "DB_PASSWORD", value: PASSWORD }] }] } });

  test("a server reads the current context, masked, and gets no write, exec or Secret from a FULL grant", async () => {
    await waitFor("a namespace", async () => (await cluster.call("POST", PODS, pod("web"))).status === 201);
    cluster.writeKubeconfig(desk.user, { staging: {} });
    await daemon.reload(grant(ALICE, `${mcpGrant('kubernetes_readers: "*"')} kubernetes { server: "${cluster.url}" access: FULL proxy_services: "default/loki:3100/flush" }`));
    writeConfig(desk, [entry({ kubernetes: true })]);

    const { status, body } = (await call("kubernetes", { path: `${PODS}/web` })).seen;
    assert.ok(status === 200 && body.includes("web:1") && !body.includes(PASSWORD));
    assert.ok(!JSON.stringify((await call("home")).seen).includes(cluster.tokens[0]));
    for (const request of [{ method: "POST", path: PODS, body: pod("new") }, { path: "/api/v1/secrets" }, { path: `${PODS}/web/exec` }, { path: FLUSH }]) {
      const { seen } = await call("kubernetes", request);
      assert.equal(seen.status, 403);
      assert.match(seen.body, request.path.endsWith("exec") ? /no grant allows/ : BEYOND);
    }
    assert.match((await call("aws", READ)).error, /AWS only if its config has "aws"/);
  });

  test("such a server has the host's tools and can start its own Node, and another server has no tools", { skip: skipTools }, async () => {
    await daemon.reload(grant(ALICE, `${mcpGrant('kubernetes_readers: "*"')} kubernetes { server: "${cluster.url}" access: FULL }`) + TOOLS_POLICY);
    const kubectl = { program: "kubectl", args: ["get", "pod", "web", "--output=name"] };
    assert.deepEqual(await call("run", kubectl), { seen: "pod/web" });
    assert.deepEqual(await call("run", { args: ["--print", "6 * 7"] }), { seen: "42" });
    writeConfig(desk, [entry()]);
    assert.match((await call("run", kubectl)).error, /ENOENT/);
  });
});
