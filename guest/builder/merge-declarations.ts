// Merges the declarations of an AWS client into one file, without comments. EC2's are in 1,500 files that import from each
// other, and the type checker would follow all of those imports again for every script. The published files stay as they are.
import { writeFileSync } from "node:fs";
import { isAbsolute } from "node:path";

import { type DeclarationFile, type Export, moduleOf, readDeclarationFile, type Reference } from "./declaration-file.js";

/** guest/node/checker.ts has the compiler prefer a file with this suffix. */
export const CHECKER_SUFFIX = ".sandy-merged.d.ts";

const INLINE_IMPORT = /import\("([^"]+)"\)\.([\w$]+)/;
const STRING = /"(?:[^"\\]|\\.)*"/;
/** A word, unless it names a member: one that follows a dot, or that comes before `:` or `(` and is not being declared. */
const NAME = /(?<![\w$]|[^.]\.)((?<=declare (?:const|var) )[\w$]+|[A-Za-z_$][\w$]*(?![\w$]|\??[:(]))/;
const TOKEN = new RegExp(`${INLINE_IMPORT.source}|${STRING.source}|${NAME.source}`, "g");

const keyOf = ({ module, name }: Reference): string => `${module} ${name}`;
const aliased = (name: string, alias: string): string => (name === alias ? name : `${name} as ${alias}`);

class Merger {
  readonly #files = new Map<string, DeclarationFile>();
  readonly #exports = new Map<string, Map<string, Export>>();
  /** The name that each declaration or import has in the merged file, by keyOf. */
  readonly #names = new Map<string, string>();
  readonly #taken = new Set<string>();
  readonly #imports: string[] = [];

  merge(index: string): string {
    const exported = [...this.#exportsOf(index)];
    // This also visits the files that are read along the way.
    for (const [path, { body, scope }] of this.#files) {
      for (const [, from, member, word] of body.matchAll(TOKEN)) {
        if (from !== undefined) this.#origin({ module: moduleOf(from, path), name: member! });
        else if (word !== undefined && scope.has(word)) this.#origin(scope.get(word)!);
        // A word that the file does not define may be a global, such as Date, which no declaration may hide.
        else if (word !== undefined) this.#taken.add(word);
      }
    }
    // The exports choose first, so that error messages show the names that users know.
    const exports = exported.map(([name, what]) => (what.isTypeOnly ? "type " : "") + aliased(this.#nameOf(what), name));
    const bodies = [...this.#files].map(([path, file]) => this.#renamed(path, file));
    return [...this.#imports, ...bodies, `export { ${exports.join(", ")} };\n`].join("\n");
  }

  #file(path: string): DeclarationFile {
    if (!this.#files.has(path)) this.#files.set(path, readDeclarationFile(path));
    return this.#files.get(path)!;
  }

  /** As in the compiler, a file's own exports win, and then those of the first `export *`. */
  #exportsOf(path: string): Map<string, Export> {
    if (!this.#exports.has(path)) {
      const { exports, starred } = this.#file(path);
      this.#exports.set(path, new Map([...starred.toReversed().flatMap((star) => [...this.#exportsOf(star)]), ...exports]));
    }
    return this.#exports.get(path)!;
  }

  /** Follows imports and exports to a declaration, or to another package. */
  #origin(reference: Reference): Reference {
    const { module, name } = reference;
    if (!isAbsolute(module)) return reference;
    const next = this.#file(module).scope.get(name) ?? this.#exportsOf(module).get(name);
    if (next === undefined) throw new Error(`${module} does not have ${name}`);
    return keyOf(next) === keyOf(reference) ? reference : this.#origin(next);
  }

  #nameOf(reference: Reference): string {
    const origin = this.#origin(reference);
    let name = this.#names.get(keyOf(origin));
    if (name !== undefined) return name;
    for (name = origin.name; this.#taken.has(name); ) name += "_";
    this.#taken.add(name);
    this.#names.set(keyOf(origin), name);
    if (!isAbsolute(origin.module)) this.#imports.push(`import { ${aliased(origin.name, name)} } from "${origin.module}";`);
    return name;
  }

  #renamed(path: string, { body, scope }: DeclarationFile): string {
    return body.replaceAll(TOKEN, (token, from: string | undefined, member: string, word: string | undefined) => {
      const reference = from === undefined ? scope.get(word ?? "") : { module: moduleOf(from, path), name: member };
      return reference === undefined ? token : this.#nameOf(reference);
    });
  }
}

export function mergeClientDeclarations(modules: string, libraries: string[]): void {
  for (const client of libraries.filter((name) => name.startsWith("@aws-sdk/client-"))) {
    const folder = `${modules}/${client}/dist-types`;
    writeFileSync(`${folder}/index${CHECKER_SUFFIX}`, new Merger().merge(`${folder}/index.d.ts`));
  }
}
