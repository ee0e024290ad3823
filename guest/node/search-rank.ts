// Scores every entry for a query. FTS5 says which entries have a word, and where; its own ranking is not
// used, as it knows nothing of synonyms and is slow for common words.
import { type Column, FILLER, nameKey, words } from "../builder/search/format.js";
import type { Corpus } from "./search-corpus.js";
import { type EntryGroup, TOOL } from "./search-filter.js";
import { type Call, type Question, questionOf } from "./search-questions.js";
import { type Term, namedBy, termsOf } from "./search-terms.js";
import { CHANGE_VERBS, READ_VERBS, STOP_WORDS, TEST_LIBRARY, TEST_WORDS, homeOf, intended, isInfrastructure, popularity } from "./search-vocabulary.js";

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
/** For a library that calls no infrastructure, if the query is a question; and for the test library, unless it is meant. */
const UTILITY_SHARE = 0.6;
const TEST_SHARE = 0.5;
/** Each of a question's calls scores this much of the one before. */
const CALL_STEP = 0.995;
/** If a question has a subject, this many of its calls that are not about it follow the best matches of its words. */
const GENERAL_CALLS = 2;
const EXACT_BONUS = 1000;
/** An entry matches if it has this share of the best score, leaving exact names aside. */
const MATCHING_SHARE = 0.25;

const LOOKING = new Set(["list", "read", "query", TOOL]);
/** A word is a question's subject if reads of a library that is at least this popular have it in their name. */
const SUBJECT_POPULARITY = 0.9;

function priorOf({ documentType, library, category, minor }: EntryGroup, wantsChange: boolean): number {
  // An AWS operation with an unusual verb nearly always changes something.
  const changes = category === "other" ? library.startsWith("@aws-sdk/") : !LOOKING.has(category);
  const unwanted = wantsChange ? 0.9 : 0.7;
  const kind = documentType === "type" ? 0.5 : changes === wantsChange ? 1 : unwanted;
  // Of two with one name, a function is simpler to call than a method.
  return popularity(library) * kind * (documentType === "function" ? 1.01 : 1) * (minor ? 0.7 : 1);
}

/** By group, how much of its score an entry keeps, given the kind of query. */
function sharesOf(groups: EntryGroup[], terms: Term[], { asks }: Question): number[] {
  const said = new Set(terms.map(({ word }) => word));
  return groups.map(({ library }) => {
    if (library === TEST_LIBRARY) return said.isDisjointFrom(TEST_WORDS) ? TEST_SHARE : 1;
    return asks && !isInfrastructure(library) && !said.has(library) ? UTILITY_SHARE : 1;
  });
}

