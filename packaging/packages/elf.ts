// What an ELF file asks of the loader.
import { closeSync, openSync, readSync } from "node:fs";
import { normalize } from "node:path";
import { captures, filesUnder, run } from "./system.ts";

export interface Linkage {
  /** For each library that the file names, the symbol versions that it needs from it. */
  needs: Map<string, string[]>;
  searchPath: string[];
}

function isElf(path: string): boolean {
  const [file, start] = [openSync(path, "r"), Buffer.alloc(4)];
  readSync(file, start);
  closeSync(file);
  return start.toString("latin1") === "\x7fELF";
}

export const elfFilesUnder = (folder: string): string[] => filesUnder(folder).filter(isElf);

export function readLinkage(path: string): Linkage {
  const headers = run("objdump", "--private-headers", path);
  const needs = new Map(captures(headers, /^ {2}NEEDED +(\S+)$/gm).map((name): [string, string[]] => [name, []]));
  for (const [, name, lines] of headers.matchAll(/^ {2}required from (\S+):\n((?: {4}.*\n)+)/gm)) {
    needs.set(name!, captures(lines!, /(\S+)$/gm));
  }
  return { needs, searchPath: captures(headers, /^ {2}R(?:UN)?PATH +(.*)$/gm).flatMap((folders) => folders.split(":")) };
}

/** Where this host's loader finds each library that `path` needs, directly or not. */
export function resolveLibraries(path: string): Map<string, string> {
  if (readLinkage(path).needs.size === 0) return new Map();
  const lines = run("ldd", path).matchAll(/^\t(\S+) => (\/.*) \(0x/gm);
  return new Map([...lines].map(([, name, found]) => [name!, normalize(found!)]));
}
