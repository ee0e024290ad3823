// The image's SDK serialises every operation of every client, and the gateway's code names each.
import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { KEYS, iamPrefix, nameRequests } from "../support/naming.mjs";
import { IMAGES, imagePackage } from "../support/paths.mjs";

const IMAGE = join(IMAGES, "current");
const { NormalizedSchema } = imagePackage("@smithy/core/schema");
const { buildQueryString } = imagePackage("@smithy/core/protocols");

// Operations that no grant can let out: which, the gateway's words, and why.
const EXCEPTIONS = [
  {
    actions: /^s3:(ListDirectoryBuckets|ListAccessPointsForDirectoryBuckets|\w+AccessPointScope)$/,
    refusal: /^unknown host s3express-control\./,
    reason: "directory buckets need session keys inside the sandbox",
  },
  {
    actions: /^s3:WriteGetObjectResponse$/,
    refusal: /^unknown host route\.s3-object-lambda\./,
    reason: "its host is chosen by the caller, and only an Object Lambda function has one",
  },
  {
    actions: /^sso:(GetRoleCredentials|ListAccountRoles|ListAccounts|Logout)$/,
    refusal: /x-amz-sso_bearer_token/,
    reason: "the SSO portal takes a login's token, which a sandbox never has",
  },
  {
    actions: /^(cognito-identity|cognito-idp|sso-oauth|sts):/,
    refusal: /is unsigned/,
    reason: "the SDK sends them unsigned, so they would act for someone other than the run",
  },
  { actions: /^codecatalyst:/, refusal: /only SigV4/, reason: "CodeCatalyst takes a bearer token" },
];

// Members that become part of a host name, or that the SDK itself checks.
const KINESIS = "arn:aws:kinesis:eu-west-1:111122223333";
const SPECIAL = {
  AccountId: "111122223333",
  Bucket: "photos",
  ChannelARN: `${KINESIS}:channel/c`,
  ConsumerARN: `${KINESIS}:stream/s/consumer/c:1`,
  Policy: "{}",
  QueueARN: `${KINESIS}:queue/q`,
  QueueUrl: "https://sqs.eu-west-1.amazonaws.com/111122223333/q",
  RequestRoute: "route",
  ResourceARN: `${KINESIS}:stream/s`,
  SourceRegion: "eu-west-2",
  StreamARN: `${KINESIS}:stream/s`,
  assetSHA256: hash("sha256", "x"),
  tableARN: "arn:aws:s3tables:eu-west-1:111122223333:bucket/b/table/t",
};

/** A value for `schema`. Structures get their required members, and those that `wanted` picks. */
function example(schema, name, wanted = () => false, depth = 0) {
  if (schema.isListSchema()) return depth > 4 ? [] : [example(schema.getValueSchema(), name, undefined, depth + 1)];
  if (schema.isMapSchema()) return depth > 4 ? {} : { k: example(schema.getValueSchema(), name, undefined, depth + 1) };
  if (schema.isTimestampSchema()) return new Date(0);
  if (schema.isBooleanSchema()) return true;
  if (schema.isNumericSchema()) return 1;
  if (schema.isBlobSchema()) return Buffer.from("x");
  if (!schema.isStructSchema()) return SPECIAL[name] ?? "a:b/c é+%";
  // The required members come first, and the schema's seventh element counts them.
  const required = schema.isUnionSchema() ? Number(depth <= 4) : (schema.getSchema()[6] ?? 0);
  const members = [...schema.structIterator()].filter(
    ([key, member], index) => index < required || key === "AccountId" || wanted(member.getMergedTraits()),
  );
  return Object.fromEntries(members.map(([key, member]) => [key, example(member, key, undefined, depth + 1)]));
}

/** The least input, and if it differs, one with every query parameter too. */
function inputsOf([, , , , input]) {
  const schema = NormalizedSchema.of(input);
  if (!schema.isStructSchema()) return [{}];
  const least = example(schema, "", (traits) => traits.httpLabel);
  const most = example(schema, "", (traits) => traits.httpLabel || traits.httpQuery || traits.httpQueryParams);
  return Object.keys(most).length > Object.keys(least).length ? [least, most] : [least];
}

