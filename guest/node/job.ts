// What the runner is asked to run, in the form that the rest of it uses.
import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

import type { Job as JobMessage } from "./messages.js";

export const OUTPUT = "/workspace/output";
export const SCRIPTS = "/workspace/scripts";

type Pair = [name: string, value: string];

export interface Snippet {
  code: string;
  tests: string | undefined;
  /** It is to be cached if it succeeds. */
  isSaved: boolean;
}

export interface Job {
  script: string;
  /** JSON: compiled JavaScript, by the path of its TypeScript source. */
  program: string;
  args: string[];
  env: Pair[];
  homeFiles: Pair[];
  snippet: Snippet | undefined;
  libraries: string[];
  hasOutput: boolean;
  /** Empty unless the run is recorded or replayed. */
  seed: string;
  replay: { clock: string; startedAtMs: number } | undefined;
}

export function splitPair(entry: string): Pair {
  const equals = entry.indexOf("=");
  return [entry.slice(0, equals), entry.slice(equals + 1)];
}

export function writeHomeFiles(files: Pair[]): void {
  for (const [name, content] of files) {
    const path = join(homedir(), name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
}

export function readJob({ script, program, args, env, homeFiles, snippet, libraries, hasOutput, seed, replay }: JobMessage): Job {
  return {
    script,
    program: program.toString(),
    args,
    env: env.map(splitPair),
    homeFiles: homeFiles.map(splitPair),
    snippet: snippet && { code: snippet.code, tests: snippet.hasTests ? snippet.tests : undefined, isSaved: snippet.isSaved },
    libraries,
    hasOutput,
    seed,
    replay: replay && { clock: replay.clock.toString("latin1"), startedAtMs: replay.startedAtMs },
  };
}
