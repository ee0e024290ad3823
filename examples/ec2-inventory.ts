// Lists a region's EC2 instances: every one goes to a file, and the first few to a table.
import { appendFileSync, writeFileSync } from "node:fs";
import { EC2Client, Instance, paginateDescribeInstances } from "@aws-sdk/client-ec2";
import { printTable } from "console-table-printer";
import { progress } from "sandy";

const ROWS_SHOWN = 25;

async function* instances(client: EC2Client): AsyncGenerator<Instance> {
  for await (const page of paginateDescribeInstances({ client }, {})) {
    for (const reservation of page.Reservations ?? []) yield* reservation.Instances ?? [];
  }
}

const region = process.env.AWS_REGION;
const file = `${process.env.SANDY_OUTPUT}/instances.jsonl`;
writeFileSync(file, "");
progress(`listing instances in ${region}`);

const shown: Record<string, string | undefined>[] = [];
let count = 0;
for await (const instance of instances(new EC2Client())) {
  const row = {
    id: instance.InstanceId,
    name: instance.Tags?.find((tag) => tag.Key === "Name")?.Value,
    type: instance.InstanceType,
    state: instance.State?.Name,
    zone: instance.Placement?.AvailabilityZone,
  };
  appendFileSync(file, `${JSON.stringify(row)}\n`);
  if (++count <= ROWS_SHOWN) shown.push(row);
}

if (count > 0) printTable(shown, { shouldDisableColors: true, defaultColumnOptions: { alignment: "left" } });
console.log(`${count} instances in ${region}; all are in instances.jsonl`);
