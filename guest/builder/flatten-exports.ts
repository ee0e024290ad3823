// Spells out the `export *` lines of each AWS client's index.d.ts. The type checker would otherwise gather
// a client's thousands of names anew for every script; a list of names it reads once and keeps.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";

const STAR = /^export \* from "(\.[\w./-]+)";$/;
const DECLARATION = /^export (?:declare )?(?:abstract )?(?:class|const|enum|function|interface|namespace|type|var) ([\w$]+)/;
const LIST = /^export (?:type )?\{([^}]*)\}(?: from "[^"]+")?;$/;

/** Maps each exported name to its file. As in the compiler, a file's own names win, and then the first `export *`. */
function exportsOf(file: string): Map<string, string> | undefined {
  const own = new Map<string, string>();
  const starred = new Map<string, string>();
  for (const [line] of readFileSync(file, "utf8").matchAll(/^export\b.*/gm)) {
    const star = STAR.exec(line)?.[1];
    if (star !== undefined) {
      const base = join(dirname(file), star);
      const found = exportsOf(existsSync(`${base}.d.ts`) ? `${base}.d.ts` : `${base}/index.d.ts`);
      if (found === undefined) return undefined;
      for (const [name, source] of found) if (!starred.has(name)) starred.set(name, source);
      continue;
    }
    const names = DECLARATION.exec(line)?.[1] ?? LIST.exec(line)?.[1];
    if (names === undefined) return undefined; // A form that the SDK did not use when this was written.
    for (const [name] of names.matchAll(/[\w$]+(?=\s*(,|$))/g)) if (name !== "default") own.set(name, file);
  }
  return new Map([...starred, ...own]);
}

/** Gives the new text of an index.d.ts, or nothing if it must stay as it is. */
function flattened(index: string): string | undefined {
  const sources = exportsOf(index);
  if (sources === undefined) return undefined;
  const lines = readFileSync(index, "utf8").split("\n").filter((line) => !STAR.test(line));
  for (const [file, names] of Map.groupBy(sources.keys(), (name) => sources.get(name)!)) {
    const path = relative(dirname(index), file).replace(/\.d\.ts$/, "");
    if (file !== index) lines.push(`export { ${names.join(", ")} } from "./${path}";`);
  }
  return `${lines.join("\n")}\n`;
}

export function flattenClientExports(modules: string, libraries: string[]): void {
  for (const client of libraries.filter((name) => name.startsWith("@aws-sdk/client-"))) {
    const index = `${modules}/${client}/dist-types/index.d.ts`;
    const text = flattened(index);
    if (text !== undefined) writeFileSync(index, text);
  }
}
