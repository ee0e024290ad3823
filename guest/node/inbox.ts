// Looks for a message from sandyd without waiting for one.
import { readSync } from "node:fs";
import { Socket } from "node:net";
import { CHANNEL, readExactly } from "./channel.js";
import { ToRunner } from "./messages.js";

// Node can switch a descriptor's blocking mode only through a socket. This one never reads.
const socket = new Socket({ fd: CHANNEL, readable: false, writable: false }).unref();
const handle = (socket as unknown as { _handle: { setBlocking(on: boolean): void } })._handle;
handle.setBlocking(true);

export function poll(): ToRunner | undefined {
  const first = Buffer.alloc(1);
  handle.setBlocking(false);
  try {
    if (readSync(CHANNEL, first) === 0) process.exit(0); // This sandbox is no longer needed.
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EAGAIN") return undefined;
    throw error;
  } finally {
    handle.setBlocking(true);
  }
  return ToRunner.decode(readExactly(Buffer.concat([first, readExactly(3)]).readUInt32LE()));
}
