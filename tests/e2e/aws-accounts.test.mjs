// Several accounts in one run: assumed roles, and credentials that a grant holds.
import assert from "node:assert/strict";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { assertRefused, probe, startProbe, startStandIn } from "../support/aws.mjs";
import { ALICE, BOB, Daemon, grant } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";
import { startMoto } from "../support/moto.mjs";
import { waitFor } from "../support/process.mjs";

const moto = await startMoto({ after });
const STS = 'import { STS } from "@aws-sdk/client-sts";';

/** Starts a daemon whose policy can name files that `prepare(folder)` has put beside it. */
function startWith(t, prepare) {
  const daemon = new Daemon();
  t.after(() => daemon.destroy());
  writeFileSync(daemon.policyPath, prepare(daemon.root));
  return daemon.start();
}

const processJson = ({ accessKeyId, secretAccessKey, sessionToken }) =>
  JSON.stringify({ Version: 1, AccessKeyId: accessKeyId, SecretAccessKey: secretAccessKey, SessionToken: sessionToken });

test("one script walks 30 accounts, two of them denied, and never holds a real key", async (t) => {
  // A moto that does not check IAM makes accounts on demand, and tells them apart by their keys.
  const open = await startMoto(t, "us-west-2", { checked: false });
  const minted = [];
  const accounts = Array.from({ length: 30 }, (_, i) => String(200000000000 + i));
  const [deniedByGrant, deniedByAws] = [accounts[7], accounts[19]];
  const front = await startStandIn(t, async (request, response) => {
    const body = (request.body = (await request.toArray()).join(""));
    if (body.includes(deniedByAws)) {
      const error = "<ErrorResponse><Error><Code>AccessDenied</Code><Message>no trust</Message></Error></ErrorResponse>";
      return response.writeHead(403).end(error);
    }
    const { authorization, "content-type": type } = request.headers;
    const reply = await fetch(open.url, { method: "POST", headers: { authorization, "content-type": type }, body });
    const text = await reply.text();
    minted.push(...[...text.matchAll(/<(?:AccessKeyId|SecretAccessKey|SessionToken)>([^<]+)/g)].map((match) => match[1]));
    return response.writeHead(reply.status).end(text);
  });
  const roles = accounts.filter((id) => id !== deniedByGrant).map((id) => `assume_roles: "arn:aws:iam::${id}:role/Audit*"`);
  const daemon = await startWith(t, () => grant(ALICE, `aws { access: READ_ONLY ${roles.join(" ")} endpoint_override: "${front.url}" }`));
  const imds = await startImds(t, () => open.credentials);

  const result = await daemon.user().run(
    `${STS} import { EC2 } from "@aws-sdk/client-ec2"; import { writeFileSync } from "node:fs";
    const found: Record<string, unknown> = {};
    const held: unknown[] = [];
    await Promise.all(${JSON.stringify(accounts)}.map(async (id) => {
      try {
        const reply = await new STS().assumeRole({ RoleArn: "arn:aws:iam::" + id + ":role/Auditor", RoleSessionName: "walk" });
        held.push(reply);
        const { AccessKeyId, SecretAccessKey, SessionToken } = reply.Credentials!;
        const credentials = { accessKeyId: AccessKeyId!, secretAccessKey: SecretAccessKey!, sessionToken: SessionToken };
        const write = await new EC2({ credentials }).createVpc({ CidrBlock: "10.0.0.0/16" }).catch((e) => e.$metadata.httpStatusCode);
        found[id] = [(await new STS({ credentials }).getCallerIdentity()).Account, write];
      } catch (error: any) {
        found[id] = error.message;
      }
    }));
    writeFileSync("output/walk.json", JSON.stringify({ found, held }));`,
    ...imds.flags,
  );
  assert.equal(result.outcome, "ok", result.output);
  const written = readFileSync(join(result.session.outputPath, "walk.json"), "utf8");
  const { found, held } = JSON.parse(written);
  const reached = accounts.filter((id) => id !== deniedByGrant && id !== deniedByAws);
  for (const id of reached) assert.deepEqual(found[id], [id, 403]);
  assert.match(found[deniedByGrant], new RegExp(`assume_roles: "arn:aws:iam::${deniedByGrant}:role/Auditor"`));
  assert.equal(found[deniedByAws], "no trust");
  assert.ok(!front.requests.some(({ body }) => /CreateVpc/.test(body) || body.includes(deniedByGrant)));

  assert.deepEqual([held.length, minted.length], [28, 28 * 3]);
  const everywhere = written + JSON.stringify([result, daemon.audit()]) + daemon.log;
  for (const secret of minted) assert.ok(!everywhere.includes(secret));
  const audited = daemon.audit().filter(({ type, data }) => type === "request" && data.action === "sts:GetCallerIdentity");
  assert.deepEqual(audited.map(({ data }) => data.account).toSorted(), reached);
  for (const id of reached) assert.ok(JSON.stringify(result.accounts).includes(id), id);
});

