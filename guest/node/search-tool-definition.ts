// Reads the definition of a hosted server's tool. A third party wrote it, so it may have any shape, size and characters.
import { stripVTControlCharacters } from "node:util";
import type { Detail, Field } from "../builder/search/format.js";
import type { SearchableTool } from "./messages.js";

const MAX_PROSE = 700;
const MAX_FIELD_PROSE = 100;
const MAX_FIELDS = 100;
const MAX_NAME = 128;
const MAX_TYPE = 100;
const MAX_CHOICES = 8;
const MAX_DEPTH = 3;
const MAX_REFERENCES = 4;
/** An example has values for at most this many parameters, nested ones included. */
const MAX_EXAMPLE_VALUES = 24;
const MAX_SIGNATURE_FIELDS = 6;

type Schema = Record<string, unknown>;

function objectOf(value: unknown): Schema {
  return typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Schema) : {};
}

function arrayOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** One line, with no escape sequence and no control or invisible character. */
function plain(value: unknown, length: number): string {
  if (typeof value !== "string") return "";
  const text = stripVTControlCharacters(value.slice(0, 4 * length)).replace(/[\p{C}\s]+/gu, " ").trim();
  return text.length <= length ? text : `${text.slice(0, length - 1).toWellFormed()}…`;
}

/** JSON in printable ASCII with no single quote. It means the same in TypeScript, and inside a shell's single quotes. */
function literal(value: unknown): string {
  return JSON.stringify(value).replace(/[^ -&(-~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function shellWord(text: string): string {
  return /^[\w.-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

/** Whether a name can be shown, and typed, as it is. */
export function isShowable(name: string): boolean {
  return name.length <= MAX_NAME && /^[^\p{C}\p{Zl}\p{Zp}]+$/u.test(name);
}

function isShortScalar(value: unknown): boolean {
  return typeof value === "string" ? value.length <= MAX_TYPE : typeof value === "number" || typeof value === "boolean";
}

function choicesOf(schema: Schema): unknown[] {
  return [schema.const, ...arrayOf(schema.enum).slice(0, MAX_CHOICES)].filter(isShortScalar);
}

function kindOf(schema: Schema): string {
  const named = [schema.type].flat().find((type) => type !== "null");
  if (typeof named === "string" && /^(string|number|integer|boolean|array|object)$/.test(named)) return named;
  return "properties" in schema ? "object" : "unknown";
}

function parsed(json: string): Schema {
  try {
    return objectOf(JSON.parse(json));
  } catch {
    return {};
  }
}

export class ToolDefinition {
  readonly server: string;
  readonly name: string;
  readonly title: string;
  readonly prose: string;
  /** Required ones first. */
  readonly fields: Field[];
  readonly #input: Schema;

  constructor({ server, name, definition }: SearchableTool) {
    const { title, description, inputSchema } = parsed(definition);
    this.server = server;
    this.name = name;
    this.title = plain(title, MAX_NAME);
    this.prose = plain(description, MAX_PROSE);
    this.#input = objectOf(inputSchema);
    this.fields = this.#members(this.#resolved(this.#input)).map(([key, member, required]) => [
      plain(key, MAX_NAME),
      plain(this.#typeOf(member, 0), MAX_TYPE),
      required ? 0 : 1,
      plain(objectOf(member).description ?? this.#resolved(member).description, MAX_FIELD_PROSE),
    ]);
  }

  detail(): Detail & { cli: string } {
    const input = this.#objectFor(this.#resolved(this.#input), 0, { values: MAX_EXAMPLE_VALUES });
    const target = `${literal(this.server)}, ${literal(this.name)}`;
    const shown = this.fields.filter(([, , optional]) => !optional).slice(0, MAX_SIGNATURE_FIELDS);
    const outline = [...shown.map(([name, type]) => `${name}: ${type}`), ...(shown.length < this.fields.length ? ["…"] : [])];
    return {
      name: this.name,
      className: this.server,
      description: this.prose || this.title,
      signature: `mcp.call(${target}, ${outline.length === 0 ? "{}" : `{ ${outline.join(", ")} }`})`,
      fields: this.fields,
      example: `import { mcp } from "sandy";\nconsole.log((await mcp.call(${target}, ${input})).text);`,
      cli: `sandy mcp call ${shellWord(this.server)} ${shellWord(this.name)} '${input}'`,
    };
  }

  /** Follows references within the schema, and takes the first of several alternatives. */
  #resolved(value: unknown): Schema {
    let schema = objectOf(value);
    for (let step = 0; step < MAX_REFERENCES && kindOf(schema) === "unknown"; step++) {
      const [, section, name] = /^#\/(\$defs|definitions)\/(.+)$/.exec(typeof schema.$ref === "string" ? schema.$ref : "") ?? [];
      const alternatives = arrayOf(schema.anyOf ?? schema.oneOf ?? schema.allOf);
      const next = section ? objectOf(this.#input[section])[name!] : alternatives.find((one) => objectOf(one).type !== "null");
      if (next === undefined) break;
      schema = objectOf(next);
    }
    return schema;
  }

  #members(schema: Schema): [key: string, schema: unknown, required: boolean][] {
    const properties = objectOf(schema.properties);
    const required = new Set(arrayOf(schema.required).filter((key) => typeof key === "string"));
    const keys = [...new Set([...required, ...Object.keys(properties)])].filter((key) => key.length <= MAX_NAME);
    return keys.slice(0, MAX_FIELDS).map((key) => [key, properties[key], required.has(key)]);
  }

  #typeOf(value: unknown, depth: number): string {
    const schema = this.#resolved(value);
    const choices = choicesOf(schema).map(literal);
    if (choices.length > 0) {
      const union = [...choices, ...(arrayOf(schema.enum).length > MAX_CHOICES ? ["…"] : [])].join(" | ");
      return depth === 0 ? union : `(${union})`;
    }
    const kind = kindOf(schema);
    return kind === "array" && depth < MAX_DEPTH ? `${this.#typeOf(schema.items, depth + 1)}[]` : kind;
  }

  #objectFor(schema: Schema, depth: number, budget: { values: number }): string {
    const required = this.#members(schema).filter(([, , isRequired]) => isRequired).slice(0, budget.values);
    budget.values -= required.length;
    return `{${required.map(([key, member]) => `${literal(key)}: ${this.#valueFor(key, member, depth + 1, budget)}`).join(", ")}}`;
  }

  #valueFor(key: string, value: unknown, depth: number, budget: { values: number }): string {
    const schema = this.#resolved(value);
    const given = [schema.default, ...choicesOf(schema)].find(isShortScalar);
    if (given !== undefined) return literal(given);
    switch (kindOf(schema)) {
      case "number":
      case "integer":
        return literal(Number.isFinite(schema.minimum) ? schema.minimum : 1);
      case "boolean":
        return "false";
      case "array":
        return depth > MAX_DEPTH ? "[]" : `[${this.#valueFor(key, schema.items, depth + 1, budget)}]`;
      case "object":
        return depth > MAX_DEPTH ? "{}" : this.#objectFor(schema, depth, budget);
      default:
        return literal(`<${key}>`);
    }
  }
}
