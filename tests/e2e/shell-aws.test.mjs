// The real AWS CLI and boto3, current and Debian's, against moto.
import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { Desk } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { startMoto } from "../support/moto.mjs";
import { waitFor } from "../support/process.mjs";
import { skipSlow } from "../support/quick.mjs";
import { TOOLS_POLICY, skipDebianTools, skipTools } from "../support/tools.mjs";
import { assertHas } from "../support/workbench.mjs";

const PASSWORD = `plum-tree-${randomBytes(4).toString("hex")}`;
const sha256 = (data) => createHash("sha256").update(data).digest("hex");

// Unchecked, because the roles of the second account have no policy.
const moto = await startMoto({ after }, "us-west-2", { checked: false });
const { Instances } = await moto.call("ec2", "RunInstances", { ImageId: "ami-12345678", MinCount: 2, MaxCount: 2 });
const instanceIds = Instances.map(({ InstanceId }) => InstanceId).toSorted();

async function keysIn(account) {
  const input = { RoleArn: `arn:aws:iam::${account}:role/admin`, RoleSessionName: "test" };
  const { AccessKeyId, SecretAccessKey, SessionToken } = (await moto.call("sts", "AssumeRole", input)).Credentials;
  return { Version: 1, AccessKeyId, SecretAccessKey, SessionToken, AccountId: account };
}
const [dev, prod] = [await keysIn("123456789012"), await keysIn("222222222222")];
const asProd = { region: "eu-west-1", credentials: { accessKeyId: prod.AccessKeyId, secretAccessKey: prod.SecretAccessKey } };
const stream = { logGroupName: "/app", logStreamName: "web" };
await moto.call("cloudwatch-logs", "CreateLogGroup", { logGroupName: "/app" }, asProd);
await moto.call("cloudwatch-logs", "CreateLogStream", stream, asProd);
await moto.call("cloudwatch-logs", "PutLogEvents", { ...stream, logEvents: [{ timestamp: Date.now(), message: `started with password=${PASSWORD}` }] }, asProd);

// The CLI fetches each in ranges of 8 MiB. The password in the text lies across the end of the first.
const RANGE = 8 << 20;
const BINARY = randomBytes(2 * RANGE + 12345);
const LINE = "GET /index.html 200\n";
const TEXT = Buffer.alloc(BINARY.length, LINE);
TEXT.write(`\npassword=${PASSWORD}\n`, RANGE - 15);
const SECRET_AT = TEXT.indexOf(PASSWORD);
await moto.call("s3", "CreateBucket", { Bucket: "data" });
for (const [Key, Body] of [["big.bin", BINARY], ["big.log", TEXT]]) await moto.call("s3", "PutObject", { Bucket: "data", Key, Body });

const keyLines = (keys) => `aws_access_key_id = ${keys.AccessKeyId}\naws_secret_access_key = ${keys.SecretAccessKey}\naws_session_token = ${keys.SessionToken}\n`;

async function deskOn(policy) {
  const daemon = await startDaemon({ after }, { policy: grant(ALICE, `aws { access: READ_ONLY endpoint_override: "${moto.url}" }`) + policy });
  const desk = new Desk(daemon);
  desk.write("login", `#!/bin/sh\ntouch ${desk.path("logged-in")}\necho '${JSON.stringify(prod)}'\n`);
  chmodSync(desk.path("login"), 0o755);
  desk.write(
    join(desk.user.home, ".aws/config"),
    `[profile dev]\nregion = us-west-2\n${keyLines(dev)}
[profile prod]\nregion = eu-west-1\ncredential_process = ${desk.path("login")}
[profile "my prod"]\nregion = ap-south-1\n${keyLines(dev)}
[profile local]\nendpoint_url = http://127.0.0.1:1\n${keyLines(dev)}
[default]\nregion = sa-east-1\n${keyLines(prod)}`,
  );
  desk.sh = (command, ...flags) => desk.ctl(["sh", ...flags, "-c", command]);
  return desk;
}

const GENERATIONS = [
  { name: "the current CLI", policy: TOOLS_POLICY, skip: skipTools },
  { name: "Debian's CLI", policy: "", skip: skipDebianTools },
];

for (const { name, policy, skip } of GENERATIONS) {
  describe(name, { skip }, async () => {
    const desk = await deskOn(policy);

    test("a read goes through a pipe, and a write is refused by name", async () => {
      const command = `aws ec2 describe-instances | jq -r '.Reservations[].Instances[].InstanceId' | sort
        aws ec2 terminate-instances --instance-ids ${instanceIds[0]}`;
      const { code, stdout, stderr } = await desk.sh(command, "--profile", "dev");
      assert.deepEqual([code, stdout], [254, `${instanceIds.join("\n")}\n`], stderr);
      assert.match(stderr, /An error occurred .*Sandy refused ec2:TerminateInstances[^]*\[sandy\] refused ec2:TerminateInstances/);
    });

    test("--profile in the command is enough, and stderr says what was masked", async () => {
      const { code, stdout, stderr } = await desk.sh("aws --profile prod logs tail /app --format short");
      assert.equal(code, 0, stderr);
      assert.match(stdout, /^\S+ started with password=\[masked\]\n$/);
      assert.match(stderr, /AWS: 222222222222 \(prod\) in eu-west-1\n.*masked.*logs:FilterLogEvents/);
    });

    test("s3 cp fetches large objects, and masks only the secret", async () => {
      const { name: session, outputPath } = await desk.json(["session", "create"]);
      const { code, stderr } = await desk.sh("aws s3 cp --no-progress --recursive s3://data .", "--profile", "dev", "--session", session);
      assert.equal(code, 0, stderr);
      assert.equal(sha256(readFileSync(join(outputPath, "big.bin"))), sha256(BINARY));
      const text = readFileSync(join(outputPath, "big.log"));
      assert.ok(!text.includes(PASSWORD.slice(-8)) && !text.includes(PASSWORD.slice(0, 6)));
      text.write(PASSWORD, SECRET_AT);
      assert.equal(sha256(text), sha256(TEXT));
    });
  });
}

