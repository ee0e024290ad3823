// Recent programs, kept so that the next script with the same imports costs one file's parsing.
//
// Each is in a snapshot of its own, with a record of the files in that snapshot. A request is always compared with that
// record, so the choice of program affects only speed, never the result. No type outlives a change: the compiler makes
// a new checker for each version of a program.
import { statSync } from "node:fs";
import { join } from "node:path";
import { createFileSystemLayer } from "typescript/fs";
import type { API, CompilerOptions, Program, Snapshot, SyntheticProjectId } from "typescript/sync";
import { type Files, foldersOf, isOwn } from "./checker-files.js";

const AMBIENT = join(import.meta.dirname, "ambient.d.ts");

// The compiler's process takes about 16 bytes for each byte of declarations, and a few megabytes for a program. Every script needs
// 6 MB of declarations. The rest is enough for EC2, Kubernetes and a small client, or for EC2 and six usual ones.
const MAX_DECLARATION_BYTES = 12 * 2 ** 20;
const MIN_SAVED_BYTES = 2 * 2 ** 20;
const MAX_PROGRAMS = 6;

interface Version {
  snapshot: Snapshot;
  id: SyntheticProjectId;
}

interface Kept extends Version {
  script: string;
  files: Files;
  packages: Set<string>;
}

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);
const programOf = ({ snapshot, id }: Version): Program => snapshot.getProgram(id) as Program;

/** A guess, which only picks among the kept programs. */
function packagesNamedIn(source: string): Set<string> {
  const names = source.matchAll(/\b(?:from|import)[ (]{0,2}["']((?!node:)[@\w][\w./-]{0,200})["']/g);
  return new Set(names.map(([, name]) => name as string));
}

export class Programs {
  readonly #api: API;
  readonly #options: CompilerOptions;
  /** The most recently used comes first. */
  #kept: Kept[] = [];
  #spent: Snapshot[] = [];
  /** By path, for each library file that the compiler has read. */
  readonly #sizes = new Map<string, number>();
  #latestBytes = 0;

  constructor(api: API, options: CompilerOptions) {
    this.#api = api;
    this.#options = options;
  }

  /** The program of `script` when the workspace holds exactly `files`. It lasts until the next call. */
  open(script: string, files: Files): Program {
    const packages = packagesNamedIn(files.get(script) ?? "");
    const shared = (kept: Kept): number => kept.packages.intersection(packages).size;
    const same = this.#kept.find((kept) => kept.packages.symmetricDifference(packages).size === 0);
    const base = same ?? this.#kept.toSorted((a, b) => shared(b) - shared(a))[0];
    const version = (base && this.#derive(base, script, files)) ?? this.#create(script, files);
    if (same) this.#spent.push(same.snapshot);
    this.#kept = [{ ...version, script, files, packages }, ...this.#kept.filter((kept) => kept !== same)];
    return programOf(version);
  }

  #create(script: string, files: Files): Version {
    const snapshot = this.#api.createSnapshot({
      createPrograms: [{ rootFiles: [script, AMBIENT], compilerOptions: this.#options }],
      fileSystem: createFileSystemLayer([...files]),
    });
    return { snapshot, id: snapshot.operation.createdPrograms[0].getProject().id };
  }

  /** Faster than #create, as it reads no package again. Gives nothing if a file and a folder trade places. */
  #derive(base: Kept, script: string, files: Files): Version | undefined {
    const folders = foldersOf(files);
    const oldFolders = foldersOf(base.files);
    if (!folders.isDisjointFrom(base.files) || !oldFolders.isDisjointFrom(files)) return undefined;
    const removedPaths = [...base.files.keys()].filter((path) => !files.has(path));
    const changed = [...files].filter(([path, text]) => base.files.get(path) !== text);
    const fileSystem = createFileSystemLayer(changed, { removedPaths });
    if (script === base.script && removedPaths.length === 0 && files.size === base.files.size) {
      return { snapshot: base.snapshot.update({ fileSystem, ensurePrograms: true }), id: base.id };
    }
    // If the set of file names has changed, any import may resolve differently, so create a new program.
    const createPrograms = [{ rootFiles: [script, AMBIENT], compilerOptions: this.#options }] as const;
    const both = base.snapshot.update({ fileSystem, createPrograms });
    this.#spent.push(both);
    // The compiler crashes if one update both creates and removes a program.
    const snapshot = both.update({ removePrograms: [base.id] });
    return { snapshot, id: both.operation.createdPrograms[0].getProject().id };
  }

  /** Counts the latest program's declarations, and lets go of the oldest programs. This can wait until after the reply. */
  trim(): void {
    const libraries = programOf(this.#kept[0]!).getSourceFileNames().filter((path) => !isOwn(path));
    this.#latestBytes = sum(libraries.map((path) => this.#size(path)));
    this.#spent.push(...this.#kept.splice(MAX_PROGRAMS).map((kept) => kept.snapshot));
    // An update that changes nothing can give back the snapshot that it began with.
    for (const snapshot of this.#spent.splice(0)) {
      if (!this.#kept.some((kept) => kept.snapshot === snapshot)) snapshot.dispose();
    }
  }

  /** Whether the compiler has read too many declarations, and a new one would need much less for the latest program. */
  isOverfull(): boolean {
    return sum([...this.#sizes.values()]) > Math.max(MAX_DECLARATION_BYTES, this.#latestBytes + MIN_SAVED_BYTES);
  }

  #size(path: string): number {
    if (!this.#sizes.has(path)) this.#sizes.set(path, statSync(path, { throwIfNoEntry: false })?.size ?? 0);
    return this.#sizes.get(path) as number;
  }
}
