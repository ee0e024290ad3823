// Runs a type-checked script as Node's main module.
import { type ModuleHooks, registerHooks, runMain, setSourceMapsSupport } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { loadAwsClient } from "./aws-methods.js";
import { cacheOf } from "./code-cache.js";
import { announceNaturalEnd } from "./exit.js";
import { type Job, SCRIPTS } from "./job.js";
import { admitToScript } from "./libraries.js";
import { moduleFor, namedImportOf, withNamesInSpecifiers } from "./named-imports.js";

const USERS_FILE = /^file:\/\/\/workspace\/(?!node_modules\/)/;

/** Serves the checker's JavaScript in place of each TypeScript file. */
function serve(program: Record<string, string>, libraries: string[]): ModuleHooks {
  const compiled = new Map(
    Object.entries(program).map(([path, source]) => [pathToFileURL(path).href, withNamesInSpecifiers(source)]),
  );
  return registerHooks({
    resolve(specifier, context, next) {
      if (/^(\.{0,2}\/|file:)/.test(specifier)) {
        const asked = new URL(specifier, context.parentURL ?? "file:///");
        const url = pathToFileURL(fileURLToPath(asked).replace(/\.(m?)js$/, ".$1ts")).href;
        if (compiled.has(url)) return { url, format: "module", shortCircuit: true };
      }
      const named = namedImportOf(specifier);
      const asWritten = named?.library ?? specifier;
      const found = next(asWritten, context);
      if (USERS_FILE.test(context.parentURL ?? "")) admitToScript(asWritten, found.url, libraries);
      const path = found.url.startsWith("file:") ? fileURLToPath(found.url) : "";
      if (cacheOf(path) === undefined) return found;
      if (named) {
        compiled.set(specifier, moduleFor(named, path, loadAwsClient(path)));
        return { url: specifier, format: "module" };
      }
      // Or else Node would compile the whole file, only to learn its format.
      return { ...found, format: "commonjs" };
    },
    load(url, context, next) {
      const source = compiled.get(url);
      if (source === undefined) return next(url, context);
      return { source, format: "module", shortCircuit: true };
    },
  });
}

export function runScript(job: Job): void {
  const script = `${SCRIPTS}/${job.script}`;
  process.argv = [process.execPath, script, ...job.args];
  setSourceMapsSupport(true, { nodeModules: false, generatedCode: false });
  serve(JSON.parse(job.program) as Record<string, string>, job.libraries);
  runMain(script);
  // runMain() does not return its promise. Importing the script again gives one, without running it twice.
  announceNaturalEnd(import(pathToFileURL(script).href));
}

/** Imports a module as a script would, so that a script's own import finds the work done. */
export async function importAsScript(specifier: string, program: Record<string, string> = {}): Promise<void> {
  const hooks = serve(program, []);
  try {
    await import(specifier);
  } finally {
    hooks.deregister();
  }
}

export function rehearseScript(): Promise<void> {
  return importAsScript("/sandy/rehearsal.ts", { "/sandy/rehearsal.ts": 'import "node:path"; await 0;' });
}
