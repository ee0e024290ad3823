// The runner's half of mcp.call. sandyd decides, makes and records each call.
import type { ToolResult } from "../modules/sandy/index.js";
import { receive, send } from "./channel.js";
import { parseWithBigInts } from "./exact-json.js";
import { poll } from "./inbox.js";
import { FROM_RUNNER, TO_RUNNER } from "./job.js";
import { encode, type Message } from "./protobuf.js";
import { sortedJson } from "./sorted-json.js";

// sandyd ends a run that exceeds these.
const MAX_IN_FLIGHT = 8;
const MAX_MESSAGE_BYTES = 250 * 1024;
// Evidence.append reads the channel synchronously, so no stream can own it, and a timer looks for replies.
const POLL_MS = 2;

const queued: Buffer[] = [];
const unanswered = new Map<number, (reply: Message) => void>();
let lastId = 0;
let timer: NodeJS.Timeout | undefined;

function pump(): void {
  while (queued.length > 0 && unanswered.size - queued.length < MAX_IN_FLIGHT) send({ [FROM_RUNNER.toolCall]: queued.shift() });
  if (unanswered.size === 0) return;
  timer ??= setTimeout(() => {
    timer = undefined;
    for (let message = poll(); message !== undefined; message = poll()) settle(message);
    pump();
  }, POLL_MS);
}

function settle(message: Message): void {
  const reply = message.message(TO_RUNNER.toolReply);
  unanswered.get(reply.integer(1))?.(reply);
  unanswered.delete(reply.integer(1));
}

/** Blocks until a message comes that is not a tool's reply. */
export function receiveOther(): Message {
  for (let message = receive(); ; message = receive()) {
    if (!message.has(TO_RUNNER.toolReply)) return message;
    settle(message);
  }
}

async function call(server: unknown, tool: unknown, args: unknown = {}): Promise<ToolResult> {
  if (typeof server !== "string" || typeof tool !== "string") throw new TypeError("mcp.call: server and tool must be strings");
  if (typeof args !== "object" || args === null || Array.isArray(args)) throw new TypeError("mcp.call: args must be an object");
  const id = ++lastId;
  const request = encode({ 1: id, 2: server, 3: tool, 4: sortedJson(args) });
  if (request.length > MAX_MESSAGE_BYTES) throw new RangeError("mcp.call: args can have at most 200 KiB of JSON");
  const reply = await new Promise<Message>((resolve) => {
    unanswered.set(id, resolve);
    queued.push(request);
    pump();
  });
  if (reply.has(2)) throw new Error(`mcp.call ${server}/${tool}: ${reply.string(2)}`);
  const { content = [], structuredContent } = parseWithBigInts(reply.string(3)) as Partial<ToolResult>;
  return { text: content.flatMap((block) => block.text ?? []).join("\n"), content, structuredContent };
}

/** Installs `call` where the `sandy` module looks for it. */
export function offerTools(): void {
  Object.defineProperty(globalThis, Symbol.for("sandy.callTool"), { value: call });
}
