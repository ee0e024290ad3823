// What real SDK clients get to see of secrets that were planted in moto. A probe reports through a file, so these
// tests show what the script saw, and not what a client printed.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { assertRefused, probe, startProbe } from "../support/aws.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";
import { startMoto } from "../support/moto.mjs";

const [WRITER, ADJUSTED] = [BOB + 1, BOB + 2];
const PASSWORD = `plum-tree-${randomBytes(3).toString("hex")}`;
const STRIPE_KEY = ["sk", "live", randomBytes(12).toString("hex")].join("_");
const TAGGED = /^\[masked:[0-9a-f]{8}\]$/;
const ENV_FILE = `DB_PASSWORD=${PASSWORD}\nDB_POOL_MAX=2\n`;
const MASKED_FILE = ENV_FILE.replace(PASSWORD, "[masked********]");
const Variables = {
  DB_PASSWORD: PASSWORD,
  REPLICA_PASSWORD: PASSWORD,
  STRIPE_KEY,
  DATABASE_URL: `postgres://app:${PASSWORD}@orders-db:5432/orders`,
  DB_POOL_MAX: "2",
  LICENCE: "gold",
  DEMO_TOKEN: "shown-1",
};

const moto = await startMoto({ after }, "us-west-2", { checked: false });
const imds = await startImds({ after }, () => moto.credentials);
const access = (level, more = "") => `aws { access: ${level} endpoint_override: "${moto.url}" ${more} }`;
const daemon = await startDaemon({ after }, {
  policy: [
    grant([ALICE, BOB], access("READ_ONLY")),
    grant(WRITER, access("FULL")),
    grant(ADJUSTED, `${access("READ_ONLY")} masking { secret_names: "LICENCE" plain_names: "DEMO_TOKEN" unmasked_actions: "s3:GetObject" }`),
  ].join(""),
});

const trust = { Version: "2012-10-17", Statement: [{ Effect: "Allow", Action: "sts:AssumeRole", Principal: { Service: "lambda.amazonaws.com" } }] };
const { Role } = await moto.call("iam", "CreateRole", { RoleName: "orders", AssumeRolePolicyDocument: JSON.stringify(trust) });
await moto.call("lambda", "CreateFunction", { FunctionName: "orders", Role: Role.Arn, PackageType: "Image", Code: { ImageUri: "registry.test/orders:1" }, Environment: { Variables } });
await moto.call("s3", "CreateBucket", { Bucket: "config" });
const put = (Key, Body, more) => moto.call("s3", "PutObject", { Bucket: "config", Key, Body, ...more });
const stored = async (Key) => (await moto.call("s3", "GetObject", { Bucket: "config", Key })).Body.transformToString();
await put(".env", ENV_FILE, { ContentType: "application/octet-stream", ChecksumAlgorithm: "CRC32" });

const CLIENTS = `
  import { Lambda } from "@aws-sdk/client-lambda";
  import { S3 } from "@aws-sdk/client-s3";
  const [lambda, s3] = [new Lambda(), new S3()];
  const variables = async () => (await lambda.getFunctionConfiguration({ FunctionName: "orders" })).Environment!.Variables!;
  const get = (Key: string, more = {}) => s3.getObject({ Bucket: "config", Key, ...more });
  const read = async (Key: string, more = {}, encoding = "utf8") => (await get(Key, more)).Body!.transformToString(encoding);`;
const look = (uid, source) => probe(daemon.user(uid), CLIENTS + source, ...imds.flags);

