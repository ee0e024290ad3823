// The bridge's messages: proto/sandy/internal/bridge.proto.
import { Socket } from "node:net";

import { CHANNEL, frame } from "../node/channel.js";
import { Message } from "../node/protobuf.js";

export const TO_BRIDGE = { id: 1, start: 2, list: 3, call: 4, cancel: 5 } as const;
const KINDS = { done: 1, toolError: 2, failed: 3, tryAgain: 4, toolsChanged: 5, ended: 6, oversized: 7, forgotten: 8 } as const;

/** Of one message from the server. sandyd/mcp_servers/hosted_server.cc states it in its error. */
export const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;

export interface Start {
  package: string;
  bin: string;
  program: string;
  args: string[];
  env: string[];
  url: string;
  sse: boolean;
}

export interface Answer {
  kind: keyof typeof KINDS;
  words?: string;
  texts?: string[];
  result?: string;
  exitStatus?: number;
}

export function readStart(start: Message): Start {
  return {
    package: start.string(1),
    bin: start.string(2),
    program: start.string(3),
    args: start.strings(4),
    env: start.strings(5),
    url: start.string(6),
    sse: start.boolean(7),
  };
}

const socket = new Socket({ fd: CHANNEL, readable: true, writable: true });
let ended = false;

/** Nothing is cut here. sandyd masks secrets first, and could not recognise a part of one. */
export function answer(id: number, { kind, words, texts, result, exitStatus }: Answer): void {
  if (ended) return;
  const list = texts?.map((text) => `${text.replaceAll("\0", "\\u0000")}\0`).join("");
  socket.write(frame({ 1: id, 2: KINDS[kind], 3: words, 4: list, 5: result, 6: exitStatus }));
}

/** Says that the server is gone, and is silent from then on. sandyd ends the sandbox. */
export function end(last: Answer): void {
  answer(0, last);
  ended = true;
}

export function onMessage(handle: (message: Message) => void): void {
  let unread = Buffer.alloc(0);
  socket.on("close", () => process.exit(0));
  socket.on("data", (data: Buffer) => {
    unread = Buffer.concat([unread, data]);
    while (unread.length >= 4 && unread.length >= 4 + unread.readUInt32LE()) {
      const body = unread.subarray(4, 4 + unread.readUInt32LE());
      unread = unread.subarray(4 + body.length);
      handle(new Message(body));
    }
  });
}
