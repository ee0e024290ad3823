// Checks and compiles one script with what it imports. It runs in a sandbox of its own, and never
// executes the script.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { createFileSystemLayer } from "typescript/fs";
import { API, formatDiagnostics } from "typescript/sync";
import { type Program, receiveCheckRequest, sendCheckReply } from "./wire.js";

const WORKSPACE = "/workspace";
const SCRIPTS = `${WORKSPACE}/scripts`;
const MAX_DIAGNOSTICS = 200;

const COMPILER_OPTIONS = {
  target: "es2025",
  module: "nodenext",
  moduleResolution: "nodenext",
  types: ["node"],
  strict: true,
  stableTypeOrdering: true,
  skipLibCheck: true,
  rewriteRelativeImportExtensions: true,
  inlineSourceMap: true,
  inlineSources: true,
};

/** Files that the compiler sees on top of the real ones. */
function overlay(): [path: string, text: string][] {
  const folders = readdirSync(SCRIPTS, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map((entry) => join(entry.parentPath, entry.name));
  const files: [string, string][] = [];
  for (const folder of [WORKSPACE, SCRIPTS, ...folders]) {
    // "../sandy.js" works from a script at any depth, unless the user has a file of that name.
    if (!existsSync(`${folder}/sandy.ts`) && !existsSync(`${folder}/sandy.js`)) {
      files.push([`${folder}/sandy.ts`, 'export * from "sandy";\n']);
    }
    // Scripts are ES modules, whatever a stray package.json says.
    if (existsSync(`${folder}/package.json`)) {
      files.push([`${folder}/package.json`, '{"type":"module"}']);
    }
  }
  return files;
}

function check(api: API, script: string): [diagnostics: string, compiled: Program] {
  const { options } = api.parseJsonConfigFileContent(
    { compilerOptions: COMPILER_OPTIONS, files: [] },
    { configDirectory: WORKSPACE },
  );
  const rootFiles = [join(SCRIPTS, script), join(import.meta.dirname, "ambient.d.ts")];
  const [program] = api.createSnapshot({
    createPrograms: [{ rootFiles, compilerOptions: options }],
    fileSystem: createFileSystemLayer(overlay()),
  }).operation.createdPrograms;

  const sources = program
    .getSourceFileNames()
    .filter((name) => name.startsWith(`${WORKSPACE}/`) && !name.startsWith(`${WORKSPACE}/node_modules/`));
  let problems = program.getSyntacticDiagnostics(sources);
  if (problems.length === 0) {
    problems = [...program.getProgramDiagnostics(), ...program.getSemanticDiagnostics(sources)];
  }
  if (problems.length > 0) {
    const hidden = problems.length - MAX_DIAGNOSTICS;
    const shown = formatDiagnostics(problems.slice(0, MAX_DIAGNOSTICS), api);
    return [hidden > 0 ? `${shown}... and ${hidden} more errors\n` : shown, {}];
  }

  const compiled: Program = {};
  const typescript = sources.filter((name) => /(?<!\.d)\.m?ts$/.test(name));
  for (const { sourceFileName, text } of program.getJavaScriptEmit(typescript).outputFiles.values()) {
    if (sourceFileName !== undefined) compiled[sourceFileName] = text;
  }
  return ["", compiled];
}

// The compiler starts while the sandbox waits to be claimed.
const api = new API({ cwd: WORKSPACE });
sendCheckReply(...check(api, receiveCheckRequest()));
api.close();
