// Writes node_modules/.sandy/search.db, the index of every library. Run it where node_modules lies:
//
//   node main.js SANDYS_MODULES_DIR
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Worker } from "node:worker_threads";

import { fail } from "../child.js";
import { AwsClient, isAwsClient } from "./aws.js";
import { MODULES, api } from "./compiler.js";
import type { Assignment, Findings } from "./others.js";
import { Store } from "./store.js";

const readJson = (path: string) => JSON.parse(readFileSync(path, "utf8"));
const services: Record<string, string> = readJson("/tables/aws-services.json");
const libraries: string[] = readJson(`${MODULES}/.sandy/libraries.json`);

// The AWS clients are half of the work, and all the other libraries the other half.
const workerData: Assignment = { ownModules: process.argv[2]!, libraries: libraries.filter((name) => !isAwsClient(name)) };
const others = once(new Worker(new URL(import.meta.resolve("./others.js")), { workerData }), "message");

// The user sees only the end of this output, so print the cause and not a stack trace.
process.on("uncaughtException", (error) => fail(error.message));

const store = new Store(`${MODULES}/.sandy/search.db`);
for (const library of libraries.filter(isAwsClient)) {
  for (const entry of new AwsClient(library, services[library]).entries()) store.add(library, entry);
}
api.close();
const [{ entries, notes }] = (await others) as [Findings];
for (const note of notes) console.log(note);
for (const [library, found] of entries) for (const entry of found) store.add(library, entry);
console.log(`indexed ${store.close()} methods, functions and types`);
