// Usage: node server.js NAME VERSION
// Installs a third-party MCP server in /build/out. None of its code runs here.
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { fail, removeAddresses, runNpm } from "./child.js";

interface Locked {
  version?: string;
  resolved?: string;
  integrity?: string;
  inBundle?: boolean;
}

// In memory and of a fixed size, so that no archive can fill the host's disk.
const SCRATCH = "/scratch/tree";
const OUT = "/build/out";

const [name = "", version = ""] = process.argv.slice(2);
mkdirSync(SCRATCH);
writeFileSync(`${SCRATCH}/package.json`, JSON.stringify({ dependencies: { [name]: version } }));
const flags = ["--cache=/scratch/cache", "--git=/nonexistent", "--fetch-retries=1"];
await runNpm("npm install", SCRATCH, ["install", ...flags], ["--import", join(import.meta.dirname, "registry-only.js")]);

// npm has checked each archive against the hash that it wrote here. Whatever has none was not checked.
const locked: Record<string, Locked> = JSON.parse(readFileSync(`${SCRATCH}/package-lock.json`, "utf8")).packages;
for (const [path, { resolved = "https:", integrity, inBundle }] of Object.entries(locked)) {
  if (path === "" || inBundle) continue;
  if (!integrity || !/^https?:/.test(resolved)) fail(`${path} does not come from the registry with an integrity hash`);
}
const own = locked[`node_modules/${name}`];
if (own?.version !== version) fail(`the registry gave version ${own?.version} in place of ${version}`);

removeAddresses(SCRATCH);
cpSync(`${SCRATCH}/node_modules`, `${OUT}/node_modules`, { recursive: true });
writeFileSync(`${OUT}/integrity`, own.integrity ?? "");
