// Makes Math.random() and crypto.randomUUID() follow from the run's seed, for the user's code. Libraries draw real numbers for
// their retries and request ids, and whatever is meant for keys, such as randomBytes() and getRandomValues(), is left alone.
import { syncBuiltinESMExports } from "node:module";
import { isCalledFrom, USERS_CODE, USERS_CODE_OR_HELPER } from "./callers.js";

type NodeCrypto = Pick<typeof import("node:crypto"), "hash" | "randomUUID">;

const realRandom = Math.random;
// It takes milliseconds to load, which a run with no seed need not spend.
let realCrypto: NodeCrypto | undefined;

let seed = "";
let uuidCount = 0;
const state = new Int32Array(4);

/** The next 32 bits of the generator sfc32. Recorded runs depend on this sequence, so it must never change. */
function nextWord(): number {
  const b = state[1]!;
  const c = state[2]!;
  const word = (state[0]! + b + state[3]!++) | 0;
  state[0] = b ^ (b >>> 9);
  state[1] = c + (c << 3);
  state[2] = ((c << 21) | (c >>> 11)) + word;
  return word;
}

function nextFraction(): number {
  return ((nextWord() >>> 5) * 2 ** 26 + (nextWord() >>> 6)) / 2 ** 53;
}

function nextUuid(): string {
  const digits = realCrypto!.hash("sha256", `${seed} uuid ${uuidCount++}`);
  const variant = "89ab"[Number.parseInt(digits[16]!, 16) % 4]!;
  return `${digits.slice(0, 8)}-${digits.slice(8, 12)}-4${digits.slice(13, 16)}-${variant}${digits.slice(17, 20)}-${digits.slice(20, 32)}`;
}

const random = (): number => (seed !== "" && isCalledFrom(USERS_CODE_OR_HELPER, random) ? nextFraction() : realRandom());

function randomUUID(options?: Parameters<NodeCrypto["randomUUID"]>[0]): string {
  const real = realCrypto!.randomUUID(options); // It also checks the options.
  return seed !== "" && isCalledFrom(USERS_CODE, randomUUID) ? nextUuid() : real;
}

function interceptUuids(): NodeCrypto {
  const nodeCrypto = process.getBuiltinModule("node:crypto");
  const real = { hash: nodeCrypto.hash, randomUUID: nodeCrypto.randomUUID };
  Object.assign(nodeCrypto, { randomUUID });
  Object.assign(Object.getPrototypeOf(crypto) as object, { randomUUID });
  syncBuiltinESMExports();
  return real;
}

/** Call this before any library loads, since some keep the functions that they find. */
export function interceptRandom(): void {
  Math.random = random;
}

/** With an empty seed, all numbers stay real. */
export function seedRandom(hex: string): void {
  seed = hex;
  if (seed === "") return;
  realCrypto ??= interceptUuids();
  const digest = realCrypto.hash("sha256", `${seed} random`, "buffer");
  state.set([0, 4, 8, 12].map((offset) => digest.readInt32LE(offset)));
}
