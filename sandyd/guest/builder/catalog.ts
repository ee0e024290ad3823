// Writes the gateway's catalogue of AWS endpoints and operations, read from the installed SDK
// clients themselves. Nothing is sent anywhere.
//
//   node catalog.js NODE_MODULES_DIR OUTPUT_FILE
//
// The file is lines of words with single spaces between them. An `api` line starts each client:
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

function clientLines(client: Client, regions: string[]): string[] {
  const protocol = client.name === "s3" ? "s3" : PROTOCOLS[client.protocolId];
  if (protocol === undefined) {
    throw new Error(`client-${client.name} speaks the unknown protocol ${client.protocolId}`);
  }
  const hosts = hostLines(client, regions);
  if (hosts.length === 0 || client.operations.length === 0) {
    throw new Error(`client-${client.name} shows no endpoints or no operations`);
  }
  const prefix = IAM_PREFIXES[client.signingName] ?? client.signingName;
  const path = client.signsRawPath ? "raw" : "escaped";
  const isRest = protocol === "s3" || protocol.startsWith("rest-");
  return [
    `api ${prefix} ${client.signingName} ${protocol} ${client.target} ${path}`,
    ...hosts,
    ...(isRest
      ? routeLines(client)
      : [`operations ${client.operations.map((operation) => operation.name).join(" ")}`]),
  ];
}

const [modulesArgument, outputFile] = process.argv.slice(2);
if (modulesArgument === undefined || outputFile === undefined) {
  console.error("usage: node catalog.js NODE_MODULES_DIR OUTPUT_FILE");
  process.exit(2);
}
const modules = resolve(modulesArgument);
const require = createRequire(`${modules}/`);
const regions = loadRegions(require, modules);
const lines = readdirSync(join(modules, "@aws-sdk"))
  .filter((folder) => folder.startsWith("client-"))
  .toSorted()
  .flatMap((folder) => clientLines(loadClient(require, folder), regions));
writeFileSync(outputFile, ["sandy-catalog 1", ...lines, "end", ""].join("\n"));
