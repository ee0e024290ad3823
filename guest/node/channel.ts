// The line to sandyd. A frame is a four-byte little-endian length and then a message.
import { readSync, writeSync } from "node:fs";
import { encode, type Fields, Message } from "./protobuf.js";

export const CHANNEL = 3;

export function readExactly(count: number): Buffer {
  const data = Buffer.alloc(count);
  for (let filled = 0; filled < count; ) {
    const read = readSync(CHANNEL, data, filled, count - filled, null);
    if (read === 0) process.exit(0); // This sandbox is no longer needed.
    filled += read;
  }
  return data;
}

/** Blocks until a message comes. */
export function receive(): Message {
  return new Message(readExactly(readExactly(4).readUInt32LE()));
}

export function frame(fields: Fields): Buffer {
  const data = Buffer.concat([Buffer.alloc(4), encode(fields)]);
  data.writeUInt32LE(data.length - 4);
  return data;
}

export function send(fields: Fields): void {
  const data = frame(fields);
  for (let sent = 0; sent < data.length; ) sent += writeSync(CHANNEL, data, sent);
}
