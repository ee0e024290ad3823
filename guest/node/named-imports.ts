// To import a CommonJS package, Node first finds all of its exports, in a time that grows with the square of their number.
// EC2's client has over 5,000. So `import { EC2Client } from "@aws-sdk/client-ec2"` is served a module with only that name.

const SCHEME = "sandy-names:";

// The comments and imports that open a file, as the compiler writes them. Further down, the same text might be in a string.
const OPENING_STATEMENT = /\s*(?:\/\/.*|\/\*[^]*?\*\/|import [\w$*{}, ]*(["'])[^"'\\\n]*\1;)/gy;
const NAMED_IMPORT = /^(\s*import \{([\w$, ]+)\} from )["'](@aws-sdk\/client-[\w-]+)["'];$/;

export interface NamedImport {
  library: string;
  names: string[];
}

/** Adds the imported names to the specifier of each such import. No line or statement moves. */
export function withNamesInSpecifiers(javaScript: string): string {
  return javaScript.replaceAll(OPENING_STATEMENT, (statement) =>
    statement.replace(NAMED_IMPORT, (all, start: string, list: string, library: string) => {
      const names = new Set(list.split(",").flatMap((item) => item.match(/[\w$]+/) ?? []));
      // Node makes these two itself.
      if (names.has("default") || names.has("__esModule")) return all;
      return `${start}"${SCHEME}${library}?${[...names].join()}";`;
    }),
  );
}

/** Reads a specifier that withNamesInSpecifiers wrote. Gives nothing for any other. */
export function namedImportOf(specifier: string): NamedImport | undefined {
  if (!specifier.startsWith(SCHEME)) return undefined;
  const [library = "", names = ""] = specifier.slice(SCHEME.length).split("?");
  return { library, names: names.split(",") };
}

/** An ES module with the imported names of the CommonJS file at `path`, which has these `exports`. */
export function moduleFor({ library, names }: NamedImport, path: string, exports: object): string {
  const missing = names.find((name) => !Object.hasOwn(exports, name));
  if (missing !== undefined) throw new SyntaxError(`The module '${library}' has no export named '${missing}'`);
  const quoted = JSON.stringify(path);
  return `export const { ${names.join()} } = process.getBuiltinModule("node:module").createRequire(${quoted})(${quoted});`;
}
