// A snippet's `require` and `import`. Both go through Node's require(), so they give the same instance.
import { types } from "node:util";
import { SCRIPTS } from "./job.js";
import { admitToSnippet, load } from "./libraries.js";
import { LINKER, type Linker } from "./snippet-syntax.js";

type Exports = Record<string, unknown>;

const FILENAME = `${SCRIPTS}/snippet.ts`;
const ONLY_FOR_IMPORT = ["ERR_REQUIRE_ASYNC_MODULE", "ERR_PACKAGE_PATH_NOT_EXPORTED"];

function exported(exports: Exports, name: string): unknown {
  if (name !== "*" && name !== "default") return exports[name];
  const isModule = types.isModuleNamespaceObject(exports);
  const main = (isModule || exports.__esModule) && "default" in exports ? exports.default : exports;
  if (name === "default") return main;
  return isModule ? exports : { ...exports, default: main };
}

/** The variables through which a snippet loads modules. `standIns` are given in place of real ones. */
export function moduleScope(patterns: string[], standIns: ReadonlyMap<string, unknown>): Exports {
  const require = (specifier: unknown): unknown =>
    standIns.get(String(specifier)) ?? load(admitToSnippet(String(specifier), patterns));

  async function importExports(specifier: string): Promise<Exports> {
    try {
      return require(specifier) as Exports;
    } catch (error) {
      if (!ONLY_FOR_IMPORT.includes((error as { code: string }).code)) throw error;
      return (await import(specifier)) as Exports;
    }
  }

  const linker: Linker = {
    async bind(specifier, names) {
      const exports = await importExports(specifier);
      const missing = names.find((name) => name !== "*" && name !== "default" && !(name in exports));
      if (missing !== undefined) throw new SyntaxError(`Module '${specifier}' has no export named '${missing}'`);
      return names.map((name) => exported(exports, name));
    },
    import: async (specifier) => exported(await importExports(String(specifier)), "*"),
    meta: { url: `file://${FILENAME}`, filename: FILENAME, dirname: SCRIPTS, main: true },
  };
  const module = { exports: {} };
  const resolve = (specifier: string): string => load.resolve(admitToSnippet(specifier, patterns));
  Object.assign(require, { main: module, resolve });
  const paths = { __filename: FILENAME, __dirname: SCRIPTS };
  return { require, module, exports: module.exports, ...paths, [LINKER]: linker };
}
