// All that a query is ranked against: the index's entries, followed by the tools of the caller's MCP servers.
import { DatabaseSync } from "node:sqlite";
import { COLUMNS, type Column, type Detail, FILLER, TOKENIZER, nameKey, words } from "../builder/search/format.js";
import type { SearchableTool } from "./messages.js";
import { type EntryGroup, SERVER_LIBRARY, TOOL } from "./search-filter.js";
import { type Index, type Name, allOf } from "./search-index.js";
import { ToolDefinition, isShowable } from "./search-tool-definition.js";

function columnsOf({ server, name, title, prose, fields }: ToolDefinition): Record<Column, string[]> {
  const nameWords = words(name);
  return {
    name: nameWords,
    pairs: nameWords.slice(1).map((word, i) => nameWords[i] + word),
    owner: [...words(server), nameKey(server)],
    summary: words(`${title} ${prose.split(". ", 1)[0]}`),
    prose: words(prose),
    fields: words(fields.map(([key]) => key).join(" ")),
  };
}

/** Its members mean what those of Index do. */
export class Corpus {
  readonly groups: EntryGroup[];
  readonly groupOf: Uint16Array;
  readonly nameLength: Uint8Array;
  readonly #index: Index;
  readonly #tools: ToolDefinition[];
  readonly #database = new DatabaseSync(":memory:");
  readonly #having;
  readonly #names = new Map<string, Name[]>();
  readonly #spellings = new Map<string, number>();

  constructor(index: Index, tools: SearchableTool[]) {
    this.#index = index;
    this.#tools = tools
      .filter(({ server, name }) => isShowable(server) && isShowable(name))
      .toSorted((a, b) => (`${a.server} ${a.name}` < `${b.server} ${b.name}` ? -1 : 1))
      .map((tool) => new ToolDefinition(tool));
    const servers = [...new Set(this.#tools.map(({ server }) => server))];
    this.groups = [...index.groups, ...servers.map((server) => ({ documentType: TOOL, library: SERVER_LIBRARY + server, category: TOOL, minor: false }))];
    this.groupOf = new Uint16Array(index.size + this.#tools.length);
    this.groupOf.set(index.groupOf);
    this.nameLength = new Uint8Array(this.size);
    this.nameLength.set(index.nameLength);

    this.#database.exec(`CREATE VIRTUAL TABLE words USING fts5(${COLUMNS.join()}, content='', detail=column, tokenize='${TOKENIZER}')`);
    this.#having = this.#database.prepare("SELECT json_group_array(rowid) AS ids FROM words WHERE words MATCH ?");
    const insert = this.#database.prepare(`INSERT INTO words (rowid, ${COLUMNS.join()}) VALUES (?${", ?".repeat(COLUMNS.length)})`);
    for (const [place, tool] of this.#tools.entries()) {
      const id = index.size + place;
      const columns = columnsOf(tool);
      insert.run(id, ...COLUMNS.map((column) => columns[column].join(" ")));
      this.groupOf[id] = index.groups.length + servers.indexOf(tool.server);
      this.nameLength[id] = columns.name.filter((word) => !FILLER.has(word)).length;
      const key = nameKey(tool.name);
      this.#names.set(key, [...(this.#names.get(key) ?? []), { id, spelling: tool.name }]);
      for (const word of new Set(Object.values(columns).flat())) this.#spellings.set(word, (this.#spellings.get(word) ?? 0) + 1);
    }
  }

  close(): void {
    this.#database.close();
  }

  get size(): number {
    return this.groupOf.length;
  }

  toolIds(): number[] {
    return this.#tools.map((_, place) => this.#index.size + place);
  }

  group(id: number): EntryGroup {
    return this.groups[this.groupOf[id]!]!;
  }

  having(column: Column, wanted: readonly string[]): number[] {
    const ids = this.#index.having(column, wanted);
    if (this.#tools.length > 0) ids.push(...JSON.parse(this.#having.get(`${column}: ${allOf(wanted)}`)!.ids as string));
    return ids;
  }

  named(key: string): Name[] {
    return [...this.#index.named(key), ...(this.#names.get(key) ?? [])];
  }

  nearlyNamed(key: string): Name[] {
    return this.#index.nearlyNamed(key);
  }

  frequency(word: string): number {
    return this.#index.frequency(word) + (this.#spellings.get(word) ?? 0);
  }

  neighbours(word: string): { word: string; count: number }[] {
    return this.#index.neighbours(word);
  }

  /** Only a tool's has `cli`. */
  detail(id: number): Detail & { cli?: string } {
    return id < this.#index.size ? this.#index.detail(id) : this.#tools[id - this.#index.size]!.detail();
  }
}
