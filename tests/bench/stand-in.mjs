// A fast TLS server in AWS's place. It echoes each request's tag, so a right answer proves a round trip.
import { once } from "node:events";
import { createServer } from "node:https";
import { json, text } from "node:stream/consumers";
import { listen } from "../support/process.mjs";

export const ACCESS_KEY_ID = "AKIABENCH00000000000";
export const SECOND_ACCESS_KEY_ID = ACCESS_KEY_ID.replace(/0$/, "2");
export const DOWNLOAD_BYTES = 200e6;
/** A download is checked by its size, and by the sum of the bytes that lie this far apart. */
export const SAMPLE_STRIDE = 4099;

const logLine = (index) => `2026-03-01T10:00:00.${index % 1000}Z level=info request_id=${index * 7919} path=/orders/${index} status=200 took=${index % 97}ms\n`;
/** What a download repeats, by the first word of its key. Masking passes over the first, and must search the second. */
const BLOCKS = {
  binary: Buffer.alloc(1e6).map((_, at) => at % 251),
  text: Buffer.alloc(1e6, Array.from({ length: 12_000 }, (_, index) => logLine(index)).join("")),
};

export function downloadSum(kind) {
  const block = BLOCKS[kind];
  let sum = 0;
  for (let at = 0; at < DOWNLOAD_BYTES; at += SAMPLE_STRIDE) sum += block[at % block.length];
  return sum;
}

const nest = (path, inner) => path.split(" ").reduceRight((xml, name) => `<${name}>${xml}</${name}>`, inner);

const REPLIES = {
  ec2: (echo) => nest("DescribeInstancesResponse reservationSet item instancesSet item instanceId", echo),
  s3: (echo) => nest("ListAllMyBucketsResult Buckets Bucket Name", echo),
  iam: (echo) => nest("ListUsersResponse ListUsersResult Users member UserName", echo),
  ecs: (echo) => JSON.stringify({ clusterArns: [echo] }),
  lambda: (echo) => JSON.stringify({ Functions: [{ FunctionName: echo }] }),
};

async function answer(request, response) {
  const echo = `seen-${(request.url + (await text(request))).match(/tag[0-9a-f]{12}/)}`;
  if (request.url.startsWith("/echo/")) return response.end(echo);
  const [key, , , service] = request.headers.authorization?.match(/Credential=([^,]+)/)?.[1].split("/") ?? [];
  if (key !== ACCESS_KEY_ID && key !== SECOND_ACCESS_KEY_ID) return response.writeHead(403).end();
  if (!request.url.includes("x-id=GetObject")) return response.end(REPLIES[service](echo));
  response.writeHead(200, { "content-length": DOWNLOAD_BYTES, etag: echo });
  const block = BLOCKS[request.url.includes("/text-") ? "text" : "binary"];
  for (let sent = 0; sent < DOWNLOAD_BYTES; sent += block.length) {
    if (!response.write(block)) await once(response, "drain");
  }
  return response.end();
}

// As a program, it reads { key, cert } and prints its port.
if (import.meta.main) console.log(await listen(createServer(await json(process.stdin), answer)));
