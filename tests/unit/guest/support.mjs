// Loads the built guest programs, and makes inputs for property tests.
import { createHash } from "node:crypto";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { BUILD } from "../../support/paths.mjs";

const ROUNDS = 300;
// Quotes, controls, line ends, a byte order mark, and characters of one to four bytes.
const CHARACTERS = [..."abzAZ019 _-.,:=\"'\\/{}\0\t\r\n\u2028\uFEFFéß日本😀"];

export const guestUrl = (path) => pathToFileURL(join(BUILD, "share/sandy/guest", path)).href;
export const importGuest = (path) => import(guestUrl(path));

/** Gives the same values for the same seed. */
export class Random {
  #seed;
  #draws = 0;

  constructor(seed) {
    this.#seed = seed;
  }

  /** A whole number from 0 to `limit` - 1, where `limit` is at most 2 ** 48. */
  below(limit) {
    return createHash("sha256").update(`${this.#seed} ${this.#draws++}`).digest().readUIntBE(0, 6) % limit;
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  list(longest, make) {
    return Array.from({ length: this.below(longest + 1) }, make);
  }

  text(longest = 12) {
    return this.list(longest, () => this.pick(CHARACTERS)).join("");
  }

  bytes(longest = 12) {
    return Buffer.from(this.list(longest, () => this.below(256)));
  }

  json(depth = 3) {
    const scalars = [() => null, () => this.pick([true, false]), () => (this.below(2001) - 1000) / 8, () => this.text()];
    const member = () => [this.pick([this.text(3), `${this.below(20)}`]), this.json(depth - 1)];
    const nested = [() => this.list(4, () => this.json(depth - 1)), () => Object.fromEntries(this.list(4, member))];
    return this.pick(depth > 0 ? [...scalars, ...nested, ...nested] : scalars)();
  }
}

/** Calls `check` with one Random for each seed. A failure names its seed. */
export function forSeeds(check, rounds = ROUNDS) {
  for (let seed = 0; seed < rounds; seed++) {
    try {
      check(new Random(seed));
    } catch (cause) {
      throw new Error(`the property fails for seed ${seed}`, { cause });
    }
  }
}
