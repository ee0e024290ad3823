// The bridge: turns sandyd's typed requests into MCP, so that root parses none of it.
import { registerHooks } from "node:module";

import type { Message } from "../node/protobuf.js";
import { type Answer, answer, onMessage, readStart, type Start, TO_BRIDGE } from "./link.js";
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
  const remote = start.url === "" ? undefined : await import("./remote.js");
  const transport = () => remote?.remoteTransport(start) ?? new StdioTransport(start);
  const first = transport(); // The server loads while the SDK does.
  session = await (await import("./session.js")).Session.open(first, transport);
  return { kind: "done" };
}

async function call(id: number, request: Message): Promise<Answer> {
  const controller = new AbortController();
  calls.set(id, controller);
  try {
    return await session.call(request.string(1), request.string(2), request.boolean(3), controller.signal);
  } finally {
    calls.delete(id);
  }
}

async function handle(id: number, message: Message): Promise<Answer> {
  try {
    if (message.has(TO_BRIDGE.start)) return await open(readStart(message.message(TO_BRIDGE.start)));
    return await (message.has(TO_BRIDGE.list) ? session.list() : call(id, message.message(TO_BRIDGE.call)));
  } catch (error) {
    return (await import("./session.js")).failure(error);
  }
}

onMessage((message) => {
  const id = message.integer(TO_BRIDGE.id);
  if (message.has(TO_BRIDGE.cancel)) calls.get(id)?.abort();
  else void handle(id, message).then((reply) => answer(id, reply));
});
