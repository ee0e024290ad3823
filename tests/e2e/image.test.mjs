// Making and deleting the image, on daemons that do not share the tests' one.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { ALICE, BOB, Daemon, grant, startDaemon } from "../support/daemon.mjs";
import { isAlive, jailCgroups, processes, startAndWait, UNTIL_GO } from "../support/host.mjs";
import { placeOldImage } from "../support/images.mjs";
import { IMAGES } from "../support/paths.mjs";
import { listen, waitFor } from "../support/process.mjs";
import { skipSlow } from "../support/quick.mjs";
import { configOf, fixtureServer, hostingAs, mcpGrant } from "../support/servers.mjs";

const policy = grant(ALICE, "manage_images: true") + grant(BOB, mcpGrant());
const state = async (user) => (await user.ctl("image", "show", "--json")).json.state;

test("a failed build says why and leaves nothing, and npm runs jailed", async (t) => {
  const held = [];
  let holding = true;
  const registry = createServer((_, response) => (holding ? held.push(response) : response.writeHead(404).end()));
  const env = { npm_config_registry: `http://127.0.0.1:${await listen(registry)}`, no_proxy: "127.0.0.1" };
  t.after(() => registry.close().closeAllConnections());
  const daemon = await startDaemon(t, { policy, images: null, env });
  const bob = daemon.user(BOB);

  const missing = await bob.run("");
  assert.equal(missing.exitCode, 1);
  assert.match(missing.detail, /no sandbox image.*sandyctl image create/);

  const building = bob.ctl("image", "create");
  await waitFor("npm to ask the registry", () => held.length > 0);
  const npm = processes(daemon).find(({ command }) => command.startsWith("npm"));
  assert.deepEqual([npm.field("CapBnd"), npm.field("Seccomp")], ["0".repeat(16), "2"]);
  assert.ok(parseInt(npm.field("Uid")) >= 0x71000000);
  assert.match((await bob.run("")).detail, /no sandbox image; a new one is being built/);
  holding = false;
  for (const response of held) response.writeHead(404).end();

  const { code, stderr } = await building;
  assert.equal(code, 1);
  assert.match(stderr, /cannot build the image[^]*404[^]*npm settings/);
  assert.deepEqual(readdirSync(join(daemon.stateDir, "images")), []);
  assert.deepEqual(jailCgroups(daemon), []);
});

test("anyone may replace an outdated image, work moves over, and deleting needs manage_images", { skip: skipSlow }, async (t) => {
  const daemon = new Daemon({ policy, images: null });
  t.after(() => daemon.destroy());
  const images = join(daemon.stateDir, "images");
  const oldId = placeOldImage(daemon);
  const [id] = readFileSync(join(IMAGES, "current/manifest"), "latin1").match(/[0-9a-f]{64}/);
  await daemon.start();
  const [alice, bob] = [daemon.user(ALICE), daemon.user(BOB)];
  const [hosting, config] = [await hostingAs(t, bob), configOf(fixtureServer(daemon))];
  const serverInstance = async () => JSON.parse((await hosting.gather(config, ["seen"]))[0].text).instance;
  const runners = () => processes(daemon).filter(({ command }) => /runner\.js|checker\.js/.test(command));
  assert.equal(await state(bob), "outdated");
  const oldInstance = await serverInstance();
  const early = await startAndWait(bob, `${UNTIL_GO} console.log((await import("yaml")).parse("5"));`);
  await alice.run("");
  const onOldImage = runners().map(({ pid }) => pid);

  // Two callers share one build, and the same lockfile gives the same image.
  const builds = await Promise.all([bob, alice].map((user) => user.ctl("image", "create", "--json")));
  assert.deepEqual(builds.map(({ json }) => json.id), [id, id]);
  assert.match(builds[0].stderr, /runs go on with the old image[^]*downloaded \d+ packages/);
  assert.equal(daemon.audit().filter(({ type }) => type === "image_build").length, 1);

  // The old image stays for the run that has it. Once that ends, nothing holds it.
  assert.ok(readdirSync(images).includes(oldId));
  bob.write(join(early.session.outputPath, "go"), "");
  assert.equal((await early.running.done).stdout, "started\n5\n");
  await waitFor("the old image to be removed", () => !readdirSync(images).includes(oldId), 120);
  assert.deepEqual(onOldImage.filter(isAlive), []);
  assert.notEqual(await serverInstance(), oldInstance);

  for (const command of [["delete"], ["create", "--force"]]) {
    const refused = await bob.ctl("image", ...command);
    assert.equal(refused.code, 3);
    assert.match(refused.stderr, /manage_images: true/);
  }

  // Deleting it retires what waits, but a run that holds it can still load from it.
  await alice.run("");
  await waitFor("a checker and two ready sandboxes", () => runners().length === 3);
  const { session, running } = await startAndWait(bob, `${UNTIL_GO} console.log((await import("yaml")).parse("6"));`);
  assert.equal((await alice.ctl("image", "delete")).code, 0);
  assert.equal(await state(bob), "missing");
  assert.equal(runners().length, 1);
  assert.match((await alice.run("")).detail, /no sandbox image/);
  bob.write(join(session.outputPath, "go"), "");
  assert.equal((await running.done).stdout, "started\n6\n");
  await daemon.stop();
  await daemon.start();
  assert.deepEqual(readdirSync(images), []);
});
