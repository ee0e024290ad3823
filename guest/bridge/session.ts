// One MCP session, on the official client.
import {
  Client,
  InsufficientScopeError,
  INTERNAL_ERROR,
  ProtocolError,
  SdkHttpError,
  SseError,
  type Tool,
  type Transport,
} from "@modelcontextprotocol/client";

import { Kind } from "../node/messages.js";
import { type Answer, answer, end } from "./link.js";
import { definitionOf, parseArguments, textsOf } from "./texts.js";

// sandyd enforces the timeouts.
const NO_TIMEOUT = { timeout: 2 ** 31 - 1 };
const MAX_PAGES = 1000;
const BUSY_STATUSES = new Set([429, 502, 503]);

function statusOf(error: unknown): number | undefined {
  return error instanceof SdkHttpError ? error.status : undefined;
}

/** The SDK has other classes for these two. sandyd knows a refusal of credentials by the status that its words start with. */
function refusalOf(error: unknown): number | undefined {
  if (error instanceof InsufficientScopeError) return 403;
  return error instanceof SseError && error.code === 401 ? 401 : undefined;
}

export function failure(error: unknown): Answer {
  const status = statusOf(error) ?? refusalOf(error);
  const code = error instanceof ProtocolError ? error.code : undefined;
  const { message, cause } = error instanceof Error ? error : new Error(String(error));
  const prefix = status ? `HTTP ${status}: ` : code ? `MCP error ${code}: ` : "";
  const unreachable = error instanceof TypeError && message === "fetch failed";
  return {
    kind: unreachable || code === INTERNAL_ERROR || BUSY_STATUSES.has(status ?? 0) ? Kind.TRY_AGAIN : Kind.FAILED,
    words: prefix + message + (cause instanceof Error ? ` (${cause.message})` : ""),
  };
}

async function connect(transport: Transport, mode: "legacy" | "auto"): Promise<Client> {
  // With no capabilities, the server can ask for no roots, sampling or input.
  const client = new Client({ name: "sandy", version: "1" }, { versionNegotiation: { mode }, listMaxPages: MAX_PAGES });
  client.setNotificationHandler("notifications/tools/list_changed", () => answer(0, { kind: Kind.TOOLS_CHANGED }));
  await client.connect(transport, NO_TIMEOUT);
  return client;
}

export class Session {
  readonly #client: Client;
  #tools = new Map<string, Tool>();

  /**
   * Tries the legacy initialize handshake first, because some older servers exit or hang on the newer version probe.
   */
  static async open(first: Transport, another: () => Transport): Promise<Session> {
    try {
      return new Session(await connect(first, "legacy"));
    } catch (error) {
      if (!(error instanceof ProtocolError) && statusOf(error) !== 400) throw error;
      await first.close();
      return new Session(await connect(another(), "auto"));
    }
  }

  private constructor(client: Client) {
    this.#client = client;
  }

  async list(): Promise<Answer> {
    const { tools } = await this.#watch(this.#client.listTools(undefined, { ...NO_TIMEOUT, cacheMode: "bypass" }));
    this.#tools = new Map(tools.map((tool) => [tool.name, tool]));
    return { kind: Kind.DONE, texts: tools.flatMap((tool) => [tool.name, definitionOf(tool)]) };
  }

  async call(name: string, text: string, wantResult: boolean, signal: AbortSignal): Promise<Answer> {
    // With the definition supplied, the SDK never lists tools or resends by itself. The output schema is left out so
    // that the SDK accepts a result without validating it.
    const toolDefinition = { name, inputSchema: this.#tools.get(name)?.inputSchema ?? { type: "object" as const } };
    const options = { ...NO_TIMEOUT, signal, toolDefinition };
    const result = await this.#watch(this.#client.callTool({ name, arguments: parseArguments(text) }, options));
    const texts = textsOf(result);
    if (result.isError) return { kind: Kind.TOOL_ERROR, words: texts.join("\n") };
    const { content, structuredContent } = result;
    return { kind: Kind.DONE, texts, result: wantResult ? JSON.stringify({ content, structuredContent }) : undefined };
  }

  /**
   * Reports an expired session to sandyd. The server has not run the request, so it can be retried in a new session.
   */
  async #watch<T>(request: Promise<T>): Promise<T> {
    try {
      return await request;
    } catch (error) {
      if (statusOf(error) === 404 && this.#client.transport?.sessionId) end({ kind: Kind.FORGOTTEN });
      throw error;
    }
  }
}
