import assert from "node:assert/strict";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { IMAGES } from "./paths.mjs";
import { run } from "./process.mjs";

/**
 * Copies a folder of images to the new folder `to`, without the paths that match `excluded`. Hard links would be faster, but making
 * one changes the original's ctime, and that fails any test that is packing the image for Docker at that moment.
 */
export async function copyImages(from, to, excluded = []) {
  const script = 'mkdir --mode 700 "$1" && tar --create --directory "$0" "${@:2}" . | tar --extract --directory "$1"';
  const { code, stderr } = await run("bash", ["-o", "pipefail", "-c", script, from, to, ...excluded.map((pattern) => `--exclude=${pattern}`)]);
  assert.equal(code, 0, stderr);
}

/**
 * Gives `daemon`, which has no images, one as if from another release. It is the shared one, by links, with another id and recipe.
 * `layout` replaces its layout, and `added` are the packages that it says a policy added. Gives its id.
 */
export function placeOldImage(daemon, { layout, added } = {}) {
  const id = "1".repeat(64);
  const folder = join(daemon.stateDir, "images", id);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  symlinkSync(id, join(folder, "../current"));
  for (const name of ["root", "aws-access", "aws-catalog"]) symlinkSync(join(IMAGES, "current", name), join(folder, name));
  // In protobuf, a later value of a field replaces an earlier one. These are fields 1, 2 and 7 of image.proto.
  const changes = `\x0a\x40${id}\x12\x40${"2".repeat(64)}${layout === undefined ? "" : String.fromCodePoint(0x38, layout)}`;
  writeFileSync(join(folder, "manifest"), Buffer.concat([readFileSync(join(IMAGES, "current/manifest")), Buffer.from(changes)]));
  if (added) writeFileSync(join(folder, "added-packages"), `${added.join("\n")}\n`);
  return id;
}
