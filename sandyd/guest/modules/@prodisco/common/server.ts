// GET requests to a server that answers in Prometheus's JSON envelope, as Loki does too.

const MAX_MESSAGE = 2000;

export type Query = Record<string, string | number | string[] | undefined>;

export interface ConnectionOptions {
  /** In milliseconds, for each request. Default 30000. */
  timeout?: number;
  /** Sent with each request. A secret belongs in the egress rule's `inject_header` instead. */
  headers?: Record<string, string>;
  /** Has no effect: a sandbox holds no token. */
  useServiceAccountToken?: boolean | "auto";
  /** Has no effect: the gateway always verifies the server's certificate. */
  tlsSkipVerify?: boolean;
}

export interface Reply<Data> {
  data: Data;
  warnings: string[];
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
  readonly #name: string;
  readonly #base: URL;
  readonly #headers: Headers;
  readonly #timeout: number;

  constructor(name: string, address: string, { timeout = 30_000, headers }: ConnectionOptions) {
    const base = URL.parse(address);
    if (base === null || !/^https?:$/.test(base.protocol)) {
      throw new TypeError(`${name}'s address must start with http:// or https://, not ${JSON.stringify(address)}`);
    }
    if (base.username !== "" || base.password !== "") {
      throw new TypeError(`${name}'s address must not hold a password: use the egress rule's inject_header`);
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
    return { data: json.data, warnings: json.warnings ?? [] };
  }

  /** Whether `path` succeeds. The cause goes to stderr, as a bare false would hide a missing egress rule. */
  async answers(path: string): Promise<boolean> {
    try {
      await this.#fetch(path, {});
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
    let response: Response;
    let body: string;
    try {
      response = await fetch(url, { headers: this.#headers, signal: AbortSignal.timeout(this.#timeout) });
      body = await response.text();
    } catch (error) {
      throw new Error(`${this.#name} at ${url.host} ${this.#explain(error as Error)}`, { cause: error });
    }
    if (!response.ok) throw new Error(`${this.#name} request failed with ${response.status}: ${reasonIn(body)}`);
    return body;
  }

  #explain(error: Error): string {
    if (error.name === "TimeoutError") return `did not answer within ${this.#timeout} ms`;
    const { code, message } = (error.cause ?? error) as NodeJS.ErrnoException;
    // In a sandbox, these two mean a name or a port that is not granted. A server that is down gives a 502.
    if (code !== "ENOTFOUND" && code !== "ECONNREFUSED") return `could not be reached: ${message}`;
    const port = this.#base.port || (this.#base.protocol === "https:" ? 443 : 80);
    const rule = `egress { host: "${this.#base.hostname}" port: ${port} }`;
    return `could not be reached (${code}). Your grant needs an egress rule for it: ${rule}`;
  }
}
