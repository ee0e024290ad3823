// The bridge's messages: proto/sandy/internal/bridge.proto.
import { Socket } from "node:net";

import { CHANNEL, frame } from "../node/channel.js";
import { FromBridge, type Kind, ToBridge } from "../node/messages.js";

/** Of one message from the server. sandyd/mcp_servers/hosted_server.cc states it in its error. */
export const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;

export interface Answer {
  kind: Kind;
  words?: string;
  texts?: string[];
  result?: string;
  exitStatus?: number;
}

const socket = new Socket({ fd: CHANNEL, readable: true, writable: true });
let ended = false;

/** Nothing is cut here. sandyd masks secrets first, and could not recognise a part of one. */
export function answer(id: number, { kind, words = "", texts = [], result = "", exitStatus }: Answer): void {
  if (ended) return;
  const list = texts.map((text) => `${text.replaceAll("\0", "\\u0000")}\0`).join("");
  socket.write(frame(FromBridge, { id, kind, words: Buffer.from(words), texts: Buffer.from(list), result: Buffer.from(result), exitStatus }));
}

/** Says that the server is gone, and is silent from then on. sandyd ends the sandbox. */
export function end(last: Answer): void {
  answer(0, last);
  ended = true;
}

export function onMessage(handle: (message: ToBridge) => void): void {
  let unread = Buffer.alloc(0);
  socket.on("close", () => process.exit(0));
  socket.on("data", (data: Buffer) => {
    unread = Buffer.concat([unread, data]);
    while (unread.length >= 4 && unread.length >= 4 + unread.readUInt32LE()) {
      const body = unread.subarray(4, 4 + unread.readUInt32LE());
      unread = unread.subarray(4 + body.length);
      handle(ToBridge.decode(body));
    }
  });
}
