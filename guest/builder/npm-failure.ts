// Tells from npm's log when a registry is out of reach, and why.
import { npmrcProblems } from "./npmrc.js";

const CAUSES: [RegExp, string][] = [
  [/^(ENOTFOUND|EAI_\w+)$/, "a name does not resolve"],
  [/^ECONNREFUSED$/, "the connection was refused"],
  [/^E(NET|HOST)UNREACH$/, "there is no route"],
  [/^E(CONNECTIONTIMEOUT|TIMEDOUT)$/, "nothing answered"],
  [/^ERR_SSL_.*(CERTIFICATE_REQUIRED|UNKNOWN_CA|BAD_CERTIFICATE)$/, "it wants a client certificate, from root's npmrc (certfile and keyfile)"],
  [/CERT|^UNABLE_TO_VERIFY/, "its certificate is not trusted; a private CA belongs in the policy's network.extra_ca_files"],
];

function proxyNote(): string {
  const { SANDY_NO_PROXY: exempt, https_proxy: proxy = "" } = process.env;
  return exempt === undefined ? "The policy names no network.proxy" : `The policy's network.proxy is ${URL.parse(proxy)?.origin}`;
}

/** Follows one run of npm. */
export class RegistryWatch {
  readonly #reached = new Set<string>();
  #status = "";

  /** Returns why to give up now. npm would try every package again and again, even if its registry never answered. */
  hopeless(line: string): string | undefined {
    this.#status = /^npm error code E(\d{3})$/.exec(line)?.[1] ?? this.#status;
    const answered = URL.parse(/^npm http fetch GET [234]\d\d (\S+)/.exec(line)?.[1] ?? "");
    if (answered) this.#reached.add(answered.origin);

    const [, url = "", attempt, code = ""] = /^npm http fetch GET (\S+) attempt (\d+) failed with (\S+)/.exec(line) ?? [];
    const origin = URL.parse(url)?.origin;
    if (origin === undefined || this.#reached.has(origin)) return undefined;
    const cause = CAUSES.find(([pattern]) => pattern.test(code))?.[1];
    // A reset or a status such as 503 may pass.
    if (cause === undefined && attempt === "1") return undefined;
    return `cannot reach the registry ${origin}: ${cause ?? "two tries failed"} (${code}). ${proxyNote()}`;
  }

  /** What may lie behind a failure. */
  advice(): string[] {
    if (this.#status === "407") return ["the proxy wants other credentials; an operator should check the policy's network.proxy_credentials_file"];
    const refused = this.#status === "401" ? ["the registry wants other credentials; an operator should check root's npmrc"] : [];
    return [...refused, ...npmrcProblems().slice(0, 2)];
  }
}
