// HTTP/2 from the sandbox, which the Kinesis client speaks unless told otherwise.
import assert from "node:assert/strict";
import { buffer } from "node:stream/consumers";
import { after, test } from "node:test";
import { assertRefused, probe, startProbe, startStandIn } from "../support/aws.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";
import { startMoto } from "../support/moto.mjs";
import { imagePackage } from "../support/paths.mjs";
import { waitFor } from "../support/process.mjs";

const CAROL = BOB + 1;
const moto = await startMoto({ after });
const imds = await startImds({ after }, () => moto.credentials);
let handle;
const standIn = await startStandIn({ after }, (request, response) => handle(request, response));
const access = (uid, level, url) => grant(uid, `aws { access: ${level} endpoint_override: "${url}" }`);
const policy = access(ALICE, "READ_ONLY", moto.url) + access(BOB, "FULL", moto.url) + access(CAROL, "FULL", standIn.url);
const daemon = await startDaemon({ after }, { policy });

// All of this client's requests are streams of one connection.
const MULTIPLEXED = `
  import { Kinesis } from "@aws-sdk/client-kinesis";
  import { NodeHttp2Handler } from "@smithy/node-http-handler";
  const kinesis = new Kinesis({ requestHandler: new NodeHttp2Handler(), maxAttempts: 1 });`;

test("an unmodified Kinesis client reads, and is refused writes, in parallel", async () => {
  const { NodeHttpHandler } = imagePackage("@smithy/node-http-handler");
  const ask = (operation, input) => moto.call("kinesis", operation, input, { requestHandler: new NodeHttpHandler() });
  const StreamName = "events";
  await ask("CreateStream", { StreamName, ShardCount: 1 });
  const start = { StreamName, ShardId: "shardId-000000000000", ShardIteratorType: "TRIM_HORIZON" };
  const { ShardIterator } = await ask("GetShardIterator", start);
  const stored = async () => (await ask("GetRecords", { ShardIterator })).Records.length;
  const source = `
    import { Kinesis } from "@aws-sdk/client-kinesis";
    const kinesis = new Kinesis();
    await see("protocol", Promise.resolve(kinesis.config.requestHandler.metadata?.handlerProtocol));
    await Promise.all(Array.from({ length: 8 }, (_, i) => Promise.all([
      see("list" + i, kinesis.listStreams({})),
      see("put" + i, kinesis.putRecord({ StreamName: "events", PartitionKey: "k", Data: Buffer.alloc(100_000) })),
    ])));`;

  const run = await startProbe(daemon.user(ALICE), source, ...imds.flags);
  const seen = await run.seen();
  assert.equal(seen.protocol.value, "h2");
  for (let i = 0; i < 8; i++) {
    assert.deepEqual(seen[`list${i}`].value?.StreamNames, [StreamName], seen[`list${i}`].message);
    assertRefused(seen[`put${i}`], /allow_actions: "kinesis:PutRecord"/);
  }
  assert.equal(await stored(), 0);
  const records = daemon.audit().filter(({ session, type }) => session === run.session.name && type === "request");
  assert.deepEqual(
    new Set(records.map(({ data }) => `${data.action} ${data.decision}`)),
    new Set(["kinesis:ListStreams allowed", "kinesis:PutRecord refused"]),
  );

  // moto can give two records that arrive together the same sequence number, and then keeps only one.
  const allowed = await probe(daemon.user(BOB), source, ...imds.flags);
  const numbers = Array.from({ length: 8 }, (_, i) => allowed[`put${i}`].value.SequenceNumber);
  assert.equal(await stored(), new Set(numbers).size);
});

test("streams of one connection carry bodies larger than their windows, and do not mix", async () => {
  handle = async (request, response) => {
    const { Data } = JSON.parse(await buffer(request));
    response.write(`{"SequenceNumber":"${Data}"`);
    response.end("}");
  };
  const source = `${MULTIPLEXED}
    await see("echoed", Promise.all(Array.from({ length: 12 }, async (_, i) => {
      const Data = Buffer.alloc(600_000, "stream " + i);
      const { SequenceNumber } = await kinesis.putRecord({ StreamName: "s", PartitionKey: "k", Data });
      return SequenceNumber === Data.toString("base64");
    })));`;
  const seen = await probe(daemon.user(CAROL), source, ...imds.flags);
  assert.deepEqual(seen.echoed, { value: Array(12).fill(true) });
});

test("a stream that is cancelled or broken off ends alone", async () => {
  let silent;
  handle = async (request, response) => {
    const { StreamName } = JSON.parse(await buffer(request));
    if (StreamName === "silent") silent = request.socket;
    else if (StreamName === "broken") response.write("{}", () => request.socket.destroy());
    else response.end('{"Shards":[]}');
  };
  const source = `${MULTIPLEXED}
    const cancel = new AbortController();
    const silent = see("silent", kinesis.listShards({ StreamName: "silent" }, { abortSignal: cancel.signal }));
    await meet("arrived");
    cancel.abort();
    await silent;
    await meet("dropped");
    await see("after", kinesis.listShards({ StreamName: "whole" }));
    await see("broken", kinesis.listShards({ StreamName: "broken" }));
    await see("last", kinesis.listShards({ StreamName: "whole" }));`;
  const run = await startProbe(daemon.user(CAROL), source, ...imds.flags);
  await waitFor("the request to arrive", () => silent);
  run.answer("arrived");
  await waitFor("the gateway to drop the upstream", () => silent.destroyed);
  run.answer("dropped");
  const seen = await run.seen();
  assert.equal(seen.silent.error, "AbortError");
  assert.ok(seen.broken.error, JSON.stringify(seen.broken));
  assert.deepEqual([seen.after.value?.Shards, seen.last.value?.Shards], [[], []]);
});

test("each stream meets the checks of HTTP/1.1, which a client gets if it offers both", async () => {
  standIn.requests.length = 0;
  const source = `
    import { once } from "node:events";
    import { connect } from "node:http2";
    import { text } from "node:stream/consumers";
    import { connect as connectTls } from "node:tls";
    const host = "kinesis.us-west-2.amazonaws.com";
    const session = connect("https://" + host);
    async function send(headers: Record<string, string>, body = "") {
      const stream = session.request({ ":method": "POST", ":path": "/", ...headers }).end(body);
      const [reply] = await once(stream, "response");
      return reply[":status"] + " " + (await text(stream));
    }
    await see("unsigned", send({}, "GET / HTTP/1.1\\r\\nhost: " + host + "\\r\\n\\r\\n"));
    await see("elsewhere", send({ ":authority": "s3.us-west-2.amazonaws.com" }));
    await see("many", send(Object.fromEntries(Array.from({ length: 200 }, (_, i) => ["x-" + i, "1"]))));
    session.close();
    const both = connectTls({ host, servername: host, port: 443, ALPNProtocols: ["h2", "http/1.1"] });
    await see("both", once(both, "secureConnect").then(() => both.alpnProtocol));
    both.destroy();`;
  const seen = await probe(daemon.user(CAROL), source, ...imds.flags);
  assert.match(seen.unsigned.value, /^403 .*unsigned/);
  assert.match(seen.elsewhere.value, /^403 .*Host header/);
  assert.match(seen.many.value, /^400 .*limit of 128 headers/);
  assert.equal(seen.both.value, "http/1.1");
  assert.equal(standIn.requests.length, 0);
});
