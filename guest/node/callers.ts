// Tells the user's calls of the clock and of random numbers from a library's own, by looking at the stack.

/** Scripts, the files that they load from the workspace, and snippets. */
export const USERS_CODE = /^(?:file:\/\/)?\/workspace\/(?!node_modules\/)|^snippet\.ts$/;

/** Those, and the libraries that read the time or draw numbers only when the user asks, as for `since: "1h"` or a sample. */
export const USERS_CODE_OR_HELPER = new RegExp(
  `${USERS_CODE.source}|/node_modules/(?:@prodisco/loki-client|arquero|jstat|simple-statistics)/`,
);

// Enough to see past frames with no file, as in `Array.from({ length: 9 }, Math.random)`.
const FRAMES = 3;
// A look takes microseconds, which is too long for a hot loop. After this many calls by the user with no `await` between them, the
// rest until the next `await` count as the user's too. A client signs and retries only after an `await` of its own.
const HOT_CALLS = 1000;

// Saved now, since the user's code may replace them.
const { captureStackTrace } = Error;
const later = Promise.prototype.then.bind(Promise.resolve());

const asFrames = (_error: Error, frames: NodeJS.CallSite[]): NodeJS.CallSite[] => frames;
let callsSinceAwait = 0;

function fileThatCalled(callee: Function): string {
  const { stackTraceLimit, prepareStackTrace } = Error;
  const holder: { stack?: unknown } = {};
  // Reflect.set does not throw if the user's code has frozen Error.
  Reflect.set(Error, "stackTraceLimit", FRAMES);
  Reflect.set(Error, "prepareStackTrace", asFrames);
  try {
    captureStackTrace(holder, callee);
    const frames = Array.isArray(holder.stack) ? (holder.stack as NodeJS.CallSite[]) : [];
    return frames.find((frame) => frame.getFileName())?.getFileName() ?? "";
  } finally {
    Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
    Reflect.set(Error, "prepareStackTrace", prepareStackTrace);
  }
}

/** Whether `callee`, which is running now, was called from one of `files`. */
export function isCalledFrom(files: RegExp, callee: Function): boolean {
  if (callsSinceAwait >= HOT_CALLS) return true;
  if (!files.test(fileThatCalled(callee))) return false;
  if (callsSinceAwait++ === 0) void later(() => (callsSinceAwait = 0));
  return true;
}
