// Puts serialised AWS requests through the gateway's own naming code, with the image's catalogue.
import assert from "node:assert/strict";
import { join } from "node:path";
import { BUILD, IMAGES } from "./paths.mjs";
import { run } from "./process.mjs";

/** The keys that the requests must be signed with. */
export const KEYS = { accessKeyId: "AKIANAMING0000000001", secretAccessKey: "naming" };

// Signing names that are not the service's IAM prefix.
const PREFIXES = {
  AWSMobileHubService: "mobilehub",
  IoTSecuredTunneling: "iot",
  awsssooidc: "sso-oauth",
  awsssoportal: "sso",
  cloudcontrolapi: "cloudformation",
  "iot-jobs-data": "iotjobsdata",
  iotdata: "iot",
  ioteventsdata: "iotevents",
  monitoring: "cloudwatch",
  "mturk-requester": "mechanicalturk",
  tagging: "tag",
};

export const iamPrefix = (signingName) => PREFIXES[signingName] ?? signingName.replace(/^(partnercentral)-.*/, "$1");

/** Gives each request, which has a `wire` in hexadecimal, the action that it is `named`, and the gateway's `refusal`. Either may be "". */
export async function nameRequests(requests) {
  const args = [join(IMAGES, "current/aws-catalog"), KEYS.accessKeyId, KEYS.secretAccessKey];
  const input = requests.map(({ wire }) => `${wire}\n`).join("");
  const { code, stdout, stderr } = await run(join(BUILD, "test-bin/name-requests"), args, { input });
  assert.equal(code, 0, stderr);
  const verdicts = stdout.split("\n");
  for (const [index, request] of requests.entries()) {
    const [named, refusal] = verdicts[index].split("\t");
    Object.assign(request, { named: named.endsWith(":") ? "" : named, refusal });
  }
}
