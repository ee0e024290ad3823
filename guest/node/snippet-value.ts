// A snippet's returned value, as text.
import { inspect, types } from "node:util";
import { rawJson } from "./exact-json.js";

const INSPECT_OPTIONS = { depth: null, maxArrayLength: null, maxStringLength: null };

/** JSON.stringify would turn the others into {} or null, or leave them out, and say nothing. */
function hasJsonForm(value: unknown): boolean {
  if (typeof value === "number") return Number.isFinite(value);
  if (typeof value !== "object" || value === null) return typeof value !== "function" && typeof value !== "symbol";
  return Array.isArray(value) || (Object.prototype.toString.call(value) === "[object Object]" && !types.isNativeError(value));
}

/** A string as it is; or JSON, where that loses nothing; or else as Node prints it. */
export function describeValue(value: unknown): string {
  if (typeof value === "string") return value;
  try {
    return JSON.stringify(value, (_key, member: unknown) => {
      if (!hasJsonForm(member)) throw new TypeError("it has no JSON form");
      return typeof member === "bigint" ? rawJson(`${member}`) : member;
    });
  } catch {
    return inspect(value, INSPECT_OPTIONS);
  }
}
