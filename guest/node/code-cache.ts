// Loads the image's CommonJS files from the bytecode that builder/code-cache.ts saved. Node's own compile cache would
// not work: it is keyed by uid, which differs for each sandbox, and runs would write to it.
import { existsSync, readFileSync } from "node:fs";
import Module, { createRequire } from "node:module";
import { dirname } from "node:path";
import { Script } from "node:vm";

const MODULES = "/node_modules/";

interface Compiler {
  exports: unknown;
  _compile(source: string, filename: string, format?: string): unknown;
}

/** The file that holds this one's bytecode, if there is one. */
export function cacheOf(filename: string): string | undefined {
  if (!filename.startsWith(MODULES)) return undefined;
  const cache = `${MODULES}.sandy/bytecode/${encodeURIComponent(filename.slice(MODULES.length))}`;
  return existsSync(cache) ? cache : undefined;
}

export function useCodeCache(): void {
  const prototype = Module.prototype as unknown as Compiler;
  const compile = prototype._compile;
  prototype._compile = function (source, filename, format) {
    const cache = cacheOf(filename);
    if (cache === undefined) return compile.call(this, source, filename, format);
    // V8 compiles the source afresh if the bytecode does not suit it.
    const wrapped = `(function (exports, require, module, __filename, __dirname) {\n${source}\n})`;
    const script = new Script(wrapped, { filename, lineOffset: -1, cachedData: readFileSync(cache) });
    const body = script.runInThisContext({ displayErrors: false });
    return body.call(this.exports, this.exports, createRequire(filename), this, filename, dirname(filename));
  };
}