test("a grant's credentials can be used, by its users alone, and never read", async (t) => {
  let file;
  const daemon = await startWith(t, (folder) => {
    file = join(folder, "org.json");
    writeFileSync(file, processJson(moto.credentials), { mode: 0o600 });
    const aws = `access: READ_ONLY endpoint_override: "${moto.url}"`;
    return (
      grant(ALICE, `aws { ${aws} credentials { name: "org" file: "${file}" region: "eu-west-1" } }`) +
      grant(BOB, `aws { ${aws} }`)
    );
  });
  const [alice, bob] = [daemon.user(ALICE), daemon.user(BOB)];
  const source = `${STS} import { readFileSync } from "node:fs";
    console.log((await new STS().getCallerIdentity()).Account, process.env.AWS_REGION);
    console.log(process.env, await new STS().config.credentials(), readFileSync("/home/sandy/.aws/credentials", "utf8"));`;
  const results = [await alice.run(source), await alice.run(source, "--profile", "org")];
  for (const result of results) {
    assert.match(result.output, /^123456789012 eu-west-1\n/);
    assert.deepEqual([result.account, result.region], ["123456789012", "eu-west-1"]);
  }
  const shown = (await alice.ctl("policy", "show")).stdout;
  assert.match(shown, /name: "org"/);
  const everywhere = JSON.stringify([results, daemon.audit()]) + daemon.log + shown;
  for (const secret of [...Object.values(moto.credentials), file]) assert.ok(!everywhere.includes(secret));

  const mistyped = await probe(alice, `${STS} await see("typo", new STS({ profile: "ogr" }).getCallerIdentity());`);
  assert.equal(mistyped.typo.error, "CredentialsProviderError");
  const other = await bob.run(source, "--profile", "org");
  assert.deepEqual([other.exitCode, other.outcome], [2, "bad_request"]);
  assertRefused((await probe(bob, `${STS} await see("call", new STS().getCallerIdentity());`)).call, /no AWS credentials/);

  chmodSync(file, 0o644);
  const exposed = await alice.run(source);
  assert.match(exposed.detail, /cannot read the grant's credentials "org"/);
  assert.match(daemon.log, /chmod 600/);
});

test("a grant's command is run again before its credentials expire", async (t) => {
  const upstream = await startStandIn(t, (_, response) => response.end("<GetCallerIdentityResponse/>"));
  let counter;
  const daemon = await startWith(t, (folder) => {
    const command = join(folder, "keys");
    counter = join(folder, "count");
    const script = `#!/bin/sh
      echo >>"$1"
      printf '%-20000s\\n' "a long note" >&2
      printf '{"AccessKeyId":"GENERATION%s","SecretAccessKey":"operator-secret","Expiration":"%s"}' \\
        "$(wc -l <"$1")" "$(date -u -d '+6 seconds' +%FT%TZ)"`;
    writeFileSync(command, script, { mode: 0o700 });
    const credentials = `credentials { name: "short" command: ["${command}", "${counter}"] }`;
    return grant(ALICE, `aws { access: READ_ONLY endpoint_override: "${upstream.url}" ${credentials} }`);
  });
  const script = await startProbe(
    daemon.user(),
    `${STS} await see("first", new STS().getCallerIdentity()); await meet("later"); await see("second", new STS().getCallerIdentity());`,
  );
  await waitFor("the first call", () => script.running.stdout.includes("later"));
  const generations = () => readFileSync(counter, "utf8").length;
  const before = generations();
  await waitFor("the first credentials to expire", () => generations() >= before + 3);
  script.answer("later");
  const { first, second } = await script.seen();
  assert.deepEqual([first.error, second.error], [undefined, undefined]);
  const [early, late] = upstream.requests.map(({ headers }) => Number(headers.authorization.match(/GENERATION(\d+)/)[1]));
  assert.ok(late >= early + 2, `${early} then ${late}`);
  assert.match(daemon.log, /a long note/);
});
