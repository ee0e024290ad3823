// Turns a query into terms, each with the alternative wordings that an entry might use.
import { FILLER, nameKey, words } from "../builder/search/format.js";
import type { Corpus } from "./search-corpus.js";
import type { Name } from "./search-index.js";
import { READ_VERBS, STOP_WORDS, meanings } from "./search-vocabulary.js";

const MAX_TERMS = 16;
const MIN_TYPO_LENGTH = 4;
const MIN_MISTYPED_NAME = 8;
const MAX_TYPO_FREQUENCY = 5;
/** A word is taken for a typo if a neighbour is this many times as common. */
const TYPO_ODDS = 200;

export interface Reading {
  /** An entry must have them all. */
  words: string[];
  /** From 0 to 1. */
  trust: number;
  /** How many words of a name it accounts for. */
  length: number;
  /** It takes the word for a typo. */
  guessed?: boolean;
}

export interface Term {
  word: string;
  readings: Reading[];
  /** It and the next word run together, as a name would have them. */
  pair: string | undefined;
}

/** The words that carry the query's meaning. */
export function keywords(query: string): string[] {
  const all = words(query);
  const kept = all.filter((word) => !STOP_WORDS.has(word) && word !== "command");
  if (kept.length === 0 && meanings(all.join("")).length > 0) return [all.join("")];
  return [...new Set(kept.length > 0 ? kept : all)].slice(0, MAX_TERMS);
}

function reading(parts: string[], trust: number): Reading {
  return { words: parts, trust, length: parts.filter((word) => !FILLER.has(word)).length };
}

function corrections(corpus: Corpus, word: string): Reading[] {
  if (word.length < MIN_TYPO_LENGTH) return [];
  const frequency = corpus.frequency(word);
  if (frequency > MAX_TYPO_FREQUENCY) return [];
  const likely = corpus.neighbours(word).filter(({ count }) => count > frequency * TYPO_ODDS);
  return likely.slice(0, 2).map((neighbour, place) => ({ ...reading([neighbour.word], place === 0 ? 0.9 : 0.7), guessed: true }));
}

export function termsOf(corpus: Corpus, query: string): Term[] {
  const said = keywords(query);
  const pairs = said.map((word, i) => (i + 1 < said.length ? word + said[i + 1] : undefined));
  return said.map((word, i) => {
    const joined = [pairs[i - 1], pairs[i]].filter((pair) => pair !== undefined);
    const meant = [word, ...joined].flatMap(meanings);
    const readings = [
      reading([word], 1),
      // "z score" and "Dynamo DB" may be single words. Each half then accounts for half.
      ...joined.map((pair) => ({ words: [pair], trust: 1, length: 0.5 })),
      ...meant.map((parts) => reading(parts, 0.8)),
      ...(meant.length > 0 || READ_VERBS.has(word) ? [] : corrections(corpus, word)),
    ];
    return { word, readings, pair: pairs[i] };
  });
}

/** The entries that the query names, each with a score: 2 if the spelling is exact, or else 1. */
export function namedBy(corpus: Corpus, query: string): Map<number, number> {
  const text = query.trim();
  const key = /\s/.test(text) ? "" : nameKey(text);
  const isCallable = ({ id }: Name) => corpus.group(id).documentType !== "type";
  let names = key === "" ? [] : corpus.named(key);
  // A lower-case word such as "alarm" most likely means a method or function, so ignore types called Alarm.
  if (/^[a-z]+$/.test(text)) names = names.filter((name) => isCallable(name) || name.spelling !== text.replace(/./, (c) => c.toUpperCase()));
  if (names.length === 0) {
    // As in "iam:ListRoles" or "CoreV1Api.listNode". A type's name there is only the context.
    const qualified = /^[\w-]+[:.](\w+)$/.exec(text)?.slice(1);
    const parts = qualified ?? text.split(/[\s:.()]+/, MAX_TERMS).filter((part) => /^[\w-]+$/.test(part) && words(part).length > 1);
    names = parts.flatMap((part) => corpus.named(nameKey(part))).filter(isCallable);
  }
  if (names.length === 0 && key.length >= MIN_MISTYPED_NAME && words(text).some((word) => corpus.frequency(word) === 0)) {
    names = corpus.nearlyNamed(key);
  }
  return new Map(names.map(({ id, spelling }) => [id, spelling === text ? 2 : 1]));
}
