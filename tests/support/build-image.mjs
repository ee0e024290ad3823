// Builds the image that the end-to-end tests share, unless it is there and current.
import { mkdirSync } from "node:fs";
import { Daemon } from "./daemon.mjs";
import { IMAGES } from "./paths.mjs";

mkdirSync(IMAGES, { recursive: true, mode: 0o700 });
const daemon = await new Daemon().start();
const build = daemon.user().start("sandyctl", ["image", "create"]);
build.child.stderr.pipe(process.stderr);
process.exitCode = (await build.done).code ?? 1;
await daemon.destroy();
