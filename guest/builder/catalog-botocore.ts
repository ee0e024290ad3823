// Reads guest/packages/botocore.txt, the extract of botocore's models that botocore/extract.py writes.
//
//   # COMMENT
//   api SERVICE_ID SIGNING_NAME PROTOCOL,... TARGET
//   hosts REGION PATTERN...                  (see catalog-hosts.ts)
//   Operation [METHOD PATH TERM...] FACT...  (see catalog-routes.ts; one line for each route that it has had)
//
// A fact is @unsigned, or =NAME for a field of the reply, with a final ! if the model marks that as sensitive.

import { readFileSync } from "node:fs";

import type { Api, ApiOperation } from "./catalog-api.js";

// botocore signs the path as it stands for these, and escapes it once more for all others.
const SIGNS_RAW_PATH = new Set(["s3", "s3-outposts"]);

function parseApi([id = "", signingName = "", protocols = "", target = ""]: string[]): Api {
  return {
    id,
    signingNames: new Set([signingName]),
    protocols: new Set(id === "s3" ? ["s3"] : protocols.split(",")),
    targets: new Set([target]),
    signsRawPath: SIGNS_RAW_PATH.has(signingName),
    hosts: new Map(),
    operations: [],
  };
}

function parseOperation(name: string, words: string[]): ApiOperation {
  return {
    name,
    route: words.filter((word) => !/^[=@]/.test(word)),
    replyFields: words
      .filter((word) => word.startsWith("="))
      .map((word) => ({ name: word.replaceAll(/[=!]/g, ""), sensitive: word.endsWith("!") })),
    unsigned: words.includes("@unsigned"),
  };
}

export function readBotocore(path: string): Api[] {
  const apis: Api[] = [];
  for (const line of readFileSync(path, "utf8").trimEnd().split("\n")) {
    const [first = "", ...words] = line.split(" ");
    if (first === "#") continue;
    if (first === "api") {
      apis.push(parseApi(words));
      continue;
    }
    const api = apis.at(-1);
    if (api === undefined || !/^[A-Za-z]\w*$/.test(first)) throw new Error(`${path} has the malformed line "${line}"`);
    if (first === "hosts") for (const pattern of words.slice(1)) api.hosts.set(pattern, words[0]!);
    else api.operations.push(parseOperation(first, words));
  }
  return apis;
}
