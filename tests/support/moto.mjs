import { MOTO, imagePackage } from "./paths.mjs";
import { start, waitFor } from "./process.mjs";

const ALLOW_ALL = { Effect: "Allow", Action: "*", Resource: "*" };
const policy = (statement) => JSON.stringify({ Version: "2012-10-17", Statement: [statement] });

/**
 * A moto server, which by default checks signatures and IAM. `credentials` are an administrator's temporary keys, and
 * `call("ec2", "RunInstances", input)` uses them directly, without Sandy.
 */
export async function startMoto(scope, region = "us-west-2", { checked = true } = {}) {
  // moto lets this many calls through unchecked: the three that make the keys.
  const env = { PATH: process.env.PATH, INITIAL_NO_AUTH_ACTION_COUNT: checked ? "3" : "inf", AWS_EC2_METADATA_DISABLED: "true" };
  const server = start(MOTO, ["-H", "127.0.0.1", "-p", "0"], { env });
  scope.after(() => server.stop());
  const [url] = await waitFor("moto to listen", () => {
    if (server.ended) throw new Error(`moto exited: ${server.stderr}`);
    return server.stderr.match(/http:\/\/127\.0\.0\.1:\d+/);
  });

  const moto = { url, server, credentials: { accessKeyId: "unchecked", secretAccessKey: "unchecked" } };
  moto.call = async (service, operation, input = {}, config = {}) => {
    const sdk = imagePackage(`@aws-sdk/client-${service}`);
    const Client = Object.values(sdk).find((value) => Object.getPrototypeOf(value) === sdk["__Client"]);
    const credentials = { ...moto.credentials };
    const client = new Client({ endpoint: url, region, credentials, forcePathStyle: true, ...config });
    return await client.send(new sdk[`${operation}Command`](input));
  };

  const trust = policy({ Effect: "Allow", Action: "sts:AssumeRole", Principal: { AWS: "*" } });
  const role = { RoleName: "admin" };
  const { Role } = await moto.call("iam", "CreateRole", { ...role, AssumeRolePolicyDocument: trust });
  await moto.call("iam", "PutRolePolicy", { ...role, PolicyName: "all", PolicyDocument: policy(ALLOW_ALL) });
  const { Credentials } = await moto.call("sts", "AssumeRole", { RoleArn: Role.Arn, RoleSessionName: "test" });
  moto.credentials = {
    accessKeyId: Credentials.AccessKeyId,
    secretAccessKey: Credentials.SecretAccessKey,
    sessionToken: Credentials.SessionToken,
  };
  return moto;
}
