// Which packages code may load. This steers agents and gives them clear errors. It is not the boundary.
import { readFileSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { SCRIPTS } from "./job.js";

export const SANDYS_OWN = ["sandy", "@prodisco/loki-client", "@prodisco/prometheus-client"];
const LIBRARIES: ReadonlySet<string> = new Set([
  ...(JSON.parse(readFileSync("/node_modules/.sandy/libraries.json", "utf8")) as string[]),
  ...SANDYS_OWN,
]);
const RUNNERS_OWN = "sucrase";
const NEEDS_A_PROCESS = /^(node:)?(child_process|worker_threads|cluster)$/;

/** Loads any package of the image, as a script in the workspace would find it. */
export const load = createRequire(`${SCRIPTS}/`);

/** The libraries that the script itself has asked for. */
export const imported = new Set<string>();

function packageOf(specifier: string): string {
  return specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
}

/** Whether this names a library, or a path within one. */
function isLibrary(specifier: string): boolean {
  return LIBRARIES.has(packageOf(specifier)) && !specifier.split("/").includes("..");
}

function matches(pattern: string, name: string): boolean {
  return new RegExp(`^${pattern.split("*").map(RegExp.escape).join(".*")}$`).test(name);
}

function unavailable(specifier: string, advice: string): Error {
  const error = new Error(`Module '${specifier}' not available in sandbox. ${advice}`);
  return Object.assign(error, { code: "MODULE_NOT_FOUND" });
}

function admitPackage(specifier: string, name: string, patterns: string[]): void {
  if (name !== "sandy" && patterns.length > 0 && !patterns.some((pattern) => matches(pattern, name))) {
    throw unavailable(
      specifier,
      `The policy's \`libraries\` allows only ${patterns.join(", ")}. An operator can add: libraries: "${name}"`,
    );
  }
  if (LIBRARIES.has(name)) imported.add(name);
}

/** Throws unless a snippet may load this. Gives the name to load it by. */
export function admitToSnippet(specifier: string, patterns: string[]): string {
  if (/^(\.\.\/)+sandy\.[jt]s$/.test(specifier)) return "sandy";
  if (NEEDS_A_PROCESS.test(specifier)) {
    throw unavailable(specifier, "Code cannot start processes or threads. Use a library or fetch().");
  }
  if (isBuiltin(specifier)) return specifier;
  if (/^(\.|\/|file:)/.test(specifier)) {
    throw unavailable(specifier, "A snippet loads no files. Inline the code, or use sandy_run.");
  }
  if (!isLibrary(specifier)) {
    throw unavailable(specifier, "To find a library, use sandy_search_tools or `sandyctl search`.");
  }
  admitPackage(specifier, packageOf(specifier), patterns);
  return specifier;
}

/** Throws unless a script may load `url`, which it asked for as `specifier`. */
export function admitToScript(specifier: string, url: string, patterns: string[]): void {
  const path = /^file:\/\/(?:\/workspace)?\/node_modules\/(.*)/.exec(url)?.[1];
  if (path === undefined) return;
  const name = packageOf(path);
  if (name === RUNNERS_OWN && !LIBRARIES.has(name)) {
    throw unavailable(specifier, "It is part of Sandy, and no library.");
  }
  admitPackage(specifier, name, patterns);
}
