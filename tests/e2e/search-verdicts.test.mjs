// Whether a hit is allowed, for grants of each kind.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { grant, startDaemon } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";
import { startMoto } from "../support/moto.mjs";
import { searcherFor } from "../support/search.mjs";

const KUBERNETES = "@kubernetes/client-node";
const [READER, WRITER, NARROW, BARE] = [21001, 21002, 21003, 21004];
const aws = (service) => `@aws-sdk/client-${service}`;
const cluster = (fields) => `kubernetes { server: "https://127.0.0.1:6443" ${fields} }`;

const moto = await startMoto({ after });
const readOnly = `access: READ_ONLY allow_actions: "sqs:CreateQueue" deny_actions: "iam:ListUsers" endpoint_override: "${moto.url}"`;
const daemon = await startDaemon({ after }, {
  policy: [
    grant(READER, `aws { ${readOnly} } ${cluster("access: READ_ONLY")}`),
    grant(WRITER, `aws { access: FULL } ${cluster('access: FULL namespaces: "shop"')}`),
    grant(NARROW, 'aws { access: FULL } libraries: "@aws-sdk/client-s*" libraries: "yaml"'),
    grant(BARE),
  ].join(""),
});

/** Each row is the library, the name or "Class.name", whether it is allowed, and the reason if one is due. */
async function assertVerdicts(scope, uid, rows) {
  const { find } = await searcherFor(scope, daemon.user(uid));
  for (const [library, path, allowed, reason = /^$/] of rows) {
    const hit = await find(library, ...path.split(".").toReversed());
    assert.equal(hit.allowed, allowed, `${path}: ${hit.reason}`);
    assert.match(hit.reason ?? "", reason, path);
  }
}

test("a read-only grant", (t) =>
  assertVerdicts(t, READER, [
    [aws("ec2"), "DescribeInstancesCommand", true],
    [aws("ec2"), "waitUntilInstanceRunning", true],
    [aws("ec2"), "TerminateInstancesCommand", false, /allow_actions: "ec2:TerminateInstances"/],
    [aws("cloudwatch"), "GetMetricDataCommand", true, /^at most 3000 calls of cloudwatch:GetMetricData.* in an hour$/],
    [aws("ssm"), "GetParameterCommand", true, /^only without WithDecryption$/],
    [aws("cloudwatch-logs"), "StopQueryCommand", true, /^only for a query that you started$/],
    [aws("secrets-manager"), "GetSecretValueCommand", false, /secret/],
    [KUBERNETES, "listNamespacedPod", true],
    [KUBERNETES, "listNode", true],
    [KUBERNETES, "listNamespacedCustomObject", true],
    [KUBERNETES, "deleteNamespacedPod", false, /allow_actions: "delete pods"/],
    [KUBERNETES, "deleteNamespacedCustomObject", false, /this is a write/],
    [KUBERNETES, "KubernetesObjectApi.patch", false, /this is a write/],
    [KUBERNETES, "readNamespacedSecret", false, /returns secrets/],
    [KUBERNETES, "connectOptionsNamespacedPodProxy", false, /no request of this kind/],
    ["@prodisco/loki-client", "queryRange", true],
  ]));

test("a full grant, in one namespace", (t) =>
  assertVerdicts(t, WRITER, [
    [aws("ec2"), "TerminateInstancesCommand", true],
    [aws("iam"), "CreateAccessKeyCommand", false, /credentials/],
    [KUBERNETES, "deleteNamespacedPod", true, /only in the namespaces shop/],
    [KUBERNETES, "Log.log", true, /shop/],
    [KUBERNETES, "readNamespace", true, /shop/],
    [KUBERNETES, "listNamespace", false, /cluster-wide/],
    [KUBERNETES, "listPodForAllNamespaces", false, /cluster-wide/],
    [KUBERNETES, "Exec.exec", false, /no grant allows/],
  ]));

test("a grant that lists libraries", (t) =>
  assertVerdicts(t, NARROW, [
    [aws("s3"), "ListBucketsCommand", true],
    ["yaml", "parseDocument", true],
    ["sandy", "progress", true],
    [aws("ec2"), "DescribeInstancesCommand", false, /libraries: "@aws-sdk\/client-ec2"/],
    [aws("ec2"), "Instance", false, /may not import/],
    ["simple-statistics", "mean", false, /libraries: "simple-statistics"/],
  ]));

test("a grant with no destination", (t) =>
  assertVerdicts(t, BARE, [
    ["simple-statistics", "mean", true],
    [aws("ec2"), "DescribeInstancesCommand", false, /aws/i],
    [KUBERNETES, "listNamespacedPod", false, /no Kubernetes cluster/],
    ["@prodisco/prometheus-client", "executeRange", false, /egress/],
  ]));

test("a hit's example, when run, meets the verdict that the hit gave", async (t) => {
  const imds = await startImds(t, () => moto.credentials);
  const { call, find } = await searcherFor(t, daemon.user(READER));
  for (const [service, name, allowed] of [
    ["s3", "ListBucketsCommand", true],
    ["s3", "CreateBucketCommand", false],
    ["sqs", "CreateQueueCommand", true],
    ["iam", "ListRolesCommand", true],
    ["iam", "ListUsersCommand", false],
  ]) {
    const hit = await find(aws(service), name);
    const code = hit.example.replace(/<\w+>/g, "example");
    const { success, error = "" } = (await call("sandy_run_sandbox", { code, imdsPort: imds.port, region: "us-west-2" })).structuredContent;
    assert.deepEqual([hit.allowed, success], [allowed, allowed], `${name}: ${error}`);
    if (!allowed) assert.ok(error.includes(hit.reason), `${error} lacks ${hit.reason}`);
  }
});
