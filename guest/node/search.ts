// Answers a Query of proto/sandy/internal/search.proto.
import { isDeepStrictEqual } from "node:util";
import type { Answer, CachedScript, DeepPartial, Facet, Query, SearchResponse, SearchableTool } from "./messages.js";
import { Corpus } from "./search-corpus.js";
import { type Filter, Problem, SCRIPT, filterOf } from "./search-filter.js";
import { allowanceFor, clip, entryHit, scriptHit } from "./search-hits.js";
import { Index } from "./search-index.js";
import { Ranker } from "./search-rank.js";
import { ScriptIndex, apiClasses } from "./search-scripts.js";

const DEFAULT_HITS = 10; // The same as kDefaultSearchHits in the C++.
const MAX_RELEVANT_SCRIPTS = 5;
const FACETS = ["documentType", "library", "category"] as const;
const FACET_VALUES = 3;

interface Page {
  offset: number;
  limit: number;
  /** The limit that the caller set, or zero. */
  asked: number;
}

/** The `count` best of `ids`, best first. Equals stay in the index's order, so pages never overlap. */
function best(ids: number[], scores: Float32Array, count: number): number[] {
  const order = (a: number, b: number) => scores[b]! - scores[a]! || a - b;
  let kept: number[] = [];
  let bar = 0;
  for (const id of ids) {
    if (scores[id]! <= bar || kept.push(id) < 2 * count) continue;
    kept = kept.toSorted(order).slice(0, count);
    bar = scores[kept.at(-1)!]!;
  }
  return kept.toSorted(order).slice(0, count);
}

/** What is searched, given one list of hosted tools. */
class Scope {
  readonly corpus: Corpus;
  readonly ranker: Ranker;
  readonly #tools: SearchableTool[];

  constructor(index: Index, tools: SearchableTool[]) {
    this.corpus = new Corpus(index, tools);
    this.ranker = new Ranker(this.corpus);
    this.#tools = tools;
  }

  isFor(tools: SearchableTool[]): boolean {
    return isDeepStrictEqual(tools, this.#tools);
  }
}

export class Search {
  readonly #index: Index;
  readonly #plain: Scope;
  /** For the last query that had tools. The next is likely to have the same. */
  #hosted: Scope | undefined;
  readonly #scripts = new ScriptIndex();

  constructor(path: string) {
    this.#index = new Index(path);
    this.#plain = new Scope(this.#index, []);
  }

  answer(query: Query): DeepPartial<Answer> {
    const request = query.request!;
    const scope = this.#scopeFor(request.hostedTools);
    let filter: Filter;
    try {
      filter = filterOf(request, scope.corpus.groups);
    } catch (error) {
      if (error instanceof Problem) return { problem: error.message };
      throw error;
    }
    const text = request.query;
    const page = { asked: request.limit, limit: request.limit || DEFAULT_HITS, offset: request.offset };
    this.#scripts.update(query.scripts);
    const scripts = this.#scripts.find(text);
    const onlyScripts = filter.documentType === SCRIPT || request.category === SCRIPT;
    const found = onlyScripts ? this.#scriptsPage(scripts, filter, page) : this.#entriesPage(scope, text, filter, page);
    const relevant = scripts
      .slice(0, MAX_RELEVANT_SCRIPTS)
      .map((script) => ({ name: script.name, description: clip(script.description, 120), apiClasses: apiClasses(script) }));
    return { response: { ...found, scripts: relevant } };
  }

  #scopeFor(tools: SearchableTool[]): Scope {
    if (tools.length === 0) return this.#plain;
    if (this.#hosted?.isFor(tools)) return this.#hosted;
    this.#hosted?.corpus.close();
    return (this.#hosted = new Scope(this.#index, tools));
  }

  #scriptsPage(found: CachedScript[], filter: Filter, { offset, limit }: Page): DeepPartial<SearchResponse> {
    const scripts = filter.admits({ documentType: SCRIPT, category: SCRIPT, library: "" }) ? found : [];
    return {
      hits: scripts.slice(offset, offset + limit).map(scriptHit),
      totalMatches: scripts.length,
      facets: scripts.length === 0 ? [] : [{ field: "documentType", value: SCRIPT, count: scripts.length }],
    };
  }

  #entriesPage({ corpus, ranker }: Scope, text: string, filter: Filter, { offset, limit, asked }: Page): DeepPartial<SearchResponse> {
    const { groups, groupOf } = corpus;
    const { scores, bar, exact } = ranker.rank(text);
    const admitted = groups.map(filter.admits);
    const [strong, weak]: [number[], number[]] = [[], []];
    for (let id = 0; id < scores.length; id++) {
      if (scores[id]! > 0 && admitted[groupOf[id]!]) (scores[id]! >= bar ? strong : weak).push(id);
    }
    // Where the filters leave no good match, a poor one is better than none.
    const ids = strong.length > 0 ? strong : weak;
    const hits = best(ids, scores, offset + limit)
      .slice(offset)
      .map((id, place) => entryHit(id, corpus.group(id), corpus.detail(id), allowanceFor(place, asked, exact.has(id))));
    return { hits, totalMatches: ids.length, facets: this.#facets(corpus, ids) };
  }

  #facets({ groups, groupOf }: Corpus, ids: number[]): Facet[] {
    const byGroup = new Uint32Array(groups.length);
    for (const id of ids) byGroup[groupOf[id]!]!++;
    return FACETS.flatMap((field) => {
      const counts = new Map<string, number>();
      byGroup.forEach((count, i) => count > 0 && counts.set(groups[i]![field], (counts.get(groups[i]![field]) ?? 0) + count));
      const top = [...counts].toSorted(([, a], [, b]) => b - a).slice(0, FACET_VALUES);
      return top.map(([value, count]) => ({ field, value, count }));
    });
  }
}
