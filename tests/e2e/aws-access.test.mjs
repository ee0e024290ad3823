// Real SDK clients in real sandboxes, against a moto that checks signatures.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { assertRefused, probe, startProbe } from "../support/aws.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";
import { startMoto } from "../support/moto.mjs";

const moto = await startMoto({ after });
const imds = await startImds({ after }, () => moto.credentials);
const access = (level) => `aws { access: ${level} endpoint_override: "${moto.url}" }`;
const daemon = await startDaemon({ after }, { policy: grant(ALICE, access("READ_ONLY")) + grant(BOB, access("FULL")) });
const [reader, writer] = [daemon.user(ALICE), daemon.user(BOB)];

const holds = (listing) => /kept|10\.9\.0\.0/.test(JSON.stringify(listing));

test("READ_ONLY reads in every protocol and changes nothing, where FULL does", async () => {
  const { Vpc } = await moto.call("ec2", "CreateVpc", { CidrBlock: "10.9.0.0/16" });
  await moto.call("iam", "CreateUser", { UserName: "kept" });
  await moto.call("cloudwatch-logs", "CreateLogGroup", { logGroupName: "kept" });
  await moto.call("s3", "CreateBucket", { Bucket: "kept" });
  await moto.call("scheduler", "CreateScheduleGroup", { Name: "kept" });
  const { HostedZone } = await moto.call("route-53", "CreateHostedZone", { Name: "kept.test", CallerReference: "1" });
  const source = `
    import { CloudWatchLogs } from "@aws-sdk/client-cloudwatch-logs";
    import { EC2 } from "@aws-sdk/client-ec2";
    import { IAM } from "@aws-sdk/client-iam";
    import { Route53 } from "@aws-sdk/client-route-53";
    import { S3 } from "@aws-sdk/client-s3";
    import { Scheduler } from "@aws-sdk/client-scheduler";
    await see("ec2:DescribeVpcs", new EC2().describeVpcs({}));
    await see("iam:ListUsers", new IAM().listUsers({}));
    await see("logs:DescribeLogGroups", new CloudWatchLogs().describeLogGroups({}));
    await see("s3:ListBuckets", new S3().listBuckets({}));
    await see("scheduler:ListScheduleGroups", new Scheduler().listScheduleGroups({}));
    await see("route53:ListHostedZones", new Route53().listHostedZones({}));
    await see("ec2:DeleteVpc", new EC2().deleteVpc({ VpcId: "${Vpc.VpcId}" }));
    await see("iam:DeleteUser", new IAM().deleteUser({ UserName: "kept" }));
    await see("logs:DeleteLogGroup", new CloudWatchLogs().deleteLogGroup({ logGroupName: "kept" }));
    await see("s3:DeleteBucket", new S3().deleteBucket({ Bucket: "kept" }));
    await see("scheduler:DeleteScheduleGroup", new Scheduler().deleteScheduleGroup({ Name: "kept" }));
    await see("route53:DeleteHostedZone", new Route53().deleteHostedZone({ Id: "${HostedZone.Id}" }));`;
  const askMoto = async () =>
    [
      await moto.call("ec2", "DescribeVpcs"),
      await moto.call("iam", "ListUsers"),
      await moto.call("cloudwatch-logs", "DescribeLogGroups"),
      await moto.call("s3", "ListBuckets"),
      await moto.call("scheduler", "ListScheduleGroups"),
      await moto.call("route-53", "ListHostedZones"),
    ].map(holds);

  const run = await startProbe(reader, source, ...imds.flags);
  const seen = Object.entries(await run.seen());
  for (const [action, outcome] of seen) {
    if (action.includes(":Delete")) assertRefused(outcome, new RegExp(`allow_actions: "${action}"`));
    else assert.ok(holds(outcome.value), `${action}: ${JSON.stringify(outcome)}`);
  }
  assert.deepEqual(await askMoto(), Array(6).fill(true));
  const records = daemon.audit().filter(({ session, type }) => session === run.session.name && type === "request");
  assert.deepEqual(
    records.map(({ data }) => [data.action, data.decision]),
    seen.map(([action]) => [action, action.includes(":Delete") ? "refused" : "allowed"]),
  );

  await probe(writer, source, ...imds.flags);
  assert.deepEqual(await askMoto(), Array(6).fill(false));
});

