// usage: stage-only.ts BUILD_FOLDER VERSION FOLDER
// Puts the packages' files under FOLDER/usr/local, for the container image, and makes no package.
import { realpathSync } from "node:fs";
import { makeContents } from "./contents.ts";
import { PackagingError } from "./system.ts";

const [buildFolder = "", version = "", folder = ""] = process.argv.slice(2);
try {
  makeContents(realpathSync(buildFolder), version, folder);
} catch (error) {
  if (!(error instanceof PackagingError)) throw error;
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
}
