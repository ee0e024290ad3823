// Finds ECS services that run fewer tasks than they should. The arguments are clusters; the default is all.
import { appendFileSync, writeFileSync } from "node:fs";
import { DescribeServicesCommand, ECSClient, paginateListClusters, paginateListServices } from "@aws-sdk/client-ecs";
import { Evidence, progress } from "sandy";

const client = new ECSClient();

async function* allClusters() {
  for await (const page of paginateListClusters({ client }, {})) yield* page.clusterArns ?? [];
}

async function* services(cluster: string) {
  // DescribeServices takes ten at most, so each page is one call.
  for await (const { serviceArns = [] } of paginateListServices({ client, pageSize: 10 }, { cluster })) {
    if (serviceArns.length === 0) continue;
    const reply = await client.send(new DescribeServicesCommand({ cluster, services: serviceArns }));
    for (const { arn, reason } of reply.failures ?? []) console.error(`not described: ${arn}: ${reason}`);
    yield* reply.services ?? [];
  }
}

const dataFile = "services.jsonl";
const path = `${process.env.SANDY_OUTPUT}/${dataFile}`;
writeFileSync(path, "");

const named = process.argv.slice(2);
let total = 0;
let short = 0;
for await (const cluster of named.length > 0 ? named : allClusters()) {
  const clusterName = cluster.split("/").at(-1);
  progress(`reading ${clusterName}`);
  for await (const service of services(cluster)) {
    const { serviceName, desiredCount = 0, runningCount = 0, taskDefinition } = service;
    const rollout = service.deployments?.find(({ status }) => status === "PRIMARY")?.rolloutState;
    const row = { clusterName, serviceName, desiredCount, runningCount, taskDefinition, rollout };
    appendFileSync(path, `${JSON.stringify(row)}\n`);
    total++;
    if (runningCount < desiredCount && ++short <= 20) {
      console.log(`${clusterName}/${serviceName}: ${runningCount} of ${desiredCount} tasks`);
    }
  }
}

const summary = `${short} of ${total} services are short of tasks`;
Evidence.append({ hypotheses: [], summary, dataFile });
console.log(summary);