test("an environment keeps its names and settings, and its tags tell secrets apart for one user", async () => {
  const source = 'await see("all", variables());';
  const seen = (await look(ALICE, source)).all.value;
  assert.match(seen.DB_PASSWORD, TAGGED);
  assert.match(seen.STRIPE_KEY, TAGGED);
  assert.notEqual(seen.STRIPE_KEY, seen.DB_PASSWORD);
  assert.equal(seen.REPLICA_PASSWORD, seen.DB_PASSWORD);
  assert.equal(seen.DATABASE_URL, `postgres://app:${seen.DB_PASSWORD}@orders-db:5432/orders`);
  assert.deepEqual([seen.DB_POOL_MAX, seen.LICENCE], ["2", "gold"]);
  assert.notEqual((await look(BOB, source)).all.value.DB_PASSWORD, seen.DB_PASSWORD);
  await daemon.stop();
  await daemon.start();
  assert.equal((await look(ALICE, source)).all.value.DB_PASSWORD, seen.DB_PASSWORD);
});

test("a run says how many values were masked and where, and so does the audit log", async () => {
  const result = await daemon.user().run(`${CLIENTS} console.log(await variables(), await read(".env"));`, ...imds.flags);
  assert.deepEqual(result.masked, { "lambda:GetFunctionConfiguration": 5, "s3:GetObject": 1 });
  const responses = daemon.audit().filter(({ type, session }) => type === "response" && session === result.session.name);
  assert.deepEqual(responses.map(({ data }) => data.masked).filter(Boolean), [5, 1]);
  assert.ok(!JSON.stringify([result, daemon.audit()]).includes(PASSWORD));
});

test("only the operator's names and actions change what is masked", async () => {
  const seen = await look(ADJUSTED, 'await see("all", variables()); await see("file", read(".env"));');
  assert.match(seen.all.value.LICENCE, TAGGED);
  assert.match(seen.all.value.DB_PASSWORD, TAGGED);
  assert.equal(seen.all.value.DEMO_TOKEN, "shown-1");
  assert.equal(seen.file.value, ENV_FILE);
});

