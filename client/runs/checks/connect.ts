// Shows that a request from the sandbox reaches AWS, and that AWS accepts the credentials: those of
// each profile that the arguments name, or else the run's own.
import { DescribeRegionsCommand, EC2Client } from "@aws-sdk/client-ec2";
import { progress } from "sandy";

const profiles = process.argv.slice(2);
for (const profile of profiles.length > 0 ? profiles : [undefined]) {
  const label = profile === undefined ? "" : ` for the profile ${profile}`;
  try {
    const client = new EC2Client({ profile });
    progress(`calling ec2:DescribeRegions in ${await client.config.region()}${label}`);
    const { Regions = [] } = await client.send(new DescribeRegionsCommand({}));
    console.log(`${Regions.length} regions are enabled${label}`);
  } catch (error) {
    console.error(`sandy: connect failed${label}: ${String(error)}`);
    process.exitCode = 1;
  }
}
if (!process.exitCode) console.log("sandy: connect OK");
