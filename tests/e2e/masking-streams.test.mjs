// Masking of replies that only a stand-in can give: other hosts' text, AWS's binary protocols, and damaged documents.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { Readable, pipeline } from "node:stream";
import { after, test } from "node:test";
import { crc32, gzipSync } from "node:zlib";
import { gatewayStatus, probe, startProbe, startStandIn } from "../support/aws.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { HTTP, assertReply } from "../support/egress.mjs";
import { startImds } from "../support/imds.mjs";
import { imagePackage } from "../support/paths.mjs";
import { waitFor } from "../support/process.mjs";

const PASSWORD = `plum-tree-${randomBytes(3).toString("hex")}`;
const keys = { accessKeyId: randomBytes(8).toString("hex"), secretAccessKey: randomBytes(16).toString("hex") };
const imds = await startImds({ after }, () => keys);
let handle;
const upstream = await startStandIn({ after }, (request, response) => handle(request, response));
const policy = grant(ALICE, `
  aws { access: READ_ONLY endpoint_override: "${upstream.url}" buckets: "data" }
  egress { host: "wiki.test" port: 80 connect_to: "127.0.0.1:${upstream.port}" methods: "*" }
  masking { unmasked_actions: "GET wiki.test:80/open/*" }`);
const daemon = await startDaemon({ after }, { policy });
const user = daemon.user();

test("another host's JSON and text are masked, unless the operator says otherwise", async () => {
  const bodies = { json: JSON.stringify({ user: "ada", password: PASSWORD }), text: `[INFO] password=${PASSWORD}\n` };
  handle = ({ url }, response) => {
    if (url === "/gzip") response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(bodies.text));
    else response.writeHead(url === "/error/text" ? 500 : 200).end(bodies[url.split("/").at(-1)]);
  };
  upstream.requests.length = 0;
  const seen = await probe(user, `${HTTP}
    for (const path of ["json", "text", "error/text", "open/text", "gzip"]) await see(path, get("http://wiki.test/" + path));
    await see("post", get("http://wiki.test/json", { method: "POST", body: new URLSearchParams({ password: "[masked]" }) }));`);
  assertReply(seen.json, 200, '{"user":"ada","password":"[masked]"}');
  assertReply(seen.text, 200, "[INFO] password=[masked]\n");
  assertReply(seen["error/text"], 500, "[INFO] password=[masked]\n");
  assertReply(seen["open/text"], 200, bodies.text);
  assertReply(seen.gzip, 502, /cannot be searched for secrets/);
  assertReply(seen.post, 403, /holds a mask/);
  assert.equal(upstream.requests[0].headers["accept-encoding"], "identity");
  assert.ok(upstream.requests.every(({ method }) => method === "GET"));
});

test("a live stream's lines arrive as they are written, and a secret between two chunks is caught", async () => {
  let live;
  handle = (_, response) => (live = response).write(`first\npassword=${PASSWORD.slice(0, 5)}`);
  const run = await startProbe(user, `
    const reader = (await fetch("http://wiki.test/")).body!.pipeThrough(new TextDecoderStream()).getReader();
    await see("first", reader.read());
    await meet("more");
    await see("second", reader.read());`);
  await waitFor("the first line", () => run.running.stdout.includes("more"));
  live.end(`${PASSWORD.slice(5)}\n`);
  run.answer("more");
  const seen = await run.seen();
  assert.deepEqual([seen.first.value.value, seen.second.value.value], ["first\n", "password=[masked]\n"]);
});

test("a secret that straddles two parts of an S3 object is masked", async () => {
  const padding = "an ordinary line\n".repeat(5000);
  const object = `${padding}password=${PASSWORD}\n${padding}`;
  const edge = padding.length + 14;
  handle = ({ url, headers }, response) => {
    const part = { 1: [0, edge - 1], 2: [edge, Infinity] }[new URL(url, upstream.url).searchParams.get("partNumber")];
    const [first, wanted] = part ?? headers.range.match(/\d+/g).map(Number);
    const last = Math.min(wanted, object.length - 1);
    response.writeHead(206, { "content-range": `bytes ${first}-${last}/${object.length}`, "content-length": last + 1 - first });
    response.end(object.slice(first, last + 1));
  };
  const seen = await probe(user, `
    import { S3 } from "@aws-sdk/client-s3";
    for (const PartNumber of [1, 2]) {
      await see("part" + PartNumber, new S3().getObject({ Bucket: "data", Key: "a", PartNumber }).then(({ Body }) => Body!.transformToString()));
    }`, ...imds.flags);
  assert.equal(seen.part1.value.length, edge);
  assert.ok(seen.part1.value + seen.part2.value === object.replace(PASSWORD, "[masked********]"));
});

