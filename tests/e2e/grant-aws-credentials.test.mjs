// AWS credentials that a grant gets from a web identity or an instance's role, and roles that are assumed for each user.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { request as send } from "node:http";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";

import { startStandIn } from "../support/aws.mjs";
import { ALICE, grant } from "../support/daemon.mjs";
import { startProxy } from "../support/egress.mjs";
import { groupGrant, startRemote } from "../support/front.mjs";
import { configFiles, inlineServer, localAgent, operatorFolder, printedBy, readThrough, startSnippet } from "../support/grant-files.mjs";
import { startImds } from "../support/imds.mjs";
import { startManagedPrometheus } from "../support/managed-prometheus.mjs";
import { startMoto } from "../support/moto.mjs";
import { makeCa } from "../support/pki.mjs";

const REGION = "eu-west-1";
const STS_HOST = `sts.${REGION}.amazonaws.com`;
const ADMIN = "arn:aws:iam::123456789012:role/admin";
const READER = "arn:aws:iam::123456789012:role/reader";
const EXTERNAL_ID = randomBytes(8).toString("hex");

const moto = await startMoto({ after });
const policyOf = (statement) => JSON.stringify({ Version: "2012-10-17", Statement: [{ Effect: "Allow", ...statement }] });
const trust = policyOf({ Action: "sts:AssumeRole", Principal: { AWS: "*" }, Condition: { StringEquals: { "sts:ExternalId": EXTERNAL_ID } } });
await moto.call("iam", "CreateRole", { RoleName: "reader", AssumeRolePolicyDocument: trust });
await moto.call("iam", "PutRolePolicy", { RoleName: "reader", PolicyName: "all", PolicyDocument: policyOf({ Action: "*", Resource: "*" }) });

// moto checks signatures, but neither a web identity's token nor an expiry. This stands before it, and does those.
const sts = { token: randomBytes(20).toString("hex"), seconds: 3600, assumed: [], keys: {} };
async function serveSts(request, response) {
  let body = await text(request);
  const form = Object.fromEntries(new URLSearchParams(body));
  let answer;
  if (form.Action === "AssumeRoleWithWebIdentity") {
    if (form.WebIdentityToken !== sts.token) {
      const error = `<Error><Code>InvalidIdentityToken</Code><Message>${form.WebIdentityToken}</Message></Error>`;
      return response.writeHead(400, { "content-type": "text/xml" }).end(`<ErrorResponse>${error}</ErrorResponse>`);
    }
    const { Credentials } = await moto.call("sts", "AssumeRole", { RoleArn: form.RoleArn, RoleSessionName: form.RoleSessionName });
    const fields = Object.entries(Credentials).map(([name, value]) => `<${name}>${value}</${name}>`);
    answer = { statusCode: 200 };
    body = `<AssumeRoleWithWebIdentityResponse><Credentials>${fields.join("")}</Credentials></AssumeRoleWithWebIdentityResponse>`;
  } else {
    [answer] = await once(send(moto.url + request.url, { method: request.method, headers: request.headers }).end(body), "response");
    body = await text(answer);
  }
  if (form.RoleSessionName && answer.statusCode === 200) {
    sts.assumed.push(form.RoleSessionName);
    body = body.replace(/<Expiration>[^<]*/, `<Expiration>${new Date(Date.now() + sts.seconds * 1000).toISOString()}`);
    const [accessKeyId, secretAccessKey, sessionToken] = ["AccessKeyId", "SecretAccessKey", "SessionToken"].map((name) => body.match(`<${name}>([^<]*)`)[1]);
    sts.keys[form.RoleSessionName] = { accessKeyId, secretAccessKey, sessionToken };
  }
  return response.writeHead(answer.statusCode, { "content-type": "text/xml" }).end(body);
}

