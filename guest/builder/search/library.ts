// Reads a library with the compiler, and keeps for each entry an example that the compiler accepts.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import type { Checker, Project, Symbol } from "typescript/sync";

import { MODULES, WORKSPACE, api, ast, layers, ts } from "./compiler.js";
import { type Entry, isIdentifier } from "./entry.js";
import { words } from "./format.js";
import { KUBERNETES, KUBERNETES_HINTS } from "./kubernetes.js";
import { type Draft, type Hints, ModuleReader } from "./typed.js";

const MAX_ENTRIES = 20_000;
const MAX_SUBPATHS = 20;

// The options of the type check that matter to an example.
const OPTIONS = {
  target: "es2025",
  module: "nodenext",
  lib: ["es2025"],
  types: ["node"],
  strict: true,
  stableTypeOrdering: true,
  skipLibCheck: true,
};

const HINTS = new Map<string, Hints>([
  [KUBERNETES, KUBERNETES_HINTS],
  ["arquero", { make: (name, script) => (name.endsWith("Table") ? `${script.use("table")}({ x: [1, 2, 3] })` : undefined) }],
]);

function openProject(sources: string[], more: object) {
  const files = sources.map((_, index) => `${WORKSPACE}/${index}.mts`);
  const config = { compilerOptions: { ...OPTIONS, ...more }, files: [] };
  const { options } = api.parseJsonConfigFileContent(config, { configDirectory: WORKSPACE });
  const snapshot = api.createSnapshot({
    createPrograms: [{ rootFiles: files, compilerOptions: options }],
    fileSystem: layers.createFileSystemLayer(files.map((file, index) => [file, sources[index]!])),
  });
  return { snapshot, files };
}

/**
 * Opens a program that is never disposed. The compiler keeps a parsed file while any program uses it, so Node's types
 * are then parsed only once.
 */
export function keepCommonTypes(): void {
  openProject([""], {});
}

function withProject<Result>(sources: string[], more: object, use: (project: Project, files: string[]) => Result): Result {
  const { snapshot, files } = openProject(sources, more);
  try {
    return use(snapshot.operation.createdPrograms[0].getProject(), files);
  } finally {
    snapshot.dispose();
  }
}

function compiles(sources: string[]): boolean[] {
  return withProject(sources, {}, ({ program }, files) => {
    const problems = [...program.getSyntacticDiagnostics(files), ...program.getSemanticDiagnostics(files)];
    const failed = new Set<unknown>(problems.map(({ fileName }) => fileName));
    return files.map((file) => !failed.has(file));
  });
}

function importAll(specifier: string): string {
  return `import * as library from "${specifier}";\nconsole.log(library);`;
}

/** Lets a script that imports a package with no types pass the strict check. */
function declareUntyped(library: string): void {
  const folder = `${MODULES}/@types/${library.replace(/^@(.*)\//, "$1__")}`;
  mkdirSync(folder, { recursive: true });
  // TypeScript does not resolve an ES module's import to a folder without a package.json.
  writeFileSync(`${folder}/package.json`, JSON.stringify({ types: "index.d.ts" }));
  writeFileSync(`${folder}/index.d.ts`, `declare module "${library}";\ndeclare module "${library}/*";\n`);
}

/** `path` is the package's folder. */
function readManifest(library: string, path: string) {
  const { exports, description } = JSON.parse(readFileSync(`${path}/package.json`, "utf8"));
  const subpaths = Object.keys(exports ?? {}).filter((key) => /^\.\/[\w/-]+$/.test(key));
  const specifiers = [library, ...subpaths.slice(0, MAX_SUBPATHS).map((key) => library + key.slice(1))];
  return { specifiers, description: typeof description === "string" ? description : "" };
}

function exportsOf(checker: Checker, module: Symbol): { viaDefault: boolean; exports: [string, Symbol][] } {
  const resolve = (symbol: Symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
  const named = new Map(checker.getExportsOfModule(module).map((symbol) => [symbol.name, resolve(symbol)]));
  const whole = [...module.getExports().values()].find(({ name }) => name === "export=");
  if (whole !== undefined) {
    const type = checker.getTypeOfSymbol(resolve(whole));
    for (const member of type.getProperties()) named.set(member.name, member);
    named.set("default", resolve(whole));
  }
  // A default export that also has a name is indexed under that name.
  if (!whole && [...named].some(([name, symbol]) => name !== "default" && symbol === named.get("default"))) named.delete("default");
  const exports = [...named].filter(([name]) => isIdentifier(name) && !name.startsWith("__") && name !== "prototype");
  return { viaDefault: whole !== undefined, exports: exports.toSorted(([a], [b]) => (a < b ? -1 : 1)) };
}

function localName(specifier: string): string {
  const [first = "", ...rest] = words(specifier.split("/").at(-1)!);
  const name = first + rest.map((word) => word[0]!.toUpperCase() + word.slice(1)).join("");
  return isIdentifier(name) ? name : "library";
}

/** Tries each draft's examples in turn. The last resort only imports the module. */
function settle(drafts: Draft[], specifier: string): void {
  for (let round = 0, open = drafts; open.length > 0; round++) {
    const results = compiles(open.map(({ example }) => example));
    const failed = open.filter((_, index) => !results[index]);
    for (const draft of failed) draft.example = draft.fallbacks[round]?.() ?? importAll(specifier);
    open = failed.filter(({ fallbacks }) => round < fallbacks.length);
  }
}

function readModule(library: string, specifier: string, typed: boolean, entered: Set<string>): Entry[] {
  // With no types, the compiler finds the exports in the JavaScript.
  const options = typed ? {} : { allowJs: true, maxNodeModuleJsDepth: 3 };
  return withProject([importAll(specifier)], options, ({ program, checker }, [file]) => {
    const statement = program.getSourceFile(file!)?.statements.find(ast.isImportDeclaration);
    const symbol = statement && checker.getSymbolAtLocation(statement.moduleSpecifier);
    if (symbol === undefined) return [];
    const { viaDefault, exports } = exportsOf(checker, symbol);
    const module = { specifier, checker, local: localName(specifier), viaDefault, classes: new Map(), ...HINTS.get(library) };
    const drafts = new ModuleReader(module, exports, entered).drafts().take(MAX_ENTRIES).toArray();
    module.refine?.(drafts);
    if (typed) settle(drafts, specifier);
    // A method that cannot be called, as on a class that is exported only as a type, is just a property of that.
    const kept = drafts.filter(({ documentType, example }) => documentType !== "method" || example !== importAll(specifier));
    return kept.map(({ fallbacks: _fallbacks, ...entry }) => ({ ...entry, owner: specifier }));
  });
}

/** An entry for the package itself, and those of its modules. */
export function readLibrary(library: string, path: string, note: (text: string) => void): Entry[] {
  const { specifiers, description } = readManifest(library, path);
  const results = compiles(specifiers.map(importAll));
  const typed = specifiers.filter((_, index) => results[index]);
  const entered = new Set<string>();
  const entries = (typed.length > 0 ? typed : specifiers).flatMap((one) => readModule(library, one, typed.length > 0, entered));
  if (entries.length >= MAX_ENTRIES) note(`only the first ${MAX_ENTRIES} names of each module of ${library} can be searched`);
  if (entries.length === 0) note(`${library} shows no exports to the compiler, so it can be found only by its name and description`);
  if (typed.length === 0) declareUntyped(library);
  const example = importAll(typed[0] ?? library);
  const signature = example.split(";")[0]!;
  const itself = { name: library, prose: description, signature, fields: [], example };
  return [...entries, { documentType: "type", category: "module", minor: false, ...itself }];
}
