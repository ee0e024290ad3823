// Builds one case, and collects its labels while its body is written.
//
// A secret is labelled by being generated (see values.mjs). A harmless value is labelled by «these marks»,
// which are taken out before the text is encoded.

import { createHash } from "node:crypto";
import { layers } from "./readable.mjs";

// The case being built. Building is synchronous, so there is only ever one.
let current;

/** A whole number below `limit`. The case's name is the seed, so adding a case changes no other. */
export function randomBelow(limit) {
  return createHash("sha256").update(`${current.name}/${current.draws++}`).digest().readUInt32BE() % limit;
}

export function secretsSoFar() {
  return current.secrets;
}

export function labelSecret(value) {
  current.secrets.push(value);
  return value;
}

export function labelHarmless(value) {
  current.harmless.add(value);
  return value;
}

/** Labels what stands between marks as harmless, and gives the text without the marks. */
export function unmark(text) {
  return text.replaceAll(/«([^«»]+)»/g, (_, value) => labelHarmless(value));
}

/** Gives a function that builds the case. `write` gives the body's text. */
export function reply(name, source, contentType, write) {
  return () => {
    current = { name, draws: 0, secrets: [], harmless: new Set() };
    const body = Buffer.from(unmark(write()));
    const texts = layers(body);
    // A value that occurs twice would count as kept when one copy was masked, so it gets no label.
    const isUnique = (value) => texts.every((text) => text.indexOf(value) === text.lastIndexOf(value));
    return { name, source, contentType, body, secrets: current.secrets, harmless: [...current.harmless].filter(isUnique) };
  };
}
