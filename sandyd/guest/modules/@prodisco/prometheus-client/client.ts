import { type Listing, cutWarning, listing, noteCut } from "../common/limits.js";
import { type Labels, type RawSample, parseValue } from "../common/samples.js";
import { type ConnectionOptions, type Query, Server } from "../common/server.js";

export interface PrometheusClientOptions extends ConnectionOptions {
  /** "http://prometheus.internal:9090", with any path prefix but without /api/v1. */
  endpoint: string;
}

/** A Date, or seconds since the epoch. */
export type Time = Date | number;

export interface TimeRange {
  start: Time;
  end: Time;
  /** Seconds, or a duration such as "1m". */
  step: string | number;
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
  /** Whether the server said that a limit cut the result. */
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

type RawResult =
  | { resultType: "vector" | "matrix"; result: RawSeries[] }
  | { resultType: "scalar" | "string"; result: RawSample };

function seconds(time: Time | undefined): number | undefined {
  return time instanceof Date ? time.getTime() / 1000 : time;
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

  constructor(options: PrometheusClientOptions) {
    this.#endpoint = options.endpoint;
    this.#server = new Server("Prometheus", options.endpoint, options);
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
  labelNames(): Promise<Listing<string>> {
    return this.#list("/api/v1/labels");
  }

  /** The values of one label. Those of "__name__" are the names of all metrics. */
  labelValues(label: string): Promise<Listing<string>> {
    return this.#list(`/api/v1/label/${escapeLabel(label)}/values`);
  }

  /** The label sets of the series that match any of the selectors. */
  series(match: string[], start?: Time, end?: Time): Promise<Listing<Labels>> {
    return this.#list("/api/v1/series", { "match[]": match, start: seconds(start), end: seconds(end) });
  }

  /** What the scraped targets say about each metric, by its name. */
  async metadata(): Promise<Record<string, MetricMetadata[]>> {
    return (await this.#server.get<Record<string, MetricMetadata[]>>("/api/v1/metadata")).data;
  }

  /** The metrics that have metadata, sorted by name. */
  async listMetrics(): Promise<MetricInfo[]> {
    return Object.entries(await this.metadata())
      .map(([name, [first]]) => ({ name, type: first?.type ?? "unknown", help: first?.help ?? "" }))
      .toSorted((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** Whether the server answers its health check. If not, the cause is printed on stderr. */
  isHealthy(): Promise<boolean> {
    return this.#server.answers("/-/healthy");
  }

  getEndpoint(): string {
    return this.#endpoint;
  }

  async #query(path: string, query: Query): Promise<QueryResult> {
    const { data, warnings } = await this.#server.get<RawResult>(path, query);
    const hasSeries = data.resultType === "vector" || data.resultType === "matrix";
    const series = hasSeries ? data.result : [{ metric: {}, value: data.result as RawSample }];
    const cut = cutWarning(warnings);
    if (cut !== undefined) noteCut(`Prometheus: ${cut}`);
    if (series.some((one: RawSeries) => one.histogram ?? one.histograms)) {
      warnings.push("native histogram samples are left out: use histogram_quantile, histogram_sum or histogram_count");
    }
    return { resultType: data.resultType, data: series.map(toSeries), truncated: cut !== undefined, warnings };
  }

  async #list<Item>(path: string, query?: Query): Promise<Listing<Item>> {
    const { data, warnings } = await this.#server.get<Item[] | null>(path, query);
    const cut = cutWarning(warnings);
    return listing(data ?? [], cut && `Prometheus: ${cut}`);
  }
}
