import { type Listing, checkLimit, listing } from "../common/limits.js";
import { type MetricInfo, PrometheusClient } from "./client.js";

export interface MetricSearchOptions {
  limit?: number;
  /** Only metrics of this type, such as "counter". "all" is the default. */
  type?: string;
}

const NAME_WEIGHT = 3;

/** Lower-case words, split at punctuation and camelCase, without a plural's "s". */
function words(text: string): string[] {
  const found = text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  return found.map((word) => word.replace(/(?<=...)s$/, ""));
}

/** For each term, 2 if it is one of the words of `text`, and 1 if it starts one. */
function hits(terms: string[], text: string): number {
  const candidates = words(text);
  const score = (term: string) =>
    candidates.includes(term) ? 2 : Number(candidates.some((word) => word.startsWith(term)));
  return terms.reduce((sum, term) => sum + score(term), 0);
}

/** `metrics` are some of `all`, which the server may have given only in part. */
function pick(all: Listing<MetricInfo>, metrics: MetricInfo[], limit: number, type = "all"): Listing<MetricInfo> {
  checkLimit(limit);
  const found = metrics.filter((metric) => type === "all" || metric.type === type);
  const notice = found.length > limit ? `${limit} of ${found.length} metrics: raise the limit for more` : undefined;
  const gap = all.truncated ? "the server's metadata is incomplete, so more metrics may match" : undefined;
  return listing(found.slice(0, limit), notice ?? gap, all.warnings);
}

/** Finds metrics by the words of their names and help texts. It reads the metadata once, on first use. */
export class MetricSearchEngine {
  readonly #client: PrometheusClient;
  #metrics: Listing<MetricInfo> | undefined;

  constructor(client: PrometheusClient) {
    this.#client = client;
  }

  /** The best matches first: the exact name, then words of names, then words of help. Default limit 20. */
  async search(query: string, { limit = 20, type }: MetricSearchOptions = {}): Promise<Listing<MetricInfo>> {
    const terms = words(query);
    const score = ({ name, help }: MetricInfo) =>
      name === query ? Number.MAX_SAFE_INTEGER : NAME_WEIGHT * hits(terms, name) + hits(terms, help);
    const all = await this.#load();
    const ranked = all
      .map((metric) => ({ metric, points: score(metric) }))
      .filter(({ points }) => points > 0 || query.trim() === "")
      .toSorted((a, b) => b.points - a.points)
      .map(({ metric }) => metric);
    return pick(all, ranked, limit, type);
  }

  /** Metrics in order of name. Default limit 100. */
  async list({ limit = 100, type }: MetricSearchOptions = {}): Promise<Listing<MetricInfo>> {
    const all = await this.#load();
    return pick(all, all, limit, type);
  }

  /** Reads the metadata, unless that is done and `force` is false. Gives the number of metrics. */
  async index(force = false): Promise<number> {
    return (await this.#load(force)).length;
  }

  getIndexedCount(): number {
    return this.#metrics?.length ?? 0;
  }

  /** Whether the metadata has been read. */
  isReady(): boolean {
    return this.#metrics !== undefined;
  }

  /** Forgets the metadata. */
  clear(): void {
    this.#metrics = undefined;
  }

  async #load(force = false): Promise<Listing<MetricInfo>> {
    if (force || this.#metrics === undefined) this.#metrics = await this.#client.listMetrics();
    return this.#metrics;
  }
}

/** A search engine with a client of its own, by default for PROMETHEUS_URL. */
export function createMetricSearchEngine(endpoint?: string): MetricSearchEngine {
  return new MetricSearchEngine(new PrometheusClient({ endpoint }));
}
