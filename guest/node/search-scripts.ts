// Finds the user's cached scripts, by the words of their names, descriptions and code.
import { DatabaseSync } from "node:sqlite";
import { TOKENIZER, nameKey, words } from "../builder/search/format.js";
import type { CachedScript } from "./messages.js";
import { allOf } from "./search-index.js";
import { keywords } from "./search-terms.js";
import { READ_VERBS } from "./search-vocabulary.js";

const MAX_API_CLASSES = 8;

/** The clients and commands that a script uses. */
export function apiClasses({ code }: CachedScript): string[] {
  return [...new Set(code.match(/\b[A-Z]\w+(Api|Client|Command)\b/g))].slice(0, MAX_API_CLASSES);
}

export class ScriptIndex {
  readonly #database = new DatabaseSync(":memory:");
  /** The row of each script that is indexed, by its name and hash. */
  readonly #rows = new Map<string, number>();
  /** By row, newest first. */
  #scripts = new Map<number, CachedScript>();

  constructor() {
    this.#database.exec(`CREATE VIRTUAL TABLE scripts USING fts5(name, description, code, tokenize='${TOKENIZER}')`);
  }

  /** Takes all of the user's cached scripts, and indexes those that are new. */
  update(scripts: CachedScript[]): void {
    const byKey = new Map(scripts.toSorted((a, b) => b.createdAtMs - a.createdAtMs).map((one) => [`${one.sha256} ${one.name}`, one]));
    for (const [key, row] of this.#rows) {
      if (byKey.has(key)) continue;
      this.#database.prepare("DELETE FROM scripts WHERE rowid = ?").run(row);
      this.#rows.delete(key);
      this.#scripts.delete(row);
    }
    this.#scripts = new Map(
      [...byKey].map(([key, script]) => {
        const row = this.#rows.get(key);
        return row === undefined ? this.#add(key, script) : [row, this.#scripts.get(row)!];
      }),
    );
  }

  /** Best first. An empty query gives all, newest first. */
  find(query: string): CachedScript[] {
    if (query.trim() === "") return [...this.#scripts.values()];
    const said = keywords(query.replace(/\.ts$/, ""));
    const subjects = said.filter((word) => !READ_VERBS.has(word));
    const wanted = subjects.length > 0 ? subjects : said;
    if (wanted.length === 0) return [];
    const found = this.#database
      .prepare("SELECT rowid FROM scripts WHERE scripts MATCH ? ORDER BY bm25(scripts, 10, 5, 1), rowid")
      .all(wanted.map((word) => allOf([word])).join(" OR "))
      .map(({ rowid }) => this.#scripts.get(rowid as number)!);
    const isNamed = ({ name }: CachedScript) => Number([nameKey(query), `${nameKey(query)}ts`].includes(nameKey(name)));
    return found.toSorted((a, b) => isNamed(b) - isNamed(a));
  }

  #add(key: string, script: CachedScript): [number, CachedScript] {
    const columns = [script.name.replace(/\.ts$/, ""), script.description, script.code].map((text) => words(text).join(" "));
    const row = Number(this.#database.prepare("INSERT INTO scripts VALUES (?, ?, ?)").run(...columns).lastInsertRowid);
    this.#rows.set(key, row);
    return [row, script];
  }
}
