// The user's AWS profiles, from their files to the requests that a server sees; and `policy explain`.
import assert from "node:assert/strict";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { after, test } from "node:test";

import { startProbe, startStandIn } from "../support/aws.mjs";
import { Desk, Shim } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { startMoto } from "../support/moto.mjs";
import { waitFor } from "../support/process.mjs";

const moto = await startMoto({ after });
// Bob's requests go to a server that only records which key signed them.
const recorder = await startStandIn({ after }, (_, response) => response.end("<DescribeRegionsResponse/>"));
const policy =
  grant(ALICE, `aws { access: READ_ONLY endpoint_override: "${moto.url}" assume_roles: "arn:aws:iam::*:role/audit" }`) +
  grant(BOB, `aws { access: READ_ONLY endpoint_override: "${recorder.url}" }`);
const daemon = await startDaemon({ after }, { policy });

// A user whose AWS files are these, and whose PATH starts with ./bin.
function deskWith(config, credentials = "", uid = ALICE) {
  const desk = new Desk(daemon, uid);
  desk.write("config", config);
  desk.write("credentials", credentials);
  Object.assign(desk.user.env, {
    AWS_CONFIG_FILE: desk.path("config"),
    AWS_SHARED_CREDENTIALS_FILE: desk.path("credentials"),
    AWS_EC2_METADATA_DISABLED: "true",
    PATH: `${desk.path("bin")}:/usr/bin:/bin`,
  });
  return desk;
}

function install(desk, name, body) {
  desk.write(`bin/${name}`, `#!/bin/sh\ncd ${desk.cwd}\n${body}\n`);
  chmodSync(desk.path(`bin/${name}`), 0o755);
}

// Keys that moto checks, for a role in `account`, as a credential process prints them.
async function keysIn(account) {
  const input = { RoleArn: `arn:aws:iam::${account}:role/admin`, RoleSessionName: "test" };
  const { AccessKeyId, SecretAccessKey, SessionToken } = (await moto.call("sts", "AssumeRole", input)).Credentials;
  return { Version: 1, AccessKeyId, SecretAccessKey, SessionToken, AccountId: account };
}

const own = await keysIn("123456789012");
const section = (name, keys) =>
  `[${name}]\naws_access_key_id = ${keys.AccessKeyId}\naws_secret_access_key = ${keys.SecretAccessKey}\n` +
  `aws_session_token = ${keys.SessionToken}\n`;

test("two profiles at once have each its own identity and region", async (t) => {
  const other = await keysIn("222222222222");
  const desk = deskWith(
    "\uFEFF[profile dev]\r\nregion = eu-west-1\r\n[profile prod]\r\nregion = ap-south-1\r\ncredential_process = get\r\n",
    section("dev", own),
  );
  install(desk, "get", `echo '${JSON.stringify(other)}'`);
  const content = `
    import { GetCallerIdentityCommand, STSClient } from "@aws-sdk/client-sts";
    const who = async (profile?: string) => {
      const client = new STSClient({ profile });
      return (await client.send(new GetCallerIdentityCommand())).Account + " " + (await client.config.region());
    };
    console.log((await Promise.all([who("dev"), who("prod"), who()])).join());`;
  const shim = new Shim(t, desk);
  await shim.initialize();
  const session = (await shim.call("sandy_create_session", {})).structuredContent.sessionName;
  const request = { session, script: "who.ts", content, profile: "prod", profiles: ["dev", "prod"] };
  const result = (await shim.call("sandy_run", request)).structuredContent;
  assert.equal(result.output, "123456789012 eu-west-1,222222222222 ap-south-1,222222222222 ap-south-1\n");
  assert.deepEqual([result.account, result.region], ["222222222222", "ap-south-1"]);
  const used = result.accounts.map(({ profile, region }) => `${profile} ${region}`);
  assert.deepEqual(used.toSorted(), ["dev eu-west-1", "prod ap-south-1"]);

  const flags = ["--profile", "dev", "--profile", "prod", "--region", "us-east-2"];
  const { stdout, stderr } = await desk.ctl(["run", "--session", session, "--script", "who.ts", ...flags]);
  assert.equal(stdout, "123456789012 us-east-2,222222222222 us-east-2,123456789012 us-east-2\n");
  assert.match(stderr, /^\[sandy] AWS: .*222222222222 \(prod\).* in us-east-2$/m);

  const table = (await desk.ctl(["audit", "list", "--run", result.runId])).stdout;
  assert.match(table, /decision=allowed action=sts:GetCallerIdentity .*region=ap-south-1 account=2{12} profile=prod reason=/);
  for (const secret of [own.SecretAccessKey, other.SecretAccessKey, other.SessionToken]) {
    assert.ok(![shim.stdout, stderr, daemon.log, JSON.stringify(daemon.audit())].join().includes(secret));
  }
});

