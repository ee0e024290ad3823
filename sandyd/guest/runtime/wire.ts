// The channel to sandyd: the messages at the end of proto/sandy/internal/guest.proto. All their
// fields are length-delimited with numbers below 16, so this much of protobuf is enough.
import { closeSync, readSync, writeSync } from "node:fs";

const CHANNEL = 3;
const LENGTH_DELIMITED = 2;

/** Compiled JavaScript, by the path of its TypeScript source. */
export type Program = Record<string, string>;

type Pair = [name: string, value: string];

export interface Job {
  script: string;
  program: Program;
  args: string[];
  env: Pair[];
  homeFiles: Pair[];
}

function readExactly(count: number): Buffer {
  const data = Buffer.alloc(count);
  for (let filled = 0; filled < count; ) {
    const read = readSync(CHANNEL, data, filled, count - filled, null);
    if (read === 0) process.exit(0); // The sandbox is not needed after all.
    filled += read;
  }
  return data;
}

/** Waits for a message, and gives a function that lists the values of a field. */
function receive(): (field: number) => string[] {
  const data = readExactly(readExactly(4).readUInt32LE());
  const fields: [number, string][] = [];
  for (let at = 0; at < data.length; ) {
    const field = data.readUInt8(at++) >> 3;
    let length = 0;
    for (let shift = 0, more = true; more; shift += 7) {
      const byte = data.readUInt8(at++);
      length += (byte & 0x7f) * 2 ** shift;
      more = byte >= 0x80;
    }
    fields.push([field, data.toString("utf8", at, at + length)]);
    at += length;
  }
  return (wanted) => fields.filter(([field]) => field === wanted).map(([, value]) => value);
}

function encodeField(field: number, value: string): Buffer {
  const bytes = Buffer.from(value);
  const head = [(field << 3) | LENGTH_DELIMITED];
  let length = bytes.length;
  for (; length >= 0x80; length >>>= 7) head.push((length & 0x7f) | 0x80);
  return Buffer.concat([Buffer.from([...head, length]), bytes]);
}

function splitPair(entry: string): Pair {
  const equals = entry.indexOf("=");
  return [entry.slice(0, equals), entry.slice(equals + 1)];
}

export function receiveCheckRequest(): string {
  return receive()(1).join("");
}

export function sendCheckReply(diagnostics: string, program: Program): void {
  const frame = Buffer.concat([
    Buffer.alloc(4),
    encodeField(1, diagnostics),
    encodeField(2, JSON.stringify(program)),
  ]);
  frame.writeUInt32LE(frame.length - 4);
  for (let sent = 0; sent < frame.length; ) sent += writeSync(CHANNEL, frame, sent);
}

/** Closes the channel too, so that the script holds no line to sandyd. */
export function receiveJob(): Job {
  const values = receive();
  closeSync(CHANNEL);
  return {
    script: values(1).join(""),
    program: JSON.parse(values(2).join("")) as Program,
    args: values(3),
    env: values(4).map(splitPair),
    homeFiles: values(5).map(splitPair),
  };
}
