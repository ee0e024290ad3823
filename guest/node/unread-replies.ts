// Keeps a reply that the code never reads from holding the run open.
import { subscribe } from "node:diagnostics_channel";
import type { IncomingMessage } from "node:http";
import { setImmediate } from "node:timers";

/**
 * An unread reply keeps its socket, and so the process, alive, as after `(await s3.getObject(...)).ContentLength`. Once
 * all of the reply has arrived, the socket has nothing more to deliver, so it can be unreferenced.
 */
function releaseOnceComplete(response: IncomingMessage): void {
  const { socket } = response;
  function check(): void {
    if (!response.complete) return;
    socket.off("data", check);
    if (response.readableFlowing !== null || response.readableEnded) return;
    socket.unref();
    // If it is read after all, the socket may go straight to a request that was waiting for one.
    response.prependOnceListener("end", () => socket.ref());
  }
  socket.on("data", check);
  setImmediate(check);
}

export function releaseUnreadReplies(): void {
  subscribe("http.client.response.finish", (message) => releaseOnceComplete((message as { response: IncomingMessage }).response));
}
