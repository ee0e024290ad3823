// The line to sandyd. A frame is a four-byte little-endian length and then a message.
import { readSync, writeSync } from "node:fs";
import type { DeepPartial, MessageFns } from "./messages.js";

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
export function receive<T>(type: MessageFns<T>): T {
  return type.decode(readExactly(readExactly(4).readUInt32LE()));
}

/** A field that is left out has its default value. */
export function encode<T>(type: MessageFns<T>, fields: NoInfer<DeepPartial<T>>): Buffer {
  const { buffer, byteOffset, length } = type.encode(type.create(fields)).finish();
  return Buffer.from(buffer, byteOffset, length);
}

export function frame<T>(type: MessageFns<T>, fields: NoInfer<DeepPartial<T>>): Buffer {
  const data = Buffer.concat([Buffer.alloc(4), encode(type, fields)]);
  data.writeUInt32LE(data.length - 4);
  return data;
}

export function send<T>(type: MessageFns<T>, fields: NoInfer<DeepPartial<T>>): void {
  const data = frame(type, fields);
  for (let sent = 0; sent < data.length; ) sent += writeSync(CHANNEL, data, sent);
}
