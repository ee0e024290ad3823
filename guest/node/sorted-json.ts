// The form in which arguments and tools' definitions are hashed.
import { isRawJson, parseVerbatim, rawJson } from "./exact-json.js";

function write(value: unknown): string {
  if (typeof value !== "object" || value === null || isRawJson(value)) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(write).join(",")}]`;
  const members = Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1));
  return `{${members.map(([key, member]) => `${JSON.stringify(key)}:${write(member)}`).join(",")}}`;
}

/**
 * Compact JSON, with every object's keys sorted. It is written by hand because an object would put integer-like keys
 * first.
 */
export function sortedJson(value: object): string {
  return write(parseVerbatim(JSON.stringify(value, (_key, item: unknown) => (typeof item === "bigint" ? rawJson(`${item}`) : item))));
}
