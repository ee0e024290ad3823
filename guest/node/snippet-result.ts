// Sends a snippet's sandy.v1.SnippetResult in parts, which sandyd merges. It stops a run whose parts pass
// 256 KiB, so the shares below add up to less.
import { encode, send } from "./channel.js";
import { FromRunner, SnippetResult } from "./messages.js";

export const MAX_TESTS = 1000;

const KIB = 1024;
const ERROR_BYTES = 16 * KIB;
const RETURNED_BYTES = 224 * KIB;
const RETURNED_BYTES_WITH_TESTS = 8 * KIB;
const TESTS_BYTES = 224 * KIB;
/** The bytes guaranteed to a test's name and error, and the most that they can have. */
const TEST_BYTES = { least: 160, most: 8 * KIB };
/** A test's tags, lengths and numbers, and the count that may come before it. */
const TEST_OVERHEAD = 24;

export type Failure = [message: string, place: string];

function cut(text: string, bytes: number): string {
  const size = Buffer.byteLength(text);
  if (size <= bytes) return text;
  const notice = `... [cut from ${size} bytes]`;
  const kept = Buffer.alloc(Math.max(0, bytes - notice.length));
  const start = kept.toString("utf8", 0, kept.write(text)); // write() splits no character.
  // The last word goes too: it may be a part of a secret, which could no longer be recognised.
  return start.replace(/(?<=[\s"',])[^\s"',]{1,512}$/, "") + notice;
}

/** Truncates the message so that there is still room for the error's location. */
function cutFailure([message, place]: Failure, bytes: number): string {
  const tail = cut(place, Math.floor(bytes / 2));
  return cut(message, bytes - Buffer.byteLength(tail)) + tail;
}

function sendPart(part: Partial<SnippetResult>): void {
  send(FromRunner, { result: encode(SnippetResult, part) });
}

/** A value that is too large for the result is printed, since output can be read in pages. */
export function sendReturned(text: string, withTests: boolean): void {
  const size = Buffer.byteLength(text);
  if (size <= (withTests ? RETURNED_BYTES_WITH_TESTS : RETURNED_BYTES)) return sendPart({ returned: text });
  process.stdout.write(`${text}\n`);
  process.stderr.write(`[sandy] the returned value has ${size} bytes, which is too large for returnValue, so it was printed on stdout\n`);
}

export function sendDescription(description: string): void {
  send(FromRunner, { description: Buffer.from(description) });
}

export function sendError(failure: Failure): void {
  sendPart({ error: cutFailure(failure, ERROR_BYTES) });
}

export class TestResults {
  #declared = 0;
  #sent = 0;
  /** The bytes left after reserving the minimum for every possible test. */
  #spareBytes = TESTS_BYTES - MAX_TESTS * (TEST_BYTES.least + TEST_OVERHEAD);

  declare(count: number): void {
    if (count !== this.#declared) sendPart({ testsDeclared: (this.#declared = count) });
  }

  add(fullName: string, failure: Failure | undefined, durationMs: number): void {
    const share = Math.floor(this.#spareBytes / (this.#declared - this.#sent++));
    const bytes = Math.min(TEST_BYTES.least + share, TEST_BYTES.most);
    const name = cut(fullName, failure ? Math.floor(bytes / 3) : bytes);
    const error = failure ? cutFailure(failure, bytes - Buffer.byteLength(name)) : "";
    this.#spareBytes -= Buffer.byteLength(name + error) - TEST_BYTES.least;
    // A test may have replaced the clock, and the field cannot hold a negative number or NaN.
    const rounded = Math.round(durationMs);
    const isValid = Number.isSafeInteger(rounded) && rounded > 0;
    sendPart({ tests: [{ name, passed: !failure, error, durationMs: isValid ? rounded : 0 }] });
  }
}
