// Which account, region and server answer, given the caller's arguments, grant, variables and files.
import assert from "node:assert/strict";
import { chmodSync, existsSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { startStandIn } from "../support/aws.mjs";
import { Desk } from "../support/clients.mjs";
import { ALICE, BOB, Daemon, grant } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";
import { Workbench, assertHas, gate } from "../support/workbench.mjs";

const CAROL = 21003;
// It answers with the key and the region that signed the request.
const aws = await startStandIn({ after }, ({ headers }, response) => {
  const [, key, region] = /Credential=(\w+)\/\d+\/([\w-]+)/.exec(headers.authorization);
  response.end(`<GetCallerIdentityResponse><GetCallerIdentityResult><UserId>${key} ${region}</UserId></GetCallerIdentityResult></GetCallerIdentityResponse>`);
});
const daemon = new Daemon();
after(() => daemon.destroy());
const held = join(daemon.root, "held.json");
writeFileSync(held, JSON.stringify({ AccessKeyId: "HELD", SecretAccessKey: "s" }), { mode: 0o600 });
const block = (more = "") => `aws { access: READ_ONLY endpoint_override: "${aws.url}" ${more} }`;
const offered = `credentials { name: "first" file: "${held}" region: "sa-east-1" } credentials { name: "bare" file: "${held}" }`;
writeFileSync(daemon.policyPath, grant(ALICE, block()) + grant(BOB, block(offered)) + grant(CAROL));
await daemon.start();

const STS = `const sts = require("@aws-sdk/client-sts");
  const who = async (profile) => (await new sts.STSClient({ profile }).send(new sts.GetCallerIdentityCommand())).UserId;`;
const WHO = `${STS} return who();`;
const keys = (id) => `aws_access_key_id = ${id}\naws_secret_access_key = s\n`;
const KEY_VARIABLES = { AWS_ACCESS_KEY_ID: "VARIABLE", AWS_SECRET_ACCESS_KEY: "s" };
const WEB_IDENTITY = { AWS_WEB_IDENTITY_TOKEN_FILE: "token", AWS_ROLE_ARN: "arn:aws:iam::123456789012:role/ci" };

// `helper` and `aws` note each run in ./asked, and print the key that is in ./key.
function deskWith(config = "", uid = ALICE) {
  const desk = new Desk(daemon, uid);
  desk.write("config", `[default]\nregion = eu-north-1\n${keys("DEFAULT")}[profile bare]\n${keys("BARE")}` +
    `[profile dev]\nregion = ap-south-1\n${keys("DEV")}[profile login]\ncredential_process = helper\n${config}`);
  desk.write("asked", "");
  desk.write("key", "HELPED");
  desk.write("lifetime", "1 hour");
  const answer = JSON.stringify({ Version: 1, AccessKeyId: "%s", SecretAccessKey: "s", Expiration: "%s" });
  for (const name of ["bin/helper", "bin/aws"]) {
    desk.write(name, `#!/bin/sh\ncd ${desk.cwd}\necho >> asked; env > variables; echo "$*" > arguments\n` +
      `[ -e broken ] && { echo 'sso: Token has expired' >&2; exit 1; }\n` +
      `printf '${answer}' "$(cat key)" $(date -uIs -d "+$(cat lifetime)")\n`);
    chmodSync(desk.path(name), 0o755);
  }
  Object.assign(desk.user.env, {
    AWS_CONFIG_FILE: desk.path("config"),
    AWS_SHARED_CREDENTIALS_FILE: desk.path("credentials"),
    PATH: `${desk.path("bin")}:/usr/bin:/bin`,
  });
  desk.read = (name) => readFileSync(desk.path(name), "utf8");
  desk.run = async (code, env, ...flags) => (await desk.ctl(["run", "--json", "--code", code, ...flags], { env })).json;
  return desk;
}

test("an argument comes first, then the grant, then the variables, and the result names the source", async () => {
  const [alice, bob] = [deskWith(), deskWith("", BOB)];
  bob.write("config", `[profile dev]\nregion = ap-south-1\n${keys("DEV")}`);
  const region = { AWS_REGION: "eu-west-1", AWS_DEFAULT_REGION: "eu-west-2" };
  for (const [desk, env, flags, returnValue, credentialsSource, regionSource] of [
    [alice, region, ["--profile", "bare"], "BARE eu-west-1", "argument", "AWS_REGION"],
    [alice, region, ["--profile", "dev"], "DEV eu-west-1", "argument", "AWS_REGION"],
    [alice, region, ["--profile", "dev", "--region", "us-east-2"], "DEV us-east-2", "argument", "argument"],
    [alice, { AWS_PROFILE: "bare", ...KEY_VARIABLES }, ["--profile", "dev"], "DEV ap-south-1", "argument", "profile"],
    [alice, { AWS_PROFILE: "dev" }, [], "DEV ap-south-1", "AWS_PROFILE", "profile"],
    [alice, { AWS_PROFILE: "default" }, [], "DEFAULT eu-north-1", "AWS_PROFILE", "profile"],
    [alice, { AWS_DEFAULT_PROFILE: "bare", AWS_DEFAULT_REGION: "eu-west-2" }, [], "BARE eu-west-2", "AWS_DEFAULT_PROFILE", "AWS_DEFAULT_REGION"],
    [alice, { AWS_PROFILE: "dev", ...KEY_VARIABLES, ...WEB_IDENTITY }, [], "VARIABLE ap-south-1", "AWS_ACCESS_KEY_ID", "profile"],
    [alice, { ...WEB_IDENTITY, ...region }, [], "HELPED eu-west-1", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_REGION"],
    [bob, { ...KEY_VARIABLES, ...region }, [], "HELD sa-east-1", "grant", "grant"],
    [bob, region, ["--profile", "bare"], "HELD eu-west-1", "grant", "AWS_REGION"],
    [bob, {}, ["--profile", "dev"], "DEV ap-south-1", "argument", "profile"],
  ]) {
    assertHas(await desk.run(WHO, env, ...flags), { returnValue, credentialsSource, regionSource, warnings: undefined });
  }
  const { stderr } = await alice.ctl(["run", "--code", WHO], { env: { AWS_PROFILE: "dev", ...region } });
  assert.match(stderr, /in eu-west-1, with credentials from AWS_PROFILE and region from AWS_REGION\n$/);
});

test("a region that was assumed is said to be, if a request went there", async () => {
  const desk = deskWith();
  const assumed = await desk.run(WHO, KEY_VARIABLES);
  assertHas(assumed, { returnValue: "VARIABLE us-west-2", regionSource: "assumed" });
  assert.match(assumed.warnings[0], /no region was given, so Sandy assumed us-west-2/);
  const second = await desk.run(`${STS} return who("bare");`, {}, "--profile", "dev", "--profile", "bare");
  assert.match(second.warnings[0], /assumed us-west-2/);
  const chosen = `${STS} await new sts.STSClient({ region: "eu-west-1" }).send(new sts.GetCallerIdentityCommand());`;
  assertHas(await desk.run(chosen, KEY_VARIABLES), { exitCode: 0, warnings: undefined });
});

test("neither the default profile nor the host's role answers unasked", async () => {
  const desk = deskWith("[profile empty]\nregion = eu-west-1\n");
  assert.match((await desk.run(WHO, {})).refused[0].reason, /no AWS credentials/);
  assertHas(await desk.run(`${STS} return who("dev");`, KEY_VARIABLES), { exitCode: 1, accounts: undefined });
  // Here the AWS CLI is asked, whose last resort would be the instance's or the task's role.
  const task = { AWS_CONTAINER_CREDENTIALS_RELATIVE_URI: "/task" };
  for (const env of [{ AWS_PROFILE: "empty" }, WEB_IDENTITY]) {
    assertHas(await desk.run(WHO, { ...env, ...task }), { exitCode: 0 });
    assert.match(desk.read("variables"), /^AWS_EC2_METADATA_DISABLED=true$/m);
    assert.doesNotMatch(desk.read("variables"), /AWS_CONTAINER/);
  }
  assert.match(desk.read("variables"), /^AWS_CONFIG_FILE=\/dev\/null$/m);
});

test("a login starts only when a request needs it, and once for many requests", async () => {
  const desk = deskWith();
  const env = { AWS_PROFILE: "login", AWS_REGION: "eu-west-1" };
  assertHas(await desk.run("return 1;", env), { exitCode: 0, credentialsSource: undefined });
  assert.equal(desk.read("asked"), "");
  const many = `${STS} return [...new Set(await Promise.all(Array.from({ length: 20 }, () => who())))].join();`;
  assertHas(await desk.run(many, env), { returnValue: "HELPED eu-west-1" });
  assert.equal(desk.read("asked"), "\n");

  // A script that tries again and again does not have the helper run again and again.
  desk.write("broken", "");
  const failed = await desk.run(`${STS} for (let i = 0; i < 20; i++) await who().catch(() => {});`, env);
  assert.match(failed.refused[0].reason, /cannot use the AWS profile "login".*aws sso login --profile login/);
  assert.ok(desk.read("asked").length < 10, desk.read("asked"));

  desk.write("bin/helper", "#!/bin/sh\nexec sleep 600\n");
  assert.match((await desk.run(WHO, env, "--timeout", "10")).detail, /waiting for the credentials of aws:login/);

  const carol = deskWith("", CAROL);
  assertHas(await carol.run(WHO, env), { exitCode: 1 });
  assert.equal(carol.read("asked"), "");
});

test("a fault in the variables stops AWS requests with its cause, and nothing else", async () => {
  const desk = deskWith();
  desk.write("garbled", "no section");
  for (const [env, cause] of [
    [{ AWS_PROFILE: "typo" }, /AWS_PROFILE names the unknown profile "typo".*"dev"/],
    [{ AWS_PROFILE: "dev", AWS_CONFIG_FILE: desk.path("garbled") }, /garbled: line 1/],
    [{ AWS_PROFILE: "dev", AWS_REGION: "Ireland" }, /AWS_REGION: invalid region/],
    [{ AWS_ACCESS_KEY_ID: "HALF" }, /AWS_SECRET_ACCESS_KEY must be too/],
    [{ ...KEY_VARIABLES, AWS_CREDENTIAL_EXPIRATION: "2001-01-01T00:00:00Z" }, /AWS_ACCESS_KEY_ID.*expired/],
    [{ ...KEY_VARIABLES, AWS_ENDPOINT_URL_S3: "http://localhost:4566" }, /AWS_ENDPOINT_URL_S3 names a server/],
  ]) {
    const result = await desk.run(`${STS} console.log("ran"); await who();`, env);
    assert.match(result.output, /^ran/, result.output);
    assert.match(result.refused[0].reason, cause);
  }
  assertHas(await desk.run(WHO, { AWS_REGION: "Ireland" }, "--profile", "dev"), { exitCode: 2 });

  // The grant's own credentials must not answer for an emulator either.
  const granted = await deskWith("", BOB).run(`${STS} console.log("ran"); await who();`, { AWS_ENDPOINT_URL: "http://localhost:4566" });
  assert.deepEqual([granted.output, granted.accounts], ["ran\n", undefined]);
  assert.match(granted.refused[0].reason, /AWS_ENDPOINT_URL names a server/);
});

test("a profile that is meant for another server is refused by name, unless the grant sends requests there", async () => {
  const profile = (name, setting) => `[profile ${name}]\nregion = eu-west-1\n${keys("LOCAL")}${setting}\n`;
  const desk = deskWith(
    profile("stack", "endpoint_url = http://localhost:4566") +
      profile("parts", "services = some") + "[services some]\ns3 =\n  endpoint_url = http://localhost:4566\n" +
      profile("agrees", `endpoint_url = http://localhost:${aws.port}/`) +
      profile("ignores", "endpoint_url = http://localhost:4566\nignore_configured_endpoint_urls = true"),
  );
  const before = aws.requests.length;
  for (const [name, cause] of [
    ["stack", /endpoint_url of the profile "stack".*endpoint_override: "http:\/\/localhost:4566"/],
    ["parts", /endpoint_url of s3 in \[services some]/],
  ]) {
    const named = await desk.run(WHO, {}, "--profile", name);
    assertHas(named, { exitCode: 3, runId: undefined });
    assert.match(named.detail, cause);
    assert.match((await desk.run(WHO, { AWS_PROFILE: name })).refused[0].reason, cause);
  }
  assert.equal(aws.requests.length, before);
  for (const name of ["agrees", "ignores"]) assertHas(await desk.run(WHO, {}, "--profile", name), { returnValue: "LOCAL eu-west-1" });
});

test("FIPS and dual-stack endpoints are used where a profile or a variable asks", async () => {
  const desk = deskWith(`[profile strict]\nuse_fips_endpoint = True\n${keys("STRICT")}`);
  const hosts = async (code, env, ...flags) => {
    const { runId } = await desk.run(code, { AWS_REGION: "us-east-2", ...env }, ...flags);
    return daemon.audit().filter(({ run, type }) => run === runId && type === "request").map(({ data }) => `${data.host} ${data.decision}`);
  };
  assert.deepEqual(await hosts(`${STS} await who(); await who("dev");`, {}, "--profile", "strict", "--profile", "dev"),
    ["sts-fips.us-east-2.amazonaws.com allowed", "sts.us-east-2.amazonaws.com allowed"]);
  assert.deepEqual(await hosts(WHO, { ...KEY_VARIABLES, AWS_USE_DUALSTACK_ENDPOINT: "true" }), ["sts.us-east-2.api.aws allowed"]);
  assert.deepEqual(await hosts(WHO, { AWS_PROFILE: "strict", AWS_USE_FIPS_ENDPOINT: "false" }), ["sts.us-east-2.amazonaws.com allowed"]);
});

test("a profile may have any name that the AWS CLI takes", async () => {
  const names = ["Team Dev.Admin", "three little words", "équipe=[a]#1", "profile dev"];
  const desk = deskWith(names.map((name, index) => `[profile '${name}']\nregion = us-east-${index + 1}\n${keys(`K${index}`)}`).join(""));
  const code = `${STS} return (await Promise.all([undefined, ...${JSON.stringify(names)}, "dev"].map(who))).join();`;
  const result = await desk.run(code, {}, ...[...names, "dev"].flatMap((name) => ["--profile", name]));
  assertHas(result, { returnValue: "K0 us-east-1,K0 us-east-1,K1 us-east-2,K2 us-east-3,K3 us-east-4,DEV ap-south-1" });
});

const UNTIL_NEW = `${STS} while (!(await who()).startsWith("NEW")) await new Promise((wake) => setTimeout(wake, 100));`;
const signedWith = (key) => () => aws.requests.some(({ headers }) => headers.authorization.includes(`=${key}/`));

test("session keys in a file are read again during a run, but those of another account are not taken", async () => {
  const desk = deskWith();
  const save = (key, account) => desk.write("credentials", `[saml]\n${keys(key)}aws_session_token = t\naws_account_id = ${account}\n`);
  save("SAML", "111111111111");
  const running = desk.startCtl(["run", "--json", "--code", UNTIL_NEW, "--profile", "saml", "--timeout", "120"]);
  await waitFor("the first key", signedWith("SAML"));
  const renewals = () => daemon.audit().filter(({ data }) => data?.source === "aws:saml").length;
  save("STRANGER", "222222222222");
  await waitFor("a renewal", renewals);
  const count = aws.requests.length;
  await waitFor("further requests", () => aws.requests.length > count + 3);
  save("NEW", "111111111111");
  assertHas((await running.done).json, { exitCode: 0 });
  assert.ok(!signedWith("STRANGER")());
});

// The processes that renew the credentials of this run.
const renewersOf = (id) => readdirSync("/proc").filter((pid) => {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(`--renew-credentials-of\0${id}`);
  } catch {
    return false;
  }
});

test("an async run's credentials are renewed after its client has gone, until it ends", async (t) => {
  const starters = {
    BYCLI: async (desk) => (await desk.run(UNTIL_NEW, {}, "--async", "--profile", "login", "--timeout", "120")).runId,
    BYSHIM: async (desk) => {
      const bench = await Workbench.open(t, desk);
      const id = await bench.start({ code: UNTIL_NEW, profile: "login", timeout: 120_000 });
      process.kill(bench.pid, "SIGKILL");
      await waitFor("the shim to end", () => !existsSync(`/proc/${bench.pid}`));
      return id;
    },
  };
  for (const [key, start] of Object.entries(starters)) {
    const desk = deskWith();
    desk.write("key", key);
    desk.write("lifetime", "8 seconds");
    const id = await start(desk);
    await waitFor("the first key", signedWith(key));
    assert.equal(renewersOf(id).length, 1);
    desk.write("key", "NEW");
    assertHas(await desk.ctl(["exec", "status", id, "--wait"]), { code: 0 });
    await waitFor("the renewer to end", () => renewersOf(id).length === 0);
  }
});

test("an async run gets its first credentials on demand, and lasting keys need no process", async () => {
  const desk = deskWith();
  const session = await desk.json(["session", "create"]);
  const start = async (env) => (await desk.run(`${gate("go")} ${WHO}`, env, "--async", "--session", session.name)).runId;
  const [lasting, onDemand] = [await start({ AWS_PROFILE: "dev" }), await start({ AWS_PROFILE: "login" })];
  assert.deepEqual([renewersOf(lasting).length, desk.read("asked")], [0, ""]);
  desk.write(join(session.outputPath, "go"), "");
  assert.match((await desk.ctl(["exec", "status", onDemand, "--wait"])).stdout, /HELPED us-west-2/);
});
