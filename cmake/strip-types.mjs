// Usage: node strip-types.mjs SOURCE.ts OUTPUT.js
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { stripTypeScriptTypes } from "node:module";
import { dirname } from "node:path";

const [source, output] = process.argv.slice(2);
mkdirSync(dirname(output), { recursive: true });
writeFileSync(output, stripTypeScriptTypes(readFileSync(source, "utf8")));
