// The quickstart's stand-in for an AWS account: moto with a few instances and a function.
// Usage: demo-account.mjs REGION FILE. Writes an AWS config with an administrator's profile, "demo",
// to FILE. Then prints "ready MOTO_URL", and runs until it is told to stop.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { startMoto } from "../../tests/support/moto.mjs";

const [region, configFile] = process.argv.slice(2);
const stopping = Promise.race([once(process, "SIGTERM"), once(process, "SIGINT")]);
const cleanUps = [];
const scope = { after: (cleanUp) => cleanUps.push(cleanUp) };

const moto = await startMoto(scope, region);
const launch = async (name, InstanceType) => {
  const TagSpecifications = [{ ResourceType: "instance", Tags: [{ Key: "Name", Value: name }] }];
  const input = { ImageId: "ami-12345678", MinCount: 1, MaxCount: 1, InstanceType, TagSpecifications };
  return (await moto.call("ec2", "RunInstances", input)).Instances[0].InstanceId;
};
await launch("web-1", "t3.small");
await launch("web-2", "t3.small");
await launch("database", "r6i.large");
await moto.call("ec2", "StopInstances", { InstanceIds: [await launch("nightly-batch", "c6i.xlarge")] });
const trust = { Version: "2012-10-17", Statement: [{ Effect: "Allow", Action: "sts:AssumeRole", Principal: { Service: "lambda.amazonaws.com" } }] };
const { Role } = await moto.call("iam", "CreateRole", { RoleName: "orders", AssumeRolePolicyDocument: JSON.stringify(trust) });
const password = randomUUID();
const Variables = { DB_PASSWORD: password, DB_POOL_MAX: "2", DATABASE_URL: `postgres://app:${password}@orders-db:5432/orders` };
const code = { PackageType: "Image", Code: { ImageUri: "registry.test/orders:1" } };
await moto.call("lambda", "CreateFunction", { FunctionName: "orders", Role: Role.Arn, ...code, Environment: { Variables } });

const profile = `[profile demo]
region = ${region}
aws_access_key_id = ${moto.credentials.accessKeyId}
aws_secret_access_key = ${moto.credentials.secretAccessKey}
aws_session_token = ${moto.credentials.sessionToken}
`;
writeFileSync(configFile, profile, { mode: 0o600 });

console.log(`ready ${moto.url}`);
await stopping;
await Promise.all(cleanUps.map((cleanUp) => cleanUp()));
