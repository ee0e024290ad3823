// Usage: node unpack.js RELEASE RECIPE FILES BYTES
// Unpacks /archive into /build/image, if it holds no more than was announced. sandyd then checks the result for itself.
import { closeSync, createReadStream, mkdirSync, openSync, writeFileSync } from "node:fs";
import { createZstdDecompress } from "node:zlib";

import { type Entry, ORIGIN, type Origin, ownOrigin, tar } from "./archive.js";
import { fail } from "./child.js";

const MAX_ORIGIN_BYTES = 64 * 1024;
// The most that tar adds for one entry with a long name.
const ENTRY_BYTES = 4096;

const [files = 0, bytes = 0] = process.argv.slice(4).map(Number);
const left = { files, folders: files, bytes, stream: bytes + 2 * files * ENTRY_BYTES + 2 * MAX_ORIGIN_BYTES };
let hasOrigin = false;
let hasEnded = false;

function refuse(why: string): never {
  fail(`refused: ${why}`);
}

function damaged(detail: string): never {
  refuse(`the file is damaged or was altered (${detail}); copy it again`);
}

function take(what: keyof typeof left, count: number): void {
  left[what] -= count;
  if (left[what] < 0) damaged("it holds more than it announces");
}

function checkOrigin(theirs: Origin): void {
  const ours = ownOrigin();
  const list = ({ packages }: Origin) => packages.join(", ") || "none";
  const differences = [];
  if (theirs.architecture !== ours.architecture) differences.push(`it is for ${theirs.architecture}, and this host is ${ours.architecture}`);
  if (theirs.release !== ours.release) differences.push(`it is from Sandy ${theirs.release}, and this host has ${ours.release}`);
  if (list(theirs) !== list(ours)) differences.push(`its policy's image.packages are ${list(theirs)}, and this host's are ${list(ours)}`);
  // Two releases may share a recipe.
  if (theirs.recipe === ours.recipe && theirs.architecture === ours.architecture) return;
  refuse(`${differences.join("; ") || `it is from another build of Sandy ${ours.release}`}. Export the image from a host that is like this one`);
}

function readOrigin(entry: Entry): void {
  if (entry.path !== ORIGIN || entry.size > MAX_ORIGIN_BYTES) damaged(`it does not start with ${ORIGIN}`);
  hasOrigin = true;
  const pieces: Buffer[] = [];
  entry.on("end", () => checkOrigin(JSON.parse(Buffer.concat(pieces).toString())));
  entry.on("data", (piece: Buffer) => pieces.push(piece));
  entry.resume();
}

function unpack(entry: Entry): void {
  const names = entry.path.replace(/\/$/, "").split("/");
  if (names[0] !== "image" || names.some((name) => ["", ".", ".."].includes(name))) damaged("a path leaves the image");
  const path = `/build/${names.join("/")}`;
  if (entry.type === "Directory") {
    take("folders", 1);
    mkdirSync(path);
  } else if (entry.type === "File") {
    take("files", 1);
    take("bytes", entry.size);
    const file = openSync(path, "wx", (entry.mode ?? 0) & 0o100 ? 0o700 : 0o600);
    entry.on("end", () => closeSync(file));
    entry.on("data", (piece: Buffer) => writeFileSync(file, piece));
  } else {
    damaged("it holds a link or a special file");
  }
  entry.resume();
}

const parser = new tar.Parser({ strict: true });
parser.on("entry", (entry: Entry) => (hasOrigin ? unpack(entry) : readOrigin(entry)));
parser.on("ignoredEntry", () => damaged("it holds an entry of an unknown kind"));
parser.on("eof", () => (hasEnded = true));

try {
  for await (const piece of createReadStream("/archive").pipe(createZstdDecompress({ chunkSize: 1 << 18 }))) {
    take("stream", piece.length);
    parser.write(piece);
  }
} catch (error) {
  const { code, message } = error as NodeJS.ErrnoException;
  if (code === "ENOSPC" || code === "EDQUOT" || code === "EIO") throw error; // The host's fault, and not the file's.
  if (code !== "Z_BUF_ERROR") damaged(message);
}
if (!hasEnded) refuse("the file is cut short; copy it again");
if (left.files > 0 || left.bytes > 0) damaged("it holds less than it announces");
