// Warm-up while a sandbox has no job: short steps, each of which saves the script some work. None may have an effect
// that a script could observe, other than speed.
import { Console } from "node:console";
import { readFileSync } from "node:fs";
import { Writable } from "node:stream";
import { runInNewContext } from "node:vm";
import { loadAwsClient } from "./aws-methods.js";
import { rehearseClock } from "./clock.js";
import { load, SANDYS_OWN } from "./libraries.js";
import { seedRandom } from "./random.js";
import { importAsScript, rehearseScript } from "./script.js";
import { rehearseSnippet } from "./snippet.js";

export type Step = () => unknown;

const IN_IMAGE = JSON.parse(readFileSync("/node_modules/.sandy/preloadable.json", "utf8")) as string[];
const KUBERNETES = "@kubernetes/client-node";
const FETCH_DISPATCHER = Symbol.for("undici.globalDispatcher.1");

// A run that finds no sandbox ready does not pay for loading these.
const network = () => import("./rehearse-network.js");
const clients = () => import("./rehearse-clients.js");

const isAwsClient = (name: string): boolean => name.startsWith("@aws-sdk/client-") && IN_IMAGE.includes(name);

const taken = new Set<string>();

/** A step that runs only once, even if several plans contain it. */
function once(name: string, step: Step): Step {
  return () => !taken.has(name) && taken.add(name) && step();
}

const tls = once("TLS", async () => (await network()).rehearseTls());
const http = once("fetch", async () => (await network()).rehearseFetch());
const awsTransport = once("AWS", async () => (await clients()).rehearseAwsTransport());
const script = once("script", rehearseScript);

const clock = once("clock", () => {
  rehearseClock();
  seedRandom("00"); // The job's own seed, or the lack of one, replaces it.
});

const printing = once("console", () => {
  const sink = new Console(new Writable({ write: (_chunk, _encoding, done) => done() }));
  sink.log("%s", "a", 1, { a: [{ b: "c", d: new Date(), e: null }] });
  process.stdout.write("");
});

/** Loading leaves about as much garbage as it keeps, and V8 does not collect while the process waits for its job. */
function releaseMemory(): void {
  const { setFlagsFromString } = process.getBuiltinModule("node:v8");
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc") as NodeJS.GCFunction;
  setFlagsFromString("--no-expose-gc"); // V8 accepts the image's bytecode only with the flags that it was made with.
  collect({ type: "major", execution: "sync", flavor: "last-resort" });
}

function loadKubernetes(): void {
  // It brings its own undici, which would take over fetch() for a script that never asked for it.
  void Headers; // Has Node install its dispatcher.
  const dispatcher: unknown = Reflect.get(globalThis, FETCH_DISPATCHER);
  load(KUBERNETES);
  Reflect.set(globalThis, FETCH_DISPATCHER, dispatcher);
}

function rehearsals(name: string): Step[] {
  if (isAwsClient(name)) {
    return [once(`send ${name}`, async () => (await clients()).rehearseAwsClient(name)), awsTransport, tls];
  }
  if (name === KUBERNETES) {
    return [once(`send ${name}`, async () => (await clients()).rehearseKubernetes()), tls];
  }
  return name.startsWith("@prodisco/") ? [http, tls] : [];
}

/**
 * Preloads a library for both `require` and `import`. `require` covers both for Sandy's own, which are ES modules, and for
 * named imports of an AWS client: see named-imports.ts.
 */
function loading(name: string): Step[] {
  if (SANDYS_OWN.includes(name)) return [() => load(name)];
  if (isAwsClient(name)) return [() => loadAwsClient(name)];
  if (!IN_IMAGE.includes(name)) return [];
  return [name === KUBERNETES ? loadKubernetes : () => load(name), () => importAsScript(name)];
}

/** The warm-up steps for when the script is not known yet. */
export function planForAnything(packages: string[]): Step[] {
  const steps = packages.flatMap((name) => [...loading(name), ...rehearsals(name)]);
  const namespaces = packages.filter(isAwsClient).map((name) => () => importAsScript(name));
  // When runs come back to back, only the first steps are done in time. So those that any run is sure to need come first.
  return [...steps, printing, clock, script, rehearseSnippet, tls, http, ...namespaces, rehearseSnippet, releaseMemory];
}

/** The warm-up steps for a script that is being type-checked. Its imports are loaded first. */
export function planForScript(source: string): Step[] {
  const found = source.matchAll(/\b(?:from|import)[\s(]*["']([^"'\s]{1,214})["']/g);
  const names = [...new Set(Array.from(found, (match) => match[1]!))];
  return [...names.flatMap(loading), script, printing, clock, ...names.flatMap(rehearsals)];
}
