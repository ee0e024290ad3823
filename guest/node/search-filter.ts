// A request's filters, checked against what the index has.
import { type Group, words } from "../builder/search/format.js";
import type { SearchRequest } from "./messages.js";

/** What is wrong with a request. */
export class Problem extends Error {}

export const SCRIPT = "script";
/** The documentType and the category of a hosted server's tool. */
export const TOOL = "tool";
/** A tool's library is this, and its server's name. */
export const SERVER_LIBRARY = "mcp:";

/** A group of the index, or of what is searched beside it. */
export type EntryGroup = Omit<Group, "documentType"> & { documentType: string };

const DOCUMENT_TYPES = ["method", "function", "type", TOOL, SCRIPT];
const FEW = 25;

function trigrams(text: string): Set<string> {
  const padded = ` ${words(text.replace(/^@aws-sdk\/client-/, "")).join(" ")} `;
  return new Set(Array.from({ length: padded.length - 2 }, (_, i) => padded.slice(i, i + 3)));
}

function nearest(value: string, known: string[]): string[] {
  const wanted = trigrams(value);
  return known
    .map((name) => ({ name, own: trigrams(name) }))
    .map(({ name, own }) => ({ name, likeness: own.intersection(wanted).size / own.union(wanted).size }))
    .filter(({ likeness }) => likeness > 0)
    .toSorted((a, b) => b.likeness - a.likeness)
    .slice(0, 5)
    .map(({ name }) => name);
}

function checked(what: string, value: string, known: string[]): string {
  if (known.includes(value)) return value;
  const shown = value.slice(0, 100).toWellFormed();
  const near = known.length <= FEW ? known : nearest(shown, known);
  const advice = near.length === 0 ? "leave it out to search them all" : `${known.length <= FEW ? "use one of" : "the nearest are"}: ${near.join(", ")}`;
  throw new Problem(`there is no ${what} ${JSON.stringify(shown)}; ${advice}`);
}

export interface Filter {
  documentType: string | undefined;
  admits(group: Omit<EntryGroup, "minor">): boolean;
}

/** Throws a Problem if the request names what does not exist. */
export function filterOf(request: SearchRequest, groups: EntryGroup[]): Filter {
  // Only the client knows all of the servers, since one that is down has no tools here.
  const servers = [request.library, ...request.excludeLibraries].filter((name) => name.startsWith(SERVER_LIBRARY));
  const libraries = [...new Set([...groups.map(({ library }) => library), ...servers])];
  const categories = [...new Set([...groups.map(({ category }) => category), SCRIPT, TOOL])].toSorted();
  const chosen = (what: string, value: string, known: string[]) => (["", "all"].includes(value) ? undefined : checked(what, value, known));
  const documentType = chosen("documentType", request.documentType, DOCUMENT_TYPES);
  const category = chosen("category", request.category, categories);
  const library = chosen("library", request.library, libraries);
  const notCategories = new Set(request.excludeCategories.map((value) => checked("category", value, categories)));
  const notLibraries = new Set(request.excludeLibraries.map((value) => checked("library", value, libraries)));
  return {
    documentType,
    admits: (group) =>
      (documentType ?? group.documentType) === group.documentType &&
      (category ?? group.category) === group.category &&
      (library ?? group.library) === group.library &&
      !notCategories.has(group.category) &&
      !notLibraries.has(group.library),
  };
}
