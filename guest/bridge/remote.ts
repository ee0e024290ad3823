// The transport to a remote server. Each request goes through the gateway, which adds the token.
import {
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";

import { Kind, type Start } from "../node/messages.js";
import { end, MAX_MESSAGE_BYTES } from "./link.js";

const EVENT_END = /\n\r?\n/g;

/** Ends the server's session if a body, or one event of a stream, is too large. */
function bounded(isStream: boolean): TransformStream<Uint8Array, Uint8Array> {
  let bytes = 0;
  return new TransformStream({
    transform(chunk, controller) {
      const text = isStream ? Buffer.from(chunk).toString("latin1") : "";
      const ends = [...text.matchAll(EVENT_END)];
      if (bytes + (ends[0]?.index ?? chunk.length) > MAX_MESSAGE_BYTES) {
        end({ kind: Kind.OVERSIZED });
        return controller.terminate();
      }
      bytes = ends.length > 0 ? chunk.length - ends.at(-1)!.index : bytes + chunk.length;
      controller.enqueue(chunk);
    },
  });
}

export function remoteTransport({ url, sse }: Start): Transport {
  async function boundedFetch(target: string | URL, init?: RequestInit): Promise<Response> {
    const response = await fetch(target, init);
    if (response.body === null) return response;
    const isStream = response.headers.get("content-type")?.startsWith("text/event-stream") === true;
    const stream = bounded(isStream);
    const piped = response.body.pipeTo(stream.writable).catch(() => {});
    // On the older transport the stream is the session. Its client would reconnect, and not initialise again.
    if (sse && isStream) void piped.then(() => setImmediate(() => end({ kind: Kind.ENDED, words: "its event stream ended" })));
    return new Response(stream.readable, response);
  }
  const options = { fetch: boundedFetch };
  return sse ? new SSEClientTransport(new URL(url), options) : new StreamableHTTPClientTransport(new URL(url), options);
}
