// One AWS API, in the form that the JavaScript clients and the extract of botocore's models are both turned into.

/** A string or blob, at any depth of a reply. */
export interface ReplyField {
  name: string;
  sensitive: boolean;
}

export interface ApiOperation {
  name: string;
  /** METHOD PATH TERM... (see catalog-routes.ts). Empty in an RPC protocol, or if the operation cannot be reached. */
  route: string[];
  replyFields: ReplyField[];
  unsigned: boolean;
}

export interface Api {
  /** AWS's service id, in lower case and with hyphens. */
  id: string;
  signingNames: Set<string>;
  protocols: Set<string>;
  /** The service's name in X-Amz-Target and in CBOR paths. The SDKs disagree on a few. */
  targets: Set<string>;
  signsRawPath: boolean;
  /** Each pattern, with the region to sign for (see catalog-hosts.ts). */
  hosts: Map<string, string>;
  /** An operation appears once for each version that describes it. */
  operations: ApiOperation[];
}

// The IAM prefix is the signing name, except for these.
const IAM_PREFIXES: Record<string, string> = {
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
  "partnercentral-account": "partnercentral",
  "partnercentral-benefits": "partnercentral",
  "partnercentral-channel": "partnercentral",
  "partnercentral-selling": "partnercentral",
  tagging: "tag",
};

/** Follows the newest signing name. Old IoT clients, for example, sign as execute-api. */
export function iamPrefix({ signingNames: [newest = ""] }: Api): string {
  return IAM_PREFIXES[newest] ?? newest;
}

/** A host that is signed for in two ways takes any region. */
export function addHost(hosts: Map<string, string>, pattern: string, region: string): void {
  hosts.set(pattern, (hosts.get(pattern) ?? region) === region ? region : "*");
}

/** Joins the descriptions of each API. They come newest first. */
export function mergeApis(descriptions: Api[]): Api[] {
  return [...Map.groupBy(descriptions, ({ id }) => id).values()].map((versions) => {
    const hosts = new Map<string, string>();
    for (const version of versions) for (const [pattern, region] of version.hosts) addHost(hosts, pattern, region);
    return {
      ...versions[0]!,
      signingNames: new Set(versions.flatMap(({ signingNames }) => [...signingNames])),
      protocols: new Set(versions.flatMap(({ protocols }) => [...protocols])),
      targets: new Set(versions.flatMap(({ targets }) => [...targets])),
      hosts,
      operations: versions.flatMap(({ operations }) => operations),
    };
  });
}