test("a long reply is masked in bounded memory", async () => {
  const BLOCKS = 2000;
  const block = `${JSON.stringify({ line: "x".repeat(99_000), password: PASSWORD })},`;
  handle = (_, response) => pipeline(Readable.from(["[", ...Array(BLOCKS).fill(block), "0]"]), response, () => {});
  const run = await startProbe(user, `
    let bytes = 0;
    for await (const piece of (await fetch("http://wiki.test/")).body!) bytes += piece.length;
    await see("bytes", Promise.resolve(bytes));
    await meet("measured");`);
  await waitFor("the download", () => run.running.stdout.includes("measured"), 300);
  const peakKib = Number(gatewayStatus(daemon).match(/VmHWM:\s+(\d+)/)[1]);
  run.answer("measured");
  assert.equal((await run.seen()).bytes.value, BLOCKS * block.replace(PASSWORD, "[masked]").length + 3);
  assert.ok(peakKib < 64 * 1024, `the gateway took ${peakKib} KiB for a reply of 200 MB`);
});

function event(type, payload) {
  const text = (name, value) => Buffer.concat([Buffer.of(name.length), Buffer.from(name), Buffer.of(7, 0, value.length), Buffer.from(value)]);
  const headers = Buffer.concat([text(":message-type", "event"), text(":event-type", type)]);
  const message = Buffer.concat([Buffer.alloc(12), headers, Buffer.from(payload), Buffer.alloc(4)]);
  message.writeUInt32BE(message.length);
  message.writeUInt32BE(headers.length, 4);
  for (const end of [8, message.length - 4]) message.writeUInt32BE(crc32(message.subarray(0, end)), end);
  return message;
}

test("the SDK reads masked CBOR and event streams, and gets an error for a damaged document", async () => {
  const { cbor } = imagePackage("@smithy/core/cbor");
  handle = ({ url, headers }, response) => {
    if (url.includes("select")) {
      response.end(Buffer.concat([event("Records", `password=${PASSWORD.slice(0, 5)}`), event("Records", `${PASSWORD.slice(5)}\n`), event("End", "")]));
    } else if (headers["smithy-protocol"]) {
      const reply = { Tags: [{ Value: PASSWORD, Key: "db-password" }, { Key: "team", Value: "shop" }] };
      response.writeHead(200, { "smithy-protocol": "rpc-v2-cbor", "content-type": "application/cbor" }).end(cbor.serialize(reply));
    } else {
      response.setHeader("content-type", "application/json").end(`{"Environment":{"Variables":{"X":${PASSWORD}}}}`);
    }
  };
  const seen = await probe(user, `
    import { CloudWatch } from "@aws-sdk/client-cloudwatch";
    import { Lambda } from "@aws-sdk/client-lambda";
    import { S3 } from "@aws-sdk/client-s3";
    import { AwsSmithyRpcV2CborProtocol as protocol } from "@aws-sdk/core/protocols";
    async function select() {
      const query = { Expression: "select * from s3object", ExpressionType: "SQL" as const, InputSerialization: {}, OutputSerialization: {} };
      let text = "";
      for await (const { Records } of (await new S3().selectObjectContent({ Bucket: "data", Key: "a", ...query })).Payload!) {
        text += Buffer.from(Records?.Payload ?? []).toString();
      }
      return text;
    }
    await see("select", select());
    await see("cbor", new CloudWatch({ protocol }).listTagsForResource({ ResourceARN: "alarm" }));
    await see("damaged", new Lambda({ maxAttempts: 1 }).getFunctionConfiguration({ FunctionName: "orders" }));`, ...imds.flags);
  assert.equal(seen.select.value, "password=[masked]\n", seen.select.message);
  assert.deepEqual(seen.cbor.value?.Tags, [{ Key: "db-password", Value: "[masked]" }, { Key: "team", Value: "shop" }], seen.cbor.message);
  assert.equal(seen.damaged.status, 502);
  assert.match(seen.damaged.message, /withheld, as it cannot be searched for secrets/);
});
