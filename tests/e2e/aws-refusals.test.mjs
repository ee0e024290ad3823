// What the gateway refuses even under a FULL grant. The stand-in shows what got out.
import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, beforeEach, test } from "node:test";
import { assertRefused, gatewayStatus, probe, startProbe, startStandIn } from "../support/aws.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";
import { BUILD, REPO } from "../support/paths.mjs";
import { start, waitFor } from "../support/process.mjs";

const upstream = await startStandIn({ after }, (request, response) => request.resume().on("end", () => response.end()));
const imds = await startImds({ after }, () => ({ accessKeyId: "AKIAREAL0123456789AB", secretAccessKey: "the-real-secret" }));
const policy = grant(ALICE, `aws { access: FULL endpoint_override: "${upstream.url}" }`) + grant(BOB, "limits { warm_mb: 0 }");
const daemon = await startDaemon({ after }, { policy });
const user = daemon.user(ALICE);
beforeEach(() => void (upstream.requests.length = 0));

const refusedActions = ({ name }) =>
  daemon
    .audit()
    .filter(({ session, data }) => session === name && data?.decision === "refused")
    .map(({ data }) => data.action);

test("another run's placeholder is refused, even while that run lasts", async () => {
  const first = await startProbe(
    user,
    `import { STS } from "@aws-sdk/client-sts";
    import { writeFileSync } from "node:fs";
    const { accessKeyId, secretAccessKey, sessionToken } = await new STS().config.credentials();
    const credentials = { accessKeyId, secretAccessKey, sessionToken };
    writeFileSync("output/keys", JSON.stringify(credentials));
    await meet("shared");
    await see("own", new STS({ credentials }).getCallerIdentity({}));`,
    ...imds.flags,
  );
  await waitFor("the first run's keys", () => first.running.stdout.includes("shared"));
  const { borrowed, guessed } = await probe(
    user,
    `import { STS } from "@aws-sdk/client-sts";
    const credentials = ${readFileSync(join(first.session.outputPath, "keys"), "utf8")};
    await see("borrowed", new STS({ credentials }).getCallerIdentity({}));
    const { accessKeyId } = await new STS().config.credentials();
    await see("guessed", new STS({ credentials: { ...credentials, accessKeyId } }).getCallerIdentity({}));`,
    ...imds.flags,
  );
  assertRefused(borrowed, /not this run's/);
  assertRefused(guessed, /signature does not match/);
  assert.equal(upstream.requests.length, 0);
  first.answer("shared");
  assert.equal((await first.seen()).own.value.$metadata.httpStatusCode, 200);
  assert.equal(upstream.requests.length, 1);
});

test("requests that are unsigned, misdirected, ambiguous or too large do not get out", async () => {
  const seen = await probe(
    user,
    `import { STS, type STSClientConfig } from "@aws-sdk/client-sts";
    const text = async (url: string) => (await fetch(url)).text();
    await see("unsigned", text("https://sts.amazonaws.com/?Action=GetCallerIdentity"));
    await see("presigned", text("https://photos.s3.amazonaws.com/k?X-Amz-Signature=00"));
    function call(change: (request: any) => void, config: STSClientConfig = {}) {
      const sts = new STS(config);
      sts.middlewareStack.add((next) => (args) => (change(args.request), next(args)), { step: "build", priority: "high" });
      return sts.getCallerIdentity({});
    }
    await see("service", call(() => {}, { endpoint: "https://iam.amazonaws.com" }));
    await see("region", call(() => {}, { endpoint: "https://sts.eu-west-1.amazonaws.com" }));
    await see("twice", call((request) => (request.query.Action = "GetSessionToken")));
    await see("unknown", call((request) => (request.body = request.body.replace("Caller", "Novels"))));
    await see("large", call((request) => {
      request.body += "&A=" + "x".repeat(17 << 20);
      request.headers["content-length"] = String(request.body.length);
    }));
    await see("control", call((request) => (request.headers["x-http-method-override"] = "DELETE")));`,
    ...imds.flags,
  );
  assert.match(seen.unsigned.value, /the request is unsigned/);
  assert.match(seen.presigned.value, /presigned URLs are not supported/);
  assertRefused(seen.service, /signed for the service "sts" but sent to a host of iam/);
  assertRefused(seen.region, /signed for the region "us-west-2"/);
  assertRefused(seen.twice, /more than one operation/);
  assertRefused(seen.unknown, /cannot tell which AWS operation/);
  assertRefused(seen.large, /limit of 16 MiB/);
  assert.equal(seen.control.value.$metadata.httpStatusCode, 200);
  assert.deepEqual(upstream.requests.map(({ headers }) => headers["x-http-method-override"]), [undefined]);
});

test("only AWS API names resolve, and only under a grant of AWS access", async () => {
  const others = [
    "example.test",
    "ec2-192-0-2-1.us-west-2.compute.amazonaws.com",
    "app-1.us-west-2.elb.amazonaws.com",
    "abc.execute-api.us-west-2.amazonaws.com",
    "db.abc.us-west-2.rds.amazonaws.com",
    "search-logs.us-west-2.es.amazonaws.com",
    "site.s3-website-us-west-2.amazonaws.com",
  ];
  const aws = ["rds.us-west-2.amazonaws.com", "iam.amazonaws.com", "photos.s3.eu-west-1.amazonaws.com"];
  const source = `
    import { lookup } from "node:dns/promises";
    for (const name of ${JSON.stringify([...others, ...others, ...aws])}) await see(name, lookup(name));`;
  const run = await startProbe(user, source);
  const seen = await run.seen();
  for (const name of others) assert.equal(seen[name].code, "ENOTFOUND", name);
  for (const name of aws) assert.equal(seen[name].value.address, "127.128.0.0", name);
  assert.deepEqual(refusedActions(run.session), others.map((name) => `resolve ${name}`));

  const ungranted = await probe(daemon.user(BOB), source);
  for (const name of aws) assert.equal(ungranted[name].code, "ENOTFOUND", name);
});

test("TLS needs an AWS server name and HTTP, and each request on it is checked", async () => {
  const run = await startProbe(
    user,
    `import { connect, type ConnectionOptions } from "node:tls";
    const servername = "sts.amazonaws.com";
    async function send(options: ConnectionOptions, ...headers: string[]) {
      const socket = connect({ host: "127.0.0.1", port: 443, ...options });
      for (const lines of headers) socket.write("GET / HTTP/1.1\\r\\n" + lines + "\\r\\n\\r\\n");
      return (await socket.toArray()).join("");
    }
    await see("nameless", send({}));
    await see("foreign", send({ servername: "example.test" }));
    await see("mail", send({ servername, ALPNProtocols: ["imap"] }));
    const host = "Host: " + servername;
    await see("three", send({ servername, ALPNProtocols: ["h2", "http/1.1"] },
      host, "Host: iam.amazonaws.com", host + "\\r\\nContent-Length: 0\\r\\nContent-Length: 0"));`,
    ...imds.flags,
  );
  const seen = await run.seen();
  assert.match(seen.nameless.code, /UNRECOGNIZED_NAME/);
  assert.match(seen.foreign.code, /UNRECOGNIZED_NAME/);
  assert.match(seen.mail.code, /NO_APPLICATION_PROTOCOL/);
  assert.match(seen.three.value, /is unsigned.*differs from the TLS server name.*ambiguous HTTP framing/s);
  assert.deepEqual(refusedActions(run.session).slice(0, 3), ["connect", "connect to example.test", "connect to sts.amazonaws.com"]);
  assert.match(run.running.stderr, /neither HTTP\/1.1 nor HTTP\/2/);
  assert.equal(upstream.requests.length, 0);
});

test("a run with no credentials is told so by each protocol's own error", async () => {
  const seen = await probe(
    user,
    `import { CloudWatch } from "@aws-sdk/client-cloudwatch";
    import { Kinesis } from "@aws-sdk/client-kinesis";
    import { Lambda } from "@aws-sdk/client-lambda";
    import { S3 } from "@aws-sdk/client-s3";
    import { S3Control } from "@aws-sdk/client-s3-control";
    import { STS } from "@aws-sdk/client-sts";
    import { AwsSmithyRpcV2CborProtocol as protocol } from "@aws-sdk/core/protocols";
    import { NodeHttpHandler } from "@smithy/node-http-handler";
    await see("query", new STS().getCallerIdentity({}));
    await see("json", new CloudWatch().listMetrics({}));
    await see("cbor", new CloudWatch({ protocol }).listMetrics({}));
    await see("rest-json", new Lambda().listFunctions({}));
    await see("rest-xml", new S3Control().listJobs({ AccountId: "111122223333" }));
    await see("kinesis", new Kinesis({ requestHandler: new NodeHttpHandler() }).listStreams({}));
    await see("small upload", new S3().putObject({ Bucket: "photos", Key: "k", Body: Buffer.alloc(1 << 20) }));
    await see("large upload", new S3().putObject({ Bucket: "photos", Key: "k", Body: Buffer.alloc(20 << 20) }));`,
  );
  assert.equal(Object.keys(seen).length, 8);
  for (const outcome of Object.values(seen)) assertRefused(outcome, /no AWS credentials; pass profile \(--profile\) or imdsPort \(--imds-port\)/);
  assert.equal(upstream.requests.length, 0);
});

test("every client of the image reaches the gateway and understands its refusal", async () => {
  const { dependencies } = JSON.parse(readFileSync(join(REPO, "guest/packages/package.json"), "utf8"));
  const clients = Object.keys(dependencies).filter((name) => name.startsWith("@aws-sdk/client-"));
  const run = await startProbe(
    user,
    `import { NodeHttpHandler } from "@smithy/node-http-handler";
    // Sends one of the client's commands, with just the input that its path needs.
    async function oneCommand(sdk: any, input: Record<string, string> = {}): Promise<unknown> {
      const Client: any = Object.values(sdk).find((value) => Object.getPrototypeOf(value) === sdk.__Client);
      const client = new Client({ requestHandler: new NodeHttpHandler(), token: { token: "none" } });
      // Timestream's other commands hide the error of the endpoint discovery that precedes them.
      const [name] = [/^DescribeEndpointsCommand$/, /^List.*Command$/, /^[A-Z].*Command$/]
        .flatMap((pattern) => Object.keys(sdk).filter((key) => pattern.test(key)));
      return client.send(new sdk[name!](input)).catch((error: Error) => {
        const missing = error.message.match(/HTTP label: (\\w+)|^(AccountId) is required/);
        const key = missing?.[1] ?? missing?.[2];
        if (key === undefined || key in input) throw error;
        return oneCommand(sdk, { ...input, [key]: "111122223333" });
      });
    }
    for (const name of ${JSON.stringify(clients)}) await see(name, oneCommand(await import(name)));`,
  );
  const seen = await run.seen();
  assert.ok(clients.length >= 175);
  for (const name of clients) assertRefused({ name, ...seen[name] }, /no AWS credentials|unsigned|only SigV4|more than one operation/);
});

test("the gateway will not run as root, and hides its memory from its own uid", async () => {
  const byRoot = await start(join(BUILD, "libexec/sandy/sandy-gateway"), []).done;
  assert.equal(byRoot.code, 1);
  assert.match(byRoot.stderr, /refusing to run as root/);

  const run = await startProbe(user, `await meet("running");`);
  await waitFor("the script", () => run.running.stdout.includes("running"));
  const status = gatewayStatus(daemon);
  assert.ok(![0, ALICE].includes(Number(status.match(/^Uid:\s+(\d+)/m)[1])));
  // The kernel gives a non-dumpable process's files to root.
  assert.equal(statSync(`/proc/${status.match(/^Pid:\s+(\d+)/m)[1]}/mem`).uid, 0);
  run.answer("running");
  await run.seen();
});