const ca = makeCa("test AWS");
const [plainSts, tlsSts] = [await startStandIn({ after }, serveSts), await startStandIn({ after }, serveSts, ca.server(STS_HOST))];
const proxy = await startProxy({ after }, { [`${STS_HOST}:443`]: tlsSts.port });
const imds = await startImds({ after }, () => moto.credentials);
const upstream = await startStandIn({ after }, (_, response) => response.end('{"status":"success","data":[]}'));
const prometheus = await startManagedPrometheus({ after }, { upstream: upstream.url, region: REGION, accounts: sts.keys });

const files = operatorFolder({ after });
const tokenFile = `${files.project("aws", { token: sts.token })}/token`;
function rotateToken() {
  sts.token = randomBytes(20).toString("hex");
  files.project("aws", { token: sts.token });
}
const { accessKeyId: AccessKeyId, secretAccessKey: SecretAccessKey, sessionToken: SessionToken } = moto.credentials;
const keyFile = files.secret("keys.json", { AccessKeyId, SecretAccessKey, SessionToken });
const servers = files.project("servers", configFiles([inlineServer("reader", "reader.mjs", { aws: true, allowed_tools: ["aws"] })]));

const INSTANCE = `instance_role { endpoint: "http://127.0.0.1:${imds.port}" }`;
const WEB = `credentials { name: "web" region: "${REGION}" web_identity { role_arn: "${ADMIN}" token_file: "${tokenFile}" } }`;
const TO_READER = `role_arn: "${READER}" external_id: "${EXTERNAL_ID}"`;
const AWS = `aws { access: READ_ONLY endpoint_override: "${plainSts.url}" ${WEB}
  credentials { name: "instance" ${INSTANCE} }
  credentials { name: "instance-role" ${INSTANCE} ${TO_READER} }
  credentials { name: "file-role" file: "${keyFile}" ${TO_READER} }
  credentials { name: "wrong-id" file: "${keyFile}" role_arn: "${READER}" external_id: "another" } }`;
const MORE = `prometheus { url: "${prometheus.url}/workspaces/a" sigv4 { region: "${REGION}" } }
  mcp { programs: "node" aws_readers: "node" tools: "*" config: "${servers}/sandy.json" }`;
const { daemon, agent } = await startRemote(
  { after },
  {
    people: {
      ada: { groups: ["sre"], email: "ada@example.com" },
      bo: { groups: ["sre"], email: "bo@example.com" },
      cy: { groups: ["proxied"], email: "cy@example.com" },
      di: { groups: ["bare"] },
    },
    grants:
      grant(ALICE, AWS) +
      groupGrant("sre", AWS + MORE) +
      groupGrant("proxied", `aws { access: READ_ONLY ${WEB} }`) +
      groupGrant("bare", `aws { access: READ_ONLY endpoint_override: "${plainSts.url}" }`) +
      `network { proxy: "${proxy.url}" extra_ca_files: "${files.secret("ca.pem", ca.cert)}" }`,
  },
);
const [ada, bo, cy, di] = ["ada", "bo", "cy", "di"].map((name) => agent(name));

const WHO = `const { STSClient, GetCallerIdentityCommand } = require("@aws-sdk/client-sts");
  const who = () => new STSClient({}).send(new GetCallerIdentityCommand({})).then(({ Arn }) => Arn.replace(/.*assumed-role./, ""), (error) => error.message);`;
const whoIs = (user, more) => printedBy(user, `${WHO} console.log(await who());`, more);
const sessionOf = (name) => `${name}@example.com=${daemon.audit().find(({ user }) => user === `oidc:${name}@example.com`).uid}`;

test("a web identity's role is assumed for each user under their own name, and their keys are kept", async (t) => {
  assert.equal(await whoIs(ada), `admin/${sessionOf("ada")}`);
  assert.equal(await whoIs(bo), `admin/${sessionOf("bo")}`);
  assert.equal(await whoIs(ada), `admin/${sessionOf("ada")}`);
  assert.deepEqual(sts.assumed, ["ada", "bo"].map(sessionOf));
  assert.equal(await whoIs(await localAgent(t, daemon)), `admin/${ALICE}`);
});

