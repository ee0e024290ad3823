// Marks results that are not complete.

/** An ordinary array, except for `truncated` and the server's `warnings`, which are not enumerable. */
export type Listing<Item> = Item[] & { readonly truncated?: boolean; readonly warnings?: string[] };

export function checkLimit(limit: number): void {
  if (!Number.isSafeInteger(limit) || limit < 1) {
    throw new RangeError(`limit must be a positive whole number, not ${limit}`);
  }
}

/** Tells whoever reads the run's output, since a script may never look at `truncated`. */
export function noteCut(notice: string): void {
  console.error(`[truncated] ${notice.replace(/\s+/g, " ")}`);
}

/** `notice` says what is missing, or is undefined if nothing is. */
export function listing<Item>(items: Item[], notice: string | undefined, warnings: string[] = []): Listing<Item> {
  if (notice !== undefined) noteCut(notice);
  return Object.defineProperties(items, { truncated: { value: notice !== undefined }, warnings: { value: warnings } });
}

/**
 * The warning, if any, that may mean that data is missing. Thanos passes on a failed store's error in that store's own
 * words, so every warning counts, apart from PromQL's remarks on the query itself.
 */
export function gapWarning(warnings: string[]): string | undefined {
  return warnings.find((warning) => !/^PromQL (info|warning):/.test(warning));
}
