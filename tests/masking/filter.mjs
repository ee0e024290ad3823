// Runs replies through the gateway's own filters.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { BUILD } from "../support/paths.mjs";
import { leaks, readable } from "./corpus/readable.mjs";

function callOf({ aws, kubernetes }) {
  if (aws) return { service: aws.split(":")[0], operation: aws.split(":")[1] };
  return kubernetes?.match(/^(?<verb>\w+) (?<resource>[^./]+)(?:\.(?<group>[^/]+))?(?:\/(?<subresource>.+))?$/).groups;
}

/**
 * Gives { body, masked, mostHeld, seconds, sha256Seconds } or { error } for each reply. A reply may say that it arrives
 * in pieces of `pieceBytes`, that its body is so many `copies` of the one given, and how many `times` to filter it.
 */
export function filter(replies) {
  const lines = replies.map(({ source, contentType, body, pieceBytes = 16384, copies = 1, times = 1 }) =>
    JSON.stringify({ ...callOf(source), contentType, body: body.toString("base64"), pieceBytes, copies, times }),
  );
  const output = execFileSync(join(BUILD, "test-bin/filter_replies"), { input: lines.join("\n"), maxBuffer: 2 ** 30 });
  return output.toString().trim().split("\n").map((line) => {
    const result = JSON.parse(line);
    return result.error ? result : { ...result, body: Buffer.from(result.body, "base64") };
  });
}

/** Which of the cases' secrets got through, and which harmless values did not. A refused reply loses all of its. */
export function score(cases) {
  const tally = { secrets: 0, harmless: 0, missed: [], lost: [] };
  for (const [index, result] of filter(cases).entries()) {
    const { name, secrets, harmless } = cases[index];
    const text = result.error ? "" : readable(result.body);
    tally.secrets += secrets.length;
    tally.harmless += harmless.length;
    tally.missed.push(...secrets.filter((secret) => leaks(text, secret)).map((value) => ({ name, value })));
    tally.lost.push(...harmless.filter((value) => !text.includes(value)).map((value) => ({ name, value })));
  }
  return tally;
}
