// Notes the readings of one clock, or gives them back in a replay. guest/python/sandy/_clock.py writes the same text.
//
// Each entry is the clock's letter, the difference from its previous reading, perhaps "*" and a count of equal readings, and a
// space. So "w1798675200123 w2*3 " is one reading of the wall clock, and then three that were 2 ms later.
import { send } from "./channel.js";
import { FromRunner } from "./messages.js";

// For each of the two clocks. sandyd keeps 1 MiB in all.
const MAX_BYTES = 500 * 1024;
const PART_BYTES = 16 * 1024;

/** A clock in whole units. */
export interface Clock {
  read(): number;
}

export class RecordingClock implements Clock {
  readonly #letter: string;
  readonly #real: () => number;
  #unsent = "";
  #bytesLeft = MAX_BYTES;
  #lastNoted = 0;
  #latest = 0;
  #repeats = 0;
  #isBuffered = true;

  constructor(letter: string, real: () => number) {
    this.#letter = letter;
    this.#real = real;
  }

  read(): number {
    const now = this.#real();
    if (this.#bytesLeft <= 0) return now;
    if (now !== this.#latest) this.#noteLatest();
    this.#latest = now;
    this.#repeats++;
    if (!this.#isBuffered || this.#unsent.length >= PART_BYTES) this.flush();
    return now;
  }

  flush(): void {
    this.#noteLatest();
    if (this.#unsent === "") return;
    try {
      send(FromRunner, { clock: Buffer.from(this.#unsent) });
    } catch {
      // The script has closed the channel.
    }
    this.#unsent = "";
  }

  /** For when the process may end at any moment. */
  stopBuffering(): void {
    this.#isBuffered = false;
    this.flush();
  }

  #noteLatest(): void {
    if (this.#repeats === 0) return;
    const entry = `${this.#letter}${this.#latest - this.#lastNoted}${this.#repeats > 1 ? `*${this.#repeats}` : ""} `;
    this.#unsent += entry;
    this.#bytesLeft -= entry.length;
    this.#lastNoted = this.#latest;
    this.#repeats = 0;
  }
}

export class ReplayingClock implements Clock {
  readonly #real: () => number;
  #entries: Iterator<RegExpExecArray> | undefined;
  #latest: number | undefined;
  #repeats = 0;
  /** From the real clock to this one, once the readings have run out. */
  #offset: number;

  /** If `text` has no reading of this clock, it goes on from `start`. */
  constructor(letter: string, real: () => number, text: string, start: number) {
    this.#real = real;
    this.#entries = text.matchAll(new RegExp(`${letter}(-?\\d{1,15})(?:\\*([1-9]\\d{0,14}))? `, "g"));
    this.#offset = start - real();
  }

  read(): number {
    if (this.#repeats === 0 && !this.#takeEntry()) return this.#real() + this.#offset;
    if (--this.#repeats === 0) this.#offset = this.#latest! - this.#real();
    return this.#latest!;
  }

  #takeEntry(): boolean {
    const entry = this.#entries?.next().value as RegExpExecArray | undefined;
    if (entry === undefined) {
      this.#entries = undefined;
      return false;
    }
    this.#latest = (this.#latest ?? 0) + Number(entry[1]);
    this.#repeats = Number(entry[2] ?? 1);
    return true;
  }
}