/** The third highest. */
function thirdOf(scores: Float32Array): number {
  let [first, second, third] = [0, 0, 0];
  for (const score of scores) {
    if (score > third) [first, second, third] = [Math.max(first, score), Math.max(second, Math.min(first, score)), Math.min(second, score)];
  }
  return third;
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
  readonly #corpus: Corpus;
  /** By entry, for a query that asks to look and for one that asks for a change. */
  readonly #priors: Record<"look" | "change", Float32Array>;
  // All by entry, and kept between queries.
  readonly #scores: Float32Array;
  readonly #explained: Float32Array;
  readonly #termScore: Float32Array;
  readonly #termLength: Float32Array;

  constructor(corpus: Corpus) {
    this.#corpus = corpus;
    const priors = (wantsChange: boolean) => {
      const byGroup = corpus.groups.map((group) => priorOf(group, wantsChange));
      return new Float32Array(corpus.size).map((_, id) => byGroup[corpus.groupOf[id]!]!);
    };
    this.#priors = { look: priors(false), change: priors(true) };
    const column = () => new Float32Array(corpus.size);
    [this.#scores, this.#explained] = [column(), column()];
    [this.#termScore, this.#termLength] = [column(), column()];
  }

  /** The result lasts until the next call. */
  rank(query: string): Ranking {
    if (query.trim() === "") return { scores: this.#priors.look, bar: 0, exact: new Map() };
    const [scores, explained] = [this.#scores.fill(0), this.#explained.fill(0)];
    const terms = termsOf(this.#corpus, query);
    const priors = CHANGE_VERBS.has(terms[0]?.word ?? "") ? this.#priors.change : this.#priors.look;
    const subjects = terms.filter(({ word }) => !READ_VERBS.has(word));
    for (const term of subjects.length > 0 ? subjects : terms) this.#addTerm(term);
    if (subjects.length > 0) for (const term of terms) if (!subjects.includes(term)) this.#addReadVerb(term);

    let top = 0;
    const { nameLength, groups, groupOf } = this.#corpus;
    const question = questionOf(query);
    const kept = sharesOf(groups, terms, question);
    for (let id = 0; id < scores.length; id++) {
      if (scores[id] === 0) continue;
      const share = Math.min(1, explained[id]! / (nameLength[id] || 1));
      scores[id]! *= priors[id]! * kept[groupOf[id]!]! * (1 + WHOLE_NAME_BONUS * share);
      top = Math.max(top, scores[id]!);
    }
    for (const id of this.#idsOf(intended(words(query).join(" ")))) scores[id] = Math.max(scores[id]!, top * INTENT_SHARE);
    const bar = this.#answer(question, terms, top) ?? top * MATCHING_SHARE;
    const exact = namedBy(this.#corpus, query);
    for (const [id, closeness] of exact) scores[id]! += EXACT_BONUS * closeness + priors[id]!;
    return { scores, bar, exact };
  }

  #idsOf(calls: Call[]): number[] {
    const find = ([library, name]: Call) => this.#corpus.named(nameKey(name)).find(({ id }) => this.#corpus.group(id).library === library);
    return [...new Set(calls.flatMap((call) => find(call)?.id ?? []))];
  }

  /** The entries that have a term in any of these columns. */
  #about({ readings }: Term, columns: Column[]): number[] {
    const sure = readings.filter(({ guessed }) => !guessed);
    return sure.flatMap((reading) => columns.flatMap((column) => this.#corpus.having(column, reading.words)));
  }

  /** Whether a word names a kind of infrastructure, as "queue" does. Any other may be the name of the user's own service. */
  #isSubject(term: Term): boolean {
    const isCommonRead = ({ library, category }: EntryGroup) => LOOKING.has(category) && popularity(library) >= SUBJECT_POPULARITY;
    return this.#about(term, ["owner"]).length > 0 || this.#about(term, ["name"]).some((id) => isCommonRead(this.#corpus.group(id)));
  }

  /** Raises the calls that answer a question. Gives a new bar, if other entries are no more than chance matches. */
  #answer({ asks, calls, rest }: Question, terms: Term[], top: number): number | undefined {
    const ids = this.#idsOf(calls);
    if (ids.length === 0) return undefined;
    const others = terms.filter(({ word }) => rest.includes(word) && !STOP_WORDS.has(word) && !READ_VERBS.has(word));
    if (!asks && others.length > 0) return undefined;
    const scores = this.#scores;
    const raise = (chosen: number[], to: number) => chosen.forEach((id, place) => (scores[id] = Math.max(scores[id]!, to * CALL_STEP ** place)));
    const subjects = others.filter((term) => this.#isSubject(term)).map((term) => new Set(this.#about(term, ["name", "owner", "summary"])));
    const lead = (top || 1) * 1.25;
    if (subjects.length > 0) {
      const fitting = ids.filter((id) => subjects.every((about) => about.has(id))).slice(0, GENERAL_CALLS);
      raise(fitting, lead);
      raise(ids.filter((id) => !fitting.includes(id)).slice(0, GENERAL_CALLS), thirdOf(scores) * CALL_STEP || lead);
      return undefined;
    }
    // No topic lists the user's own tools, so those that match the words well keep their place.
    const isGoodTool = (id: number) => scores[id]! >= top * MATCHING_SHARE && scores[id]! > 0 && this.#corpus.group(id).category === TOOL;
    const last = lead * CALL_STEP ** ids.length;
    for (const id of this.#corpus.toolIds().filter(isGoodTool)) scores[id] = last + (lead - last) * (scores[id]! / top);
    raise(ids, lead);
    // A lone keyword, such as "quota", may as well be part of a name.
    return asks ? last : undefined;
  }

  /** An entry scores the term's rarity, times the weight of the best column in which it has the term. */
  #addTerm({ word, readings, pair }: Term): void {
    const [best, length] = [this.#termScore, this.#termLength];
    const found: number[] = [];
    const note = (column: Column, parts: string[], weight: number, accounts: number) => {
      for (const id of this.#corpus.having(column, parts)) {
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
    const rarity = Math.log(1 + this.#corpus.size / (found.length + 100));
    const home = homeOf(word);
    for (const id of home === undefined ? [] : this.#corpus.having("owner", [home])) if (best[id] !== 0) best[id]! += HOME_BONUS;
    for (const id of found) {
      this.#scores[id]! += rarity * best[id]!;
      this.#explained[id]! += length[id]!;
      best[id] = length[id] = 0;
    }
    for (const id of pair === undefined ? [] : this.#corpus.having("pairs", [pair])) this.#scores[id]! += rarity * PAIR_BONUS;
  }

  /** The verb decides between entries that the other words found. */
  #addReadVerb({ word }: Term): void {
    const { groups, groupOf } = this.#corpus;
    const scores = this.#scores;
    const wanted = word === "list" ? ["list"] : word === "get" || word === "read" ? ["read"] : ["list", "read"];
    const fits = groups.map(({ category }) => wanted.includes(category));
    for (let id = 0; id < scores.length; id++) if (scores[id] !== 0 && fits[groupOf[id]!]) scores[id]! += READ_VERB_BONUS;
    for (const id of this.#corpus.having("name", [word])) {
      if (scores[id] === 0) continue;
      scores[id]! += READ_VERB_BONUS;
      if (!FILLER.has(word)) this.#explained[id]!++;
    }
  }
}
