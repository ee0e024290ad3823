// The thread that reads Sandy's own modules, and every library that is not an AWS client.
import { cpSync, globSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { parentPort, workerData } from "node:worker_threads";

import { MODULES, WORKSPACE, api } from "./compiler.js";
import type { Entry } from "./entry.js";
import { readJstat } from "./jstat.js";
import { keepCommonTypes, readLibrary } from "./library.js";

export interface Assignment {
  ownModules: string;
  libraries: string[];
}

export interface Findings {
  entries: Map<string, Entry[]>;
  /** For whoever asked for the image. */
  notes: string[];
}

const OWN_MODULES = `${WORKSPACE}/node_modules`;

const { ownModules, libraries } = workerData as Assignment;
const findings: Findings = { entries: new Map(), notes: [] };

function read(library: string, folder: string): void {
  try {
    const note = (text: string) => findings.notes.push(text);
    findings.entries.set(library, library === "jstat" ? readJstat() : readLibrary(library, `${folder}/${library}`, note));
  } catch (error) {
    throw new Error(`cannot index ${library}: ${error}`, { cause: error });
  }
}

cpSync(ownModules, OWN_MODULES, { recursive: true });
keepCommonTypes();
// A module with no index.ts is internal, and is not indexed.
for (const library of globSync(["*/index.ts", "@*/*/index.ts"], { cwd: OWN_MODULES }).map(dirname).toSorted()) read(library, OWN_MODULES);
for (const library of libraries) read(library, MODULES);
api.close();
rmSync(WORKSPACE, { recursive: true });
parentPort!.postMessage(findings, []);
