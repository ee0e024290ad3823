// The work. `script(tag, turn)` gives TypeScript, and the line that it must print; `tag` is new each time.
import { DOWNLOAD_BYTES, downloadSum, SAMPLE_STRIDE } from "./stand-in.mjs";

export const PEERS = ["docker", "srt", "tsc", "node"];
export const PODS = 20;
export const BURST = 50;
const REQUESTS = 500;

// For each client: a command, its input, and where the stand-in's echo of that input comes back.
const CLIENTS = {
  EC2: ["DescribeInstances", "NextToken", "Reservations?.[0]?.Instances?.[0]?.InstanceId"],
  S3: ["ListBuckets", "Prefix", "Buckets?.[0]?.Name"],
  IAM: ["ListUsers", "Marker", "Users?.[0]?.UserName"],
  ECS: ["ListClusters", "nextToken", "clusterArns?.[0]"],
  Lambda: ["ListFunctions", "Marker", "Functions?.[0]?.FunctionName"],
};

export const importOf = (name) =>
  `import { ${name}Client, ${CLIENTS[name][0]}Command } from "@aws-sdk/client-${name.toLowerCase()}";\n`;

export function callOf(name, client, tag) {
  const [command, input, echo] = CLIENTS[name];
  return `(await ${client}.send(new ${command}Command({ ${input}: "${tag}" }))).${echo}`;
}

export function oneRequestEach(names, tag) {
  const calls = names.map((name) => callOf(name, `new ${name}Client()`, tag));
  return {
    source: `${names.map(importOf).join("")}console.log(${calls.join(", ")});\n`,
    expected: names.map(() => `seen-${tag}`).join(" "),
  };
}

const ec2 = (tag) => oneRequestEach(["EC2"], tag);

/** The script also prints how long `work` took, and the CPU time of its main thread and of the others. */
const timed = (work, result) => `const cpuMs = ({ user, system }: NodeJS.CpuUsage) => (user + system) / 1000;
const [start, main, all] = [performance.now(), process.threadCpuUsage(), process.cpuUsage()];
${work}
const [innerMs, mainMs, allMs] = [performance.now() - start, cpuMs(process.threadCpuUsage(main)), cpuMs(process.cpuUsage(all))];
console.log(${result});
console.log(JSON.stringify({ innerMs, mainMs, helpersMs: allMs - mainMs }));
`;

const repeated = (call, tag) =>
  timed(`let right = 0;\nfor (let i = 0; i < ${REQUESTS}; i++) if (${call} === "seen-${tag}") right++;`, "right");

const download = (kind, tag) => ({
  source: `import { GetObjectCommand, S3Client } from "@aws-sdk/client-s3";
let size = 0, sum = 0, next = 0;
${timed(
  `const object = await new S3Client().send(new GetObjectCommand({ Bucket: "bench", Key: "${kind}-${tag}" }));
for await (const piece of object.Body as AsyncIterable<Buffer>) {
  for (; next < size + piece.length; next += ${SAMPLE_STRIDE}) sum += piece[next - size];
  size += piece.length;
}`,
  "object.ETag, size, sum",
)}`,
  expected: `seen-${tag} ${DOWNLOAD_BYTES} ${downloadSum(kind)}`,
});

/**
 * `tools` are Sandy's. `slow` cases take fewer samples, and `inner` ones are judged by the script's own
 * clock. `leadIn` is the number of untimed calls that come before Sandy's timed ones.
 */
export const CASES = {
  empty: {
    title: "Empty script",
    tools: ["sandy_run", "sandy_run_sandbox"],
    offline: true,
    script: (tag) => ({ source: `console.log("${tag}");\n`, expected: tag }),
  },
  ec2: { title: "One EC2 request", tools: ["sandy_run", "sandy_run_sandbox"], script: ec2 },
  renamed: {
    title: "The same, under a new name each time",
    peers: ["docker"],
    slow: true,
    script: (tag) => ({ ...ec2(tag), name: `${tag}.ts` }),
  },
  three: { title: "Three AWS clients", slow: true, script: (tag) => oneRequestEach(["EC2", "S3", "IAM"], tag) },
  rotate: {
    title: "Rotating among five clients",
    leadIn: 5,
    script: (tag, turn) => oneRequestEach([Object.keys(CLIENTS)[turn % 5]], tag),
  },
  kubernetes: {
    title: "Kubernetes pod list",
    tools: ["sandy_run", "sandy_run_sandbox"],
    script: (tag) => ({
      source: `import { CoreV1Api, KubeConfig } from "@kubernetes/client-node";
const config = new KubeConfig();
config.loadFromDefault();
const pods = await config.makeApiClient(CoreV1Api).listNamespacedPod({ namespace: "default" });
console.log("${tag}", pods.items.length);
`,
      expected: `${tag} ${PODS}`,
    }),
  },
  requests: {
    title: `${REQUESTS} EC2 requests in turn`,
    slow: true,
    inner: true,
    script: (tag) => ({
      source: `${importOf("EC2")}const client = new EC2Client();\n${repeated(callOf("EC2", "client", tag), tag)}`,
      expected: `${REQUESTS}`,
    }),
  },
  bare: {
    title: `${REQUESTS} requests with no SDK`,
    peers: ["node"],
    slow: true,
    inner: true,
    script: (tag, _, url) => ({
      source: `import { get } from "node:https";
import { text } from "node:stream/consumers";
const ask = () => new Promise((resolve) => get("${url}/echo/${tag}", (reply) => resolve(text(reply))));
${repeated("(await ask())", tag)}`,
      expected: `${REQUESTS}`,
    }),
  },
  download: { title: `${DOWNLOAD_BYTES / 1e6} MB from S3`, slow: true, inner: true, script: (tag) => download("binary", tag) },
  text: { title: "The same, of logs", peers: ["node"], slow: true, inner: true, script: (tag) => download("text", tag) },
  cold: { title: "One EC2 request, nothing ready", cold: true, peers: ["docker"], slow: true, script: ec2 },
  burst: { title: `${BURST} EC2 runs back to back`, peers: ["docker"], script: ec2 },
  contained: { title: "One EC2 request, Docker back end", backend: "docker", peers: ["docker"], script: ec2 },
  "contained-cold": {
    title: "The same, nothing ready",
    backend: "docker",
    cold: true,
    peers: ["docker"],
    slow: true,
    script: ec2,
  },
};
