// One whole investigation, against stand-ins for AWS and Prometheus. docs/sample-report.md and .html are its reports.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { startStandIn } from "./aws.mjs";
import { DANA, approve } from "./change-desk.mjs";
import { Desk } from "./clients.mjs";
import { ALICE, grant, startDaemon } from "./daemon.mjs";

const ACCOUNT = "111122223333";
const START = Date.parse("2026-03-02T08:40:00Z") / 1000;

/** An access key id, which encodes its account. */
function keyIdOf(account) {
  const bits = ((1n << 47n) | (BigInt(account) << 7n)) << 32n;
  return `AKIA${[...bits.toString(32)].map((digit) => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"[parseInt(digit, 32)]).join("")}`;
}

const latency = (route, before, after) => ({
  metric: { route },
  values: Array.from({ length: 61 }, (_, minute) => [START + 60 * minute, ((minute < 32 ? before : after) * (1 + ((minute * 7) % 5) / 20)).toFixed(2)]),
});
const service = (serviceName, desiredCount, revision) => ({ serviceName, desiredCount, runningCount: desiredCount, taskDefinition: `${serviceName}:${revision}` });

async function answer(request, response) {
  const body = await text(request);
  const operation = request.headers["x-amz-target"]?.split(".").at(-1);
  const json = (value, status = 200) => response.writeHead(status).end(JSON.stringify(value));
  if (request.url.startsWith("/api/v1/query_range")) {
    return json({ status: "success", data: { resultType: "matrix", result: [latency("/checkout", 0.4, 2.9), latency("/cart", 0.2, 0.25)] } });
  }
  if (body.includes("GetCallerIdentity")) {
    const identity = `<Account>${ACCOUNT}</Account><Arn>arn:aws:iam::${ACCOUNT}:user/ada</Arn>`;
    return response.end(`<GetCallerIdentityResponse><GetCallerIdentityResult>${identity}</GetCallerIdentityResult></GetCallerIdentityResponse>`);
  }
  if (operation === "DescribeServices") return json({ services: [service("checkout", 2, 41), service("cart", 6, 17), service("search", 4, 88)] });
  if (operation === "UpdateService") return json({ service: service("checkout", 6, 41) });
  if (operation === "FilterLogEvents") return json({ __type: "AccessDeniedException", message: "not authorized" }, 400);
  return response.writeHead(404).end("<Error><Code>NoSuchBucketPolicy</Code></Error>");
}

const SCRIPTS = {
  "latency.sh": `curl -sS -G http://prometheus.test/api/v1/query_range -o latency.json \\
  --data-urlencode 'query=route:latency_seconds:p99' -d start=${START} -d end=${START + 3600} -d step=60
peak=$(jq -r '[.data.result[0].values[][1] | tonumber] | max' latency.json)
sandy evidence --hypothesis H1 --data-file latency.json --summary "The p99 latency of /checkout reached $peak s"
`,
  "services.ts": `import { writeFileSync } from "node:fs";
import { CloudWatchLogs } from "@aws-sdk/client-cloudwatch-logs";
import { ECS } from "@aws-sdk/client-ecs";
import { S3 } from "@aws-sdk/client-s3";
import { Evidence } from "sandy";

const { services = [] } = await new ECS().describeServices({ cluster: "shop", services: ["checkout", "cart", "search"] });
writeFileSync("output/services.json", JSON.stringify(services));
Evidence.append({ hypotheses: ["H1"], summary: \`checkout runs \${services[0]?.runningCount} tasks\`, dataFile: "services.json" });

const policy = await new S3().getBucketPolicy({ Bucket: "shop-assets" }).catch((error) => error.name);
if (policy === "NoSuchBucketPolicy") Evidence.append({ hypotheses: ["H2"], summary: "shop-assets has no bucket policy" });
Evidence.append({ hypotheses: [], summary: "checkout logs no errors" });
await new CloudWatchLogs().filterLogEvents({ logGroupName: "/ecs/checkout" }).catch(console.error);
`,
  "scale.ts": `import { ECS } from "@aws-sdk/client-ecs";

await new ECS().updateService({ cluster: "shop", service: "checkout", desiredCount: 6 });
`,
};

const HYPOTHESES = {
  investigation: "Why is checkout slow?",
  hypotheses: [
    { id: "H1", statement: "checkout has too few tasks", status: "confirmed" },
    { id: "H2", statement: "A bucket policy blocks its assets", status: "refuted" },
  ],
};

export const SUMMARY = `## Impact

From 09:12 UTC, **checkout was about seven times slower** than before [1]. The cart was not affected.

## Cause and fix

- \`checkout\` ran only two tasks [2]. It has now been scaled to six.
- Its logs could not be read, so errors are not ruled out.`;

/** Gives { daemon, desk, session }. */
export async function investigate(scope) {
  const { url, port } = await startStandIn(scope, answer);
  const rules = `
    aws { access: READ_ONLY endpoint_override: "${url}" buckets: "shop-assets" approve_actions: "ecs:UpdateService" }
    prometheus { url: "http://prometheus.test" connect_to: "127.0.0.1:${port}" }
    approvers { users: "${DANA}" }`;
  const daemon = await startDaemon(scope, { policy: grant(ALICE, rules) });
  const desk = new Desk(daemon);
  const keys = `aws_access_key_id = ${keyIdOf(ACCOUNT)}\naws_secret_access_key = ${randomBytes(20).toString("hex")}`;
  desk.write(join(desk.user.home, ".aws/credentials"), `[prod]\n${keys}\n`);
  const session = await desk.json(["session", "create", "slow-checkout"]);
  for (const [name, code] of Object.entries(SCRIPTS)) desk.write(join(session.scriptsPath, name), code);
  desk.write(join(session.outputPath, "hypotheses.json"), JSON.stringify(HYPOTHESES));
  const run = async (script, outcome) => {
    const { json } = await desk.ctl(["run", "--json", "--session", session.name, "--script", script, "--profile", "prod", "--region", "eu-west-1"]);
    assert.equal(json.outcome, outcome, JSON.stringify(json));
    return json;
  };

  await desk.ctl(["sh", "--session", session.name, "-c", "jq . latency.json"]);
  await run("latency.sh", "ok");
  await run("services.ts", "ok");
  const [{ id }] = (await run("scale.ts", "script_error")).approvals;
  await desk.json(["approval", "explain", id, "--reason", "Two tasks cannot carry the morning's load"]);
  await approve(daemon.user(DANA), id);
  await run("scale.ts", "ok");
  await desk.json(["report", "withdraw", session.name, "4", "--reason", "The script recorded this before it had read the logs"]);
  return { daemon, desk, session };
}