test("an instance's role is used as it is, or to assume another, as are the keys of a file", async () => {
  assert.equal(await whoIs(ada, { profile: "instance" }), "admin/test");
  assert.equal(await whoIs(ada, { profile: "instance-role" }), `reader/${sessionOf("ada")}`);
  assert.equal(await whoIs(bo, { profile: "file-role" }), `reader/${sessionOf("bo")}`);
  assert.match(await whoIs(bo, { profile: "wrong-id" }), /cannot read the grant's credentials "wrong-id"; an operator will find why/);
  assert.match(daemon.log, /sts:AssumeRole of \S+role\/reader for bo@example.com=\d+ answered 403 AccessDenied; check/);
});

test("STS is reached through the policy's proxy, and trusted under its CAs", async () => {
  assert.deepEqual(proxy.targets, []);
  assert.equal(await whoIs(cy), `admin/${sessionOf("cy")}`);
  assert.deepEqual(new Set(proxy.targets), new Set([`${STS_HOST}:443`]));
});

test("a hosted server and a sigv4 Prometheus get the user's own role", async () => {
  const { Arn } = await readThrough(ada, "aws", { service: "sts", client: "STS", command: "GetCallerIdentity" });
  assert.match(Arn, /assumed-role\/admin\/ada@example.com=\d+$/);
  rotateToken(); // So that the keys which STS gave Bo last are those of the default profile.
  assert.equal(await printedBy(bo, 'console.log((await fetch(process.env.PROMETHEUS_URL + "/api/v1/labels")).status)'), "200");
  assert.deepEqual(prometheus.signers, [sessionOf("bo")]);
});

test("keys are renewed during a run, with the token that has replaced the first", async (t) => {
  t.after(() => (sts.seconds = 3600));
  sts.seconds = 3;
  rotateToken();
  // The first keys have expired by the time that the script makes a request.
  const shows = await startSnippet(
    ada,
    `${WHO} const end = Date.now() + 3500; console.log("started");
    while (Date.now() < end || !(await who()).startsWith("admin/")) await new Promise((wake) => setTimeout(wake, 100));
    console.log("renewed");`,
  );
  await shows(/started/);
  rotateToken();
  await shows(/renewed/);
});

test("a token that STS refuses, or that others could replace, stops the run and is not logged", async () => {
  const stale = randomBytes(20).toString("hex");
  files.project("aws", { token: stale });
  assert.match(await whoIs(ada), /cannot read the grant's credentials "web"/);
  assert.match(daemon.log, /AssumeRoleWithWebIdentity .* answered 400 InvalidIdentityToken; check that the token/);
  rotateToken();
  chmodSync(tokenFile, 0o666);
  assert.match(await whoIs(ada), /cannot read the grant's credentials "web"/);
  assert.match(daemon.log, /token is writable by users other than root/);
  chmodSync(tokenFile, 0o640);
  assert.equal(await whoIs(ada), `admin/${sessionOf("ada")}`);

  const records = daemon.log + JSON.stringify(daemon.audit());
  for (const secret of [stale, sts.token, SecretAccessKey, sts.keys[sessionOf("ada")].secretAccessKey]) assert.ok(!records.includes(secret));
});

test("a user is shown the names of the credentials, and not where they come from", async () => {
  const { stdout } = await daemon.user().ctl("policy", "show");
  assert.match(stdout, /name: "instance-role"/);
  for (const hidden of [tokenFile, keyFile, EXTERNAL_ID, READER]) assert.ok(!stdout.includes(hidden), hidden);
  assert.ok((await daemon.user(0).ctl("policy", "show")).stdout.includes(tokenFile));
});

test("a remote agent with no credentials, or an unknown profile, is not sent to the host's files", async () => {
  const none = await whoIs(di);
  assert.match(none, /your grant holds no AWS credentials.*ask an operator/);
  const unknown = await whoIs(ada, { profile: "prod" });
  assert.match(unknown, /unknown AWS profile "prod"; your grant offers web, .*sandy_access lists, or ask an operator/);
  assert.doesNotMatch(none + unknown, /\.aws|AWS_PROFILE|imdsPort|log in/);
});
