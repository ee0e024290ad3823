// Where the things under test are. scripts/test sets all three variables.
import { createRequire } from "node:module";
import { join, resolve } from "node:path";

export const REPO = resolve(import.meta.dirname, "../..");
export const BUILD = resolve(process.env.SANDY_BUILD ?? join(REPO, "build"));
export const MOTO = process.env.SANDY_MOTO ?? join(BUILD, "deps/moto/bin/moto_server");
/** One image, built once, for every daemon that is not testing the image itself. */
export const IMAGES = process.env.SANDY_TEST_IMAGES ?? "/var/tmp/sandy-test-images";

/** Loads one of the image's packages into the test itself, such as an AWS client. */
export const imagePackage = createRequire(join(IMAGES, "current/root/index.js"));
