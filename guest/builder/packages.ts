// Installs the image's packages: those of the lockfile, and those that the operator's policy adds.
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { fail, removeAddresses, runNpm } from "./child.js";

const RECIPE = "/sandy/packages";
// Where the operator's packages wait until placeExtras. Node never resolves a locked package's imports here.
const HOLDING = "/build/extra";

// Tools and data, which scripts are not offered.
const BUILD_ONLY = /^(typescript|sucrase|@cloud-copilot\/iam-data|@types\/.*)$/;
const SANDYS_OWN = /^(sandy|@prodisco\/.*)$/;

/** Exact versions by name. */
export type Packages = Map<string, string>;

function readRecipe(name: string) {
  return JSON.parse(readFileSync(join(RECIPE, name), "utf8"));
}

function directDependencies(): string[] {
  return Object.keys(readRecipe("package.json").dependencies);
}

function lockedVersion(name: string): string | undefined {
  return readRecipe("package-lock.json").packages[`node_modules/${name}`]?.version;
}

/** The operator's packages, as the policy lists them. */
export function extraSpecs(): string[] {
  return existsSync(`${RECIPE}/extra.json`) ? readRecipe("extra.json") : [];
}

/** The operator's packages, none of which would displace one of the image's own. */
export function readExtras(): Packages {
  const extras: Packages = new Map();
  for (const spec of extraSpecs()) {
    const refuse = (why: string) => fail(`the policy's package ${spec} cannot be added: ${why}`);
    const [, name, version] = /^((?:@\w[\w.-]*\/)?\w[\w.-]*)@(\d+\.\d+\.\d+[\w.+-]*)$/.exec(spec) ?? [];
    if (name === undefined || version === undefined) return refuse("write it as name@1.2.3");
    if (extras.has(name)) refuse(`${name} is listed twice`);
    if (SANDYS_OWN.test(name) || directDependencies().includes(name)) {
      refuse(`the image already has ${name}`);
    }
    const locked = lockedVersion(name) ?? version;
    if (locked !== version) refuse(`the image's packages depend on ${name}@${locked}; list that version`);
    extras.set(name, version);
  }
  return extras;
}

async function installFrom(recipe: string, out: string): Promise<void> {
  mkdirSync(out, { recursive: true });
  for (const name of ["package.json", "package-lock.json"]) {
    writeFileSync(join(out, name), readFileSync(join(recipe, name)));
  }
  await runNpm("npm ci", out, ["ci"]);
  removeAddresses(out);
}

export async function installLocked(out: string): Promise<void> {
  console.log("installing the packages of the lockfile");
  await installFrom(RECIPE, out);
  // Installed where scripts cannot import them, so that they never clash with a version that an operator adds.
  await installFrom(`${RECIPE}/bridge`, `${out}/node_modules/.sandy/bridge`);
  // npm passes over an optional package that it cannot fetch, and the compiler is one.
  if (!existsSync(`${out}/node_modules/@typescript/typescript-linux-${process.arch}/lib/tsc`)) {
    fail("the TypeScript compiler for this platform could not be downloaded");
  }
}

function notLocked(extras: Packages): Packages {
  return new Map([...extras].filter(([name]) => lockedVersion(name) === undefined));
}

/** Each keeps its dependencies inside its own folder, and finds its peers among the image's packages. */
export async function fetchExtras(extras: Packages): Promise<void> {
  const wanted = notLocked(extras);
  if (wanted.size === 0) return;
  const specs = [...wanted].map((entry) => entry.join("@")).join(", ");
  console.log(`installing the policy's packages: ${specs}`);
  mkdirSync(HOLDING);
  writeFileSync(`${HOLDING}/package.json`, JSON.stringify({ dependencies: Object.fromEntries(wanted) }));
  const args = ["install", "--install-strategy=shallow", "--legacy-peer-deps"];
  await runNpm(`installing the policy's packages (${specs})`, HOLDING, args);
  removeAddresses(HOLDING);
}

/** After this, the builder must run no library: one could load an operator's package as an optional one. */
export function placeExtras(extras: Packages, modules: string): void {
  for (const name of notLocked(extras).keys()) {
    // Not a rename, which Landlock refuses between folders before Linux 5.19.
    cpSync(join(HOLDING, "node_modules", name), join(modules, name), { recursive: true });
  }
}

/** The names that scripts may import. */
export function libraryNames(extras: Packages): string[] {
  return [...directDependencies(), ...extras.keys()].filter((name) => !BUILD_ONLY.test(name)).toSorted();
}
