// An image of an earlier release serves if it has this release's kImageLayout. So what Sandy takes from an image must not change
// unless that number does.
import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { existsSync, globSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { IMAGES, REPO } from "../support/paths.mjs";

const IMAGE = join(IMAGES, "current");
const MODULES = join(IMAGE, "root/node_modules");
const read = (...path) => readFileSync(join(...path), "utf8");
const digest = (text) => hash("sha256", text).slice(0, 16);
const codeOf = (text) => text.replaceAll(/\/\*[^]*?\*\/|(?:\/\/|--) .*|\s/g, "");

/** The versions of the image's packages that Sandy's own code loads in a sandbox. */
function loadedPackages() {
  const sources = globSync("guest/{node,bridge,modules}/**/*.ts", { cwd: REPO }).map((file) => read(REPO, file));
  const found = sources.join("\n").matchAll(/(?:^(?:import|export|\}).* from |\b(?:load|import)\()"((?:@[\w-]+\/)?[\w-]+)["/]/gm);
  const versions = {};
  for (const [, name] of found) {
    const home = [join(MODULES, ".sandy/bridge/node_modules", name), join(MODULES, name)].find(existsSync);
    if (home) versions[name] = JSON.parse(read(home, "package.json")).version;
  }
  return versions;
}

function indexSchema() {
  using index = new DatabaseSync(join(MODULES, ".sandy/search.db"), { readOnly: true });
  return index.prepare("SELECT group_concat(sql, ';' ORDER BY name) AS sql FROM sqlite_schema").get().sql;
}

test("the image is as its layout's number says", () => {
  const [, number] = read(REPO, "sandyd/image/compatibility.h").match(/kImageLayout = (\d+);/);
  const layout = {
    node: read(IMAGE, "node-version").split(".")[0],
    awsAccess: digest(read(IMAGE, "aws-access")),
    awsCatalog: digest(read(IMAGE, "aws-catalog")),
    files: readdirSync(join(MODULES, ".sandy")).toSorted(),
    indexSchema: digest(codeOf(indexSchema())),
    indexFormat: digest(codeOf(read(REPO, "guest/builder/search/format.ts"))),
    packages: loadedPackages(),
  };
  const file = `tests/e2e/image-layouts/${number}.json`;
  const recorded = existsSync(join(REPO, file)) ? JSON.parse(read(REPO, file)) : {};
  const changed = Object.keys(layout).filter((key) => !isDeepStrictEqual(layout[key], recorded[key]));
  assert.deepEqual(
    changed,
    [],
    `${file} differs in ${changed.join(", ")}. Raise kImageLayout in sandyd/image/compatibility.h, and save this under the new number:\n` +
      JSON.stringify(layout, null, 2),
  );
});
