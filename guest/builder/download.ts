// The builder's first stage, and the only one with a network or npm's settings. It runs no package's code.
// Each line that a stage prints is shown to whoever asked for the image.
import { mkdirSync, writeFileSync } from "node:fs";

import { fetchExtras, installLocked, readExtras } from "./packages.js";

const OUT = "/build/out";

mkdirSync(OUT);
await fetchExtras(readExtras()); // First, so that a mistake in the policy shows at once.
await installLocked(OUT);
writeFileSync(`${OUT}/node-version`, process.version);
