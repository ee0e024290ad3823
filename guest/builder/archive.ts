// What pack.ts and unpack.ts share. An archive is a tar stream in zstd, which holds origin.json and then image/.
import type { EventEmitter } from "node:events";
import { createRequire } from "node:module";

import { extraSpecs } from "./packages.js";

export const ORIGIN = "origin.json";

/** Where an image was built. Every release must be able to read it, to say why an image does not fit. */
export interface Origin {
  release: string;
  architecture: string;
  packages: string[];
  recipe: string;
}

/** This installation, as sandyd's first two arguments describe it. */
export function ownOrigin(): Origin {
  const [release = "", recipe = ""] = process.argv.slice(2);
  return { release, architecture: process.arch, packages: extraSpecs(), recipe };
}

export interface Entry extends EventEmitter {
  path: string;
  type: string;
  size: number;
  mode?: number;
  resume(): void;
}

interface Tar {
  create(options: Record<string, unknown>, paths: string[]): NodeJS.ReadableStream;
  Parser: new (options: Record<string, unknown>) => EventEmitter & { write(chunk: Buffer): void };
}

/** npm's own copy, which is there before any image is. */
export const tar: Tar = createRequire("/npm/")("tar");
