// The current AWS CLI and Debian's, in each protocol, and with services that the image has no JavaScript client for.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { after, describe, test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";
import { startMoto } from "../support/moto.mjs";
import { TOOLS, TOOLS_POLICY, skipDebianTools, skipTools } from "../support/tools.mjs";

const STRANGER = "999988887777";
// Too short and too plain for its shape or its entropy to give it away.
const secret = `plum_${randomBytes(3).toString("hex")}`;

const moto = await startMoto({ after }, "us-west-2", { checked: false });
const imds = await startImds({ after }, () => moto.credentials);
let answer;
const standIn = await startStandIn({ after }, (request, response) => {
  const [type, body] = answer(request);
  response.writeHead(200, { "content-type": type, "smithy-protocol": "rpc-v2-cbor" }).end(body);
});
const readOnly = (uid, url) => grant(uid, `aws { access: READ_ONLY endpoint_override: "${url}" }`);
const policy = (skipTools ? "" : TOOLS_POLICY) + readOnly(ALICE, moto.url) + readOnly(BOB, standIn.url);
const daemon = await startDaemon({ after }, { policy });

const { QueueUrl } = await moto.call("sqs", "CreateQueue", { QueueName: "jobs" });
const queue = `https://sqs.us-west-2.amazonaws.com${new URL(QueueUrl).pathname}`;
await moto.call("cloudwatch", "PutMetricData", { Namespace: "shop", MetricData: [{ MetricName: "orders", Value: 1 }] });
await moto.call("s3", "CreateBucket", { Bucket: "photos" });
await moto.call("sns", "CreateTopic", { Name: "alerts" });

const sh = (uid, command) => daemon.user(uid).ctl("sh", ...imds.flags, "--region", "us-west-2", "-c", command);

/** Runs a Python program that has `client(service)`, and gives what it prints. */
async function python(uid, interpreter, source) {
  const program = `import boto3, botocore.exceptions\nclient = boto3.client\n${source}`;
  const { code, stdout, stderr } = await sh(uid, `${interpreter} - <<'END'\n${program}\nEND`);
  assert.equal(code, 0, stdout + stderr);
  return stdout;
}

// The protocol, the command, and what it prints. The image has no client for the last four.
const READS = [
  ["ec2", "ec2 describe-vpcs --query 'Vpcs[0].CidrBlock'", /^172\.31\.0\.0\/16$/],
  ["query", "sns list-topics --query 'Topics[0].TopicArn'", /:alerts$/],
  ["S3", "s3api list-buckets --query 'Buckets[0].Name'", /^photos$/],
  ["JSON or query", `sqs get-queue-attributes --queue-url ${queue} --attribute-names QueueArn`, /:jobs$/],
  ["JSON or query", "cloudwatch list-metrics --namespace shop --query 'Metrics[0].MetricName'", /^orders$/],
  ["JSON", "transcribe list-vocabularies --query 'length(Vocabularies)'", /^0$/],
  ["JSON", "dynamodbstreams list-streams --query 'length(Streams)'", /^0$/],
  ["REST and JSON", "medialive list-channels --query 'length(Channels)'", /^0$/],
  ["REST and JSON", "polly describe-voices --language-code is-IS --query 'Voices[0].LanguageCode'", /^is-IS$/],
];

const REFUSALS = [
  [`sqs delete-queue --queue-url ${queue}`, /AccessDenied.*Sandy refused sqs:DeleteQueue: .* this is a write/],
  ["cloudwatch delete-alarms --alarm-names a", /AccessDenied.*Sandy refused cloudwatch:DeleteAlarms/],
  ["medialive delete-channel --channel-id 1", /AccessDenied.*Sandy refused medialive:DeleteChannel/],
  ["translate translate-text --text a --source-language-code en --target-language-code de", /translate:TranslateText: .* runs a model/],
  [`sqs get-queue-attributes --queue-url https://sqs.us-west-2.amazonaws.com/${STRANGER}/jobs`, /would reach the account 999988887777/],
];

for (const [name, aws, skip] of [["the current CLI", `${TOOLS}/bin/aws`, skipTools], ["Debian's CLI", "/usr/bin/aws", skipDebianTools]]) {
  describe(name, { skip }, () => {
    test("reads in every protocol", async () => {
      for (const [protocol, command, expected] of READS) {
        const { stdout, stderr } = await sh(ALICE, `${aws} --output text ${command}`);
        assert.match(stdout.trim(), expected, `${protocol}: ${command}: ${stderr}`);
      }
    });

    test("reports a refusal with the action's name", async () => {
      for (const [command, expected] of REFUSALS) {
        const { code, stderr } = await sh(ALICE, `${aws} ${command}`);
        assert.equal(code, 254, stderr);
        assert.match(stderr.match(/An error occurred.*/)?.[0] ?? stderr, expected);
      }
      assert.equal((await moto.call("sqs", "ListQueues")).QueueUrls.length, 1);
    });
  });
}

test("an old SQS client may use the legacy host, and a queue's URL as the path", { skip: skipDebianTools }, async () => {
  const path = new URL(queue).pathname;
  const output = await python(ALICE, "/usr/bin/python3", `
print(client("sqs", endpoint_url="https://us-west-2.queue.amazonaws.com").list_queues()["QueueUrls"][0])
print(client("sqs", "us-east-1", endpoint_url="https://queue.amazonaws.com").list_queues().get("QueueUrls"))
for path in ("${path}", "/${STRANGER}/jobs"):
    sqs = client("sqs")
    sqs.meta.events.register("before-sign", lambda request, **_: setattr(request, "url", request.url.rstrip("/") + path))
    try:
        print(sqs.get_queue_attributes(QueueUrl="${queue}", AttributeNames=["QueueArn"])["Attributes"]["QueueArn"])
    except botocore.exceptions.ClientError as error:
        print(error)`);
  const [legacy, otherRegion, own, foreign] = output.split("\n");
  assert.ok(legacy.endsWith(path), legacy);
  assert.equal(otherRegion, "None");
  assert.match(own, /^arn:aws:sqs:.*:jobs$/);
  assert.match(foreign, /sqs:GetQueueAttributes: it would reach the account 999988887777/);
});

