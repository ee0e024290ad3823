import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { startDocker } from "../support/docker.mjs";

/** Starts an engine for the peer and for Sandy's back end, and imports Node and a shell as the image "bench". */
export async function startEngine(world, imageRoot) {
  const engine = await startDocker(world.scope, { shareNetwork: true });
  const archive = join(world.daemon.root, "image.tar");
  execFileSync("tar", ["-chf", archive, "-C", imageRoot, "bin", "lib", "lib64", "-C", "/", "bin/sh"]);
  engine.docker("import", archive, "bench");
  world.daemon.engine = engine;
  return engine;
}
