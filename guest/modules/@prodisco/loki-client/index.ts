// A Loki client for scripts. The grant needs a `loki` block for the server.
import { type Listing, checkLimit, listing, noteCut } from "../common/limits.js";
import { type Alert, type Rule, type RuleGroup, type RuleOptions, fetchAlerts, fetchRules } from "../common/rules.js";
import { type Labels, type RawSample, parseValue } from "../common/samples.js";
import { type ConnectionOptions, type Query, type Reply, Server, grantedUrl } from "../common/server.js";
import { type Time, type TimeOptions, timeRange, toDate } from "./time.js";

export type { Alert, Labels, Listing, Rule, RuleGroup, RuleOptions, Time, TimeOptions };

export interface LokiClientOptions extends ConnectionOptions {
  /** "http://loki.internal:3100", with any path prefix but without /loki/api/v1. Default LOKI_URL. */
  baseUrl?: string;
  /** Sent as X-Scope-OrgID. If the policy sets a tenant, that one is sent instead. */
  tenantId?: string;
}

export interface QueryRangeOptions extends TimeOptions {
  /** The most lines to return. Default 100. */
  limit?: number;
  /** Which lines the limit keeps: the newest for "backward", the default, or the oldest for "forward". */
  direction?: "forward" | "backward";
}

export interface MatrixOptions extends QueryRangeOptions {
  /** Seconds, or a duration such as "1m". By default Loki chooses. */
  step?: string | number;
}

export interface LabelOptions extends TimeOptions {
  /** A selector for the streams to look at. */
  query?: string;
}

export interface LogEntry {
  timestamp: Date;
  /** Exact nanoseconds since the epoch, in digits. */
  timestampNanos: string;
  line: string;
  labels: Labels;
}

export interface LogStream {
  labels: Labels;
  /** In the order of `direction`. */
  entries: LogEntry[];
}

export interface QueryRangeLogsResult {
  /** Newest first. */
  logs: LogEntry[];
  streams: LogStream[];
  stats?: Record<string, any>;
  /** Whether more lines match, or may, than were returned. */
  truncated: boolean;
  warnings: string[];
}

export interface MetricSeries {
  labels: Labels;
  values: { timestamp: Date; value: number }[];
}

export interface QueryRangeMatrixResult {
  metrics: MetricSeries[];
  stats?: Record<string, any>;
  /** Whether the server warned that data may be missing. */
  truncated: boolean;
  warnings: string[];
}

type RawResult = { stats?: Record<string, any> } & (
  | { resultType: "streams"; result: { stream: Labels; values: [nanos: string, line: string][] }[] }
  | { resultType: "matrix"; result: { metric: Labels; values: RawSample[] }[] }
);

const API = "/loki/api/v1";
const RULER_API = "/prometheus/api/v1";

function oldestFirst(a: LogEntry, b: LogEntry): number {
  return Number(BigInt(a.timestampNanos) - BigInt(b.timestampNanos));
}

const newestFirst = (a: LogEntry, b: LogEntry) => oldestFirst(b, a);

export class LokiClient {
  readonly #server: Server;

  constructor(options: LokiClientOptions = {}) {
    const headers = new Headers(options.headers);
    if (options.tenantId) headers.set("X-Scope-OrgID", options.tenantId);
    const baseUrl = options.baseUrl ?? grantedUrl("Loki");
    this.#server = new Server("Loki", baseUrl, { ...options, headers: Object.fromEntries(headers) });
  }

