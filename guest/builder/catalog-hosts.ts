// Finds a client's host names by running its endpoint rules over every region and variant.
//
// In a pattern, a whole label may be {region}, and the first may be {account} or {bucket}. No other
// part of a name is ever left open, so a name that a customer chooses (a load balancer, a database,
// an API Gateway stage) matches nothing. The line's last word is the region to sign for: a name,
// {region} for the one in the host, or * for any.

import { addHost } from "./catalog-api.js";
import type { Client, EndpointParameters } from "./catalog-sdk.js";

const ACCOUNT = "111122223333";
const BUCKET = "probe";
const REGION = /^[a-z]{2,4}(-[a-z]+)+-\d+$/;

const VARIANTS = [false, true].flatMap((UseFIPS) =>
  [false, true].map((UseDualStack) => ({ UseFIPS, UseDualStack })),
);

// Inputs that lead some clients to further hosts.
const PROBES: Record<string, (region: string) => EndpointParameters[]> = {
  dynamodb: () => [{ AccountId: ACCOUNT, AccountIdEndpointMode: "preferred" }],
  // A channel's or a queue's id is the first label of its host, like a bucket's name.
  kinesis: (region) => [
    { StreamARN: `arn:aws:kinesis:${region}:${ACCOUNT}:stream/probe` },
    { ChannelARN: `arn:aws:kinesis:${region}:${ACCOUNT}:channel/${BUCKET}` },
    { QueueARN: `arn:aws:kinesis:${region}:${ACCOUNT}:queue/${BUCKET}` },
  ],
  s3: (region) => [
    { Bucket: BUCKET },
    { Bucket: BUCKET, Accelerate: true },
    { Bucket: `arn:aws:s3:${region}:${ACCOUNT}:accesspoint/${BUCKET}` },
  ],
  "s3-control": () => [{ AccountId: ACCOUNT }],
  s3tables: (region) => [{ TableResourceArn: `arn:aws:s3tables:${region}:${ACCOUNT}:bucket/b/table/t` }],
  sts: () => [{ UseGlobalEndpoint: true }],
};

// Hosts that take a signature for the bucket's region, whichever that is.
const ANY_REGION = /^(\{bucket\}\.)?s3(-accelerate(\.dualstack)?)?\.amazonaws\.com$/;

function toPattern(host: string): string {
  const [first = "", ...rest] = host.split(".");
  const isBucket = first === BUCKET || first === `${BUCKET}-${ACCOUNT}`;
  return [
    isBucket ? "{bucket}" : first === ACCOUNT ? "{account}" : first,
    ...rest.map((label) => (REGION.test(label) ? "{region}" : label)),
  ].join(".");
}

/** The host and the signing region, unless the rules refuse or ask for another kind of signature. */
function resolveHost(client: Client, parameters: EndpointParameters, region: string) {
  let endpoint;
  try {
    endpoint = client.resolveEndpoint({ ...parameters, Region: region });
  } catch (error) {
    if (error instanceof Error && error.name === "EndpointError") return undefined;
    throw error;
  }
  const scheme = endpoint.properties?.authSchemes?.[0] ?? { name: "sigv4" };
  const signingRegion = scheme.signingRegion ?? region;
  const usable =
    scheme.name === "sigv4" &&
    (scheme.signingName ?? client.signingName) === client.signingName &&
    REGION.test(signingRegion);
  return usable ? { host: endpoint.url.hostname, signingRegion } : undefined;
}

/** The distinct ways in which the client's operations choose a host. */
function hostChoices(client: Client) {
  const choices = client.operations
    .filter(({ hostPrefix }) => !hostPrefix.includes("{"))
    .map(({ hostPrefix, endpointParameters }) => ({ hostPrefix, endpointParameters }));
  return new Map(choices.map((choice) => [JSON.stringify(choice), choice])).values();
}

/** Each pattern, with the region to sign for. */
export function hostPatterns(client: Client, regions: string[]): Map<string, string> {
  const patterns = new Map<string, string>();
  const add = (host: string, signingRegion: string) => {
    const pattern = toPattern(host);
    const region = host.includes(`.${signingRegion}.`) ? "{region}" : signingRegion;
    addHost(patterns, pattern, ANY_REGION.test(pattern) ? "*" : region);
  };
  for (const { hostPrefix, endpointParameters } of hostChoices(client)) {
    for (const region of regions) {
      const probes = [{}, ...(PROBES[client.name]?.(region) ?? [])];
      for (const input of probes.flatMap((probe) => VARIANTS.map((one) => ({ ...probe, ...one })))) {
        const found = resolveHost(client, { ...endpointParameters, ...input }, region);
        if (found !== undefined) add(hostPrefix + found.host, found.signingRegion);
      }
    }
  }
  return patterns;
}
