// Runs a snippet: the body of an async function, and perhaps tests. Without tests, it ends as a Node program does.
import { resolve } from "node:path";
import { setImmediate } from "node:timers";
import { NO_SESSION } from "./evidence.js";
import { announceNaturalEnd } from "./exit.js";
import { type Job, OUTPUT, type Snippet } from "./job.js";
import { describeCode } from "./snippet-description.js";
import type { Leftovers } from "./snippet-entry.js";
import { moduleScope } from "./snippet-modules.js";
import { type Failure, sendDescription, sendError, sendReturned } from "./snippet-result.js";
import { Source, type Tests } from "./snippet-source.js";
import { LINKER } from "./snippet-syntax.js";
import { TestRun } from "./snippet-tests.js";
import { describeValue } from "./snippet-value.js";

const ENTRY_NAMES = ["main", "run", "handler", "default"];
const NEVER_SETTLES = "The code awaits a promise that can never settle: nothing is left to resolve it";

// Saved now, since the snippet may replace process.exit, as a test's mock does.
const exit = process.exit.bind(process);

/** Awaits `work`, or throws once the event loop has nothing left that could settle it. */
async function settle(work: unknown): Promise<unknown> {
  const stuck = Promise.withResolvers<never>();
  // Reject from setImmediate, which keeps the event loop alive to handle the rejection.
  const onIdle = (): unknown => setImmediate(() => stuck.reject(new Error(NEVER_SETTLES)));
  process.once("beforeExit", onIdle);
  try {
    return await Promise.race([work, stuck.promise]);
  } finally {
    process.off("beforeExit", onIdle);
  }
}

function wroteToOutput(thrown: unknown): boolean {
  const { code, path, dest } = Object(thrown) as Record<string, unknown>;
  const inside = (name: unknown): boolean => typeof name === "string" && `${resolve(name)}/`.startsWith(`${OUTPUT}/`);
  return (code === "EROFS" || code === "ENOENT") && (inside(path) || inside(dest));
}

function hasPrinted(): boolean {
  return process.stdout.bytesWritten + process.stderr.bytesWritten > 0;
}

/** Settles once nothing else is left to do. */
function idle(): Promise<unknown> {
  return new Promise((done) => process.once("beforeExit", () => setImmediate(done)));
}

/**
 * For a snippet that returned nothing: calls the function that it evidently meant to run, or returns the value that it
 * evidently meant to return.
 */
async function finishLeftovers(scope: Record<string, unknown>, isSaved: boolean): Promise<unknown> {
  const { entry, unused = {}, doesWork, last } = scope[LINKER] as Leftovers;
  const { exports } = scope["module"] as { exports: Record<string, unknown> };
  const named = ENTRY_NAMES.flatMap((name) => [unused[name], exports?.[name]]);
  const main = [entry, exports, ...named].find((value) => typeof value === "function");
  const others = Object.entries(doesWork ? {} : unused) as [string, () => unknown][];
  if (last === undefined && main !== undefined) return settle((main as () => unknown)());
  if ((last ?? entry) === undefined && others.length === 0) return undefined;

  // The rest is a guess, which is worth making only if the run would have nothing to show.
  await idle();
  if (hasPrinted()) return undefined;
  const value = last ?? entry;
  if (value !== undefined) return typeof value === "function" ? settle(value()) : value;
  if (isSaved) return undefined; // Tests can use its functions later.
  const [name, only] = others[0]!;
  if (others.length === 1 && only.length === 0) return settle(only());
  throw new Error(`The code defines ${name} but never calls it, and prints and returns nothing. End it with: return await ${name}(...)`);
}

/** Gives whether the tests passed, if there are any. */
async function evaluate(libraries: string[], snippet: Snippet, source: Source): Promise<boolean> {
  const run = snippet.tests === undefined ? undefined : new TestRun();
  const scope = moduleScope(libraries, run?.standIns ?? new Map());
  if (run) Object.assign(scope, { test: run.test, assert: run.assert });
  let tests: Tests | undefined;
  const body = source.compile(scope, (declared) => (tests = declared));

  let returned = await settle(body());
  if (returned === undefined && !run) returned = await finishLeftovers(scope, snippet.isSaved);
  if (returned !== undefined) sendReturned(describeValue(returned), run !== undefined);
  if (!run) return true;
  await settle(tests!(run.test, run.assert));
  return run.run(source, settle);
}

export function runSnippet(job: Job, snippet: Snippet): void {
  if (snippet.isSaved) sendDescription(describeCode(snippet.code));
  const source = new Source(snippet);
  const hasTests = snippet.tests !== undefined;
  let ended = false;

  function report(failure: Failure): void {
    if (!ended) sendError(failure);
    ended = true;
    process.exitCode = 1;
  }
  function fail(thrown: unknown): never {
    const [message, place] = source.explain(thrown);
    report([!job.hasOutput && wroteToOutput(thrown) ? `${message}. ${NO_SESSION}` : message, place]);
    return exit(1);
  }

  // As in Node, the snippet's own handler takes precedence.
  const isHandled = (event: string): boolean => process.listenerCount(event) > 1;
  process.on("uncaughtException", (thrown) => isHandled("uncaughtException") || fail(thrown));
  process.on("unhandledRejection", (thrown) => {
    if (!isHandled("unhandledRejection")) process.emit("uncaughtException", thrown as Error);
  });
  let finished = false;
  if (hasTests) {
    process.on("exit", () => finished || report(source.explain(new Error("The code exited before its tests ended"))));
  }
  process.argv = [process.execPath, "snippet.ts", ...job.args];

  const evaluated = evaluate(job.libraries, snippet, source).then((passed) => {
    finished = true;
    if (!passed) process.exitCode = 1;
    // After Node has looked for rejections that nothing handles.
    return hasTests && setImmediate(() => exit());
  }, fail);
  announceNaturalEnd(evaluated);
}

// A warm-up snippet. It returns nothing and imports no library, since either would be reported as part of the real run.
const REHEARSAL = `
import { join } from "node:path";
const { inspect } = require("node:util");
interface Row { name?: string; sizes: number[] }
async function* rows(limit: number = 2): AsyncGenerator<Row> {
  for (let i = 0; i < limit; i++) yield { name: join("a", \`\${i}\`), sizes: [1, ...[2]] } as Row;
}
try {
  const seen = new Map<string, any>(); // A comment.
  for await (const row of rows()) if (!seen.has(row?.name ?? '')) seen.set(row.name!, row.sizes.map((n) => n * 2));
  await inspect(seen);
} catch (error) { throw error; }
rows().next().then(() => {});`;

export async function rehearseSnippet(): Promise<void> {
  const snippet = { code: REHEARSAL, tests: undefined, isSaved: false };
  await evaluate([], snippet, new Source(snippet));
}
