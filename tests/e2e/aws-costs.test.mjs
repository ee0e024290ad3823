// Reads that cost money, disturb others, or lift the account's own protections.
import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { after, test } from "node:test";
import { assertRefused, probe, startStandIn } from "../support/aws.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";

const TRUSTED = BOB + 1;
const keys = { accessKeyId: "AKIDCOSTS", secretAccessKey: randomBytes(20).toString("hex") };
const imds = await startImds({ after }, () => keys);
const upstream = await startStandIn({ after }, async (request, response) => {
  request.body = (await request.toArray()).join("");
  request.operation = request.headers["x-amz-target"]?.split(".").at(-1) ?? request.url.split(/[/?]/)[1];
  const name = { Logs_20140328: "queryId" }[request.headers["x-amz-target"]?.split(".")[0]] ?? (request.url === "/" ? "QueryId" : "RetrievalToken");
  response.end(JSON.stringify(request.operation.startsWith("Start") ? { [name]: randomUUID() } : {}));
});
const readOnly = (uids, more = "") => grant(uids, `aws { access: READ_ONLY buckets: "open-data" endpoint_override: "${upstream.url}" ${more} }`);
const policy = (caps = "") =>
  readOnly([ALICE, BOB], `hourly_caps { actions: "s3:RequesterPays" calls: 1 } ${caps}`) +
  readOnly(TRUSTED, 'allow_actions: ["logs:Unmask", "logs:StopQuery", "ssm:GetParameter", "cloudtrail:StartQuery", "ebs:GetSnapshotBlock"]');
const daemon = await startDaemon({ after }, { policy: policy() });

const run = (uid, source) => probe(daemon.user(uid), source, ...imds.flags);
/** The operations that the stand-in has received since this was last called. */
const received = () => upstream.requests.splice(0).map(({ operation }) => operation);

test("Cost Explorer is capped at 300 calls for each user, across runs, until an operator raises the cap", async () => {
  const calls = (count) => `import { CostExplorer } from "@aws-sdk/client-cost-explorer";
    const costs = new CostExplorer();
    await Promise.all(Array.from({ length: ${count} }, (_, i) => see("call " + i, costs.listCostAllocationTags({}))));`;
  const refusals = async (uid, count) => Object.values(await run(uid, calls(count))).filter(({ error }) => error);
  assert.deepEqual(await refusals(ALICE, 200), []);
  const refused = await refusals(ALICE, 110);
  assert.deepEqual([refused.length, received().length], [10, 300]);
  assertRefused(refused[0], /300 calls of ce:\* in an hour.*possible at \d{4}-\S+Z.*aws \{ hourly_caps \{ actions: "ce:\*" calls: 600 \} \}/);
  assert.deepEqual(await refusals(BOB, 1), []);
  assert.match((await daemon.user(BOB).ctl("policy", "explain", "ce:GetTags")).stdout, /300 calls of ce:\* in an hour/);

  assert.equal((await daemon.reload(policy('hourly_caps { actions: "ce:*" calls: 302 }'))).code, 0);
  assert.equal((await refusals(ALICE, 3)).length, 1);
  assert.equal(received().length, 3);
});

test("only requests that the requester pays for count against that cap", async () => {
  const seen = await run(
    ALICE,
    `import { S3 } from "@aws-sdk/client-s3";
    const get = (Key: string, RequestPayer?: "requester") => new S3().getObject({ Bucket: "open-data", Key, RequestPayer }).then(({ Body }) => Body!.transformToString());
    await get("first", "requester");
    await see("second", get("second", "requester"));
    await get("free");`,
  );
  assertRefused(seen.second, /s3:RequesterPays/);
  assert.deepEqual(received(), ["first", "free"]);
});

test("unmasking, decryption, delivery and disk blocks each need a line of their own", async () => {
  const source = `
    import { CloudTrail } from "@aws-sdk/client-cloudtrail";
    import { CloudWatchLogs } from "@aws-sdk/client-cloudwatch-logs";
    import { EBS } from "@aws-sdk/client-ebs";
    import { SSM } from "@aws-sdk/client-ssm";
    const logs = new CloudWatchLogs();
    const query = (queryString: string) => logs.startQuery({ logGroupName: "g", startTime: 0, endTime: 1, queryString });
    await logs.filterLogEvents({ logGroupName: "g", unmask: false });
    await new SSM().getParameter({ Name: "/aws/service/ami-amazon-linux-latest/a" });
    await new CloudTrail().startQuery({ QueryStatement: "SELECT 1" });
    await see("logs:Unmask", logs.filterLogEvents({ logGroupName: "g", unmask: true }));
    await see("logs:Unmask ", query("fields unmask(@message)"));
    await see("ssm:GetParameter", new SSM().getParameter({ Name: "db", WithDecryption: true }));
    await see("cloudtrail:StartQuery", new CloudTrail().startQuery({ QueryStatement: "SELECT 1", DeliveryS3Uri: "s3://open-data" }));
    await see("ebs:GetSnapshotBlock", new EBS().getSnapshotBlock({ SnapshotId: "snap-1", BlockIndex: 0, BlockToken: "t" }).then(({ BlockData }) => BlockData!.transformToString()));`;
  const plain = ["FilterLogEvents", "GetParameter", "StartQuery"];
  for (const [action, outcome] of Object.entries(await run(ALICE, source))) assertRefused(outcome, new RegExp(`allow_actions: "${action.trim()}"`));
  assert.deepEqual(received(), plain);
  await run(TRUSTED, source);
  assert.deepEqual(received(), [...plain, "FilterLogEvents", "StartQuery", "GetParameter", "StartQuery", "snapshots"]);
});

test("a query can be stopped only by the user who started it, also from a later run", async () => {
  const CLIENTS = `
    import { CloudTrail } from "@aws-sdk/client-cloudtrail";
    import { CloudWatchLogs } from "@aws-sdk/client-cloudwatch-logs";
    import { XRay } from "@aws-sdk/client-xray";
    const [logs, trail, xray] = [new CloudWatchLogs(), new CloudTrail(), new XRay()];`;
  const started = await run(
    ALICE,
    `${CLIENTS}
    const query = () => logs.startQuery({ logGroupName: "g", startTime: 0, endTime: 1, queryString: "fields @message" });
    await logs.stopQuery({ queryId: (await query()).queryId });
    await see("logs", query());
    await see("trail", trail.startQuery({ QueryStatement: "SELECT 1" }));
    await see("xray", xray.startTraceRetrieval({ TraceIds: ["t"], StartTime: new Date(0), EndTime: new Date(1) }));`,
  );
  assert.deepEqual(received(), ["StartQuery", "StopQuery", "StartQuery", "StartQuery", "StartTraceRetrieval"]);
  const stop = `${CLIENTS}
    await see("logs", logs.stopQuery({ queryId: "${started.logs.value.queryId}" }));
    await see("trail", trail.cancelQuery({ QueryId: "${started.trail.value.QueryId}" }));
    await see("xray", xray.cancelTraceRetrieval({ RetrievalToken: "${started.xray.value.RetrievalToken}" }));
    await see("unknown", logs.stopQuery({ queryId: "${randomUUID()}" }));`;
  for (const outcome of Object.values(await run(BOB, stop))) assertRefused(outcome, /only a query that you started.*allow_actions/);
  assert.deepEqual(received(), []);
  assertRefused((await run(ALICE, stop)).unknown, /only a query that you started/);
  assert.deepEqual(received(), ["StopQuery", "CancelQuery", "CancelTraceRetrieval"]);
  await run(TRUSTED, stop);
  assert.deepEqual(received(), ["StopQuery", "StopQuery"]);
});
