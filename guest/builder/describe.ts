// The builder's last stage, which loads the libraries and reads their types. It alone can run the compiler.
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { runNode } from "./child.js";
import { removeKubernetesComments } from "./kubernetes-comments.js";
import { mergeClientDeclarations } from "./merge-declarations.js";
import { libraryNames, placeExtras, readExtras } from "./packages.js";

const OUT = "/build/out";
const MODULES = `${OUT}/node_modules`;

const locked = libraryNames(new Map());
console.log("compiling the libraries");
// With these V8 writes the same bytes each time, so that one lockfile gives one image. Each later start draws new seeds.
const repeatable = ["--predictable", "--random-seed=1"];
// V8 accepts a snapshot and bytecode only with the flags that made them, so these match sandyd/runtimes/typescript.cc.
const flags = [...repeatable, "--no-incremental-marking", `--snapshot-blob=${MODULES}/.sandy/startup.blob`];
await runNode("the start-up snapshot", OUT, [...flags, "--build-snapshot", join(import.meta.dirname, "snapshot-entry.js")]);
await runNode("the bytecode cache", OUT, [...flags, join(import.meta.dirname, "code-cache.js"), MODULES, ...locked]);

const extras = readExtras();
placeExtras(extras, MODULES);
writeFileSync(`${MODULES}/.sandy/libraries.json`, JSON.stringify(libraryNames(extras)));

console.log("indexing the libraries");
await runNode("the search index", OUT, [join(import.meta.dirname, "search/main.js"), "/sandy/modules"]);
mergeClientDeclarations(MODULES, locked);
removeKubernetesComments(MODULES);
