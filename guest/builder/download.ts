// The builder's first stage, and the only one with a network or npm's settings. It runs no package's code.
// Each line that a stage prints is shown to whoever asked for the image.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";

import { fetchExtras, installLocked, readExtras } from "./packages.js";

const OUT = "/build/out";

mkdirSync(OUT);
await fetchExtras(readExtras()); // First, so that a mistake in the policy shows at once.
await installLocked(OUT);
// Later stages run packages' code, and npm's cache has the registry's address, which may hold a token.
rmSync("/build/.npm", { recursive: true, force: true });
writeFileSync(`${OUT}/node-version`, process.version);