  /** The lines that a LogQL log query selects, by default from the last hour. */
  async queryRange(logQL: string, options: QueryRangeOptions = {}): Promise<QueryRangeLogsResult> {
    const { limit = 100, direction = "backward" } = options;
    checkLimit(limit);
    // One line more than is wanted shows whether there are more.
    const { data, gap, warnings, asked } = await this.#askFor(limit + 1, { query: logQL, direction, ...timeRange(options) });
    if (data.resultType !== "streams") throw new Error("this is a metric query: use queryRangeMatrix");

    const found = data.result
      .flatMap(({ stream: labels, values }) =>
        values.map(([timestampNanos, line]) => ({ timestamp: toDate(timestampNanos), timestampNanos, line, labels })),
      )
      .toSorted(direction === "forward" ? oldestFirst : newestFirst);
    const kept = found.slice(0, limit);

    const gaps = gap === undefined ? [] : [gap];
    if (found.length > limit) gaps.push(`Loki: more than ${limit} lines match: raise the limit or narrow the query`);
    else if (found.length >= asked) gaps.push(`Loki: the server returns at most ${asked} lines, and more may match`);
    for (const notice of gaps) noteCut(notice);
    return {
      logs: kept.toSorted(newestFirst),
      streams: [...Map.groupBy(kept, (entry) => entry.labels)].map(([labels, entries]) => ({ labels, entries })),
      stats: data.stats,
      truncated: gaps.length > 0,
      warnings,
    };
  }

  /** The series of a LogQL metric query, such as rate(...). `limit` and `direction` do not apply. */
  async queryRangeMatrix(logQL: string, options: MatrixOptions = {}): Promise<QueryRangeMatrixResult> {
    const query = { query: logQL, step: options.step, ...timeRange(options) };
    const { data, gap, warnings } = await this.#server.get<RawResult>(`${API}/query_range`, query);
    if (data.resultType !== "matrix") throw new Error("this is a log query: use queryRange");
    const metrics = data.result.map(({ metric, values }) => ({
      labels: metric,
      values: values.map(([time, text]) => ({ timestamp: new Date(Math.round(time * 1000)), value: parseValue(text) })),
    }));
    if (gap !== undefined) noteCut(gap);
    return { metrics, stats: data.stats, truncated: gap !== undefined, warnings };
  }

  /** The names of the labels in use. */
  async labels(options: LabelOptions = {}): Promise<Listing<string>> {
    return this.#list("/labels", { query: options.query, ...timeRange(options) });
  }

  /** The values of one label. */
  async labelValues(label: string, options: LabelOptions = {}): Promise<Listing<string>> {
    if (!/^[a-zA-Z_]\w*$/.test(label)) {
      throw new RangeError(`a label's name has only letters, digits and "_", unlike ${JSON.stringify(label)}`);
    }
    return this.#list(`/label/${label}/values`, { query: options.query, ...timeRange(options) });
  }

  /** The label sets of the streams that match any of the selectors. */
  async series(selectors: string | string[], options: TimeOptions = {}): Promise<Listing<Labels>> {
    return this.#list("/series", { "match[]": selectors, ...timeRange(options) });
  }

  /** The ruler's alerts that are firing or pending. */
  alerts(): Promise<Listing<Alert>> {
    return fetchAlerts(this.#server, RULER_API);
  }

  /** The ruler's groups of alerting and recording rules, with each rule's health. */
  rules(options: RuleOptions = {}): Promise<Listing<RuleGroup>> {
    return fetchRules(this.#server, RULER_API, options);
  }

  /** Whether the server is ready. If not, the cause is printed on stderr. */
  ready(): Promise<boolean> {
    return this.#server.answers("/ready", () => this.labels({ since: "1m" }));
  }

  /** Asks for `limit` lines, or for the server's maximum if it refuses that many. */
  async #askFor(limit: number, query: Query): Promise<Reply<RawResult> & { asked: number }> {
    try {
      return { ...(await this.#server.get<RawResult>(`${API}/query_range`, { ...query, limit })), asked: limit };
    } catch (error) {
      const maximum = Number(/max entries limit.*\(\d+ > (\d+)\)/.exec((error as Error).message)?.[1]);
      if (maximum > 0 && maximum < limit) return this.#askFor(maximum, query);
      throw error;
    }
  }

  async #list<Item>(path: string, query: Query): Promise<Listing<Item>> {
    const { data, gap, warnings } = await this.#server.get<Item[] | undefined>(API + path, query);
    return listing(data ?? [], gap, warnings);
  }
}