describe("profiles that code names", { skip: skipTools }, async () => {
  const desk = await deskOn(`${TOOLS_POLICY} warm { sandboxes: 1 }`);
  const WHO = `import sys, boto3
def who(name):
    try:
        session = boto3.Session(profile_name=name or None)
        return session.client("sts").get_caller_identity()["Account"] + " " + session.region_name
    except Exception as error:
        return str(error).split("operation: ")[-1]
for name in sys.argv[1:]:
    print(who(name))`;
  desk.write("who.py", WHO);
  async function who(names, flags = [], env = {}) {
    const { stdout, stderr } = await desk.ctl(["run", "--script", "who.py", ...flags, "--", ...names], { env });
    assert.ok(stdout, stderr);
    return stdout.trim().split("\n");
  }

  test("no helper runs for a profile that is named and not used, and no other profile is there", async () => {
    const { stdout } = await desk.sh("# not --profile prod\ngrep '^\\[' ~/.aws/credentials");
    assert.deepEqual([stdout, existsSync(desk.path("logged-in"))], ["[default]\n[prod]\n", false]);
  });

  test("each has its own account and region, and none becomes the default", async () => {
    const [first, second, third, fourth, unnamed, local] = await who(["dev", "prod", "my prod", "default", "", "local"]);
    assert.deepEqual([first, second, third, fourth], ["123456789012 us-west-2", "222222222222 eu-west-1", "123456789012 ap-south-1", "222222222222 sa-east-1"]);
    assert.match(unnamed, /this run has no AWS credentials/);
    assert.match(local, /endpoint_url of the profile "local" names a server to which your grant does not send/);
    assert.deepEqual(await who(["", "default"], [], { AWS_PROFILE: "dev" }), ["123456789012 us-west-2", "222222222222 sa-east-1"]);
  });

  test("a name with a space is not taken for its last word", async () => {
    assert.deepEqual(await who(["prod"], ["--profile", "my prod"]), ["The config profile (prod) could not be found"]);
  });

  test("a command's own choice of region holds, in either variable", async () => {
    const command = `echo $AWS_REGION; for set in AWS_DEFAULT_REGION=eu-north-1 AWS_REGION=ap-south-1; do
      env $set aws ec2 describe-availability-zones --query 'AvailabilityZones[0].RegionName' --output text; done`;
    assertHas(await desk.sh(command, "--profile", "dev"), { stdout: "us-west-2\neu-north-1\nap-south-1\n" });
  });

  test("a run that is given a profile has only that one", async () => {
    assert.deepEqual(await who(["", "prod"], ["--profile", "dev"]), ["123456789012 us-west-2", "The config profile (prod) could not be found"]);
  });

  test("an async command gets its credentials after sandyctl has gone", { skip: skipSlow }, async () => {
    const id = (await desk.sh("aws --profile prod sts get-caller-identity --query Account --output text", "--async")).stdout.trim();
    const ended = await waitFor("the run to end", async () => {
      const status = await desk.json(["exec", "status", id]);
      return status.result && status;
    });
    assertHas(ended, { state: "completed", output: "222222222222\n" });
  });

  test("the next Python sandbox has loaded what the last script used, and nothing of its run", async () => {
    await who(["dev"]);
    await waitFor("a ready sandbox", async () => {
      const { warm } = await desk.json(["check"]);
      return warm.packages.includes("boto3.sts") && warm.readySandboxes > 0 && warm.warmingSandboxes === 0;
    });
    desk.write("loaded.py", 'import sys\nprint("botocore.client" in sys.modules)\nimport boto3\nprint(boto3.DEFAULT_SESSION, boto3.Session().available_profiles)');
    assertHas(await desk.ctl(["run", "--script", "loaded.py"]), { stdout: "True\nNone ['default']\n" });
  });

  test("the grant's own credentials can be named too", async () => {
    const { daemon } = desk.user;
    const file = join(daemon.root, "keys.json");
    daemon.user(0).write(file, JSON.stringify(prod));
    chmodSync(file, 0o600);
    const held = `credentials { name: "first" file: "${file}" } credentials { name: "audit" file: "${file}" region: "ca-central-1" }
      credentials { name: "gone" file: "${file}.missing" }`;
    const policyWith = (fields) => grant(ALICE, `aws { access: READ_ONLY endpoint_override: "${moto.url}" ${fields} }`) + TOOLS_POLICY;
    await daemon.reload(policyWith(held));
    const [audit, gone] = await who(["audit", "gone"]);
    assert.equal(audit, "222222222222 ca-central-1");
    assert.match(gone, /credentials.*"gone"/);
    assert.deepEqual(await who(["", "dev"], [], { AWS_PROFILE: "dev" }), ["222222222222 us-west-2", "123456789012 us-west-2"]);

    // Naming the grant's profile in passing does not make its account the run's own.
    const foreign = "aws --profile dev sns get-topic-attributes --topic-arn arn:aws:sns:us-west-2:222222222222:audit";
    await daemon.reload(policyWith(`credentials { name: "dev" file: "${file}" } credentials { name: "audit" file: "${file}" }`));
    assert.match((await desk.sh(foreign)).stderr, /refused sns:GetTopicAttributes: .*222222222222/);
    const [own, unnamed] = await who(["dev", ""]);
    assert.equal(own, "123456789012 us-west-2");
    assert.match(unnamed, /your grant's default credentials have that name too/);
  });
});
