// One searchable entry, and the text helpers that every library reader uses.
import { type Detail, type Field, type Group, words } from "./format.js";

export interface Entry extends Omit<Detail, "description">, Omit<Group, "library"> {
  /** Its documentation as plain text. The first sentence becomes the description. */
  prose: string;
  /** Other names by which it can be found. */
  aliases?: string[];
  /** More names for the service that it belongs to. */
  owner?: string;
  /** Names of what it takes and gives, besides its fields. */
  related?: string[];
}

const CATEGORIES: Record<string, string> = {
  list: "list",
  read: "get read describe head lookup download retrieve load",
  query: "query search scan filter select find",
  create: "create add register allocate import copy",
  update: "update put modify set tag untag attach detach associate disassociate enable disable",
  delete: "delete remove deregister terminate release purge",
  patch: "patch",
  replace: "replace",
  connect: "connect",
  watch: "watch wait",
};
const CATEGORY_OF_VERB = new Map(
  Object.entries(CATEGORIES).flatMap(([category, verbs]) => verbs.split(" ").map((verb) => [verb, category])),
);

/** The category of a method or function, from the verb that its name starts with. */
export function categoryOf(name: string): string {
  const verb = words(name).find((word) => word !== "batch" && word !== "admin") ?? "";
  if (verb === "describe" && /[^su]s$/.test(name)) return "list";
  return CATEGORY_OF_VERB.get(verb) ?? "other";
}

const ENTITIES: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'", "#39": "'", "#x60": "", "#x3D": "=" };
const MAX_COMMENT = 2500;

/** A doc comment up to its first tag, without its HTML and Markdown. */
export function plainText(comment: string): string {
  const [body = ""] = comment
    .slice(0, MAX_COMMENT)
    .replace(/^\/\*+|\*+\/$|^[ \t]*(\*(?!\/)|\/\/)/gm, "")
    .split(/^\s*@\w/m, 1);
  return body
    .replace(/<(note|important)>[^]*?<\/\1>|^\s*>.*|```[^]*?```/gm, "")
    .replace(/<\/(p|li)>/g, " ")
    .replace(/<\/?[a-z][^>]*>|[`*]|(More info: )?(?<!\()https?:\S+|\\(?=\W)/g, "")
    .replace(/\[([^\]]*)\]\([^)]*\)|\{@link ([^}]*)\}/g, "$1$2")
    .replace(/&(#?\w+);/g, (entity, name: string) => ENTITIES[name] ?? entity)
    .replace(/\s{2,}|[^\S ]/g, " ")
    .replaceAll("Amazon Web Services", "AWS")
    .replace(/ ?Defaults to: undefined/, "")
    .trim();
}

export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).toWellFormed()}…`;
}

export function firstSentence(text: string, length: number): string {
  return clip(/^.{12,}?(?<!e\.g|i\.e)\.(?= |$)/.exec(text)?.[0] ?? text, length);
}

/** A type as one short line. */
export function typeText(text: string): string {
  return clip(text.replace(/\/\*[^]*?\*\/|import\("[^"]*"\)\./g, "").replace(/\s+/g, " ").replace(/ \| undefined$/, ""), 100);
}

export function field(name: string, type: string, optional: boolean, prose: string): Field {
  return [name, typeText(type), optional ? 1 : 0, firstSentence(prose, 100)];
}

/** "{ Bucket: string, … }": the required fields, and a sign of any others. */
export function outline(fields: Field[]): string {
  const parts = fields.filter(([, , optional]) => !optional).map(([name, type]) => `${name}: ${type}`);
  if (parts.length < fields.length) parts.push("…");
  return objectLiteral(parts);
}

export function objectLiteral(parts: string[]): string {
  return parts.length === 0 ? "{}" : `{ ${parts.join(", ")} }`;
}

export function isIdentifier(name: string): boolean {
  return /^[A-Za-z_$][\w$]*$/.test(name);
}

export function propertyKey(name: string): string {
  return isIdentifier(name) ? name : JSON.stringify(name);
}

export function typeExample(name: string, specifier: string, typeArguments = ""): string {
  return `import type { ${name} } from "${specifier}";\nlet value: ${name}${typeArguments} | undefined;`;
}
