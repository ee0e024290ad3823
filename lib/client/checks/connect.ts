// Shows that a request from the sandbox reaches AWS, and that AWS accepts the credentials.
import { DescribeRegionsCommand, EC2Client } from "@aws-sdk/client-ec2";
import { progress } from "sandy";

progress(`calling ec2:DescribeRegions in ${process.env.AWS_REGION}`);
try {
  const { Regions = [] } = await new EC2Client().send(new DescribeRegionsCommand({}));
  console.log(`${Regions.length} regions are enabled`);
  console.log("sandy: connect OK");
} catch (error) {
  console.error(`sandy: connect failed: ${String(error)}`);
  process.exitCode = 1;
}
