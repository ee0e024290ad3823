// Checks and compiles one user's scripts, one after another. It runs in a sandbox of its own, and never
// executes a script.
import { join } from "node:path";
import { API, type EmitOutput, formatDiagnostics, type Program } from "typescript/sync";
import { receive, send } from "./channel.js";
import { checkExcerpt, type Compiled, type Verdict } from "./checker-excerpt.js";
import { type Files, isOwn, readFiles, SCRIPTS, WORKSPACE, workspaceOf } from "./checker-files.js";
import { Programs } from "./checker-programs.js";
import { CheckReply, CheckRequest } from "./messages.js";

const MAX_DIAGNOSTICS = 200;
// A check that is repeated in advance delays the next request, so a slow one is not repeated.
const MAX_RECHECK_MS = 5000;

const COMPILER_OPTIONS = {
  target: "es2025",
  module: "nodenext",
  moduleResolution: "nodenext",
  // The image has smaller copies of some declarations: see merge-declarations.ts and kubernetes-comments.ts in guest/builder.
  moduleSuffixes: [".sandy-merged", ""],
  types: ["node"],
  strict: true,
  stableTypeOrdering: true,
  skipLibCheck: true,
  rewriteRelativeImportExtensions: true,
  inlineSourceMap: true,
  inlineSources: true,
  noEmitOnError: true,
};

function diagnose(api: API, program: Program, sources: string[]): string {
  let problems = program.getSyntacticDiagnostics(sources);
  if (problems.length === 0) {
    problems = [...program.getProgramDiagnostics(), ...program.getSemanticDiagnostics(sources)];
  }
  const hidden = problems.length - MAX_DIAGNOSTICS;
  const shown = formatDiagnostics(problems.slice(0, MAX_DIAGNOSTICS), api);
  return hidden > 0 ? `${shown}... and ${hidden} more errors\n` : shown;
}

function javaScriptOf(wanted: string[], { outputFiles }: EmitOutput): Compiled {
  const emitted = new Map<string | undefined, string>(outputFiles.values().map((file) => [file.sourceFileName, file.text]));
  return Object.fromEntries(wanted.filter((name) => emitted.has(name)).map((name) => [name, emitted.get(name) as string]));
}

function check(api: API, program: Program, script: string): Verdict {
  const sources: string[] = program.getSourceFileNames().filter(isOwn);
  // The compiler reports no errors for a script that it did not read, so check that it did.
  if (!sources.includes(script)) return [`the type checker cannot read ${script} as TypeScript\n`, {}];
  const typescript = sources.filter((name) => /(?<!\.d)\.m?ts$/.test(name));
  // Under noEmitOnError, one pass over the types both checks and compiles. Asking for each takes two.
  const whole = program.emitToString();
  const compiled = javaScriptOf(typescript, whole);
  const clean = !whole.emitSkipped && whole.diagnostics.length === 0;
  if (clean && typescript.every((name) => name in compiled)) return ["", compiled];

  // That pass also reports errors in files that are not the user's, so diagnose the user's files separately.
  const diagnostics = diagnose(api, program, sources);
  return [diagnostics, diagnostics ? {} : javaScriptOf(typescript, program.getJavaScriptEmit(typescript))];
}

/** The compiler is a process of its own. */
class Compiler {
  readonly api = new API({ cwd: WORKSPACE });
  readonly programs = new Programs(
    this.api,
    this.api.parseJsonConfigFileContent({ compilerOptions: COMPILER_OPTIONS, files: [] }, { configDirectory: WORKSPACE }).options,
  );

  check(script: string, files: Files): Verdict {
    const checkFiles = (main: string, given: Files): Verdict => check(this.api, this.programs.open(main, workspaceOf(given)), main);
    return checkExcerpt(script, files, checkFiles) ?? checkFiles(script, files);
  }
}

// The compiler collects garbage sooner than Go would. A memory limit would have it thrash on a large script.
process.env.GOGC = "30";
let compiler = new Compiler();
for (;;) {
  const request = receive(CheckRequest);
  const script = join(SCRIPTS, request.script);
  const files = readFiles(request.files);
  const started = performance.now();
  const [diagnostics, compiled] = compiler.check(script, files);
  send(CheckReply, { diagnostics: Buffer.from(diagnostics), program: Buffer.from(JSON.stringify(compiled)) });
  compiler.programs.trim();
  if (compiler.programs.isOverfull()) {
    // Go gives freed memory back only slowly and in part. The new compiler reads what the next script is likely to need.
    compiler.api.close();
    compiler = new Compiler();
    if (performance.now() - started < MAX_RECHECK_MS) {
      compiler.check(script, files);
      compiler.programs.trim();
    }
    await new Promise(setImmediate); // Node reaps the old process only when its event loop turns.
  }
}
