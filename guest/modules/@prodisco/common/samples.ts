export type Labels = Record<string, string>;

/** Seconds since the epoch, and a number as Go prints it. */
export type RawSample = [time: number, value: string];

/** Go prints infinities as "+Inf" and "-Inf". */
export function parseValue(text: string): number {
  return Number(text.replace(/Inf$/, "Infinity"));
}
