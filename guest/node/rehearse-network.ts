// Warms up each HTTP client with a request to a server in this process, so that a script's first request finds their
// code loaded and compiled. Nothing here connects to any other address, or resolves a name.
import { once } from "node:events";
import type { AddressInfo } from "node:net";

// An `import` of node:http would load all of undici, for the WebSocket that it exports.
const { createServer } = process.getBuiltinModule("node:http");
const { get } = process.getBuiltinModule("node:https");

/** Gives `use` the URL of a server that answers with `reply`, and that is gone afterwards. */
export async function withServer(reply: (path: string) => string, use: (url: string) => unknown): Promise<void> {
  const server = createServer((request, response) => {
    response.writeHead(200, { "content-type": "application/json", connection: "close" });
    response.end(reply(request.url ?? ""));
  });
  try {
    await once(server.listen(0, "127.0.0.1"), "listening");
    await use(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  } finally {
    server.close().closeAllConnections();
  }
}

/** There is no certificate to serve, so the handshake fails. By then the CAs are loaded. */
export function rehearseTls(): Promise<void> {
  return withServer(String, (url) => once(get(url.replace("http", "https"), { agent: false }), "error"));
}

export function rehearseFetch(): Promise<void> {
  return withServer(
    () => "{}",
    async (url) => (await fetch(url, { signal: AbortSignal.timeout(10_000) })).json(),
  );
}
