// Realistic replies with made-up secrets and harmless look-alikes, by which masking is measured. They are model-labelled.
//
// A case is { name, source, contentType, body, secrets, harmless }. A secret is caught if `leaks` does not find it in
// `readable(maskedBody)`, and a harmless value is kept if that text still includes it.
//
// Tune on tuning() only. The rates on heldOut() mean something only while nobody who changes the rules reads that folder.

import { readdirSync } from "node:fs";

async function load(folder) {
  const files = readdirSync(new URL(folder, import.meta.url), { recursive: true }).filter((name) => name.endsWith(".mjs"));
  const topics = await Promise.all(files.toSorted().map((name) => import(`./${folder}/${name}`)));
  return () => topics.flatMap((topic) => topic.default).map((buildCase) => buildCase());
}

export const tuning = await load("tuning");
export const heldOut = await load("held-out");
