// Marks results that a limit cut.

/** An ordinary array, except for `truncated`, which is not enumerable. */
export type Listing<Item> = Item[] & { readonly truncated?: boolean };

export function checkLimit(limit: number): void {
  if (!Number.isSafeInteger(limit) || limit < 1) {
    throw new RangeError(`limit must be a positive whole number, not ${limit}`);
  }
}

/** Tells whoever reads the run's output, since a script may never look at `truncated`. */
export function noteCut(notice: string): void {
  console.error(`[truncated] ${notice.replace(/\s+/g, " ")}`);
}

/** `notice` says what was cut, or is undefined if nothing was. */
export function listing<Item>(items: Item[], notice: string | undefined): Listing<Item> {
  if (notice !== undefined) noteCut(notice);
  return Object.defineProperty(items, "truncated", { value: notice !== undefined });
}

/** The warning, if any, with which a server says that it applied a limit. */
export function cutWarning(warnings: string[]): string | undefined {
  return warnings.find((warning) => /truncated|partial results/i.test(warning));
}
