// Zips as lists of [name, content], read and written without the product's code.
import { crc32, inflateRawSync } from "node:zlib";

/** The entries of a zip whose local headers have their sizes. */
export function unzip(bytes) {
  const entries = [];
  for (let at = 0; bytes.readUInt32LE(at) === 0x04034b50; ) {
    const nameEnd = at + 30 + bytes.readUInt16LE(at + 26);
    const start = nameEnd + bytes.readUInt16LE(at + 28);
    const packed = bytes.subarray(start, start + bytes.readUInt32LE(at + 18));
    entries.push([bytes.toString("utf8", at + 30, nameEnd), bytes.readUInt16LE(at + 8) === 0 ? packed : inflateRawSync(packed)]);
    at = start + packed.length;
  }
  return entries;
}

const numbers = (width, ...values) => Buffer.from(values.flatMap((value) => Array.from({ length: width }, (_, byte) => (value >>> (8 * byte)) & 255)));

/** A zip with no compression. It takes any names, and repeats of one. */
export function zip(entries) {
  const [files, directory] = [[], []];
  let offset = 0;
  for (const [name, content] of entries.map((entry) => entry.map((part) => Buffer.from(part)))) {
    const shared = Buffer.concat([numbers(2, 20, 0x800, 0, 0, 0x21), numbers(4, crc32(content), content.length, content.length), numbers(2, name.length, 0)]);
    files.push(Buffer.from("PK\x03\x04"), shared, name, content);
    directory.push(Buffer.from("PK\x01\x02"), numbers(2, 20), shared, numbers(2, 0, 0, 0), numbers(4, 0, offset), name);
    offset += 30 + name.length + content.length;
  }
  const listed = Buffer.concat(directory);
  const end = [Buffer.from("PK\x05\x06"), numbers(2, 0, 0, entries.length, entries.length), numbers(4, listed.length, offset), numbers(2, 0)];
  return Buffer.concat([...files, listed, ...end]);
}
