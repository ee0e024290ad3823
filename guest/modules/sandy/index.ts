// The `sandy` module, which scripts import as "sandy" or "../sandy.js".

/** Tells whoever is waiting for the run what the script is doing now. */
export function progress(message: string): void {
  process.stdout.write(`[--> ${String(message).replace(/\s*[\r\n]+\s*/g, " ")}\n`);
}

export interface EvidenceInput {
  /** The ids of the hypotheses that this bears on. They need not be in hypotheses.json yet. */
  hypotheses: string[];
  /** What the data shows, in about 20 words. */
  summary: string;
  /** The file that holds the data, relative to SANDY_OUTPUT. Write it first, so that it is hashed. */
  dataFile?: string;
}

export interface EvidenceEntry extends EvidenceInput {
  /** A ULID. */
  id: string;
  /** ISO 8601. */
  timestamp: string;
}

/** The investigation's ledger: evidence.jsonl in SANDY_OUTPUT. */
export const Evidence = {
  /** Adds an entry to the ledger, and to the audit log with its data file's hash. Needs a session. */
  append(input: EvidenceInput): EvidenceEntry {
    // Only the runner has the channel to sandyd.
    const entry: EvidenceEntry = Reflect.get(globalThis, Symbol.for("sandy.recordEvidence"))(input);
    progress(`evidence[${entry.hypotheses.join(",")}] ${entry.dataFile ?? "-"} — ${entry.summary}`);
    return entry;
  },
};

/** One block of a tool's result. Its other members depend on its type. */
export interface ToolContent {
  type: string;
  text?: string;
  [member: string]: unknown;
}

export interface ToolResult<Structured = unknown> {
  /** The text blocks, joined by newlines. */
  text: string;
  content: ToolContent[];
  structuredContent: Structured | undefined;
}

/** The third-party MCP servers of the user's sandy.json. */
export const mcp = {
  /** Calls an allowlisted tool of an MCP server. Rejects if the call is refused or fails, or the tool reports an error. */
  call<Structured = unknown>(server: string, tool: string, args: object = {}): Promise<ToolResult<Structured>> {
    return Reflect.get(globalThis, Symbol.for("sandy.callTool"))(server, tool, args);
  },
};
