// Commands and files, for the rest of this folder.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

export const REPO = resolve(import.meta.dirname, "../..");

/** A fault that its message explains fully, so it is shown with no stack. */
export class PackagingError extends Error {}

/** Gives what the command printed. The environment is bare, so that none of it changes where libraries are found. */
export function run(command: string, ...args: string[]): string {
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, LC_ALL: "C" };
  try {
    return execFileSync(command, args, { env, encoding: "utf8", maxBuffer: 1 << 30, stdio: "pipe" });
  } catch (error) {
    const { code, stderr } = error as { code?: string; stderr?: string };
    throw new PackagingError(code === "ENOENT" ? `${command} is not installed. Run: sudo apt install dpkg-dev patchelf rpm` : `${command} failed: ${stderr}`);
  }
}

export const readText = (path: string): string => readFileSync(path, "utf8");

/** The first group of each match. */
export const captures = (text: string, pattern: RegExp): string[] => [...text.matchAll(pattern)].map((match) => match[1]!);

export function filesUnder(folder: string): string[] {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true });
  return entries.flatMap((entry) => (entry.isFile() ? join(entry.parentPath, entry.name) : [])).toSorted();
}

export function copy(source: string, target: string): void {
  mkdirSync(dirname(target), { recursive: true });
  copyFileSync(source, target);
}

/** Reads a file of packaging/, and replaces each @NAME@ in it. */
export function fillIn(template: string, values: Record<string, string>): string {
  return readText(join(REPO, "packaging", template)).replaceAll(/@([A-Z]+)@/g, (whole, name: string) => values[name] ?? whole);
}
