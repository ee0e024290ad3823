// What to execute for a stdio server.
import { closeSync, existsSync, openSync, readFileSync, readSync } from "node:fs";
import { basename, join } from "node:path";

import { splitPair } from "../node/job.js";
import type { Start } from "../node/messages.js";
import { findPythonProgram, pythonVariables } from "./python.js";

const INSTALLED = "/sandy/server/node_modules";
// A sandbox has this script, node.sh, if it has the host's programs.
const NODE = existsSync("/sandy/bin/node") ? "/sandy/bin/node" : process.execPath;

/** As npx chooses: the only one, or the one that has the package's name. */
function findBin(name: string, wanted: string): string {
  const { bin } = JSON.parse(readFileSync(join(INSTALLED, name, "package.json"), "utf8"));
  const bins = new Map<string, string>(typeof bin === "string" ? [[basename(name), bin]] : Object.entries(bin ?? {}));
  const only = wanted === "" && new Set(bins.values()).size === 1;
  const path = only ? [...bins.values()][0] : bins.get(wanted || basename(name));
  if (path !== undefined) return join(INSTALLED, name, path);
  if (bins.size === 0) throw new Error(`${name} has no program to run: its package.json lists no bin`);
  throw new Error(`choose one of the programs of ${name} (${[...bins.keys()].join(", ")}) with: npx -p ${name} PROGRAM`);
}

function isNative(path: string): boolean {
  const file = openSync(path, "r");
  const start = Buffer.alloc(4);
  readSync(file, start);
  closeSync(file);
  return start.toString("latin1") === "\x7fELF";
}

export function commandOf(start: Start): [program: string, args: string[]] {
  if (start.pythonPackage !== "") return [findPythonProgram(start.pythonPackage, start.bin), start.args];
  if (start.package === "") return [start.program === "node" ? NODE : start.program, start.args];
  const bin = findBin(start.package, start.bin);
  return isNative(bin) ? [bin, start.args] : [NODE, [bin, ...start.args]];
}

export function environmentOf(start: Start): Record<string, string | undefined> {
  return { ...process.env, ...(start.pythonPackage === "" ? {} : pythonVariables()), ...Object.fromEntries(start.env.map(splitPair)) };
}
