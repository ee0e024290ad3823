// The compiler reuses a program only while its file names stay the same, but each new script adds a name to the
// session. So the compiler is given just the files that the script seems to need (the "excerpt"), and the script under
// a fixed name.
import { basename, dirname, extname } from "node:path";
import type { Files } from "./checker-files.js";

/** Compiled JavaScript, by the path of its TypeScript source. */
export type Compiled = Record<string, string>;
export type Verdict = [diagnostics: string, compiled: Compiled];

const ALIAS = "sandy$script";
const MAP_MARK = "//# sourceMappingURL=data:application/json;base64,";
/** The errors for a module or a referenced file that is not there. */
const NOT_FOUND = /\berror TS(2307|2664|2688|2732|2882|6053|6231):/;

const stemOf = (path: string): string => basename(path).split(".", 1)[0]!;

/** Files with one stem stay together, as an import may lead to any of them. */
function needed(script: string, files: Files): Map<string, string> {
  const byStem = Map.groupBy(files.keys(), stemOf);
  const paths = new Set([script, ...files.keys().filter((path) => /\/(node_modules\/|package\.json$)/.test(path))]);
  for (const path of paths) {
    for (const [, stem] of files.get(path)!.matchAll(/\/([^/.\n"'`]+)\./g)) {
      for (const other of byStem.get(stem!) ?? []) paths.add(other);
      byStem.delete(stem!);
    }
  }
  return new Map(paths.values().map((path) => [path, files.get(path)!]));
}

function withSourceName(javaScript: string, name: string): string {
  const at = javaScript.lastIndexOf(MAP_MARK) + MAP_MARK.length;
  const map = JSON.parse(Buffer.from(javaScript.slice(at), "base64").toString()) as object;
  const renamed = JSON.stringify({ ...map, file: undefined, sources: [encodeURIComponent(name)] });
  return javaScript.slice(0, at) + Buffer.from(renamed).toString("base64");
}

/** The result that `check` would give for all the files, or undefined if the excerpt may have lacked one. */
export function checkExcerpt(
  script: string,
  files: Files,
  check: (script: string, files: Files) => Verdict,
): Verdict | undefined {
  if (!files.has(script) || basename(script).includes(".d.")) return undefined;
  const excerpt = needed(script, files);
  if (excerpt.entries().some(([path, text]) => path.includes(ALIAS) || text.includes(ALIAS))) return undefined;
  const extension = extname(script);
  const alias = `${dirname(script)}/${ALIAS}${extension}`;
  // An import of the script itself must fail, and not find another file or the `sandy` module.
  const stem = stemOf(script);
  if (stem === "sandy" || excerpt.keys().some((path) => path !== script && stemOf(path) === stem)) return undefined;
  excerpt.set(alias, files.get(script)!).delete(script);

  const [diagnostics, { [alias]: main, ...others }] = check(alias, excerpt);
  if (NOT_FOUND.test(diagnostics)) return undefined;
  if (main === undefined) return [diagnostics.replaceAll(ALIAS, () => basename(script, extension)), others];
  return [diagnostics, { ...others, [script]: withSourceName(main, basename(script)) }];
}
