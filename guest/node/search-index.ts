// Reads the index that the image's builder wrote (builder/search/store.ts).
import { DatabaseSync } from "node:sqlite";
import { inflateRawSync } from "node:zlib";
import { BLOCK_SIZE, type Column, type Detail, type Group } from "../builder/search/format.js";

const MAX_TYPO_LENGTH = 64;

/** An FTS5 query for all of these words. Quoted, each is text and never syntax. */
export function allOf(words: readonly string[]): string {
  return `(${words.map((word) => `"${word.replaceAll('"', '""')}"`).join(" AND ")})`;
}

/** Every text that is one deletion, insertion, change or swap away. */
function edits(word: string): string[] {
  if (word.length > MAX_TYPO_LENGTH) return [];
  const found = new Set<string>();
  for (let i = 0; i <= word.length; i++) {
    const [before, after] = [word.slice(0, i), word.slice(i)];
    found.add(before + after.slice(1)).add(before + after.charAt(1) + after.charAt(0) + after.slice(2));
    for (const letter of "abcdefghijklmnopqrstuvwxyz") found.add(before + letter + after).add(before + letter + after.slice(1));
  }
  found.delete(word);
  return [...found];
}

export type Name = { id: number; spelling: string };

export class Index {
  readonly groups: Group[];
  /** By entry, its place in `groups`. */
  readonly groupOf: Uint16Array;
  /** By entry, how many words of its name are not filler. */
  readonly nameLength: Uint8Array;
  readonly #select;

  constructor(path: string) {
    const database = new DatabaseSync(path, { readOnly: true });
    const summary = database.prepare("SELECT * FROM summary").get()!;
    this.groups = JSON.parse(summary.groups as string);
    this.groupOf = new Uint16Array((summary.group_of as Uint8Array).slice().buffer);
    this.nameLength = summary.name_length as Uint8Array;
    const among = "IN (SELECT value FROM json_each(?))";
    // Ids come as one JSON array: a row for each would cost several times as much.
    this.#select = {
      having: database.prepare("SELECT json_group_array(rowid) AS ids FROM words WHERE words MATCH ?"),
      named: database.prepare(`SELECT id, spelling FROM names WHERE key ${among}`),
      spelt: database.prepare(`SELECT word, count FROM spellings WHERE word ${among} ORDER BY count DESC, word`),
      block: database.prepare("SELECT data FROM details WHERE block = ?"),
    };
  }

  get size(): number {
    return this.groupOf.length;
  }

  group(id: number): Group {
    return this.groups[this.groupOf[id]!]!;
  }

  /** The entries that have all of these words, in any inflection, in one column. */
  having(column: Column, words: readonly string[]): number[] {
    return JSON.parse(this.#select.having.get(`${column}: ${allOf(words)}`)!.ids as string);
  }

  named(key: string): Name[] {
    return this.#named([key]);
  }

  nearlyNamed(key: string): Name[] {
    return this.#named(edits(key));
  }

  /** How many entries have the word, spelt just so. */
  frequency(word: string): number {
    return this.#spelt([word])[0]?.count ?? 0;
  }

  /** The words that are one typo away, commonest first. */
  neighbours(word: string): { word: string; count: number }[] {
    return this.#spelt(edits(word));
  }

  detail(id: number): Detail {
    const data = this.#select.block.get(Math.floor(id / BLOCK_SIZE))!.data as Uint8Array;
    return JSON.parse(inflateRawSync(data).toString().split("\n")[id % BLOCK_SIZE]!);
  }

  #named(keys: string[]): Name[] {
    return this.#select.named.all(JSON.stringify(keys)) as Name[];
  }

  #spelt(words: string[]) {
    return this.#select.spelt.all(JSON.stringify(words)) as { word: string; count: number }[];
  }
}
