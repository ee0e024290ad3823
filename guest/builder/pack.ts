// Usage: node pack.js RELEASE RECIPE
// Packs /image into /build/archive.
import { createWriteStream, writeFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { constants, createZstdCompress } from "node:zlib";

import { ORIGIN, ownOrigin, tar } from "./archive.js";

const ZSTD = {
  [constants.ZSTD_c_checksumFlag]: 1,
  // The AWS clients repeat one another over a long distance.
  [constants.ZSTD_c_enableLongDistanceMatching]: 1,
};

writeFileSync(`/tmp/${ORIGIN}`, JSON.stringify(ownOrigin()));
// tar takes every path from one folder, and the root is read-only, so origin.json is renamed on its way in.
const onWriteEntry = (entry: { path: string }) => void (entry.path = entry.path.replace(/^tmp\//, ""));
const entries = tar.create({ cwd: "/", portable: true, noMtime: true, strict: true, onWriteEntry }, [`tmp/${ORIGIN}`, "image"]);
await pipeline(entries, createZstdCompress({ params: ZSTD }), createWriteStream("/build/archive"));
