// Replays of the real AWS CLI, boto3 and kubectl, once moto and the API server have stopped.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Desk } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { skipKubernetes, startKubernetes } from "../support/kubernetes.mjs";
import { startMoto } from "../support/moto.mjs";
import { skipSlow } from "../support/quick.mjs";
import { exportBundle, replayBundle, verdicts } from "../support/replay.mjs";
import { TOOLS_POLICY, skipTools } from "../support/tools.mjs";

const AWS = `set -e
  aws s3api list-objects-v2 --bucket data --page-size 1 --query 'Contents[].Key' --output text >/tmp/keys
  aws s3 cp --quiet s3://data/big.bin big.bin
  sandy evidence --summary "objects: $(xargs </tmp/keys)" --data-file big.bin`;
const BOTO = `import boto3, botocore, datetime
from sandy import Evidence
now = datetime.datetime.now(datetime.timezone.utc)
watch = boto3.client("cloudwatch")
points = watch.get_metric_statistics(Namespace="shop", MetricName="orders", StartTime=now - datetime.timedelta(hours=1), EndTime=now, Period=3600, Statistics=["Sum"])
try:
    boto3.client("s3").get_bucket_policy(Bucket="data")
except botocore.exceptions.ClientError as error:
    Evidence.append(summary=f"{len(points['Datapoints'])} points, {error.response['Error']['Code']}")`;
const KUBECTL = `set -e
  kubectl get pods -l app=web --chunk-size 1 -o name >/tmp/pods
  kubectl get pod absent 2>errors || kubectl delete pod web-1 2>>errors || true
  sandy evidence --summary "pods: $(xargs </tmp/pods)" --data-file errors`;

async function record(scope) {
  const [moto, cluster] = [await startMoto(scope), await startKubernetes(scope)];
  await moto.call("s3", "CreateBucket", { Bucket: "data" });
  // The CLI fetches the large one in two ranges at once.
  for (const [Key, Body] of [["a.txt", "a"], ["big.bin", Buffer.alloc(9 << 20, "\0\x01\x02")]]) await moto.call("s3", "PutObject", { Bucket: "data", Key, Body });
  for (const name of ["web-1", "web-2"]) {
    const pod = { metadata: { name, labels: { app: "web" } }, spec: { containers: [{ name: "web", image: "web:1" }] } };
    await cluster.must("POST", "/api/v1/namespaces/default/pods", pod);
  }
  const access = `aws { access: READ_ONLY endpoint_override: "${moto.url}" } kubernetes { server: "${cluster.url}" access: READ_ONLY }`;
  const home = await startDaemon(scope, { policy: grant(ALICE, access) + TOOLS_POLICY });
  const desk = new Desk(home);
  const { accessKeyId, secretAccessKey, sessionToken } = moto.credentials;
  const keys = `aws_access_key_id = ${accessKeyId}\naws_secret_access_key = ${secretAccessKey}\naws_session_token = ${sessionToken}`;
  desk.write(join(desk.user.home, ".aws/config"), `[profile dev]\nregion = us-west-2\n${keys}\n`);
  cluster.writeKubeconfig(desk.user);

  const session = await desk.user.session({ "watch.py": BOTO });
  await desk.json(["sh", "--session", session.name, "--profile", "dev", "-c", AWS]);
  await desk.json(["run", "--session", session.name, "--profile", "dev", "--script", "watch.py"]);
  await desk.json(["sh", "--session", session.name, "-c", KUBECTL]);
  return { bundle: await exportBundle(desk, { session }), records: home.audit() };
}

test("aws, boto3 and kubectl are replayed", { skip: skipSlow || skipKubernetes || skipTools }, async (t) => {
  const endings = [];
  const stop = async () => {
    while (endings.length > 0) await endings.pop()();
  };
  const { bundle, records } = await record({ after: (ending) => endings.push(ending) }).finally(stop);
  const said = (field) => records.map(({ data }) => data[field]);
  for (const about of ["data/big.bin", "default, app=web", "default/absent"]) assert.ok(said("about").includes(about), about);
  assert.ok(said("about").some((about) => about?.includes("shop") && about.includes("orders")));
  for (const code of ["NoSuchBucketPolicy", "NotFound"]) assert.ok(said("errorCode").includes(code), code);

  const away = await startDaemon(t, { policy: grant(BOB) + TOOLS_POLICY });
  const replayed = await replayBundle(new Desk(away, BOB), bundle, "--json");
  assert.deepEqual(verdicts(replayed), {
    "objects: a.txt big.bin": "reproduced",
    "0 points, NoSuchBucketPolicy": "reproduced",
    "pods: pod/web-1 pod/web-2": "reproduced",
  }, replayed.stdout);
  assert.equal(replayed.json.requests.unanswered, 0);
});
