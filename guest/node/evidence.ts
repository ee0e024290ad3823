// The runner's half of Evidence.append. sandyd gives the id and the time, and writes the audit record.
import { closeSync, openSync, writeFileSync } from "node:fs";
import { relative, resolve } from "node:path";
import { inspect } from "node:util";
import type { EvidenceEntry, EvidenceInput } from "../modules/sandy/index.js";
import { encode, send } from "./channel.js";
import { flushClock } from "./clock.js";
import { OUTPUT } from "./job.js";
import { Evidence, FromRunner } from "./messages.js";
import { receiveOther } from "./tools.js";

// Far above what sandyd records, and below the message size at which sandyd would end the run.
const MAX_MESSAGE_BYTES = 128 * 1024;

export const NO_SESSION = "This run has no output folder. Pass `session` to give it one.";

function mistyped(what: string, wanted: string, value: unknown): TypeError {
  const shown = inspect(value, { depth: 1, maxArrayLength: 5, maxStringLength: 80, breakLength: Infinity });
  return new TypeError(`Evidence.append: ${what} must be ${wanted}, not ${shown}`);
}

function withinOutput(dataFile: unknown): string {
  if (typeof dataFile !== "string" || dataFile === "" || dataFile.includes("\0")) {
    throw mistyped("dataFile", "a path", dataFile);
  }
  const path = relative(OUTPUT, resolve(OUTPUT, dataFile));
  if (path === "" || path === ".." || path.startsWith("../")) {
    throw new Error(`Evidence.append: dataFile ${inspect(dataFile)} is not inside the output folder, ${OUTPUT}`);
  }
  return path;
}

function parse(input: unknown): EvidenceInput {
  if (typeof input !== "object" || input === null) {
    throw mistyped("the argument", "{ hypotheses, summary, dataFile? }", input);
  }
  const { hypotheses, summary, dataFile } = input as Record<string, unknown>;
  const ids: unknown[] | undefined = Array.isArray(hypotheses) ? [...hypotheses] : undefined;
  if (!ids?.every((id) => typeof id === "string")) throw mistyped("hypotheses", "an array of strings", hypotheses);
  if (typeof summary !== "string") throw mistyped("summary", "a string", summary);
  if (dataFile === undefined || dataFile === null) return { hypotheses: ids, summary };
  return { hypotheses: ids, summary, dataFile: withinOutput(dataFile) };
}

function record(input: EvidenceInput): EvidenceEntry {
  const evidence = {
    hypotheses: input.hypotheses.map((id) => Buffer.from(id)),
    summary: Buffer.from(input.summary),
    dataFile: Buffer.from(input.dataFile ?? ""),
  };
  if (encode(Evidence, evidence).length > MAX_MESSAGE_BYTES) {
    throw new Error("Evidence.append: the entry is too long. Put the data in a file, and name it as dataFile");
  }
  // Open evidence.jsonl first, so that if it cannot be opened, the audit log gets no entry either.
  const ledger = openSync(`${OUTPUT}/evidence.jsonl`, "a");
  try {
    flushClock(); // So that the claim can be replayed even if the run is killed later.
    send(FromRunner, { evidence });
    const receipt = receiveOther().receipt!;
    if (receipt.error !== "") throw new Error(`Evidence.append: ${receipt.error}`);
    if (input.dataFile !== undefined && receipt.dataSha256 === "") {
      process.stderr.write(`Evidence.append: ${inspect(input.dataFile)} does not exist, so it has no hash\n`);
    }
    // The words as they were recorded, with any secrets masked.
    const recorded = { summary: receipt.summary, hypotheses: receipt.hypotheses };
    const entry = { id: receipt.id, timestamp: receipt.timestamp, ...input, ...recorded };
    writeFileSync(ledger, `${JSON.stringify(entry)}\n`);
    return entry;
  } finally {
    closeSync(ledger);
  }
}

/** Puts the recorder where the `sandy` module looks for it. */
export function offerEvidence(hasOutput: boolean): void {
  Object.defineProperty(globalThis, Symbol.for("sandy.recordEvidence"), {
    value(input: unknown): EvidenceEntry {
      if (!hasOutput) throw new Error(`Evidence.append: ${NO_SESSION}`);
      return record(parse(input));
    },
  });
}