test("a credential_process is asked again during a run, while another hangs", async () => {
  const desk = deskWith("[profile stuck]\ncredential_process = stuck\n[profile brief]\ncredential_process = brief\n", "", BOB);
  const answer = (key) =>
    `printf '{"Version":1,"AccessKeyId":"%s","SecretAccessKey":"s","Expiration":"%s"}' ${key} $(date -uIns -d '+4 seconds' | tr , .)`;
  install(desk, "brief", answer("$(cat key)"));
  install(desk, "stuck", `if [ -e asked ]; then echo $$ > pid; exec sleep 600; fi\ntouch asked\n${answer("STUCK")}`);
  desk.write("key", "FIRST");
  const source = `
    import { setTimeout as sleep } from "node:timers/promises";
    import { DescribeRegionsCommand, EC2Client } from "@aws-sdk/client-ec2";
    const client = new EC2Client({ profile: "brief" });
    let going = true;
    void meet("enough").then(() => (going = false));
    while (going) await Promise.all([client.send(new DescribeRegionsCommand()), sleep(200)]);`;
  const probe = await startProbe(desk.user, source, "--profile", "stuck", "--profile", "brief");
  const signedWith = (key) => () => {
    assert.ok(!probe.running.ended, probe.running.stdout + probe.running.stderr);
    return recorder.requests.some(({ headers }) => headers.authorization.includes(`Credential=${key}/`));
  };
  await waitFor("the first key", signedWith("FIRST"));
  await waitFor("the other process to hang", () => existsSync(desk.path("pid")));
  desk.write("key", "SECOND");
  await waitFor("the second key", signedWith("SECOND"));
  probe.answer("enough");
  await probe.seen();
  assert.ok(!existsSync(`/proc/${readFileSync(desk.path("pid"), "utf8").trim()}`));
});

// `aws` here is a stand-in: it prints what the AWS CLI would, and no SSO service is involved.
test("an SSO profile goes through a stand-in for the AWS CLI, and an expired login says how to log in", async () => {
  const desk = deskWith("[profile work]\nsso_session = s\nsso_account_id = 123456789012\nsso_role_name = r\nregion = eu-north-1\n");
  desk.user.env.AWS_ACCESS_KEY_ID = "AMBIENT";
  install(desk, "aws", `echo "$*$AWS_ACCESS_KEY_ID" > asked; echo '${JSON.stringify({ ...own, AccountId: undefined })}'`);
  const check = ["check", "connect", "--profile", "work"];
  const { account, region, output } = await desk.json(check);
  assert.deepEqual([account, region], ["123456789012", "eu-north-1"]);
  assert.match(output, /connect OK/);
  assert.equal(readFileSync(desk.path("asked"), "utf8"), "configure export-credentials --profile work --format process\n");

  install(desk, "aws", "echo 'Error when retrieving token from sso: Token has expired and refresh failed' >&2; exit 255");
  const { code, stderr } = await desk.ctl(check);
  assert.equal(code, 1);
  assert.match(stderr, /`aws sso login --profile work`/);
});

test("a signal ends a helper that waits, and nothing runs", async () => {
  const desk = deskWith("[profile slow]\ncredential_process = slow\n");
  install(desk, "slow", "touch started; sleep 600");
  const running = desk.startCtl(["check", "connect", "--profile", "slow", "--json"]);
  await waitFor("the helper to start", () => existsSync(desk.path("started")));
  const { outcome, runId } = (await running.stop("SIGINT")).json;
  assert.deepEqual([outcome, runId], ["cancelled", undefined]);
});

test("an unknown profile is answered with those that exist, and bad options are refused", async () => {
  const desk = deskWith("[profile prod]\n", section("dev", own));
  const cases = [
    [["--profile", "dve"], /unknown AWS profile "dve".*: "dev", "prod"/],
    [["--profile", "dev", "--imds-port", "1"], /not both/],
    [["--profile", "a #b"], /invalid profile name/],
    [["--profile", ""], /empty/],
    [Array.from({ length: 65 }, (_, index) => `--profile=p${index}`), /at most 64/],
  ];
  for (const [flags, message] of cases) {
    const { code, stderr } = await desk.ctl(["check", "connect", ...flags]);
    assert.equal(code, 2, stderr);
    assert.match(stderr, message);
  }
});

test("policy explain gives the decision, the rule and an exit status", async () => {
  const desk = new Desk(daemon);
  const role = (name) => ["sts:AssumeRole", "--role", `arn:aws:iam::222222222222:role/${name}`];
  const cases = [
    [["ec2:DescribeInstances"], 0, /^ALLOWED: +ec2:DescribeInstances\n[^]*READ_ONLY/],
    [["ec2:TerminateInstances"], 3, /^REFUSED: +ec2:TerminateInstances\n[^]*write/],
    [role("audit"), 0, /assume_roles.*only if .* accounts: "222222222222"/],
    [role("admin"), 3, /assume_roles/],
    [["POST", "https://example.test/a"], 3, /POST example\.test/],
    [[], 2, /name an action/],
    [["nonsense"], 2, /is no action/],
  ];
  for (const [words, status, message] of cases) {
    const { code, stdout, stderr } = await desk.ctl(["policy", "explain", ...words]);
    assert.equal(code, status, stdout + stderr);
    assert.match(stdout + stderr, message);
  }
  const { code, json } = await desk.ctl(["policy", "explain", "s3:DeleteBucket", "--json"]);
  assert.deepEqual([code, json.allowed, json.action, json.grant], [3, false, "s3:DeleteBucket", `for-${ALICE}`]);
});
