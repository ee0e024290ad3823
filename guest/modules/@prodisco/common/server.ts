// GET requests to a server that answers in Prometheus's JSON envelope, as Loki does too.
import { setTimeout as sleep } from "node:timers/promises";
import { gapWarning } from "./limits.js";
import { MAX_RETRIES, waitBefore } from "./retry.js";

const MAX_MESSAGE = 2000;

export type Query = Record<string, string | number | string[] | undefined>;

export interface ConnectionOptions {
  /** In milliseconds, for each request, and for all its waits after a 429 together. Default 30000. */
  timeout?: number;
  /** Sent with each request. A secret belongs in the policy's `inject_header` instead. */
  headers?: Record<string, string>;
  /** Has no effect: a sandbox holds no token. */
  useServiceAccountToken?: boolean | "auto";
  /** Has no effect: the gateway always verifies the server's certificate. */
  tlsSkipVerify?: boolean;
}

export interface Reply<Data> {
  data: Data;
  warnings: string[];
  /** Why data may be missing, if the server gave any sign of that. */
  gap: string | undefined;
}

type Kind = "Prometheus" | "Loki";

class StatusError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** The URL of the grant's first server of this kind. */
export function grantedUrl(kind: Kind): string {
  const variable = `${kind.toUpperCase()}_URL`;
  const url = process.env[variable];
  if (url) return url;
  const block = `${kind.toLowerCase()} { url: "https://HOST" }`;
  throw new Error(`${variable} is not set: give the client the server's URL, or have an operator add to your grant: ${block}`);
}

/** Older versions of Thanos put a query's warnings inside `data`, and VictoriaMetrics sets `isPartial` instead. */
function warningsIn(json: any): string[] {
  const inner = json.data?.resultType === undefined ? [] : json.data.warnings;
  const partial = json.isPartial === true ? "partial results: some storage nodes did not answer" : [];
  return [json.warnings ?? [], inner ?? [], partial].flat().map((one) => (typeof one === "string" ? one : JSON.stringify(one)));
}

function parseJson(text: string): any {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Prometheus puts its reason in `error`, the gateway in `message`, and Loki in plain text. */
function reasonIn(body: string): string {
  const json = parseJson(body);
  const reason: string = [json?.message, json?.error].find((field) => typeof field === "string") ?? body;
  return reason.length > MAX_MESSAGE ? `${reason.slice(0, MAX_MESSAGE)}...` : reason.trim();
}

export class Server {
  readonly #name: Kind;
  readonly #base: URL;
  readonly #headers: Headers;
  readonly #timeout: number;

  constructor(name: Kind, address: string, { timeout = 30_000, headers }: ConnectionOptions) {
    const base = URL.parse(address);
    if (base === null || !/^https?:$/.test(base.protocol)) {
      throw new TypeError(`${name}'s address must start with http:// or https://, not ${JSON.stringify(address)}`);
    }
    if (base.username !== "" || base.password !== "") {
      throw new TypeError(`${name}'s address must not hold a password: use the policy's inject_header`);
    }
    if (!Number.isInteger(timeout) || timeout < 1 || timeout >= 2 ** 31) {
      throw new RangeError(`timeout must be a positive whole number of milliseconds, not ${timeout}`);
    }
    this.#name = name;
    this.#base = base;
    this.#headers = new Headers(headers);
    this.#timeout = timeout;
  }

  /** `path` is used as it is, so it must hold no text of the caller's that has not been checked. */
  async get<Data>(path: string, query: Query = {}): Promise<Reply<Data>> {
    const body = await this.#fetch(path, query);
    const json = parseJson(body);
    if (json?.status !== "success") {
      throw new Error(`${this.#base.href} did not answer as ${this.#name} does: ${reasonIn(body)}`);
    }
    const warnings = warningsIn(json);
    const gap = gapWarning(warnings);
    return { data: json.data, warnings, gap: gap === undefined ? undefined : `${this.#name}: ${gap}` };
  }

  /**
   * Whether `path` succeeds. Hosted services have no health check, so where there is none `fallback` is tried. The
   * cause goes to stderr, as a bare false would hide a missing grant.
   */
  async answers(path: string, fallback: () => Promise<unknown>): Promise<boolean> {
    try {
      await this.#fetch(path, {}).catch((error: unknown) => {
        if (error instanceof StatusError && [401, 403, 404].includes(error.status)) return fallback();
        throw error;
      });
      return true;
    } catch (error) {
      console.error((error as Error).message);
      return false;
    }
  }

  async #fetch(path: string, query: Query): Promise<string> {
    const url = new URL(this.#base);
    url.pathname = url.pathname.replace(/\/+$/, "") + path;
    for (const [name, values] of Object.entries(query)) {
      for (const value of [values ?? []].flat()) url.searchParams.append(name, String(value));
    }
    let waited = 0;
    for (let retries = 0; ; retries++) {
      const { response, body } = await this.#send(url);
      if (response.ok) return body;
      const fail = (note = "") =>
        new StatusError(response.status, `${this.#name} request failed with ${response.status}: ${reasonIn(body)}${note}`);
      if (response.status !== 429) throw fail();
      if (retries === MAX_RETRIES) throw fail(` (tried ${retries + 1} times)`);
      const wait = waitBefore(retries, response.headers.get("retry-after"));
      waited += wait;
      if (waited > this.#timeout) throw fail(` (try again in ${Math.ceil(wait / 1000)} s, which the timeout does not allow)`);
      await sleep(wait);
    }
  }

  async #send(url: URL): Promise<{ response: Response; body: string }> {
    try {
      const response = await fetch(url, { headers: this.#headers, signal: AbortSignal.timeout(this.#timeout) });
      return { response, body: await response.text() };
    } catch (error) {
      throw new Error(`${this.#name} at ${url.host} ${this.#explain(error as Error)}`, { cause: error });
    }
  }

  #explain(error: Error): string {
    if (error.name === "TimeoutError") return `did not answer within ${this.#timeout} ms`;
    const { code, message } = (error.cause ?? error) as NodeJS.ErrnoException;
    // In a sandbox, these mean a name or a port that is not granted. A server that is down gives a 502.
    if (!["ENOTFOUND", "ECONNREFUSED", "ERR_SSL_TLSV1_UNRECOGNIZED_NAME"].includes(code ?? "")) return `could not be reached: ${message}`;
    const block = `${this.#name.toLowerCase()} { url: "${this.#base.href.replace(/\/+$/, "")}" }`;
    return `could not be reached (${code}). An operator can add it to your grant with: ${block}`;
  }
}
