// A server as a child process. Unlike the SDK's own transport, this one refuses an oversized message before buffering
// all of it, skips lines that are not JSON-RPC, and reports how the process ended.
import { type ChildProcessByStdio, spawn } from "node:child_process";
import { constants, homedir } from "node:os";
import type { Readable, Writable } from "node:stream";

import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";

import { Kind, type Start } from "../node/messages.js";
import { commandOf, environmentOf } from "./command.js";
import { end, MAX_MESSAGE_BYTES } from "./link.js";

const NEWLINE = 0x0a;
// How long to wait for more output after the process exits. A child of the process may keep the pipe open for ever.
const LAST_WORDS_MS = 250;

/** The messages in a line, which may follow text that was printed with no newline. */
function messagesIn(line: string): JSONRPCMessage[] {
  for (const text of new Set([line, line.slice(Math.max(0, line.indexOf('{"')))])) {
    try {
      return [JSON.parse(text)].flat().filter((message) => message?.jsonrpc === "2.0");
    } catch {
      // Not JSON from there.
    }
  }
  return [];
}

export class StdioTransport implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: () => void;
  // These two properties make the SDK treat this as a stdio transport, on which an unanswered probe is not an outage.
  readonly stderr = null;
  readonly pid: number | undefined;

  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  #pieces: Buffer[] = [];
  #bytes = 0;
  #closed = false;

  /** Starts the process at once. Its stderr is the sandbox's, which sandyd drains. */
  constructor(start: Start) {
    const [program, args] = commandOf(start);
    this.#child = spawn(program, args, { cwd: homedir(), env: environmentOf(start), stdio: ["pipe", "pipe", "inherit"] });
    this.pid = this.#child.pid;
    this.#child.on("error", (error) => end({ kind: Kind.ENDED, words: error.message }));
    this.#child.stdin.on("error", () => {}); // The exit event reports the cause.
    this.#child.stdout.on("data", (data: Buffer) => this.#read(data));
    const reportSoon = () => setTimeout(() => this.#reportEnd(), LAST_WORDS_MS);
    this.#child.stdout.on("end", reportSoon);
    this.#child.on("exit", reportSoon).on("close", () => this.#reportEnd());
  }

  async start(): Promise<void> {}

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    this.#child.kill("SIGKILL");
    this.onclose?.();
  }

  #reportEnd(): void {
    if (this.#closed) return;
    const { exitCode, signalCode } = this.#child;
    const exitStatus = signalCode === null ? (exitCode ?? undefined) : 128 + constants.signals[signalCode];
    // Deferred, so that any answer in the server's last line is sent first.
    setImmediate(() => end({ kind: Kind.ENDED, exitStatus, words: exitStatus === undefined ? "it closed its stdout" : "" }));
  }

  #read(data: Buffer): void {
    while (data.length > 0) {
      const newline = data.indexOf(NEWLINE);
      const piece = newline < 0 ? data : data.subarray(0, newline);
      this.#bytes += piece.length;
      if (this.#bytes > MAX_MESSAGE_BYTES) return end({ kind: Kind.OVERSIZED });
      this.#pieces.push(piece);
      if (newline < 0) return;
      const line = Buffer.concat(this.#pieces).toString();
      [this.#pieces, this.#bytes, data] = [[], 0, data.subarray(newline + 1)];
      this.#deliver(line);
    }
  }

  #deliver(line: string): void {
    const messages = messagesIn(line);
    if (messages.length === 0 && line.trim() !== "") console.error(`[stdout] ${line}`);
    for (const message of messages) this.onmessage?.(message);
  }
}
