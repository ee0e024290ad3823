// When to ask again after a 429.

export const MAX_RETRIES = 3;
const FIRST_WAIT = 500;

/** Milliseconds: what Retry-After says, in seconds or as a date, or else a wait that doubles. */
export function waitBefore(retry: number, retryAfter: string | null): number {
  const text = retryAfter?.trim() ?? "";
  if (/^\d+(\.\d+)?$/.test(text)) return Math.ceil(Number(text) * 1000);
  const date = text.endsWith("GMT") ? Date.parse(text) : NaN;
  if (!Number.isNaN(date)) return Math.max(0, date - Date.now());
  // The random part keeps parallel queries from coming back together.
  return Math.round(FIRST_WAIT * 2 ** retry * (0.75 + Math.random() / 2));
}
