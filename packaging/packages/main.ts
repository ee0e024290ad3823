// usage: main.ts BUILD_FOLDER VERSION MAINTAINER
import { globSync, mkdirSync, realpathSync, renameSync, rmSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { makeContents } from "./contents.ts";
import { makeDeb, makeRpm, makeTarball } from "./formats.ts";
import { PackagingError } from "./system.ts";

const [buildFolder = "", version = "", maintainer = ""] = process.argv.slice(2);
const build = realpathSync(buildFolder);
const work = join(build, "package-work");

function makePackages(): void {
  const contents = makeContents(build, version, join(work, "stage"));
  for (const make of [makeDeb, makeRpm, makeTarball]) {
    const folder = join(work, make.name);
    mkdirSync(folder);
    const made = make({ ...contents, version, maintainer }, folder);
    const target = join(build, basename(made));
    renameSync(made, target);
    console.log(`${target} (${Math.round(statSync(target).size / 1e6)} MB)`);
  }
}

process.umask(0o022);
// A failure must not leave an earlier package to be taken for the new one.
for (const path of globSync(["package-work", "sandy_*.deb", "sandy-*.rpm", "sandy-*.tar.gz"], { cwd: build })) {
  rmSync(join(build, path), { recursive: true });
}
try {
  makePackages();
  rmSync(work, { recursive: true });
} catch (error) {
  if (!(error instanceof PackagingError)) throw error;
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
}
