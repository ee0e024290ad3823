// The files of one check, as the compiler is to see them.
import { dirname } from "node:path";
import type { File } from "./messages.js";

export const WORKSPACE = "/workspace";
export const SCRIPTS = `${WORKSPACE}/scripts`;

/** Text by absolute path. */
export type Files = ReadonlyMap<string, string>;

/** Whether a file of a program comes from the request, and not from the image or from Sandy. */
export const isOwn = (path: string): boolean =>
  path.startsWith(`${WORKSPACE}/`) && !path.startsWith(`${WORKSPACE}/node_modules/`);

/** Reads a byte order mark as the compiler does in a file on disk. */
function decode(content: Buffer): string {
  const mark = content.toString("hex", 0, 2);
  const encoding = mark === "fffe" ? "utf-16le" : mark === "feff" ? "utf-16be" : "utf-8";
  return new TextDecoder(encoding).decode(content);
}

/** The workspace, and each folder in it that leads to a file. */
export function foldersOf(files: Files): Set<string> {
  const folders = new Set([WORKSPACE]);
  for (const path of files.keys()) {
    for (let folder = dirname(path); !folders.has(folder); folder = dirname(folder)) folders.add(folder);
  }
  return folders;
}

export function readFiles(sent: File[]): Files {
  return new Map(sent.map((file) => [`${SCRIPTS}/${file.path}`, decode(file.content)]));
}

/** The user's files, with those that Sandy supplies. */
export function workspaceOf(own: Files): Files {
  const files = new Map(own);
  const folders = foldersOf(files);
  const exists = (path: string): boolean => files.has(path) || folders.has(path);
  for (const folder of folders) {
    // "../sandy.js" works from a script at any depth, unless the user has a file of that name.
    if (!exists(`${folder}/sandy.ts`) && !exists(`${folder}/sandy.js`)) {
      files.set(`${folder}/sandy.ts`, 'export * from "sandy";\n');
    }
    // Scripts are ES modules, whatever a stray package.json says.
    if (files.has(`${folder}/package.json`)) files.set(`${folder}/package.json`, '{"type":"module"}');
  }
  return files;
}
