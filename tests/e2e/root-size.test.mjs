// scripts/root-size, which measures the programs that run as root.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { REPO } from "../support/paths.mjs";
import { run } from "../support/process.mjs";

const rootSize = (flag, env = {}) => run(join(REPO, "scripts/root-size"), [flag], { env: { ...process.env, ...env } });

test("root's programs load only the libraries that docs/security.md lists", async () => {
  const { code, stderr } = await rootSize("--check");
  assert.equal(code, 0, stderr);
});

test("the check fails for each program that gains a library", async () => {
  // The page lists zlib for sandyd alone.
  const { code, stderr } = await rootSize("--check", { LD_PRELOAD: "libz.so.1" });
  assert.equal(code, 1);
  assert.deepEqual(stderr.match(/^\S+ loads \w+/gm), ["sandy-spawn loads libz", "sandy-docker loads libz"]);
});

test("the count takes in what was linked, through unity files and archives, and nothing else", async () => {
  const counted = (await rootSize("--files")).stdout.split("\n");
  for (const line of ["sandyd sandyd/main.cc", "sandyd policy/parse.cc", "sandy-spawn lib/confine/seccomp.cc", "sandy-docker sandyd/docker/engine.h"]) {
    assert.ok(counted.includes(line), line);
  }
  assert.deepEqual(counted.filter((line) => / (build|client|gateway|tests)\/|^sandy-spawn sandyd\/(docker|rpc)\//.test(line)), []);
});
