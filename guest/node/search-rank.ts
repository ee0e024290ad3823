// Scores every entry for a query. FTS5 says which entries have a word, and where; its own ranking is not
// used, as it knows nothing of synonyms and is slow for common words.
import { type Column, FILLER, type Group, nameKey, words } from "../builder/search/format.js";
import type { Index } from "./search-index.js";
import { type Term, namedBy, termsOf } from "./search-terms.js";
import { CHANGE_VERBS, READ_VERBS, homeOf, intended, popularity } from "./search-vocabulary.js";

const COLUMN_WEIGHTS: [Column, number][] = [["name", 1], ["owner", 1], ["summary", 0.55], ["prose", 0.35], ["fields", 0.35]];
/** For two words that are neighbours in both the query and the name. */
const PAIR_BONUS = 0.1;
/** For the service that a noun belongs to, as "queue" does to SQS. */
const HOME_BONUS = 0.25;
/** For an entry if the query matches every word of its name. */
const WHOLE_NAME_BONUS = 0.6;
/** Added if an entry's category fits the query's verb, and again if its name has that exact verb. */
const READ_VERB_BONUS = 0.5;
/** An API that the kind of question calls for gets at least this share of the best score. */
const INTENT_SHARE = 0.99;
const EXACT_BONUS = 1000;
/** An entry matches if it has this share of the best score, leaving exact names aside. */
const MATCHING_SHARE = 0.25;

const LOOKING = new Set(["list", "read", "query"]);

function priorOf({ documentType, library, category, minor }: Group, wantsChange: boolean): number {
  // An AWS operation with an unusual verb nearly always changes something.
  const changes = category === "other" ? library.startsWith("@aws-sdk/") : !LOOKING.has(category);
  const unwanted = wantsChange ? 0.9 : 0.7;
  const kind = documentType === "type" ? 0.5 : changes === wantsChange ? 1 : unwanted;
  // Of two with one name, a function is simpler to call than a method.
  return popularity(library) * kind * (documentType === "function" ? 1.01 : 1) * (minor ? 0.7 : 1);
}

export interface Ranking {
  /** By entry. Zero for one that has nothing of the query. */
  scores: Float32Array;
  /** The least score that counts as a match. */
  bar: number;
  /** The entries that the query names. */
  exact: ReadonlyMap<number, number>;
}

export class Ranker {
  readonly #index: Index;
  /** By entry, for a query that asks to look and for one that asks for a change. */
  readonly #priors: Record<"look" | "change", Float32Array>;
  // All by entry, and kept between queries.
  readonly #scores: Float32Array;
  readonly #explained: Float32Array;
  readonly #termScore: Float32Array;
  readonly #termLength: Float32Array;

  constructor(index: Index) {
    this.#index = index;
    const priors = (wantsChange: boolean) => {
      const byGroup = index.groups.map((group) => priorOf(group, wantsChange));
      return new Float32Array(index.size).map((_, id) => byGroup[index.groupOf[id]!]!);
    };
    this.#priors = { look: priors(false), change: priors(true) };
    const column = () => new Float32Array(index.size);
    [this.#scores, this.#explained] = [column(), column()];
    [this.#termScore, this.#termLength] = [column(), column()];
  }

  /** The result lasts until the next call. */
  rank(query: string): Ranking {
    if (query.trim() === "") return { scores: this.#priors.look, bar: 0, exact: new Map() };
    const [scores, explained] = [this.#scores.fill(0), this.#explained.fill(0)];
    const terms = termsOf(this.#index, query);
    const priors = CHANGE_VERBS.has(terms[0]?.word ?? "") ? this.#priors.change : this.#priors.look;
    const subjects = terms.filter(({ word }) => !READ_VERBS.has(word));
    for (const term of subjects.length > 0 ? subjects : terms) this.#addTerm(term);
    if (subjects.length > 0) for (const term of terms) if (!subjects.includes(term)) this.#addReadVerb(term);

    let top = 0;
    const { nameLength } = this.#index;
    for (let id = 0; id < scores.length; id++) {
      if (scores[id] === 0) continue;
      const share = Math.min(1, explained[id]! / (nameLength[id] || 1));
      scores[id]! *= priors[id]! * (1 + WHOLE_NAME_BONUS * share);
      top = Math.max(top, scores[id]!);
    }
    for (const [library, name] of intended(words(query).join(" "))) {
      const id = this.#index.named(nameKey(name)).find((one) => this.#index.group(one.id).library === library)?.id;
      if (id !== undefined) scores[id] = Math.max(scores[id]!, top * INTENT_SHARE);
    }
    const exact = namedBy(this.#index, query);
    for (const [id, closeness] of exact) scores[id]! += EXACT_BONUS * closeness + priors[id]!;
    return { scores, bar: top * MATCHING_SHARE, exact };
  }

  /** An entry scores the term's rarity, times the weight of the best column in which it has the term. */
  #addTerm({ word, readings, pair }: Term): void {
    const [best, length] = [this.#termScore, this.#termLength];
    const found: number[] = [];
    const note = (column: Column, parts: string[], weight: number, accounts: number) => {
      for (const id of this.#index.having(column, parts)) {
        if (best[id] === 0) found.push(id);
        best[id] = Math.max(best[id]!, weight);
        length[id] = Math.max(length[id]!, accounts);
      }
    };
    for (const reading of readings) {
      for (const [column, weight] of COLUMN_WEIGHTS) {
        note(column, reading.words, weight * reading.trust, column === "name" ? reading.length : 0);
      }
      // "configmap" is two words of a name.
      if (reading.words.length === 1 && reading.length === 1) note("pairs", reading.words, reading.trust, 2);
    }
    const rarity = Math.log(1 + this.#index.size / (found.length + 100));
    const home = homeOf(word);
    for (const id of home === undefined ? [] : this.#index.having("owner", [home])) if (best[id] !== 0) best[id]! += HOME_BONUS;
    for (const id of found) {
      this.#scores[id]! += rarity * best[id]!;
      this.#explained[id]! += length[id]!;
      best[id] = length[id] = 0;
    }
    for (const id of pair === undefined ? [] : this.#index.having("pairs", [pair])) this.#scores[id]! += rarity * PAIR_BONUS;
  }

  /** The verb decides between entries that the other words found. */
  #addReadVerb({ word }: Term): void {
    const { groups, groupOf } = this.#index;
    const scores = this.#scores;
    const wanted = word === "list" ? ["list"] : word === "get" || word === "read" ? ["read"] : ["list", "read"];
    const fits = groups.map(({ category }) => wanted.includes(category));
    for (let id = 0; id < scores.length; id++) if (scores[id] !== 0 && fits[groupOf[id]!]) scores[id]! += READ_VERB_BONUS;
    for (const id of this.#index.having("name", [word])) {
      if (scores[id] === 0) continue;
      scores[id]! += READ_VERB_BONUS;
      if (!FILLER.has(word)) this.#explained[id]!++;
    }
  }
}
