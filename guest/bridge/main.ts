// The bridge: turns sandyd's typed requests into MCP, so that root parses none of it.
import { registerHooks } from "node:module";

import { splitPair, writeHomeFiles } from "../node/job.js";
import { type Call, Kind, type Start, type ToBridge } from "../node/messages.js";
import { type Answer, answer, onMessage } from "./link.js";
import type { Session } from "./session.js";
import { StdioTransport } from "./stdio.js";
import { keepResultsVerbatim } from "./verbatim-results.js";

const SDK_HOME = "file:///node_modules/.sandy/bridge/";

// The SDK is installed where scripts cannot import it. So the files that import it are loaded after this hook.
registerHooks({
  resolve: (specifier, context, next) =>
    next(specifier, specifier === "@modelcontextprotocol/client" ? { ...context, parentURL: SDK_HOME } : context),
});

keepResultsVerbatim();

let session: Session;
const calls = new Map<number, AbortController>();

async function open(start: Start): Promise<Answer> {
  writeHomeFiles(start.homeFiles.map(splitPair));
  const remote = start.url === "" ? undefined : await import("./remote.js");
  const transport = () => remote?.remoteTransport(start) ?? new StdioTransport(start);
  const first = transport(); // The server loads while the SDK does.
  session = await (await import("./session.js")).Session.open(first, transport);
  return { kind: Kind.DONE };
}

async function call(id: number, request: Call): Promise<Answer> {
  const controller = new AbortController();
  calls.set(id, controller);
  try {
    return await session.call(request.tool, request.arguments.toString(), request.wantResult, controller.signal);
  } finally {
    calls.delete(id);
  }
}

async function handle(message: ToBridge): Promise<Answer> {
  try {
    if (message.start !== undefined) return await open(message.start);
    return await (message.call === undefined ? session.list() : call(message.id, message.call));
  } catch (error) {
    return (await import("./session.js")).failure(error);
  }
}

onMessage((message) => {
  const { id } = message;
  if (message.cancel !== undefined) calls.get(id)?.abort();
  else void handle(message).then((reply) => answer(id, reply));
});
