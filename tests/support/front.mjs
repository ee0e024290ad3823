// sandy-mcp-http, and the clients with which tests reach it.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { startDaemon } from "./daemon.mjs";
import { waitFor } from "./process.mjs";
import { FRONT, startSignIn } from "./sign-in.mjs";

/** A grant for a remote group. `fields` is more text protobuf. */
export const groupGrant = (group, fields = "") => `grant { name: "${group}" oidc_groups: "${group}" backends: NATIVE ${fields} }\n`;

/** Gives the running process, with its `origin`, and the `url` of its MCP endpoint. */
export async function startFront(scope, daemon, flags = [], listen = "127.0.0.1:0") {
  const front = daemon.user(FRONT).start("sandy-mcp-http", ["--listen", listen, ...flags]);
  scope.after(() => front.stop("SIGINT"));
  const [, address] = await waitFor("the front to listen", () => {
    if (front.ended) throw new Error(`sandy-mcp-http exited: ${front.stderr}`);
    return front.stderr.match(/listening on (\S+)\n/);
  });
  const origin = `${flags.includes("--tls-cert") ? "https" : "http"}://${address}`;
  return Object.assign(front, { origin, url: `${origin}/mcp` });
}

/** A provider, a daemon and a front. `grants` follows the policy's `oidc` block, which has `oidc` as further fields. */
export async function startRemote(scope, { people, grants, oidc = "", flags }) {
  const signIn = await startSignIn(scope, people);
  const daemon = await startDaemon(scope, { policy: signIn.policy(oidc) + grants });
  const front = await startFront(scope, daemon, flags);
  return { signIn, daemon, front, agent: (subject, changes) => new Agent(front.url, signIn.token(subject, changes)) };
}

/** The official client, with a token that it was given. */
export async function connectWithToken(scope, url, token) {
  const client = new Client({ name: "test", version: "1" });
  scope.after(() => client.close());
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { authorization: `Bearer ${token}` } } }));
  return client;
}

/** The JSON-RPC messages of a response's body, whether that is JSON or a stream of events. */
export function messagesIn(text) {
  if (/^[[{]/.test(text)) return [JSON.parse(text)];
  return [...text.matchAll(/^data: (.*)$/gm)].map((match) => JSON.parse(match[1]));
}

/** Speaks Streamable HTTP by hand, so that a test sees statuses and headers. */
export class Agent {
  #lastId = 0;

  constructor(url, token) {
    this.url = url;
    this.headers = {
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      "mcp-protocol-version": "2025-11-25",
      ...(token && { authorization: `Bearer ${token}` }),
    };
  }

  /** Gives fetch's response. */
  post(message, headers = {}, signal = undefined) {
    const body = typeof message === "string" ? message : JSON.stringify(message);
    return fetch(this.url, { method: "POST", body, signal, headers: { ...this.headers, ...headers } });
  }

  /** Gives { status, headers, text, messages }, and the `result` or `error` of the last message. */
  async request(method, params, headers) {
    const response = await this.post({ jsonrpc: "2.0", id: ++this.#lastId, method, params }, headers);
    const text = await response.text();
    const messages = messagesIn(text);
    return { ...messages.at(-1), status: response.status, headers: response.headers, text, messages };
  }

  /** Starts a session, which later requests belong to. */
  async initialize(name = "test", protocolVersion = "2025-11-25") {
    const answer = await this.request("initialize", { protocolVersion, capabilities: {}, clientInfo: { name, version: "1" } });
    Object.assign(this.headers, { "mcp-session-id": answer.headers.get("mcp-session-id"), "mcp-protocol-version": protocolVersion });
    return answer;
  }

  /** A tool's structured result, with `isError`. It throws if the call got none. */
  async call(name, args = {}) {
    const { status, text, result } = await this.request("tools/call", { name, arguments: args });
    if (!result) throw new Error(`${name} answered ${status}: ${text}`);
    return { ...result.structuredContent, isError: result.isError ?? false };
  }
}
