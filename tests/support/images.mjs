import assert from "node:assert/strict";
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
