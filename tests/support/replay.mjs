// For tests that record on one host and replay on another.
import { readFileSync } from "node:fs";

let bundles = 0;

/** Exports a session's report, or the report in a file. Gives the zip and the host's key. */
export async function exportBundle(desk, { session, report = `report-${++bundles}.md` }, ...flags) {
  if (session) await desk.json(["report", "session", session.name, "-o", report]);
  const name = `bundle-${++bundles}.zip`;
  await desk.json(["report", "export", report, "-o", name, ...flags]);
  return { zip: readFileSync(desk.path(name)), key: (await desk.ctl(["key", "show"])).stdout };
}

/** Runs `sandyctl report replay` at the reader's desk. */
export function replayBundle(reader, { zip, key }, ...flags) {
  reader.write("sent.zip", zip);
  reader.write("host.pem", key);
  return reader.ctl(["report", "replay", "sent.zip", "--key", "host.pem", ...flags]);
}

/** Each claim's status, and its label if it has one, by its text. */
export const verdicts = ({ json, stderr }) => {
  if (!json.claims) throw new Error(JSON.stringify(json) + stderr);
  return Object.fromEntries(json.claims.map(({ text, status, withoutReplies }) => [text, [status, withoutReplies].filter(Boolean).join(" ")]));
};
