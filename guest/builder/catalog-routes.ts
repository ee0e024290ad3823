// Describes how each operation of a REST client appears on the wire.
//
// In a path, * is any one segment and ** is one or more. A term is !KEY or !KEY=VALUE for a required
// query key, ?KEY for an optional one (?* for any), or ^NAME for a required header.

import type { Client, Member, Operation } from "./catalog-sdk.js";

function memberTerms({ required, traits }: Member): string[] {
  if (traits.httpQuery !== undefined) return [(required ? "!" : "?") + traits.httpQuery];
  if (traits.httpQueryParams !== undefined) return ["?*"];
  if (traits.httpHeader !== undefined && required) return [`^${traits.httpHeader.toLowerCase()}`];
  return [];
}

/** Whether the operation goes to a host that the catalogue leaves out. */
function isElsewhere({ name, hostPrefix }: Operation): boolean {
  return hostPrefix.includes("{") || name === "ListDirectoryBuckets";
}

/** Gives METHOD PATH TERM..., or nothing if the operation cannot be reached. */
export function routeOf(client: Client, operation: Operation): string[] {
  if (isElsewhere(operation)) return [];
  if (operation.http === undefined) {
    throw new Error(`${operation.name} of client-${client.name} has no HTTP binding`);
  }
  const [method, uri] = operation.http;
  const [template = "", query = ""] = uri.split("?");
  const members = operation.members();
  // S3's bucket is placed by its endpoint rules, so its templates leave it out.
  const inBucket = client.name === "s3" && members.some(({ name }) => name === "Bucket");
  const path = template.replaceAll(/\{[^}]*\+\}/g, "**").replaceAll(/\{[^}]*\}/g, "*");
  // S3 ignores x-id, so it tells nothing about what a request will do.
  const literals = query.split("&").filter((term) => term !== "" && !term.startsWith("x-id="));
  const terms = [...literals.map((term) => `!${term}`), ...members.flatMap(memberTerms)];
  return [method, (inBucket ? "/*" : "") + path, ...terms];
}
