// All that the catalogue reads from the AWS SDK's internals, turned into plain values.

import { join } from "node:path";

import type { ReplyField } from "./catalog-api.js";

export type EndpointParameters = Record<string, unknown>;

export interface ResolvedEndpoint {
  url: URL;
  properties?: { authSchemes?: { name: string; signingName?: string; signingRegion?: string }[] };
}

export interface Member {
  name: string;
  required: boolean;
  traits: { httpQuery?: string; httpQueryParams?: unknown; httpHeader?: string };
}

export interface Operation {
  name: string;
  http: [method: string, uri: string] | undefined;
  hostPrefix: string;
  /** What the operation always passes to the endpoint rules. */
  endpointParameters: EndpointParameters;
  members(): Member[];
  replyFields(): ReplyField[];
}

export interface Client {
  /** As in `@aws-sdk/client-NAME`. */
  name: string;
  /** AWS's name for the service, which all its SDKs share. */
  serviceId: string;
  protocolId: string;
  target: string;
  signingName: string;
  signsRawPath: boolean;
  operations: Operation[];
  /** Throws if the rules have no endpoint for these parameters. */
  resolveEndpoint(parameters: EndpointParameters): ResolvedEndpoint;
}

type ClientClass = new (options: object) => {
  config: {
    serviceId: string;
    protocol: { getShapeId(): string };
    protocolSettings: { serviceTarget: string };
    defaultSigningName: string;
    signingEscapePath?: boolean;
    endpointProvider(parameters: EndpointParameters): ResolvedEndpoint;
  };
};

interface CommandClass {
  getEndpointParameterInstructions(): Record<string, { type: string; value?: unknown }>;
}

interface Schema {
  getSchema(): unknown;
  getMergedTraits(): Member["traits"] & { sensitive?: unknown };
  getValueSchema(): Schema;
  structIterator(): Iterable<[string, Schema]>;
  isBlobSchema(): boolean;
  isListSchema(): boolean;
  isMapSchema(): boolean;
  isStringSchema(): boolean;
  isStructSchema(): boolean;
}

interface SchemaLibrary {
  NormalizedSchema: { of(schema: unknown): Schema };
}

type OperationTraits = { http?: [string, string]; endpoint?: [string] } | number;
type OperationSchema = [
  kind: 9,
  space: string,
  name: string,
  traits: OperationTraits,
  input: () => unknown,
  output: () => unknown,
];

// In a structure's schema, the required members come first and this element counts them.
const REQUIRED_COUNT = 6;

function isOperationSchema(value: unknown): value is OperationSchema {
  return Array.isArray(value) && value[0] === 9;
}

function readMembers(library: SchemaLibrary, input: unknown): Member[] {
  if (!Array.isArray(input)) return [];
  const requiredCount: number = input[REQUIRED_COUNT] ?? 0;
  return [...library.NormalizedSchema.of(input).structIterator()].map(([name, schema], index) => ({
    name,
    required: index < requiredCount,
    traits: schema.getMergedTraits(),
  }));
}

function* readFields(schema: Schema, name: string, seen: Set<unknown>): Generator<ReplyField> {
  if (schema.isListSchema() || schema.isMapSchema()) {
    yield* readFields(schema.getValueSchema(), name, seen);
  } else if (schema.isStringSchema() || schema.isBlobSchema()) {
    yield { name, sensitive: Boolean(schema.getMergedTraits().sensitive) };
  } else if (schema.isStructSchema() && !seen.has(schema.getSchema())) {
    seen.add(schema.getSchema());
    for (const [member, inner] of schema.structIterator()) yield* readFields(inner, member, seen);
  }
}

function readOperation(
  library: SchemaLibrary,
  exports: Record<string, unknown>,
  [, , name, traits, input, output]: OperationSchema,
): Operation {
  const command = exports[`${name}Command`] as CommandClass;
  const fixed = Object.entries(command.getEndpointParameterInstructions())
    .filter(([, instruction]) => instruction.type === "staticContextParams")
    .map(([key, instruction]) => [key, instruction.value]);
  const { http, endpoint } = typeof traits === "object" ? traits : {};
  return {
    name,
    http,
    hostPrefix: endpoint?.[0] ?? "",
    endpointParameters: Object.fromEntries(fixed),
    members: () => readMembers(library, input()),
    replyFields: () => [...readFields(library.NormalizedSchema.of(output()), "", new Set())],
  };
}

export function loadClient(require: NodeJS.Require, folder: string): Client {
  const library: SchemaLibrary = require("@smithy/core/schema");
  const exports: Record<string, unknown> = require(`@aws-sdk/${folder}`);
  const clientClass = Object.values(exports).find(
    (value) => typeof value === "function" && Object.getPrototypeOf(value) === exports["__Client"],
  ) as ClientClass | undefined;
  if (clientClass === undefined) throw new Error(`${folder} exports no client`);
  const { config } = new clientClass({ region: "us-east-1" });
  return {
    name: folder.slice("client-".length),
    serviceId: config.serviceId,
    protocolId: config.protocol.getShapeId(),
    target: config.protocolSettings.serviceTarget,
    signingName: config.defaultSigningName,
    signsRawPath: config.signingEscapePath === false,
    operations: Object.values(exports)
      .filter(isOperationSchema)
      .map((schema) => readOperation(library, exports, schema)),
    resolveEndpoint: (parameters) => config.endpointProvider(parameters),
  };
}

/**
 * Every region, with pseudo-regions such as "aws-global". The air-gapped partitions are left out:
 * on the internet, nothing says that their domains belong to AWS.
 */
export function loadRegions(require: NodeJS.Require, modules: string): string[] {
  // The package exports no list of them.
  const file = "@aws-sdk/core/dist-es/submodules/client/util-endpoints/lib/aws/partitions.js";
  const partitions: { id: string; regions: object }[] =
    require(join(modules, file)).partitionsInfo.partitions;
  return partitions
    .filter((partition) => !partition.id.startsWith("aws-iso"))
    .flatMap((partition) => Object.keys(partition.regions));
}
