// The image's own TypeScript compiler. It reads packages, and never runs them.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { Node, SourceFile } from "typescript/ast";

/** The folder that holds the image's node_modules. */
export const ROOT = process.cwd();
export const MODULES = `${ROOT}/node_modules`;
/** As in a sandbox: Sandy's own modules lie here, and the image's packages one level up. */
export const WORKSPACE = `${ROOT}/workspace`;

const require = createRequire(`${ROOT}/`);
export const ts: typeof import("typescript/sync") = require("typescript/sync");
export const ast: typeof import("typescript/ast") = require("typescript/ast");
export const layers: typeof import("typescript/fs") = require("typescript/fs");

// The compiler collects garbage less often, up to a bound well within the builder's memory.
Object.assign(process.env, { GOGC: "400", GOMEMLIMIT: "1GiB" });
export const api = new ts.API({ cwd: ROOT });

const DOC_COMMENT = /^[ \t]*\/\*\*\s[^*]*\*+(?:[^/*][^*]*\*+)*\//gm;
const docComments = new WeakMap<SourceFile, string[]>();

/** Parses files as one, with no regard to what they import. The tree lasts until `read` returns. */
export function withSyntax<Result>(paths: string[], read: (source: SourceFile) => Result): Result {
  // Doc comments are most of the text, so each is kept in this process and replaced by a number for the compiler.
  const comments: string[] = [];
  const lift = (path: string) => readFileSync(path, "utf8").replace(DOC_COMMENT, (comment) => `/*#${comments.push(comment) - 1}*/`);
  const retained = api.createSourceFile(paths[0] ?? `${ROOT}/empty.ts`, paths.map(lift).join("\n"));
  try {
    docComments.set(retained.sourceFile, comments);
    return read(retained.sourceFile);
  } finally {
    retained.dispose();
  }
}

/** The doc comment, or else the line comments, just before a node from `withSyntax`. */
export function commentOf(node: Node): string {
  const source = node.getSourceFile();
  const trivia = source.text.slice(node.pos, node.getStart()).trim();
  const number = /\/\*#(\d+)\*\/$/.exec(trivia)?.[1];
  const lifted = number && docComments.get(source)?.[Number(number)];
  return lifted?.trimStart() ?? trivia.slice(trivia.lastIndexOf("\n/*") + 1);
}
