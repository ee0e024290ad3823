// The builder's last stage, which loads the libraries and reads their types. It alone can run the compiler.
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { runNode } from "./child.js";
import { mergeClientDeclarations } from "./merge-declarations.js";
import { libraryNames, placeExtras, readExtras } from "./packages.js";

const OUT = "/build/out";
const MODULES = `${OUT}/node_modules`;

const locked = libraryNames(new Map());
console.log("compiling the libraries");
// With these flags V8 writes the same bytes each time, so that one lockfile gives one image.
const compile = ["--predictable", "--random-seed=1", join(import.meta.dirname, "code-cache.js"), MODULES];
await runNode("the bytecode cache", OUT, [...compile, ...locked]);

const extras = readExtras();
placeExtras(extras, MODULES);
writeFileSync(`${MODULES}/.sandy/libraries.json`, JSON.stringify(libraryNames(extras)));

console.log("indexing the libraries");
await runNode("the search index", OUT, [join(import.meta.dirname, "search/main.js"), "/sandy/modules"]);
mergeClientDeclarations(MODULES, locked);
