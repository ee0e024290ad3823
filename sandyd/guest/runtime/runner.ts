// Waits for a job, then runs its script as Node's main module. Until the job comes, this process holds
// nothing of any user's.
import { mkdirSync, writeFileSync } from "node:fs";
import { registerHooks, runMain, setSourceMapsSupport } from "node:module";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { type Program, receiveJob } from "./wire.js";

/** Serves the checker's JavaScript in place of each TypeScript file. */
function serve(program: Program): void {
  const compiled = new Map(
    Object.entries(program).map(([path, source]) => [pathToFileURL(path).href, source]),
  );
  registerHooks({
    resolve(specifier, context, next) {
      if (/^(\.{0,2}\/|file:)/.test(specifier)) {
        const asked = new URL(specifier, context.parentURL ?? "file:///");
        const url = pathToFileURL(fileURLToPath(asked).replace(/\.(m?)js$/, ".$1ts")).href;
        if (compiled.has(url)) return { url, format: "module", shortCircuit: true };
      }
      return next(specifier, context);
    },
    load(url, context, next) {
      const source = compiled.get(url);
      if (source === undefined) return next(url, context);
      return { source, format: "module", shortCircuit: true };
    },
  });
}

// Node queues writes to a full pipe in memory, where process.exit() or a kill would lose them.
for (const stream of [process.stdout, process.stderr]) {
  (stream as unknown as { _handle: { setBlocking(on: boolean): void } })._handle.setBlocking(true);
}
setSourceMapsSupport(true, { nodeModules: false, generatedCode: false });

const job = receiveJob();
for (const [name, value] of job.env) process.env[name] = value;
for (const [name, content] of job.homeFiles) {
  const path = join(homedir(), name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}
const script = `/workspace/scripts/${job.script}`;
process.argv = [process.execPath, script, ...job.args];
serve(job.program);
runMain(script);
