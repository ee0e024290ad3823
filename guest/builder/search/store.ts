// Writes the index. The same entries in the same order give the same bytes.
import { DatabaseSync } from "node:sqlite";
import { deflateRawSync } from "node:zlib";

import { type Entry, firstSentence } from "./entry.js";
import { BLOCK_SIZE, COLUMNS, type Column, type Detail, FILLER, type Field, type Group, TOKENIZER, nameKey, words } from "./format.js";

const MAX_PROSE = 700;

const SCHEMA = `
  PRAGMA journal_mode = OFF;
  PRAGMA synchronous = OFF;
  PRAGMA cache_size = -65536;
  CREATE TABLE details (block INTEGER PRIMARY KEY, data BLOB);
  CREATE VIRTUAL TABLE words USING fts5(${COLUMNS.join()}, content='', columnsize=0, detail=column, tokenize='${TOKENIZER}');
  CREATE TABLE names (key TEXT, id INTEGER, spelling TEXT, PRIMARY KEY (key, id)) WITHOUT ROWID;
  -- Words as they are spelt, and how many entries have each.
  CREATE TABLE spellings (word TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID;
  -- One row: the groups, and by entry its group (16 bits) and how many words of its name count (8 bits).
  CREATE TABLE summary (groups TEXT, group_of BLOB, name_length BLOB);
  BEGIN;
  INSERT INTO words (words, rank) VALUES ('hashsize', 67108864);`;

// Nearly every call takes these, so they are listed last.
const PLUMBING = /^(pretty|dryRun|nextToken|marker|maxResults|maxItems|maxRecords|clientToken|_continue|allowWatchBookmarks|resourceVersion(Match)?|sendInitialEvents|shardSelector|watch|apiVersion|kind)$/i;

function rankOf([name, , optional]: Field): number {
  return optional && (PLUMBING.test(name) ? 2 : 1);
}

/** A service's name stays whole: "OpenSearch" has nothing to do with "open". */
function ownerWords(text: string): string[] {
  return [...words(text.toLowerCase()), ...text.split(/[\s/]/).map(nameKey)];
}

function columnsOf(library: string, entry: Entry, description: string): Record<Column, string[]> {
  const name = words(entry.name.replace(/(?<=.)Command$/, ""));
  const isType = entry.documentType === "type";
  return {
    name,
    pairs: [...name.slice(1).map((word, i) => name[i] + word), ...name.slice(2).map((word, i) => name[i]! + name[i + 1] + word)],
    owner: ownerWords(`${library.replace(/^@aws-sdk\/client-|\/client-node$/, "")} ${entry.owner ?? ""}`),
    summary: words(`${description} ${entry.className?.replace(/(Client|Api)$/, "") ?? ""}`),
    prose: isType ? [] : words(entry.prose.slice(0, MAX_PROSE)),
    fields: words([...entry.fields.map(([key]) => key), ...new Set(entry.related)].join(" ")),
  };
}

export class Store {
  readonly #database: DatabaseSync;
  readonly #insert;
  readonly #block: Detail[] = [];
  readonly #groups = new Map<string, number>();
  readonly #groupOf: number[] = [];
  readonly #nameLength: number[] = [];
  readonly #spellings = new Map<string, { count: number; last: number }>();

  constructor(path: string) {
    this.#database = new DatabaseSync(path);
    this.#database.exec(SCHEMA);
    this.#insert = {
      block: this.#database.prepare("INSERT INTO details VALUES (?, ?)"),
      words: this.#database.prepare(`INSERT INTO words (rowid, ${COLUMNS.join()}) VALUES (?${", ?".repeat(COLUMNS.length)})`),
      name: this.#database.prepare("INSERT OR IGNORE INTO names VALUES (?, ?, ?)"),
    };
  }

  add(library: string, entry: Entry): void {
    const id = this.#groupOf.length;
    const { documentType, category, minor, name, className, signature, returns, example, action } = entry;
    const group = JSON.stringify({ documentType, library, category, minor } satisfies Group);
    if (!this.#groups.has(group)) this.#groups.set(group, this.#groups.size);
    this.#groupOf.push(this.#groups.get(group)!);

    const description = firstSentence(entry.prose, 200);
    const fields = entry.fields.toSorted((a, b) => rankOf(a) - rankOf(b));
    this.#block.push({ name, className, description, signature, fields, returns, example, action });
    if (this.#block.length === BLOCK_SIZE) this.#writeBlock();
    for (const alias of [name, ...(entry.aliases ?? [])]) this.#insert.name.run(nameKey(alias), id, alias);

    const columns = columnsOf(library, entry, description);
    const distinct = COLUMNS.map((column) => [...new Set(columns[column])]);
    this.#insert.words.run(id, ...distinct.map((list) => list.join(" ")));
    this.#nameLength.push(Math.min(255, columns.name.filter((word) => !FILLER.has(word)).length));
    for (const list of distinct) {
      for (const word of list) {
        const seen = this.#spellings.get(word);
        if (seen === undefined) this.#spellings.set(word, { count: 1, last: id });
        else if (seen.last !== id) [seen.count, seen.last] = [seen.count + 1, id];
      }
    }
  }

  #writeBlock(): void {
    const number = Math.floor((this.#groupOf.length - 1) / BLOCK_SIZE);
    const lines = this.#block.splice(0).map((detail) => JSON.stringify(detail));
    this.#insert.block.run(number, deflateRawSync(lines.join("\n"), { level: 1 }));
  }

  /** Gives the number of entries. */
  close(): number {
    if (this.#block.length > 0) this.#writeBlock();
    const spelling = this.#database.prepare("INSERT INTO spellings VALUES (?, ?)");
    for (const word of [...this.#spellings.keys()].toSorted()) spelling.run(word, this.#spellings.get(word)!.count);
    this.#database
      .prepare("INSERT INTO summary VALUES (?, ?, ?)")
      .run(`[${[...this.#groups.keys()].join()}]`, Uint16Array.from(this.#groupOf), Uint8Array.from(this.#nameLength));
    this.#database.exec("INSERT INTO words (words) VALUES ('optimize'); COMMIT;");
    this.#database.close();
    return this.#groupOf.length;
  }
}
