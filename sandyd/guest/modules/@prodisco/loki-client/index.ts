// A Loki client for scripts. The grant needs an egress rule for the server.
import { type Listing, checkLimit, cutWarning, listing, noteCut } from "../common/limits.js";
import { type Labels, type RawSample, parseValue } from "../common/samples.js";
import { type ConnectionOptions, type Query, type Reply, Server } from "../common/server.js";
import { type Time, type TimeOptions, timeRange, toDate } from "./time.js";

export type { Labels, Listing, Time, TimeOptions };

export interface LokiClientOptions extends ConnectionOptions {
  /** "http://loki.internal:3100", with any path prefix but without /loki/api/v1. */
  baseUrl: string;
  /** Sent as X-Scope-OrgID. */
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
  /** Whether the server said that a limit cut the result. */
  truncated: boolean;
  warnings: string[];
}

type RawResult = { stats?: Record<string, any> } & (
  | { resultType: "streams"; result: { stream: Labels; values: [nanos: string, line: string][] }[] }
  | { resultType: "matrix"; result: { metric: Labels; values: RawSample[] }[] }
);

const API = "/loki/api/v1";

function oldestFirst(a: LogEntry, b: LogEntry): number {
  return Number(BigInt(a.timestampNanos) - BigInt(b.timestampNanos));
}

const newestFirst = (a: LogEntry, b: LogEntry) => oldestFirst(b, a);

export class LokiClient {
  readonly #server: Server;

  constructor(options: LokiClientOptions) {
    const headers = new Headers(options.headers);
    if (options.tenantId) headers.set("X-Scope-OrgID", options.tenantId);
    this.#server = new Server("Loki", options.baseUrl, { ...options, headers: Object.fromEntries(headers) });
  }

  /** The lines that a LogQL log query selects, by default from the last hour. */
  async queryRange(logQL: string, options: QueryRangeOptions = {}): Promise<QueryRangeLogsResult> {
    const { limit = 100, direction = "backward" } = options;
    checkLimit(limit);
    // One line more than is wanted shows whether there are more.
    const { data, warnings, asked } = await this.#askFor(limit + 1, { query: logQL, direction, ...timeRange(options) });
    if (data.resultType !== "streams") throw new Error("this is a metric query: use queryRangeMatrix");

    const found = data.result
      .flatMap(({ stream: labels, values }) =>
        values.map(([timestampNanos, line]) => ({ timestamp: toDate(timestampNanos), timestampNanos, line, labels })),
      )
      .toSorted(direction === "forward" ? oldestFirst : newestFirst);
    const kept = found.slice(0, limit);

    let cut = cutWarning(warnings);
    if (found.length > limit) cut = `more than ${limit} lines match: raise the limit or narrow the query`;
    else if (found.length >= asked) cut = `the server returns at most ${asked} lines, and more may match`;
    if (cut !== undefined) noteCut(`Loki: ${cut}`);
    return {
      logs: kept.toSorted(newestFirst),
      streams: [...Map.groupBy(kept, (entry) => entry.labels)].map(([labels, entries]) => ({ labels, entries })),
      stats: data.stats,
      truncated: cut !== undefined,
      warnings,
    };
  }

  /** The series of a LogQL metric query, such as rate(...). `limit` and `direction` do not apply. */
  async queryRangeMatrix(logQL: string, options: MatrixOptions = {}): Promise<QueryRangeMatrixResult> {
    const query = { query: logQL, step: options.step, ...timeRange(options) };
    const { data, warnings } = await this.#server.get<RawResult>(`${API}/query_range`, query);
    if (data.resultType !== "matrix") throw new Error("this is a log query: use queryRange");
    const metrics = data.result.map(({ metric, values }) => ({
      labels: metric,
      values: values.map(([time, text]) => ({ timestamp: new Date(Math.round(time * 1000)), value: parseValue(text) })),
    }));
    const cut = cutWarning(warnings);
    if (cut !== undefined) noteCut(`Loki: ${cut}`);
    return { metrics, stats: data.stats, truncated: cut !== undefined, warnings };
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

  /** Whether the server is ready. If not, the cause is printed on stderr. */
  ready(): Promise<boolean> {
    return this.#server.answers("/ready");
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
    const { data, warnings } = await this.#server.get<Item[] | undefined>(API + path, query);
    const cut = cutWarning(warnings);
    return listing(data ?? [], cut && `Loki: ${cut}`);
  }
}
