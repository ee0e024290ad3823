// The runner's messages: ToRunner and FromRunner in proto/sandy/internal/guest.proto.
import type { Message } from "./protobuf.js";

export const TO_RUNNER = { preload: 1, expect: 2, job: 3, receipt: 4, toolReply: 5 } as const;
export const FROM_RUNNER = { warm: 1, evidence: 2, result: 3, exit: 4, toolCall: 5 } as const;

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
}

function splitPair(entry: string): Pair {
  const equals = entry.indexOf("=");
  return [entry.slice(0, equals), entry.slice(equals + 1)];
}

export function readJob(job: Message): Job {
  const snippet = job.message(6);
  const tests = snippet.boolean(2) ? snippet.string(3) : undefined;
  return {
    script: job.string(1),
    program: job.string(2),
    args: job.strings(3),
    env: job.strings(4).map(splitPair),
    homeFiles: job.strings(5).map(splitPair),
    snippet: job.has(6) ? { code: snippet.string(1), tests, isSaved: snippet.boolean(4) } : undefined,
    libraries: job.strings(7),
    hasOutput: job.boolean(8),
  };
}
