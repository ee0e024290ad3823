// Builds the Debian package of an earlier commit from git's history, and keeps it in build/deps.
import { copyFileSync, existsSync, globSync, mkdirSync, realpathSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { availableParallelism } from "node:os";
import { dirname, join } from "node:path";
import { BUILD, REPO } from "../support/paths.mjs";
import { must } from "../support/virtual-machine.mjs";

export async function earlierPackage(commit) {
  const kept = join(BUILD, "deps/packages", `sandy-${commit}.deb`);
  if (existsSync(kept)) return kept;

  // After an interruption, the build goes on from what is here.
  const source = join(dirname(kept), commit);
  const build = join(source, "build");
  const node = join(build, "deps/node");
  if (!existsSync(node)) {
    mkdirSync(dirname(node), { recursive: true });
    await must("git", "-C", REPO, "archive", "--output", join(source, "source.tar"), commit);
    await must("tar", "--extract", "--directory", source, "--file", join(source, "source.tar"));
    symlinkSync(realpathSync(join(BUILD, "deps/node")), node);
  }
  // This build type leaves out optimisation, which changes nothing that the programs store.
  await must("cmake", "-S", source, "-B", build, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None", `-DSANDY_NODE=${node}/bin/node`);
  // Nothing here is compiled twice, so ccache would only add work.
  await must("env", "CCACHE_DISABLE=1", "cmake", "--build", build, "--parallel", String(availableParallelism()), "--target", "package");
  copyFileSync(globSync(join(build, "sandy_*.deb"))[0], `${kept}.part`);
  renameSync(`${kept}.part`, kept);
  rmSync(source, { recursive: true });
  return kept;
}
