// Counts EC2 instances by region, type and state. The arguments are regions; the default is the run's.
import { appendFileSync, writeFileSync } from "node:fs";
import { EC2Client, paginateDescribeInstances } from "@aws-sdk/client-ec2";
import { Evidence, progress } from "sandy";

async function* instances(region: string) {
  const client = new EC2Client({ region });
  for await (const page of paginateDescribeInstances({ client, pageSize: 500 }, {})) {
    for (const reservation of page.Reservations ?? []) yield* reservation.Instances ?? [];
  }
}

const regions = process.argv.slice(2);
if (regions.length === 0) regions.push(await new EC2Client().config.region());

const dataFile = "instances.jsonl";
const path = `${process.env.SANDY_OUTPUT}/${dataFile}`;
writeFileSync(path, "");

const counts = new Map<string, number>();
let total = 0;
for (const region of regions) {
  progress(`listing instances in ${region}`);
  for await (const instance of instances(region)) {
    const row = {
      id: instance.InstanceId,
      name: instance.Tags?.find((tag) => tag.Key === "Name")?.Value,
      type: instance.InstanceType,
      state: instance.State?.Name,
      zone: instance.Placement?.AvailabilityZone,
      launched: instance.LaunchTime,
    };
    appendFileSync(path, `${JSON.stringify(row)}\n`);
    const group = `${region} ${row.type} ${row.state}`;
    counts.set(group, (counts.get(group) ?? 0) + 1);
    total++;
  }
}

const summary = `${total} instances in ${regions.join(", ")}`;
Evidence.append({ hypotheses: [], summary, dataFile });
console.log(`${summary}. The largest groups:`);
for (const [group, count] of [...counts].toSorted((a, b) => b[1] - a[1]).slice(0, 20)) {
  console.log(`${count} ${group}`);
}