/** The request as HTTP/1.1, in hexadecimal. */
function toWire({ method, path, query, headers, hostname, body }) {
  const bytes = Buffer.from(body ?? "");
  const search = buildQueryString(query ?? {});
  const fields = Object.entries(headers).filter(([name]) => !/^(:authority|host|content-length)$/i.test(name));
  const lines = [...fields, ["host", hostname], ["content-length", bytes.length]].map((field) => field.join(": "));
  const head = [`${method} ${path}${search && "?"}${search} HTTP/1.1`, ...lines, "", ""].join("\r\n");
  return Buffer.concat([Buffer.from(head), bytes]).toString("hex");
}

/** Gives { client, action, wire } for each request that the client's operations make. Nothing is sent. */
async function serialise(client, options) {
  const sdk = imagePackage(`@aws-sdk/${client}`);
  const Client = Object.values(sdk).find((value) => Object.getPrototypeOf(value) === sdk["__Client"]);
  const requestHandler = { handle: (request) => Promise.reject(Object.assign(new Error("caught"), { request })) };
  const config = { region: "eu-west-1", maxAttempts: 1, credentials: { ...KEYS }, token: { token: "t" } };
  const sender = new Client({ ...config, requestHandler, ...options });
  // Timestream would first ask which of its hosts to use.
  if (client === "client-timestream-query") {
    sender.config.endpointCache.getEndpoint = () => "query-cell1.timestream.eu-west-1.amazonaws.com";
    sender.config.endpointCache.get = () => [{}];
  }
  const service = iamPrefix(sender.config.defaultSigningName);
  const requests = [];
  for (const operation of Object.values(sdk).filter((value) => Array.isArray(value) && value[0] === 9)) {
    const action = `${service}:${operation[2]}`;
    for (const input of inputsOf(operation)) {
      const error = await sender.send(new sdk[`${operation[2]}Command`](input)).catch((thrown) => thrown);
      assert.ok(error.request, `${client} could not serialise ${action}: ${error.stack}`);
      requests.push({ client, action, wire: toWire(error.request) });
    }
  }
  return requests;
}

const countOperations = (requests) => new Set(requests.map(({ client, action }) => client + action)).size;

test("the gateway names every operation of every client as the SDK sends it", async (t) => {
  const clients = readdirSync(join(IMAGE, "root/node_modules/@aws-sdk")).filter((name) => name.startsWith("client-"));
  const requests = await serialise("client-s3", { forcePathStyle: true });
  for (const client of clients) requests.push(...(await serialise(client)));

  await nameRequests(requests);
  for (const request of requests) {
    request.exception = EXCEPTIONS.find((one) => one.actions.test(request.action) && one.refusal.test(request.refusal));
  }

  // Even an exception may go unnamed, but never misnamed.
  const wrong = requests.filter(({ action, named, refusal, exception }) =>
    exception ? ![action, ""].includes(named) : named !== action || refusal !== "",
  );
  assert.deepEqual(wrong.map(({ action, named, refusal }) => `${action} as "${named}" ${refusal}`), []);

  const table = new Set(readFileSync(join(IMAGE, "aws-access"), "utf8").match(/^\S+/gm));
  assert.deepEqual(requests.map(({ action }) => action).filter((action) => !table.has(action)), []);
  assert.ok(clients.length >= 179 && countOperations(requests) > 11_000);

  const named = countOperations(requests.filter((request) => request.named !== ""));
  t.diagnostic(`named ${named} of ${countOperations(requests)} operations of ${clients.length} clients, in ${requests.length} requests`);
  for (const exception of EXCEPTIONS) {
    const count = countOperations(requests.filter((request) => request.exception === exception));
    assert.ok(count > 0, `no longer an exception: ${exception.reason}`);
    t.diagnostic(`${count} are always refused: ${exception.reason}`);
  }
});
