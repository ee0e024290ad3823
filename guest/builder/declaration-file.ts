// Reads a .d.ts file of the AWS SDK. These are the compiler's own output, so each import and export has a line to itself.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** A name in a module. `module` is the absolute path of a file in the same package, or the specifier of another package. */
export interface Reference {
  module: string;
  name: string;
}

export interface Export extends Reference {
  isTypeOnly: boolean;
}

export interface DeclarationFile {
  /** The declarations, without comments, imports or the word `export`. */
  body: string;
  /** What each top-level name stands for. A name that the file declares refers to the file itself. */
  scope: Map<string, Reference>;
  exports: Map<string, Export>;
  /** The files of its `export *` lines. */
  starred: string[];
}

const COMMENT = /^ *\/\*\*[^]*?\*\/\n/gm;
const STAR = /^export \* from "(\.[^"]+)";$/;
const LIST = /^(import|export) (type )?\{([^}]*)\}(?: from "([^"]+)")?;$/;
const LIST_ITEM = /(type )?([\w$]+)(?: as ([\w$]+))?/g;
const DECLARATION = /^(export )?((?:declare )?(?:class|const|enum|interface|namespace|type|var) ([\w$]+).*)/;

export function moduleOf(specifier: string, importer: string): string {
  if (!specifier.startsWith(".")) return specifier;
  const base = join(dirname(importer), specifier);
  return existsSync(`${base}.d.ts`) ? `${base}.d.ts` : join(base, "index.d.ts");
}

/** Throws if the file has a statement in a form that the locked versions of the SDK do not use. */
export function readDeclarationFile(path: string): DeclarationFile {
  const body: string[] = [];
  const scope = new Map<string, Reference>();
  const exports = new Map<string, Export>();
  const starred: string[] = [];
  for (const line of readFileSync(path, "utf8").replaceAll(COMMENT, "").split("\n")) {
    let found;
    if (/^([ }]|$)/.test(line)) {
      body.push(line.trimStart());
    } else if ((found = DECLARATION.exec(line))) {
      const name = found[3]!;
      body.push(found[2]!);
      scope.set(name, { module: path, name });
      if (found[1]) exports.set(name, { module: path, name, isTypeOnly: false });
    } else if ((found = STAR.exec(line))) {
      starred.push(moduleOf(found[1]!, path));
    } else if ((found = LIST.exec(line))) {
      const [, keyword, allAreTypes, items, from] = found;
      const module = from === undefined ? path : moduleOf(from, path);
      for (const [, isType, name, alias = name] of items!.matchAll(LIST_ITEM)) {
        if (keyword === "import") scope.set(alias!, { module, name: name! });
        else exports.set(alias!, { module, name: name!, isTypeOnly: Boolean(allAreTypes ?? isType) });
      }
    } else {
      throw new Error(`${path} has a statement of an unknown form: ${line.slice(0, 100)}`);
    }
  }
  return { body: body.join("\n"), scope, exports, starred };
}
