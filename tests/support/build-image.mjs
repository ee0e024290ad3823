// Builds the image that the end-to-end tests share, unless it is there and current.
import { mkdirSync } from "node:fs";
import { skipMicroVm } from "./backends.mjs";
import { ALICE, Daemon, grant } from "./daemon.mjs";
import { IMAGES } from "./paths.mjs";

mkdirSync(IMAGES, { recursive: true, mode: 0o700 });
// The microVM's disk is made now too, or test files that run at once would each try to make it.
const policy = skipMicroVm ? grant(ALICE) : `${grant(ALICE, "backends: MICROVM")} microvm { accelerator: TCG }`;
const daemon = await new Daemon({ policy }).start();
const build = daemon.user().start("sandyctl", ["image", "create"]);
build.child.stderr.pipe(process.stderr);
process.exitCode = (await build.done).code ?? 1;
await daemon.destroy();
