import { type Listing, listing, noteCut } from "../common/limits.js";
import { type Alert, type RuleGroup, type RuleOptions, fetchAlerts, fetchRules } from "../common/rules.js";
import { type Labels, type RawSample, parseValue } from "../common/samples.js";
import { type ConnectionOptions, type Query, type Reply, Server, grantedUrl } from "../common/server.js";

export interface PrometheusClientOptions extends ConnectionOptions {
  /** "http://prometheus.internal:9090", with any path prefix but without /api/v1. Default PROMETHEUS_URL. */
  endpoint?: string;
}

/** A Date, or seconds since the epoch. */
export type Time = Date | number;

export interface TimeRange {
  start: Time;
  end: Time;
  /** Seconds, or a duration such as "1m". */
  step: string | number;
}

export interface LabelOptions {
  /** Without these two, the server chooses the range, and most look at all that they hold. */
  start?: Time;
  end?: Time;
  /** Selectors for the series to look at. */
  match?: string | string[];
}

export interface TargetOptions {
  /** Default "active". Dropped targets are those that relabelling left out. */
  state?: "active" | "dropped" | "any";
}

/** A dropped target has only `discoveredLabels`, and perhaps `scrapePool`. */
export interface Target {
  discoveredLabels: Labels;
  labels?: Labels;
  scrapePool?: string;
  scrapeUrl?: string;
  /** "up", "down" or "unknown". */
  health?: string;
  lastError?: string;
  /** An ISO time. */
  lastScrape?: string;
  /** In seconds. */
  lastScrapeDuration?: number;
}

export interface Sample {
  /** Seconds since the epoch. */
  time: number;
  /** May be NaN or infinite. */
  value: number;
}

export interface TimeSeries {
  labels: Labels;
  samples: Sample[];
}

export interface QueryResult {
  resultType: "vector" | "matrix" | "scalar" | "string";
  data: TimeSeries[];
  /** Whether data may be missing: a limit cut the result, or a store did not answer. */
  truncated: boolean;
  warnings: string[];
}

export interface MetricMetadata {
  type: string;
  help: string;
  unit: string;
}

export interface MetricInfo {
  name: string;
  /** "counter", "gauge", "histogram", "summary" or "unknown". */
  type: string;
  help: string;
}

interface RawSeries {
  metric: Labels;
  value?: RawSample;
  values?: RawSample[];
  histogram?: unknown;
  histograms?: unknown;
}

interface RawTargets {
  activeTargets?: Target[] | null;
  droppedTargets?: Target[] | null;
  droppedTargetCounts?: Record<string, number> | null;
}

type RawResult =
  | { resultType: "vector" | "matrix"; result: RawSeries[] }
  | { resultType: "scalar" | "string"; result: RawSample };

function seconds(time: Time | undefined): number | undefined {
  return time instanceof Date ? time.getTime() / 1000 : time;
}

function labelQuery({ start, end, match }: LabelOptions): Query {
  return { start: seconds(start), end: seconds(end), "match[]": match };
}

/** Prometheus's own escaping for a name outside [a-zA-Z0-9_], which also makes it one path segment. */
function escapeLabel(name: string): string {
  if (/^[a-zA-Z_]\w*$/.test(name)) return name;
  const escape = (character: string) => (character === "_" ? "__" : `_${character.codePointAt(0)!.toString(16)}_`);
  return `U__${name.replace(/^\d|[^a-zA-Z0-9]/gu, escape)}`;
}

function toSeries({ metric, value, values = value ? [value] : [] }: RawSeries): TimeSeries {
  return { labels: metric, samples: values.map(([time, text]) => ({ time, value: parseValue(text) })) };
}

export class PrometheusClient {
  readonly #endpoint: string;
  readonly #server: Server;

  constructor(options: PrometheusClientOptions = {}) {
    this.#endpoint = options.endpoint ?? grantedUrl("Prometheus");
    this.#server = new Server("Prometheus", this.#endpoint, options);
  }

  /** Evaluates PromQL at one instant, by default now. */
  execute(promql: string, time?: Time): Promise<QueryResult> {
    return this.#query("/api/v1/query", { query: promql, time: seconds(time) });
  }