test("the SDKs parse masked replies in each protocol, and page through them", async () => {
  const container = { name: "app", image: "app", memory: 128, command: ["serve", `--admin-token=${PASSWORD}`], environment: [{ name: "DB_PASSWORD", value: PASSWORD }] };
  await moto.call("ecs", "RegisterTaskDefinition", { family: "orders", containerDefinitions: [container] });
  const UserData = Buffer.from(`#!/bin/sh\nexport DB_PASSWORD=${PASSWORD}\nsystemctl start orders\n`).toString("base64");
  await moto.call("ec2", "CreateLaunchTemplate", { LaunchTemplateName: "orders", LaunchTemplateData: { UserData } });
  const template = { Parameters: { DbPassword: { Type: "String" }, Size: { Type: "String" } }, Resources: {} };
  const Parameters = [{ ParameterKey: "DbPassword", ParameterValue: PASSWORD }, { ParameterKey: "Size", ParameterValue: "large" }];
  await moto.call("cloudformation", "CreateStack", { StackName: "orders", TemplateBody: JSON.stringify(template), Parameters });
  const stream = { logGroupName: "orders", logStreamName: "1" };
  await moto.call("cloudwatch-logs", "CreateLogGroup", stream);
  await moto.call("cloudwatch-logs", "CreateLogStream", stream);
  const logEvents = [1, 2, 3].map((n) => ({ timestamp: Date.now(), message: `try ${n}: ${Variables.DATABASE_URL}` }));
  await moto.call("cloudwatch-logs", "PutLogEvents", { ...stream, logEvents });
  const key = { KeySchema: [{ AttributeName: "token", KeyType: "HASH" }], AttributeDefinitions: [{ AttributeName: "token", AttributeType: "S" }] };
  await moto.call("dynamodb", "CreateTable", { TableName: "users", BillingMode: "PAY_PER_REQUEST", ...key });
  for (const S of ["a1", "b2", "c3"]) {
    await moto.call("dynamodb", "PutItem", { TableName: "users", Item: { token: { S }, password: { B: Buffer.from(PASSWORD) }, plan: { S: "gold" } } });
  }
  const seen = await look(ALICE, `
    import { CloudFormation } from "@aws-sdk/client-cloudformation";
    import { CloudWatchLogs, paginateFilterLogEvents } from "@aws-sdk/client-cloudwatch-logs";
    import { DynamoDB, paginateScan } from "@aws-sdk/client-dynamodb";
    import { EC2 } from "@aws-sdk/client-ec2";
    import { ECS } from "@aws-sdk/client-ecs";
    async function all<Page, Item>(pages: AsyncIterable<Page>, pick: (page: Page) => Item[]) {
      const items: Item[] = [];
      for await (const page of pages) items.push(...pick(page));
      return items;
    }
    await see("task", new ECS().describeTaskDefinition({ taskDefinition: "orders" }));
    await see("template", new EC2().describeLaunchTemplateVersions({ LaunchTemplateName: "orders" }));
    await see("stack", new CloudFormation().describeStacks({ StackName: "orders" }));
    await see("function", lambda.getFunction({ FunctionName: "orders" }));
    await see("logs", all(paginateFilterLogEvents({ client: new CloudWatchLogs(), pageSize: 1 }, { logGroupName: "orders" }), (page) => page.events!.map((event) => event.message)));
    await see("items", all(paginateScan({ client: new DynamoDB(), pageSize: 1 }, { TableName: "users" }), (page) => page.Items!.map((item) => [item.plan.S, Buffer.from(item.password.B!).toString()])));`);

  assert.ok(!JSON.stringify(seen).includes(PASSWORD));
  const { command, environment } = seen.task.value.taskDefinition.containerDefinitions[0];
  assert.match(environment[0].value, TAGGED);
  assert.deepEqual(command, ["serve", `--admin-token=${environment[0].value}`]);
  const script = Buffer.from(seen.template.value.LaunchTemplateVersions[0].LaunchTemplateData.UserData, "base64").toString();
  assert.equal(script, `#!/bin/sh\nexport DB_PASSWORD=${environment[0].value}\nsystemctl start orders\n`);
  assert.deepEqual(seen.stack.value.Stacks[0].Parameters.map(({ ParameterValue }) => ParameterValue), [environment[0].value, "large"]);
  assert.equal(seen.function.value.Configuration.Role, Role.Arn);
  assert.deepEqual(seen.logs.value, [1, 2, 3].map((n) => `try ${n}: postgres://app:[masked]@orders-db:5432/orders`));
  assert.deepEqual(seen.items.value, Array.from({ length: 3 }, () => ["gold", "[masked]"]));
});

test("an object keeps its length, and its checksum unless it is edited; binary ones are untouched", async () => {
  const archive = gzipSync(ENV_FILE, { level: 0 });
  await put("env.gz", archive, { ContentType: "text/plain", ChecksumAlgorithm: "CRC32" });
  await put("clean.txt", "mode=live\n", { ChecksumAlgorithm: "CRC32" });
  const seen = await look(ALICE, `
    for (const key of [".env", "env.gz", "clean.txt"]) {
      await see(key, get(key, { ChecksumMode: "ENABLED" }).then(async ({ Body, ContentLength, ChecksumCRC32 }) =>
        [await Body!.transformToString("hex"), ContentLength, ChecksumCRC32 !== undefined]));
    }`);
  const whole = (body, hasChecksum) => [Buffer.from(body).toString("hex"), body.length, hasChecksum];
  assert.deepEqual(seen[".env"].value, whole(MASKED_FILE, false));
  assert.deepEqual(seen["env.gz"].value, whole(archive, true));
  assert.deepEqual(seen["clean.txt"].value, whole("mode=live\n", true));
});

