// What the index's writer and the searcher must agree on. Sandboxes get this file too.

export const TOKENIZER = "porter unicode61";

/** The parts of an entry in which a word can appear. `pairs` has adjacent words of the name, concatenated. */
export const COLUMNS = ["name", "pairs", "owner", "summary", "prose", "fields"] as const;
export type Column = (typeof COLUMNS)[number];

export type Field = [name: string, type: string, optional: 0 | 1, description: string];

/** Details are stored in blocks of this many, as deflated lines of JSON. */
export const BLOCK_SIZE = 8;

/** All that a hit can show. */
export interface Detail {
  name: string;
  className?: string;
  description: string;
  signature: string;
  /** Required ones first. */
  fields: Field[];
  returns?: string;
  example: string;
  action?: string;
}

/** Entries that filters and ranking treat alike. */
export interface Group {
  documentType: "method" | "function" | "type";
  library: string;
  category: string;
  /** Deprecated, a preview, or plumbing. */
  minor: boolean;
}

/** Words of a name that say nothing of its subject. */
export const FILLER = new Set(
  "all by command describe for get list namespaced namespaces of read v1 v2".split(" "),
);

const WORD = /\p{Lu}{2,}s(?!\p{Ll})|\p{Lu}+(?!\p{Ll})\p{N}*|[\p{L}\p{N}][\p{Ll}\p{Lm}\p{Lo}\p{N}]*/gu;
// The same for ASCII, at a fraction of the cost.
const ASCII_WORD = /[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Za-z\d][a-z\d]*/g;

/** Lower-case words: "ListWebACLs" gives list, web and acls. They hold only letters and digits. */
export function words(text: string): string[] {
  const found = /[^ -~]/.test(text) ? text.normalize("NFKD").replace(/\p{M}/gu, "").match(WORD) : text.match(ASCII_WORD);
  return (found ?? []).map((word) => word.toLowerCase());
}

/** A name without its case and punctuation, by which it is looked up. */
export function nameKey(name: string): string {
  return words(name).join("");
}