  /** Evaluates PromQL at each step of a range. */
  executeRange(promql: string, { start, end, step }: TimeRange): Promise<QueryResult> {
    return this.#query("/api/v1/query_range", { query: promql, start: seconds(start), end: seconds(end), step });
  }

  /** The names of all labels. */
  labelNames(options: LabelOptions = {}): Promise<Listing<string>> {
    return this.#list("/api/v1/labels", labelQuery(options));
  }

  /** The values of one label. Those of "__name__" are the names of all metrics. */
  labelValues(label: string, options: LabelOptions = {}): Promise<Listing<string>> {
    return this.#list(`/api/v1/label/${escapeLabel(label)}/values`, labelQuery(options));
  }

  /** The label sets of the series that match any of the selectors. */
  series(match: string[], start?: Time, end?: Time): Promise<Listing<Labels>> {
    return this.#list("/api/v1/series", labelQuery({ match, start, end }));
  }

  /** What the scraped targets say about each metric, by its name. Any name can be a key, so only stderr tells of a gap. */
  async metadata(): Promise<Record<string, MetricMetadata[]>> {
    const { data, gap } = await this.#metadata();
    if (gap !== undefined) noteCut(gap);
    return data ?? {};
  }

  /** The metrics that have metadata, sorted by name. */
  async listMetrics(): Promise<Listing<MetricInfo>> {
    const { data, gap, warnings } = await this.#metadata();
    const metrics = Object.entries(data ?? {})
      .map(([name, [first]]) => ({ name, type: first?.type ?? "unknown", help: first?.help ?? "" }))
      .toSorted((a, b) => (a.name < b.name ? -1 : 1));
    return listing(metrics, gap, warnings);
  }

  /** The alerts that are firing or pending. */
  alerts(): Promise<Listing<Alert>> {
    return fetchAlerts(this.#server, "/api/v1");
  }

  /** The groups of alerting and recording rules, with each rule's health. */
  rules(options: RuleOptions = {}): Promise<Listing<RuleGroup>> {
    return fetchRules(this.#server, "/api/v1", options);
  }

  /** The scrape targets, with their health and last error. */
  async targets({ state = "active" }: TargetOptions = {}): Promise<Listing<Target>> {
    const { data, gap, warnings } = await this.#server.get<RawTargets>("/api/v1/targets", { state });
    const dropped = data.droppedTargets ?? [];
    const counted = Object.values(data.droppedTargetCounts ?? {}).reduce((sum, count) => sum + count, 0);
    const isCut = state !== "active" && counted > dropped.length;
    const cut = isCut ? `Prometheus keeps only ${dropped.length} of ${counted} dropped targets` : undefined;
    return listing([...(data.activeTargets ?? []), ...dropped], gap ?? cut, warnings);
  }

  /** Whether the server answers its health check. If not, the cause is printed on stderr. */
  isHealthy(): Promise<boolean> {
    return this.#server.answers("/-/healthy", () => this.execute("1"));
  }

  getEndpoint(): string {
    return this.#endpoint;
  }

  async #query(path: string, query: Query): Promise<QueryResult> {
    const { data, gap, warnings } = await this.#server.get<RawResult>(path, query);
    const hasSeries = data.resultType === "vector" || data.resultType === "matrix";
    const series = hasSeries ? data.result : [{ metric: {}, value: data.result as RawSample }];
    if (gap !== undefined) noteCut(gap);
    if (series.some((one: RawSeries) => one.histogram ?? one.histograms)) {
      warnings.push("native histogram samples are left out: use histogram_quantile, histogram_sum or histogram_count");
    }
    return { resultType: data.resultType, data: series.map(toSeries), truncated: gap !== undefined, warnings };
  }

  async #list<Item>(path: string, query: Query): Promise<Listing<Item>> {
    const { data, gap, warnings } = await this.#server.get<Item[] | null>(path, query);
    return listing(data ?? [], gap, warnings);
  }

  #metadata(): Promise<Reply<Record<string, MetricMetadata[]> | null>> {
    return this.#server.get("/api/v1/metadata");
  }
}
