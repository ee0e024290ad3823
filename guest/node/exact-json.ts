// JSON whose numbers keep their digits. A double would turn the id 1234567890123456789 into 1234567890123456800.

type Reviver = (key: string, value: unknown, context?: { source?: string }) => unknown;

const raw = JSON as unknown as { rawJSON(text: string): unknown; isRawJSON(value: unknown): boolean };
const { parse } = JSON;

/** A value that JSON.stringify writes as `text`. */
export const rawJson = raw.rawJSON;
export const isRawJson = raw.isRawJSON;

const keepDigits: Reviver = (_key, value, context) =>
  typeof value === "number" && `${value}` !== context!.source ? rawJson(context!.source!) : value;

const widen: Reviver = (_key, value, context) =>
  typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context!.source!) ? BigInt(context!.source!) : value;

/** For passing on: each number is written again just as it came. */
export function parseVerbatim(text: string): unknown {
  return parse(text, keepDigits);
}

/** For a script: an integer that a double cannot hold is a BigInt. */
export function parseWithBigInts(text: string): unknown {
  return /\d{16}/.test(text) ? parse(text, widen) : parse(text);
}
