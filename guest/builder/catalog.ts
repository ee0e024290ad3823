// Writes the gateway's catalogue of AWS endpoints and operations, read from the installed SDK
// clients themselves, and the access table (see access.ts). Nothing is sent anywhere.
//
//   node catalog.js NODE_MODULES_DIR OUTPUT_DIR
//
// The catalogue is lines of words with single spaces between them. An `api` line starts each client:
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
import { hostLines } from "./catalog-hosts.js";
import { routeLines } from "./catalog-routes.js";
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

// The IAM prefix is the signing name, except for these.
const IAM_PREFIXES: Record<string, string> = {
  awsssoportal: "sso",
  cloudcontrolapi: "cloudformation",
  monitoring: "cloudwatch",
  tagging: "tag",
};

function iamPrefix({ signingName }: Client): string {
  return IAM_PREFIXES[signingName] ?? signingName;
}

function clientLines(client: Client, regions: string[]): string[] {
  const protocol = client.name === "s3" ? "s3" : PROTOCOLS[client.protocolId];
  if (protocol === undefined) {
    throw new Error(`client-${client.name} speaks the unknown protocol ${client.protocolId}`);
  }
  const hosts = hostLines(client, regions);
  if (hosts.length === 0 || client.operations.length === 0) {
    throw new Error(`client-${client.name} shows no endpoints or no operations`);
  }
  const path = client.signsRawPath ? "raw" : "escaped";
  const isRest = protocol === "s3" || protocol.startsWith("rest-");
  return [
    `api ${iamPrefix(client)} ${client.signingName} ${protocol} ${client.target} ${path}`,
    ...hosts,
    ...(isRest
      ? routeLines(client)
      : [`operations ${client.operations.map((operation) => operation.name).join(" ")}`]),
  ];
}

const [modulesArgument, output] = process.argv.slice(2);
if (modulesArgument === undefined || output === undefined) {
  console.error("usage: node catalog.js NODE_MODULES_DIR OUTPUT_DIR");
  process.exit(2);
}
const modules = resolve(modulesArgument);
const require = createRequire(`${modules}/`);
const regions = loadRegions(require, modules);
const clients = readdirSync(join(modules, "@aws-sdk"))
  .filter((folder) => folder.startsWith("client-"))
  .toSorted()
  .map((folder) => loadClient(require, folder));

const lines = clients.flatMap((client) => clientLines(client, regions));
writeFileSync(join(output, "aws-catalog"), ["sandy-catalog 1", ...lines, "end", ""].join("\n"));

const access = new AccessTable(modules);
for (const client of clients) access.add(iamPrefix(client), client);
writeFileSync(join(output, "aws-access"), access.text());

// So that the search index names actions as the access table does.
const services = clients.map((client) => [`@aws-sdk/client-${client.name}`, iamPrefix(client)]);
writeFileSync(join(output, "aws-services.json"), JSON.stringify(Object.fromEntries(services)));