// moto speaks no CBOR, so a stand-in answers these.
test("masking and refusals work in each of CloudWatch's protocols", { skip: skipTools }, async () => {
  const description = `kept password=${secret}`;
  const text = (string) => Buffer.concat([Buffer.from([0x78, string.length]), Buffer.from(string)]);
  answer = ({ headers }) => {
    if (headers["x-amz-target"]) return ["application/x-amz-json-1.0", JSON.stringify({ MetricAlarms: [{ AlarmDescription: description }] })];
    if (headers["smithy-protocol"]) {
      return ["application/cbor", Buffer.concat([Buffer.of(0xa1), text("MetricAlarms"), Buffer.of(0x81, 0xa1), text("AlarmDescription"), text(description)])];
    }
    const alarms = `<MetricAlarms><member><AlarmDescription>${description}</AlarmDescription></member></MetricAlarms>`;
    return ["text/xml", `<DescribeAlarmsResponse><DescribeAlarmsResult>${alarms}</DescribeAlarmsResult></DescribeAlarmsResponse>`];
  };
  const output = await python(BOB, `${TOOLS}/bin/python3`, `
for protocol in ("query", "json", "smithy-rpc-v2-cbor"):
    session = boto3.Session()
    session._loader.load_service_model("cloudwatch", "service-2", api_version=None)["metadata"].update(protocol=protocol, protocols=[protocol])
    cloudwatch = session.client("cloudwatch")
    print(cloudwatch.describe_alarms()["MetricAlarms"][0]["AlarmDescription"])
    try:
        cloudwatch.delete_alarms(AlarmNames=["a"])
    except botocore.exceptions.ClientError as error:
        print(error.response["Error"]["Message"].split(": ")[0])`);
  assert.equal(output, "kept password=[masked]\nSandy refused cloudwatch:DeleteAlarms\n".repeat(3));
  const types = standIn.requests.map(({ headers }) => headers["content-type"].split(";")[0]);
  assert.deepEqual(types, ["application/x-www-form-urlencoded", "application/x-amz-json-1.0", "application/cbor"]);
});

test("a service that prefers SigV4a is called with SigV4", { skip: skipTools }, async () => {
  answer = () => ["application/json", JSON.stringify({ Results: [{ Value: "kept" }] })];
  const call = `get_estimated_carbon_emissions_dimension_values(TimePeriod={"Start": 0, "End": 1}, Dimensions=["REGION"])`;
  assert.equal(await python(BOB, `${TOOLS}/bin/python3`, `print(client("sustainability").${call}["Results"][0]["Value"])`), "kept\n");
});

// READ_ONLY allows these only because the gateway masks them. Each has its service, its call and the reply.
const MASKED_READS = [
  ["chime", `get_user(AccountId="a", UserId="u")`, { User: { UserId: "kept", PersonalPIN: secret } }],
  ["evs", `get_environment(environmentId="env-0123456789")`, { environment: { environmentName: "kept", licenseInfo: [{ solutionKey: secret, vsanKey: secret }] } }],
  ["lightsail", "get_relational_databases()", { relationalDatabases: [{ name: "kept", pendingModifiedValues: { masterUserPassword: secret } }] }],
  ["medialive", `describe_channel(ChannelId="1")`, { name: "kept", encoderSettings: { outputGroups: [{ outputGroupSettings: { hlsGroupSettings: {
    keyProviderSettings: { staticKeySettings: { staticKeyValue: secret } }, hlsCdnSettings: { hlsAkamaiSettings: { token: secret } } } } }] } }],
  ["transcribe", `get_transcription_job(TranscriptionJobName="j")`, {
    TranscriptionJob: { Transcript: { TranscriptFileUri: `https://s3.amazonaws.com/kept/a.json?X-Amz-Signature=${secret.slice(5).repeat(11).slice(0, 64)}` } },
  }],
  ["waf", `get_byte_match_set(ByteMatchSetId="s")`, { ByteMatchSet: { Name: "kept", ByteMatchTuples: [{ TargetString: btoa(`Zq7${secret}X9vLm2`) }] } }],
  ["wickr", `list_users(networkId="12345678")`, { users: [{ username: "kept", inviteCode: secret }] }],
  ["workspaces-thin-client", "list_environments()", { environments: [{ name: "kept", activationCode: secret }] }],
];

test("secrets in the replies of services that only botocore knows do not arrive", { skip: skipTools }, async () => {
  const replies = MASKED_READS.map((read) => read[2]);
  answer = () => ["application/json", JSON.stringify(replies.shift())];
  const output = await python(BOB, `${TOOLS}/bin/python3`, MASKED_READS.map(([service, call]) => `print("${service}", client("${service}").${call})`).join("\n"));
  const lines = output.trimEnd().split("\n");
  assert.equal(lines.length, MASKED_READS.length);
  assert.deepEqual(lines.filter((line) => !line.includes("kept") || !line.includes("[masked") || line.includes(secret.slice(5))), []);
});
