// Runs a type-checked script as Node's main module.
import { type ModuleHooks, registerHooks, runMain, setSourceMapsSupport } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { cacheOf } from "./code-cache.js";
import { announceNaturalEnd } from "./exit.js";
import { type Job, SCRIPTS } from "./job.js";
import { admitToScript } from "./libraries.js";

const USERS_FILE = /^file:\/\/\/workspace\/(?!node_modules\/)/;

/** Serves the checker's JavaScript in place of each TypeScript file. */
function serve(program: Record<string, string>, libraries: string[]): ModuleHooks {
  const compiled = new Map(
    Object.entries(program).map(([path, source]) => [pathToFileURL(path).href, source]),
  );
  return registerHooks({
    resolve(specifier, context, next) {
      if (/^(\.{0,2}\/|file:)/.test(specifier)) {
        const asked = new URL(specifier, context.parentURL ?? "file:///");
        const url = pathToFileURL(fileURLToPath(asked).replace(/\.(m?)js$/, ".$1ts")).href;
        if (compiled.has(url)) return { url, format: "module", shortCircuit: true };
      }
      const found = next(specifier, context);
      if (USERS_FILE.test(context.parentURL ?? "")) admitToScript(specifier, found.url, libraries);
      // Or else Node would compile the whole file, only to learn its format.
      const isCached = found.url.startsWith("file:") && cacheOf(fileURLToPath(found.url)) !== undefined;
      return isCached ? { ...found, format: "commonjs" } : found;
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
