// The steps of the whole jobs. A step's `code(tag)` gives TypeScript as `source`, a `command` or `python`, and what it must print.
import { callOf, CASES, importOf, oneRequestEach, PODS } from "./cases.mjs";

const REGIONS = [
  "us-east-1", "us-east-2", "us-west-1", "us-west-2", "ca-central-1", "sa-east-1",
  "eu-west-1", "eu-west-2", "eu-west-3", "eu-central-1", "eu-north-1",
  "ap-south-1", "ap-northeast-1", "ap-northeast-2", "ap-northeast-3", "ap-southeast-1", "ap-southeast-2",
];
const PROFILES = ["default", "second"];

export const AWS_NAMES = ["iam", "s3.us-west-2", ...["ec2", "ecs", "lambda"].flatMap((service) => REGIONS.map((region) => `${service}.${region}`))].map(
  (name) => `${name}.amazonaws.com`,
);

const script = (...clients) => ({ tool: "sandy_run", code: (tag) => oneRequestEach(clients, tag) });
const snippet = (...clients) => ({ ...script(...clients), tool: "sandy_run_sandbox" });
const pods = (tool) => ({ tool, id: "kubernetes", code: CASES.kubernetes.script });
const kubectl = { code: () => ({ command: "kubectl get pods --no-headers | wc -l", expected: `${PODS}` }) };
const cli = (call, query) => ({ code: (tag) => ({ command: `aws ${call} ${tag} | jq -r '${query}'`, expected: `seen-${tag}` }) });
const instances = cli("ec2 describe-instances --next-token", ".Reservations[].Instances[].InstanceId");
const clusters = cli("ecs list-clusters --next-token", ".clusterArns[]");
const boto3 = {
  code: (tag) => ({
    python: `import boto3\nprint(boto3.client("ecs").list_clusters(nextToken="${tag}")["clusterArns"][0])\n`,
    expected: `seen-${tag}`,
  }),
};

/** Reads three pages in each account and region, with all regions at once. */
const everywhere = (client) => ({
  tool: "sandy_run",
  profiles: PROFILES,
  code: (tag) => ({
    source: `${importOf(client)}let right = 0;
await Promise.all(${JSON.stringify(PROFILES)}.flatMap((profile) => ${JSON.stringify(REGIONS)}.map(async (region) => {
  const client = new ${client}Client({ profile, region });
  for (let page = 0; page < 3; page++) if (${callOf(client, "client", tag)} === "seen-${tag}") right++;
})));
console.log(right);
`,
    expected: `${3 * PROFILES.length * REGIONS.length}`,
  }),
});

export const WORKLOADS = [
  {
    title: "An investigation of 20 steps",
    steps: [
      kubectl, instances, pods("sandy_run_sandbox"), kubectl, snippet("EC2"), snippet("ECS"), clusters,
      script("ECS"), script("ECS"), boto3, script("EC2", "ECS"), pods("sandy_run"), snippet("Lambda"), kubectl,
      script("Lambda"), boto3, snippet("IAM"), script("S3"), pods("sandy_run"), script("EC2", "ECS", "Lambda"),
    ],
  },
  {
    title: `An audit of ${PROFILES.length} accounts in ${REGIONS.length} regions`,
    steps: [script("IAM", "S3"), everywhere("EC2"), everywhere("ECS"), everywhere("Lambda")],
  },
];
