// Writes SearchHit messages. A model reads the reply, so the more hits it has, the less each says.
import type { Detail } from "../builder/search/format.js";
import type { CachedScript, SearchHit } from "./messages.js";
import { awsCommand } from "./search-aws-cli.js";
import { type EntryGroup, SCRIPT, TOOL } from "./search-filter.js";
import { kubectlCommand } from "./search-kubectl.js";

interface Allowance {
  description: number;
  parameters: number;
  /** How many of the parameters come with their descriptions. */
  explained: number;
  returns: number;
  example: boolean;
}

const WHOLE: Allowance = { description: 200, parameters: 100, explained: 100, returns: 400, example: true };
const FULL: Allowance = { description: 200, parameters: 12, explained: 6, returns: 250, example: true };
const SHORT: Allowance = { description: 100, parameters: 3, explained: 0, returns: 120, example: true };
const SHORTER: Allowance = { ...SHORT, description: 70, returns: 0 };
const BRIEF: Allowance = { description: 40, parameters: 0, explained: 0, returns: 0, example: false };

/** With the default limit, only this many hits come with their parameters and examples. */
const COMPLETE_BY_DEFAULT = 3;

/** `place` counts from the top of the page. `limit` is zero if the caller set none. */
export function allowanceFor(place: number, limit: number, exact: boolean): Allowance {
  if (limit === 1) return WHOLE;
  if ((limit > 0 && limit <= 3) || (exact && place === 0)) return FULL;
  if (limit > 0 || place === 0) return SHORT;
  return place < COMPLETE_BY_DEFAULT ? SHORTER : BRIEF;
}

export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/\s+\S*$/, "").toWellFormed()}…`;
}

function commandFor({ library, documentType }: EntryGroup, detail: Detail): string | undefined {
  if (library === "@kubernetes/client-node") return kubectlCommand(detail);
  // A client that an operator added has no actions, and the CLI's name for its service is not known.
  const client = /^@aws-sdk\/client-(.*)/.exec(library)?.[1];
  return client && documentType === "method" && detail.action ? awsCommand(client, detail) : undefined;
}

export function entryHit(id: number, group: EntryGroup, detail: Detail & { cli?: string }, allowance: Allowance): Partial<SearchHit> {
  const required = detail.fields.filter(([, , optional]) => !optional).length;
  const isCall = group.documentType !== "type" && allowance.example;
  const isTool = group.documentType === TOOL;
  // A third party decides how many parameters a tool requires.
  const needed = isTool ? Math.min(required, FULL.parameters) : required;
  const shown = detail.fields.slice(0, Math.max(allowance.parameters, isCall ? needed : 0));
  return {
    id: isTool ? `${group.library}/${detail.name}` : String(id),
    documentType: group.documentType,
    name: detail.name,
    description: clip(detail.description, allowance.description),
    library: group.library,
    category: group.category,
    // An AWS library has just the one client.
    className: allowance.example || !group.library.startsWith("@aws-sdk/") ? detail.className : undefined,
    signature: detail.signature,
    parameters: shown.map(([name, type, optional, description], place) => ({
      name,
      type,
      optional: optional === 1,
      description: place < allowance.explained ? description : "",
    })),
    omittedParameters: allowance.parameters > 0 ? detail.fields.length - shown.length : undefined,
    returnType: allowance.returns > 0 ? clip(detail.returns ?? "", allowance.returns) : undefined,
    example: allowance.example ? detail.example : undefined,
    action: detail.action,
    cli: isTool && allowance.example ? detail.cli : commandFor(group, detail),
  };
}

export function scriptHit({ name, description }: CachedScript): Partial<SearchHit> {
  return {
    id: `${SCRIPT}:${name}`,
    documentType: SCRIPT,
    name,
    description: clip(description, 120),
    category: SCRIPT,
    signature: JSON.stringify({ cached: name }),
    example: `// Call sandy_run_sandbox with the signature as its arguments, or run: sandyctl run --cached ${name}`,
  };
}
