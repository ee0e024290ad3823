// The runner's half of mcp.call. sandyd decides, makes and records each call.
import type { ToolResult } from "../modules/sandy/index.js";
import { encode, receive, send } from "./channel.js";
import { parseWithBigInts } from "./exact-json.js";
import { poll } from "./inbox.js";
import { FromRunner, ToolCall, type ToolReply, ToRunner } from "./messages.js";
import { sortedJson } from "./sorted-json.js";

// sandyd ends a run that exceeds these.
const MAX_IN_FLIGHT = 8;
const MAX_MESSAGE_BYTES = 250 * 1024;
// Evidence.append reads the channel synchronously, so no stream can own it, and a timer looks for replies.
const POLL_MS = 2;

const queued: ToolCall[] = [];
const unanswered = new Map<number, (reply: ToolReply) => void>();
let lastId = 0;
let timer: NodeJS.Timeout | undefined;

function pump(): void {
  while (queued.length > 0 && unanswered.size - queued.length < MAX_IN_FLIGHT) send(FromRunner, { toolCall: queued.shift() });
  if (unanswered.size === 0) return;
  timer ??= setTimeout(() => {
    timer = undefined;
    for (let message = poll(); message !== undefined; message = poll()) settle(message);
    pump();
  }, POLL_MS);
}

function settle({ toolReply }: ToRunner): void {
  if (toolReply === undefined) return;
  unanswered.get(toolReply.id)?.(toolReply);
  unanswered.delete(toolReply.id);
}

/** Blocks until a message comes that is not a tool's reply. */
export function receiveOther(): ToRunner {
  for (let message = receive(ToRunner); ; message = receive(ToRunner)) {
    if (message.toolReply === undefined) return message;
    settle(message);
  }
}

async function call(server: unknown, tool: unknown, args: unknown = {}): Promise<ToolResult> {
  if (typeof server !== "string" || typeof tool !== "string") throw new TypeError("mcp.call: server and tool must be strings");
  if (typeof args !== "object" || args === null || Array.isArray(args)) throw new TypeError("mcp.call: args must be an object");
  const id = ++lastId;
  const request = { id, server: Buffer.from(server), tool: Buffer.from(tool), arguments: Buffer.from(sortedJson(args)) };
  if (encode(ToolCall, request).length > MAX_MESSAGE_BYTES) throw new RangeError("mcp.call: args can have at most 200 KiB of JSON");
  const reply = await new Promise<ToolReply>((resolve) => {
    unanswered.set(id, resolve);
    queued.push(request);
    pump();
  });
  if (reply.error.length > 0) throw new Error(`mcp.call ${server}/${tool}: ${reply.error.toString()}`);
  const { content = [], structuredContent } = parseWithBigInts(reply.result.toString()) as Partial<ToolResult>;
  return { text: content.flatMap((block) => block.text ?? []).join("\n"), content, structuredContent };
}

/** Installs `call` where the `sandy` module looks for it. */
export function offerTools(): void {
  Object.defineProperty(globalThis, Symbol.for("sandy.callTool"), { value: call });
}
