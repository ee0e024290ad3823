// Whose totals the jails that run npm count against.
import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { ALICE, Daemon, grant } from "../support/daemon.mjs";
import { groupLimit, jailCgroups, processes, rootCgroups } from "../support/host.mjs";
import { copyImages } from "../support/images.mjs";
import { IMAGES } from "../support/paths.mjs";
import { listen, waitFor } from "../support/process.mjs";
import { configOf, hostingAs } from "../support/servers.mjs";

/** A daemon whose npm registry never answers. `builder()` waits for npm to ask it, and gives the cgroups of npm's jail. */
async function startWithSilentRegistry(t, images) {
  let asked = false;
  const registry = createServer(() => (asked = true));
  const url = `http://127.0.0.1:${await listen(registry)}`;
  t.after(() => registry.close().closeAllConnections());
  const policy = grant(ALICE, 'mcp { packages: "@t/*" tools: "*" } limits { user_memory_mb: 1500 }');
  const daemon = new Daemon({ policy, images: null, env: { npm_config_registry: url, NPM_CONFIG_REGISTRY: url, no_proxy: "127.0.0.1", NO_PROXY: "127.0.0.1" } });
  t.after(() => daemon.destroy());
  if (images) await copyImages(images, join(daemon.stateDir, "images"));
  await daemon.start();
  const builder = async () => {
    await waitFor("npm to ask the registry", () => asked);
    const uid = parseInt(processes(daemon).find(({ command }) => command.includes("/sandy/builder/")).field("Uid"));
    const cgroups = jailCgroups(daemon).filter((path) => basename(path) === `${uid}`);
    assert.notDeepEqual(cgroups, []);
    return cgroups;
  };
  return { daemon, builder };
}

function assertCountedForAlice(daemon, cgroups) {
  for (const path of cgroups) assert.match(basename(dirname(path)), new RegExp(`^user-${ALICE}\\.`));
  assert.equal(groupLimit(daemon, ALICE, "memory.max", "memory.limit_in_bytes"), 1500 << 20);
}

test("a package's installation counts against the user who needs it", async (t) => {
  const { daemon, builder } = await startWithSilentRegistry(t, IMAGES);
  const { inspect } = await hostingAs(t, daemon.user());
  inspect(configOf({ name: "slow", package: { spec: "@t/slow@1.0.0" }, allowedTools: ["echo"] })).catch(() => {});
  assertCountedForAlice(daemon, await builder());
});

test("a build of the image, which all users share, counts against the host alone, and has threads enough for a slow disk", async (t) => {
  const { daemon, builder } = await startWithSilentRegistry(t);
  daemon.user().start("sandyctl", ["image", "create"]);
  const cgroups = await builder();
  assert.deepEqual(cgroups.map((path) => dirname(path)).toSorted(), rootCgroups(daemon).toSorted());
  // The compiler has a thread for each of up to 256 waiting reads, besides its own and Node's.
  const [limit] = globSync(cgroups.map((path) => join(path, "pids.max")));
  assert.ok(Number(readFileSync(limit, "utf8")) >= 384);
});
