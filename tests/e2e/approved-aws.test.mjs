// Requests to AWS that need approval, from the real CLI and the JavaScript SDK, against moto.
import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { request as forward } from "node:http";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { APPROVERS, approverOn } from "../support/approver.mjs";
import { startStandIn } from "../support/aws.mjs";
import { Desk } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { startMoto } from "../support/moto.mjs";
import { REPO, imagePackage } from "../support/paths.mjs";
import { run } from "../support/process.mjs";
import { skipSlow } from "../support/quick.mjs";
import { TOOLS, TOOLS_POLICY, skipDebianTools, skipTools } from "../support/tools.mjs";

const STAND_IN = "ANY-IDEMPOTENCY-TOKEN-MADE-BY-AN-SDK";

describe("approved requests to AWS", { skip: skipTools }, async () => {
  const moto = await startMoto({ after }, "us-west-2", { checked: false });
  // Between the gateway and moto. After moto has acted on a SendMessage, `spoil` answers in its place.
  let spoil;
  const relay = await startStandIn({ after }, (request, response) => {
    const { method, headers } = request;
    const pass = (reply) => {
      if (headers["x-amz-target"]?.endsWith(".SendMessage")) return spoil(response);
      reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    };
    request.pipe(forward(moto.url + request.url, { method, headers }, pass));
  });
  const actions = ["ecs:UpdateService", "ec2:RunInstances", "sqs:SendMessage", "s3:PutObject", "kinesis:CreateStream"];
  const aws = `aws { access: READ_ONLY endpoint_override: "${relay.url}" ${actions.map((action) => `approve_actions: "${action}"`).join(" ")} }`;
  const daemon = await startDaemon({ after }, { policy: grant(ALICE, `${aws} ${APPROVERS}`) + TOOLS_POLICY });
  const desk = new Desk(daemon);
  const approver = await approverOn({ after }, daemon);

  async function profile(name, account) {
    const input = { RoleArn: `arn:aws:iam::${account}:role/admin`, RoleSessionName: "test" };
    const { AccessKeyId, SecretAccessKey, SessionToken } = (await moto.call("sts", "AssumeRole", input)).Credentials;
    return `[profile ${name}]\nregion = us-west-2\naws_access_key_id = ${AccessKeyId}\naws_secret_access_key = ${SecretAccessKey}\naws_session_token = ${SessionToken}\n`;
  }
  desk.write(join(desk.user.home, ".aws/config"), (await profile("dev", "123456789012")) + (await profile("other", "222222222222")));

  const sh = async (command, name = "dev") => (await desk.ctl(["sh", "--json", "--profile", name, "-c", `${command} 2>&1`])).json;
  /** Makes one call with the JavaScript SDK, and prints how it ended. */
  async function call(Client, expression) {
    desk.write(
      "call.ts",
      `import { ${Client} } from "@aws-sdk/client-${Client.toLowerCase()}";
      import { Readable } from "node:stream";
      const client = new ${Client}();
      const chunks = (...parts: string[]) => Readable.from(parts.map((part) => Buffer.from(part)));
      await client.${expression}.then(() => console.log("ok"), (error) => console.log(error.name, error.$metadata?.attempts, error.message));`,
    );
    const { json } = await desk.ctl(["run", "--json", "--script", "call.ts", "--profile", "dev"]);
    assert.ok(json.output, JSON.stringify(json));
    return json;
  }
  const instances = async () => (await moto.call("ec2", "DescribeInstances")).Reservations.length;

  test("aws ecs update-service is approved for one body and one account", async () => {
    await moto.call("ecs", "CreateCluster", { clusterName: "shop" });
    await moto.call("ecs", "RegisterTaskDefinition", { family: "web", containerDefinitions: [{ name: "web", image: "web:1", memory: 64 }] });
    await moto.call("ecs", "CreateService", { cluster: "shop", serviceName: "web", taskDefinition: "web", desiredCount: 1 });
    const desired = async () => (await moto.call("ecs", "DescribeServices", { cluster: "shop", services: ["web"] })).services[0].desiredCount;
    const scale = (count, name) => sh(`aws ecs update-service --cluster shop --service web --desired-count ${count} --query service.desiredCount`, name);

    const { output } = await scale(3);
    assert.match(output, /AccessDeniedException/);
    const asked = await approver.approve(output);
    assert.equal(asked.target, "AWS account 123456789012, us-west-2");
    assert.match(asked.form, /^POST https:\/\/ecs\.us-west-2\.amazonaws\.com\/\ncontent-type: .*\nx-amz-target: .*UpdateService\n\n\{.*"desiredCount": 3\}$/);
    assert.match((await approver.pendingIn((await scale(0)).output)).form, /"desiredCount": 0/);
    const elsewhere = await approver.pendingIn((await scale(3, "other")).output);
    assert.deepEqual([elsewhere.form, elsewhere.target], [asked.form, "AWS account 222222222222, us-west-2"]);
    assert.equal(await desired(), 1);

    const applied = await scale(3);
    assert.deepEqual([applied.output, await desired(), await approver.statesIn(applied.runId)], ["3\n", 3, ["APPLIED"]]);
  });

  const LAUNCHES = [
    ["the CLI", () => sh("aws ec2 run-instances --image-id ami-12345678 --count 1")],
    ["the JavaScript SDK", () => call("EC2", `runInstances({ ImageId: "ami-87654321", MinCount: 1, MaxCount: 1 })`)],
  ];
  for (const [client, launch] of LAUNCHES) {
    test(`a ClientToken that ${client} makes up does not need a new approval`, async () => {
      const before = await instances();
      const asked = await approver.approve((await launch()).output);
      assert.ok(asked.form.includes(`ClientToken=${STAND_IN}`), asked.form);
      await launch();
      assert.deepEqual([await approver.state(asked), await instances()], ["APPLIED", before + 1]);
    });
  }

  const LOSSES = [
    ["lost", (response) => response.destroy(), /^ReplyLost 1 .*its outcome is unknown/],
    ["replaced", (response) => response.writeHead(500).end("{}"), /^AccessDeniedException 2 .*already sent it.*its outcome is unknown/],
  ];
  for (const [loss, answer, error] of LOSSES) {
    test(`a request whose reply is ${loss} applies once despite the SDK's retries, and the result states the outcome`, async () => {
      spoil = answer;
      const { QueueUrl } = await moto.call("sqs", "CreateQueue", { QueueName: loss });
      const send = () => call("SQS", `sendMessage({ QueueUrl: "https://sqs.us-west-2.amazonaws.com/123456789012/${loss}", MessageBody: "go" })`);
      const refused = await send();
      assert.match(refused.output, /^AccessDeniedException 1 /);
      await approver.approve(refused.output);
      const { output, runId } = await send();
      assert.match(output, error);
      assert.deepEqual(await approver.statesIn(runId), ["UNKNOWN"]);
      assert.equal((await moto.call("sqs", "ReceiveMessage", { QueueUrl, MaxNumberOfMessages: 10 })).Messages.length, 1);
    });
  }

  test("an upload is approved by its content, however it is chunked", { skip: skipSlow }, async () => {
    await moto.call("s3", "CreateBucket", { Bucket: "data" });
    const put = (parts) => call("S3", `putObject({ Bucket: "data", Key: "flag", ContentLength: 6, Body: chunks(${parts}) })`);
    const asked = await approver.approve((await put(`"on", "=yes"`)).output);
    assert.match(asked.form, /\n\non=yes$/);
    assert.doesNotMatch(asked.form, /checksum|chunked/);
    assert.equal((await put(`"on=yes"`)).output, "ok\n");
    assert.equal(await (await moto.call("s3", "GetObject", { Bucket: "data", Key: "flag" })).Body.transformToString(), "on=yes");
  });

  test("a request over HTTP/2 is approved in the same way", async () => {
    const create = () => call("Kinesis", `createStream({ StreamName: "events", ShardCount: 1 })`);
    await approver.approve((await create()).output);
    assert.equal((await create()).output, "ok\n");
    const { NodeHttpHandler } = imagePackage("@smithy/node-http-handler");
    assert.deepEqual((await moto.call("kinesis", "ListStreams", {}, { requestHandler: new NodeHttpHandler() })).StreamNames, ["events"]);
  });
});

test("the list of idempotency tokens has all that the installed botocores have", { skip: skipSlow || skipTools || skipDebianTools }, async () => {
  const sites = [...globSync(`${TOOLS}/lib/python3.??/site-packages`), "/usr/lib/python3/dist-packages"];
  const folders = sites.flatMap((site) => [`${site}/botocore`, `${site}/awscli/botocore`]);
  const { code, stdout, stderr } = await run("/usr/bin/python3", ["-B", join(REPO, "scripts/lib/idempotency_tokens.py"), ...folders]);
  assert.equal(code, 0, stderr);
  const entries = (list) =>
    list.split("\n").slice(2).flatMap((line) => line.split(" ").slice(3).map((operation) => `${line.split(" ", 3).join(" ")} ${operation}`));
  const listed = new Set(entries(readFileSync(join(REPO, "gateway/approvals/idempotency_tokens.inc"), "utf8")));
  assert.ok(entries(stdout).includes("ec2 body ClientToken RunInstances"));
  assert.deepEqual(entries(stdout).filter((entry) => !listed.has(entry)), [], "docs/gateway.md says how to refresh the list");
});