test("a secret that straddles two ranges is still masked", async () => {
  const PART = 5 << 20;
  const padding = `${"an ordinary line\n".repeat(PART / 16).slice(0, PART - 18)}\n`;
  const body = padding + ENV_FILE + padding.slice(0, 50_000);
  await put("big.log", body);
  const seen = await look(ALICE, `
    const around = (text: string) => [text.length, text.slice(${padding.length}, ${padding.length + ENV_FILE.length})];
    const joined = async (...reads: Promise<string>[]) => (await Promise.all(reads)).join("");
    await see("whole", read("big.log").then(around));
    await see("ranges", joined(read("big.log", { Range: "bytes=0-${PART - 1}" }), read("big.log", { Range: "bytes=${PART}-" })).then(around));
    await see("bytes", joined(...Array.from({ length: ${ENV_FILE.length} }, (_, at) => read(".env", { Range: \`bytes=\${at}-\${at}\` }))));
    await see("tail", read(".env", { Range: "bytes=-20" }));
    await see("past", read(".env", { Range: "bytes=500-" }));`);
  for (const way of ["whole", "ranges"]) assert.deepEqual(seen[way].value, [body.length, MASKED_FILE], seen[way].message);
  assert.equal(seen.bytes.value, MASKED_FILE);
  assert.equal(seen.tail.value, MASKED_FILE.slice(-20));
  assert.deepEqual([seen.past.status, seen.past.error], [416, "InvalidRange"]);
});

test("a write that would store a mask is refused, and one without goes through", async () => {
  const seen = await look(WRITER, `
    import { Readable } from "node:stream";
    const write = (Key: string, Body: string) => s3.putObject({ Bucket: "config", Key, Body });
    const update = (Variables: Record<string, string>) => lambda.updateFunctionConfiguration({ FunctionName: "orders", Environment: { Variables } });
    const file = await read(".env");
    await see("update", update({ ...(await variables()), DB_POOL_MAX: "20" }));
    await see("copy", write("copy.env", file));
    const long = "filler\\n".repeat(100_000) + file;
    await see("long", s3.putObject({ Bucket: "config", Key: "long.env", Body: Readable.from([long]), ContentLength: long.length }));
    await see("header", s3.putObject({ Bucket: "config", Key: "copy.env", Body: "", Metadata: { password: "[masked]" } }));
    await see("plain", write("notes.txt", "the password was rotated"));
    await see("search", s3.listObjectsV2({ Bucket: "config", Prefix: "[masked]" }));`);
  for (const name of ["update", "copy", "header"]) assertRefused(seen[name], /holds a mask/);
  assert.match(seen.long.message, /holds a mask/);
  assert.equal(seen.search.value.KeyCount, 0);
  assert.equal(await stored("notes.txt"), "the password was rotated");
  for (const key of ["copy.env", "long.env"]) await assert.rejects(stored(key), { name: "NoSuchKey" });
  const { Environment } = await moto.call("lambda", "GetFunctionConfiguration", { FunctionName: "orders" });
  assert.deepEqual(Environment.Variables, Variables);
});

test("a session cannot upload over an object that it read masked, even in a later run", async () => {
  const user = daemon.user(WRITER);
  const overwrite = 'await see("put", s3.putObject({ Bucket: "config", Key: "app.env", Body: "DB_POOL_MAX=20" }));';
  await put("app.env", ENV_FILE);
  const first = await startProbe(user, `${CLIENTS} await read("app.env"); ${overwrite}`, ...imds.flags);
  assertRefused((await first.seen()).put, /read this object with secrets masked/);

  const pathStyle = 'await new S3({ forcePathStyle: true }).createMultipartUpload({ Bucket: "config", Key: "app.env" });';
  user.write(join(first.session.scriptsPath, "later.ts"), CLIENTS + pathStyle);
  const { refused } = await user.runScript(first.session, "later.ts", ...imds.flags);
  assert.deepEqual(refused.map(({ action }) => action), ["s3:CreateMultipartUpload"]);
  assert.equal(await stored("app.env"), ENV_FILE);

  assert.ok((await look(WRITER, overwrite)).put.value);
  assert.equal(await stored("app.env"), "DB_POOL_MAX=20");
});
