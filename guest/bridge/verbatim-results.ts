// Keeps the digits of the numbers in a tool's structured result.
import { parseVerbatim } from "../node/exact-json.js";

interface Reply {
  result?: { structuredContent?: unknown };
}

/** The MCP client parses replies itself, in several places, and has no hook for it. So this replaces JSON.parse. */
export function keepResultsVerbatim(): void {
  const { parse } = JSON;
  JSON.parse = (text, reviver) => {
    const value: unknown = parse(text, reviver);
    const replies = [value].flat() as (Reply | null)[];
    if (!replies.some((reply) => reply?.result?.structuredContent !== undefined)) return value;
    const exact = [parseVerbatim(text)].flat() as Reply[];
    for (const [index, reply] of replies.entries()) {
      if (reply?.result?.structuredContent !== undefined) reply.result.structuredContent = exact[index]!.result!.structuredContent;
    }
    return value;
  };
}