test("moto does check the signature that the gateway makes", async (t) => {
  const source = `
    import { IAM } from "@aws-sdk/client-iam";
    await see("roles", new IAM().listRoles({}));`;
  const wrong = await startImds(t, () => ({ ...moto.credentials, secretAccessKey: "not-the-right-secret" }));
  assert.equal((await probe(reader, source, ...wrong.flags)).roles.error, "SignatureDoesNotMatch");
  assert.equal((await probe(reader, source, ...imds.flags)).roles.value.Roles[0].RoleName, "admin");
});

test("S3 objects go up and come back in both address styles", async () => {
  await moto.call("s3", "CreateBucket", { Bucket: "objects" });
  const seen = await probe(
    writer,
    `import { S3 } from "@aws-sdk/client-s3";
    for (const forcePathStyle of [false, true]) {
      const s3 = new S3({ forcePathStyle });
      const object = { Bucket: "objects", Key: "folder/" + forcePathStyle };
      await s3.putObject({ ...object, Body: "x".repeat(3_000_000) });
      const { ContentLength, ETag } = await s3.headObject(object);
      const text = await (await s3.getObject(object)).Body!.transformToString();
      await see("sizes " + forcePathStyle, Promise.resolve([ContentLength, text.length]));
      await see("unchanged " + forcePathStyle, s3.getObject({ ...object, IfNoneMatch: ETag }));
      await s3.deleteObject(object);
      await see("deleted " + forcePathStyle, s3.getObject(object));
    }`,
    ...imds.flags,
  );
  for (const style of [false, true]) {
    assert.deepEqual(seen[`sizes ${style}`].value, [3_000_000, 3_000_000]);
    assert.equal(seen[`unchanged ${style}`].status, 304);
    assert.equal(seen[`deleted ${style}`].error, "NoSuchKey");
  }
});

/** sandyd renames its temporary files while it runs. */
function readUnlessRenamed(path) {
  try {
    return readFileSync(path);
  } catch (error) {
    if (error.code === "ENOENT") return "";
    throw error;
  }
}

test("the real credentials are nowhere in the sandbox, the output or the daemon's files", async () => {
  const run = await startProbe(
    writer,
    `import { STS } from "@aws-sdk/client-sts";
    import { createWriteStream, readFileSync, readdirSync, writeFileSync } from "node:fs";
    import { pipeline } from "node:stream/promises";
    import { getHeapSnapshot } from "node:v8";
    const sts = new STS();
    await see("identity", sts.getCallerIdentity({}));
    await see("minted", sts.getSessionToken({}));
    await see("placeholder", sts.config.credentials());
    const files = ["/etc", "/tmp", process.env.HOME!]
      .flatMap((folder) => readdirSync(folder, { recursive: true, withFileTypes: true }))
      .filter((entry) => entry.isFile());
    const texts = files.map((file) => readFileSync(file.parentPath + "/" + file.name, "utf8"));
    writeFileSync("output/surroundings", JSON.stringify([process.env, process.argv, texts]));
    await pipeline(getHeapSnapshot(), createWriteStream("output/heap"));`,
    ...imds.flags,
  );
  const { identity, minted, placeholder } = await run.seen();
  assert.match(identity.value.Arn, /assumed-role\/admin/);
  assertRefused(minted, /real credentials/);

  const files = readdirSync(daemon.root, { recursive: true, withFileTypes: true })
    .map((entry) => entry.isFile() && join(entry.parentPath, entry.name))
    .filter((path) => path && !path.startsWith(join(daemon.stateDir, "images")));
  const places = [daemon.log, run.running.stdout, run.running.stderr, ...files.map(readUnlessRenamed)];
  assert.ok(readFileSync(join(run.session.outputPath, "heap")).includes(placeholder.value.secretAccessKey));
  for (const [name, secret] of Object.entries(moto.credentials)) {
    assert.ok(!places.some((place) => place.includes(secret)), `the real ${name} was found`);
  }
});
