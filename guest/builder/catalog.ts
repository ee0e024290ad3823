// Writes the gateway's catalogue of AWS endpoints and operations, and the access table (see access.ts). It reads
// the installed SDK clients themselves, and the extract of botocore's models. Nothing is sent anywhere.
//
//   node catalog.js NODE_MODULES_DIR BOTOCORE_EXTRACT OUTPUT_DIR
//
// The catalogue is lines of words with single spaces between them. An `api` line starts each API, once for each of
// its signing names, protocols and targets:
//
//   sandy-catalog 1
//   api IAM_PREFIX SIGNING_NAME PROTOCOL TARGET raw|escaped    (how the path is signed)
//   host PATTERN REGION                                        (see catalog-hosts.ts)
//   operations NAME...                                         (RPC protocols)
//   route NAME METHOD PATH TERM...                             (REST; see catalog-routes.ts)
//   end

import { readdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";

import { AccessTable } from "./access.js";
import { type Api, type ApiOperation, iamPrefix, mergeApis } from "./catalog-api.js";
import { readBotocore } from "./catalog-botocore.js";
import { hostPatterns } from "./catalog-hosts.js";
import { routeOf } from "./catalog-routes.js";
import { type Client, loadClient, loadRegions } from "./catalog-sdk.js";

const PROTOCOLS: Record<string, string> = {
  "aws.protocols#awsQuery": "query",
  "aws.protocols#ec2Query": "ec2",
  "aws.protocols#awsJson1_0": "json",
  "aws.protocols#awsJson1_1": "json",
  "smithy.protocols#rpcv2Cbor": "cbor",
  "aws.protocols#restJson1": "rest-json",
  "aws.protocols#restXml": "rest-xml",
};

const isRest = (protocol: string) => protocol === "s3" || protocol.startsWith("rest-");

function apiOf(client: Client, regions: string[]): Api {
  const protocol = client.name === "s3" ? "s3" : PROTOCOLS[client.protocolId];
  if (protocol === undefined) {
    throw new Error(`client-${client.name} speaks the unknown protocol ${client.protocolId}`);
  }
  const hosts = hostPatterns(client, regions);
  if (hosts.size === 0 || client.operations.length === 0) {
    throw new Error(`client-${client.name} shows no endpoints or no operations`);
  }
  return {
    id: client.serviceId.replaceAll(" ", "-").toLowerCase(),
    signingNames: new Set([client.signingName]),
    protocols: new Set([protocol]),
    targets: new Set([client.target]),
    signsRawPath: client.signsRawPath,
    hosts,
    operations: client.operations.map((operation) => ({
      name: operation.name,
      route: isRest(protocol) ? routeOf(client, operation) : [],
      replyFields: operation.replyFields(),
      unsigned: false, // The schemas do not say. The extract does.
    })),
  };
}

/** Timestream tells its clients at run time which of its cells to call. */
function discoveredHosts(pattern: string): string[] {
  if (!/^(query|ingest)\.timestream\./.test(pattern)) return [];
  return Array.from({ length: 9 }, (_, i) => pattern.replace(".", `-cell${i + 1}.`));
}

/** Spells a route in one way, so that the same route from two SDKs gives one line. */
function routeLine({ name, route: [method, path = "", ...terms] }: ApiOperation): string {
  return ["route", name, method, path.replace(/(?<=.)\/$/, ""), ...terms.toSorted()].join(" ");
}

function apiLines(api: Api): string[] {
  const hosts = [...api.hosts].flatMap(([pattern, region]) =>
    [pattern, ...discoveredHosts(pattern)].map((host) => `host ${host} ${region}`),
  );
  const routes = new Set(api.operations.filter(({ route }) => route.length > 0).map(routeLine));
  const names = new Set(api.operations.map(({ name }) => name));
  return [...api.signingNames].flatMap((signingName) =>
    [...api.protocols].flatMap((protocol) =>
      (protocol === "json" || protocol === "cbor" ? [...api.targets] : ["-"]).flatMap((target) => [
        `api ${iamPrefix(api)} ${signingName} ${protocol} ${target} ${api.signsRawPath ? "raw" : "escaped"}`,
        ...hosts,
        ...(isRest(protocol) ? routes : [["operations", ...names].join(" ")]),
      ]),
    ),
  );
}

const [modulesArgument, extract, output] = process.argv.slice(2);
if (modulesArgument === undefined || extract === undefined || output === undefined) {
  console.error("usage: node catalog.js NODE_MODULES_DIR BOTOCORE_EXTRACT OUTPUT_DIR");
  process.exit(2);
}
const modules = resolve(modulesArgument);
const require = createRequire(`${modules}/`);
const regions = loadRegions(require, modules);
const clients = new Map(
  readdirSync(join(modules, "@aws-sdk"))
    .filter((folder) => folder.startsWith("client-"))
    .toSorted()
    .map((folder) => [`@aws-sdk/${folder}`, apiOf(loadClient(require, folder), regions)]),
);
const apis = mergeApis([...clients.values(), ...readBotocore(extract)]);

writeFileSync(join(output, "aws-catalog"), ["sandy-catalog 1", ...apis.flatMap(apiLines), "end", ""].join("\n"));

const access = new AccessTable(modules);
for (const api of apis) access.add(iamPrefix(api), api.operations);
writeFileSync(join(output, "aws-access"), access.text());

// So that the search index names actions as the access table does.
const services = [...clients].map(([library, api]) => [library, iamPrefix(api)]);
writeFileSync(join(output, "aws-services.json"), JSON.stringify(Object.fromEntries(services)));
