// Times are bigint nanoseconds here: a double would round them to hundreds.

/**
 * A Date; seconds since the epoch; an ISO 8601 time; an age such as "15m" (s, m, h, d or w); or an
 * entry's `timestampNanos`.
 */
export type Time = Date | number | string;

export interface TimeOptions {
  start?: Time;
  /** Default now. Entries at exactly this time are left out. */
  end?: Time;
  /** Without `start`, how long before `end` to begin. Default "1h". */
  since?: string;
}

const MILLISECOND = 1_000_000n;
const SECOND = 1000n * MILLISECOND;
const UNIT_SECONDS: Record<string, bigint> = { s: 1n, m: 60n, h: 3600n, d: 86_400n, w: 604_800n };

function parseDuration(text: string): bigint | undefined {
  const [, count, unit] = /^(\d+)([smhdw])$/.exec(text) ?? [];
  return count === undefined ? undefined : BigInt(count) * UNIT_SECONDS[unit!]! * SECOND;
}

const fractionNanos = (digits = "") => BigInt(digits.padEnd(9, "0").slice(0, 9));

function parseTime(name: string, time: Time, now: bigint): bigint {
  const text = time instanceof Date ? (time.toJSON() ?? "Invalid Date") : String(time);
  const age = parseDuration(text);
  if (age !== undefined) return now - age;

  const [, seconds, fraction] = /^(\d{1,10})(?:\.(\d+))?$/.exec(text) ?? [];
  if (seconds !== undefined) return BigInt(seconds) * SECOND + fractionNanos(fraction);
  // Lengths between these two are most likely milliseconds, which would quietly select nothing.
  if (/^\d{18,19}$/.test(text)) return BigInt(text);

  const whole = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text.replace(/\.\d+/, "")) : NaN;
  if (!Number.isNaN(whole)) return BigInt(whole) * MILLISECOND + fractionNanos(/\.(\d+)/.exec(text)?.[1]);
  throw new RangeError(
    `${name} must be a Date, seconds since the epoch, an ISO time or an age such as "15m", not ${JSON.stringify(text)}`,
  );
}

/** Loki reads up to ten digits as seconds, so the digits are padded. */
const format = (nanos: bigint) => String(nanos < 0n ? 0n : nanos).padStart(19, "0");

/** The `start` and `end` parameters of a request. */
export function timeRange({ start, end, since = "1h" }: TimeOptions): { start: string; end: string } {
  const now = BigInt(Date.now()) * MILLISECOND;
  const length = parseDuration(since);
  if (length === undefined) {
    throw new RangeError(`since must be a number and s, m, h, d or w, such as "15m", not ${JSON.stringify(since)}`);
  }
  const last = end === undefined ? now : parseTime("end", end, now);
  return { start: format(start === undefined ? last - length : parseTime("start", start, now)), end: format(last) };
}

export function toDate(nanos: string): Date {
  return new Date(Number(BigInt(nanos) / MILLISECOND));
}
