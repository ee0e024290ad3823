// Four versions of botocore serialise every operation in each of its protocols, and the gateway's code names each.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { KEYS, iamPrefix, nameRequests } from "../support/naming.mjs";
import { IMAGES, REPO } from "../support/paths.mjs";
import { run } from "../support/process.mjs";
import { QUICK } from "../support/quick.mjs";
import { TOOLS, skipDebianTools, skipTools } from "../support/tools.mjs";

const SOURCES = [
  ["the current botocore", `${TOOLS}/bin/python3`, "botocore", skipTools],
  ["the current CLI's botocore", `${TOOLS}/bin/python3`, "awscli", skipTools],
  ["Debian's botocore", "/usr/bin/python3", "botocore", skipDebianTools],
  ["Debian's CLI's botocore", "/usr/bin/python3", "awscli", skipDebianTools],
];

// The quick run takes services that have changed protocol or signing name, that share a host, or that no client of the image has.
const SAMPLE = `agenttoolkit cloudtrail cloudwatch dynamodbstreams geo-maps iot-data iot-jobs-data location mailmanager polly s3
  s3control ses sesv2 sqs sso sustainability`.split(/\s+/);

const OWN_HOST = "go to a host of the customer's own resource";

// Operations that no grant can let out: which, the gateway's or botocore's words, and why.
const EXCEPTIONS = [
  { actions: /^(sdb|importexport):/, refusal: /is unsigned|^unknown host importexport/, reason: "are signed with SigV2" },
  {
    actions: /^(codecatalyst|cognito-identity|cognito-idp|execute-api|signin|sso|sso-oauth|sts):/,
    refusal: /is unsigned|x-amz-sso_bearer_token|^NoAuthTokenError/,
    reason: "are unsigned, or take a bearer token",
  },
  {
    actions: /^(cloudfront-keyvaluestore:|neptune-graph:|machinelearning:Predict$|s3:WriteGetObjectResponse$)/,
    refusal: /^unknown host (111122223333|g-1|realtime|route)\./,
    reason: OWN_HOST,
  },
  { actions: /^(execute-api:\w+Connection|cloudsearch:Search)$/, refusal: /more than one operation/, reason: OWN_HOST },
  { actions: /^s3:/, refusal: /^unknown host s3express-control\./, reason: "are for S3's directory buckets" },
  { actions: /^chime:\w+AppInstanceStreamingConfigurations$/, refusal: /^$/, reason: "were dropped, and another operation has their route" },
];

// Operations that botocore sends exactly as it sends a newer one, which AWS therefore runs.
const RENAMED = {
  s3: {
    GetBucketLifecycle: "GetBucketLifecycleConfiguration",
    GetBucketNotification: "GetBucketNotificationConfiguration",
    PutBucketLifecycle: "PutBucketLifecycleConfiguration",
    PutBucketNotification: "PutBucketNotificationConfiguration",
  },
  securitylake: {
    CreateDatalake: "CreateDataLake",
    CreateDatalakeDelegatedAdmin: "RegisterDataLakeDelegatedAdministrator",
    CreateDatalakeExceptionsSubscription: "CreateDataLakeExceptionSubscription",
    DeleteDatalakeExceptionsSubscription: "DeleteDataLakeExceptionSubscription",
    GetDatalakeExceptionsSubscription: "GetDataLakeExceptionSubscription",
    ListDatalakeExceptions: "ListDataLakeExceptions",
    UpdateDatalake: "UpdateDataLake",
    UpdateDatalakeExceptionsSubscription: "UpdateDataLakeExceptionSubscription",
  },
};

const extracted = readFileSync(join(REPO, "guest/packages/botocore.txt"), "utf8").match(/^# sources: (.*)/m)[1].split(" ");
const table = new Set(readFileSync(join(IMAGES, "current/aws-access"), "utf8").match(/^\S+/gm));
const all = [];

/** Gives botocore's version, and { service, action, wire } or { service, action, error } for each request. */
async function serialise(python, from) {
  const args = ["-B", join(import.meta.dirname, "botocore/serialise.py"), from, KEYS.accessKeyId, KEYS.secretAccessKey];
  const env = {
    PATH: process.env.PATH,
    AWS_AUTH_SCHEME_PREFERENCE: "sigv4", // As in a sandbox.
    AWS_CONFIG_FILE: "/dev/null",
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
  };
  const { code, stdout, stderr } = await run(python, [...args, ...(QUICK ? SAMPLE : [])], { env });
  assert.equal(code, 0, stderr);
  const [version, ...lines] = stdout.trimEnd().split("\n");
  const requests = lines.map((line) => JSON.parse(line));
  for (const one of requests) {
    const prefix = one.service === "IoT" ? "iot" : iamPrefix(one.signingName); // Old IoT clients sign as execute-api.
    one.action = `${prefix}:${RENAMED[prefix]?.[one.operation] ?? one.operation}`;
  }
  return { version, requests };
}

const describe = ({ action, protocol, named, refusal }) => `${action} (${protocol}) as "${named}" ${refusal}`;

for (const [name, python, from, skip] of SOURCES) {
  test(`the gateway names every operation as ${name} sends it`, { skip }, async (t) => {
    const { version, requests } = await serialise(python, from);
    assert.ok(requests.length > (QUICK ? 500 : 12_000), `only ${requests.length} requests`);
    await nameRequests(requests.filter(({ wire }) => wire));
    for (const request of requests) {
      if (request.error) Object.assign(request, { named: "", refusal: request.error });
      request.exception = EXCEPTIONS.find((one) => one.actions.test(request.action) && one.refusal.test(request.refusal));
    }
    all.push(...requests);

    const misnamed = requests.filter(({ action, named }) => named !== "" && named !== action);
    assert.deepEqual(misnamed.map(describe), []);
    const refused = requests.filter(({ named, refusal, exception }) => !exception && (named === "" || refusal !== "" || !table.has(named)));
    // A version that the extract has not seen may have new operations, parameters and hosts, which are rightly refused.
    if (extracted.includes(version)) assert.deepEqual(refused.map(describe), []);
    else assert.ok(refused.length < requests.length / 10, `${version} has outgrown the extract; docs/gateway.md says how to refresh it`);
    t.diagnostic(`${version}: ${requests.length} requests, of which ${refused.length} are newer than the extract`);
  });
}

after((t) => {
  // An operation counts as named if the gateway passes it from at least one version.
  const operations = Object.values(Object.groupBy(all, ({ service, operation }) => `${service} ${operation}`));
  const reasonOf = (requests) => (requests.some(({ refusal, named }) => named && !refusal) ? "are named" : requests[0].exception?.reason);
  t.diagnostic(`${new Set(all.map(({ service }) => service)).size} services, ${operations.length} operations, ${all.length} requests`);
  for (const [reason, some] of Map.groupBy(operations, reasonOf)) t.diagnostic(`${some.length} ${reason ?? "are newer than the extract"}`);
});
