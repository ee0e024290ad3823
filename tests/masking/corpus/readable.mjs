// What a reader can get out of a body: its text, and everything that is escaped, encoded or compressed in it.

import { constants, gunzipSync } from "node:zlib";

const MAX_DEPTH = 10;
const PIECE_LENGTH = 8;
const JSON_ESCAPES = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };
const XML_ENTITIES = { amp: "&", apos: "'", gt: ">", lt: "<", quot: '"' };

function unescapeJson(text) {
  return text.replaceAll(/\\(?:u([0-9a-fA-F]{4})|(["\\/bfnrt]))/g, (_, code, letter) =>
    code ? String.fromCharCode(parseInt(code, 16)) : (JSON_ESCAPES[letter] ?? letter),
  );
}

function unescapeXml(text) {
  return text.replaceAll(/&(?:(amp|apos|gt|lt|quot)|#(x[0-9a-fA-F]{1,4}|\d{1,5}));/g, (_, name, code) =>
    name ? XML_ENTITIES[name] : String.fromCharCode(Number(code.replace("x", "0x"))),
  );
}

// A gzip stream that is cut short still gives away its beginning, so that much is read.
function textOf(bytes) {
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes.toString();
  try {
    return gunzipSync(bytes, { finishFlush: constants.Z_SYNC_FLUSH }).toString();
  } catch {
    return bytes.toString();
  }
}

// Ids and random tokens are valid base64 too, but they decode to noise.
function decodeBase64Runs(text) {
  const isText = (decoded) => (decoded.match(/[\t\n\r -~]/g)?.length ?? 0) >= decoded.length * 0.9;
  const runs = text.match(/[A-Za-z0-9+/]{12,}/g) ?? [];
  return runs.map((run) => textOf(Buffer.from(run, "base64"))).filter(isText);
}

/** The body's text, and each different text that decoding it again and again gives. */
export function layers(body) {
  let latest = [textOf(Buffer.from(body))];
  const found = new Set(latest);
  for (let depth = 0; depth < MAX_DEPTH && latest.length > 0; depth++) {
    const decoded = latest.flatMap((text) => [unescapeJson(text), unescapeXml(text), ...decodeBase64Runs(text)]);
    latest = [...new Set(decoded)].filter((text) => !found.has(text));
    for (const text of latest) found.add(text);
  }
  return [...found];
}

/** All the layers of a masked or unmasked body, as one text. */
export function readable(body) {
  return layers(body).join("\n");
}

/** Whether the text holds the secret, or any eight characters of it in a row. */
export function leaks(text, secret) {
  for (let start = 0; start + PIECE_LENGTH <= secret.length; start++) {
    if (text.includes(secret.slice(start, start + PIECE_LENGTH))) return true;
  }
  return text.includes(secret);
}
