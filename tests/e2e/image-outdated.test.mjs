// What goes on with an outdated image, and what is refused. image.test.mjs replaces one.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { ALICE, Daemon, grant } from "../support/daemon.mjs";
import { placeOldImage } from "../support/images.mjs";
import { waitFor } from "../support/process.mjs";
import { searcherFor } from "../support/search.mjs";
import { configOf, fixtureServer, hostingAs, mcpGrant } from "../support/servers.mjs";

const IMAGE = 'image { packages: "dayjs@1.11.13" packages: "p-limit@6.2.0" }';

async function startWithOldImage(t, changes, env) {
  const daemon = new Daemon({ policy: grant(ALICE, `aws { access: READ_ONLY } ${mcpGrant()}`) + IMAGE, images: null, env });
  t.after(() => daemon.destroy());
  placeOldImage(daemon, changes);
  return (await daemon.start()).user();
}

/** A registry that answers nothing until `refuse()`. */
async function startSilentRegistry(t) {
  const { promise, resolve } = Promise.withResolvers();
  const { url, requests } = await startStandIn(t, (_, response) => promise.then(() => response.writeHead(404).end()));
  return { requests, refuse: resolve, env: { npm_config_registry: url, no_proxy: "127.0.0.1" } };
}

const snippet = async (user, code) => (await user.ctl("run", "--json", "--code", code)).json;

test("an outdated image serves while a new one is built, and after that build fails", async (t) => {
  const registry = await startSilentRegistry(t);
  const user = await startWithOldImage(t, { added: ["dayjs@1.11.13"] }, registry.env);
  const [{ call }, { search }] = [await searcherFor(t, user), await searcherFor(t, user)];
  const building = call("sandy_image", { action: "create" });
  await waitFor("npm to ask the registry", () => registry.requests.length > 0);

  assert.equal((await snippet(user, 'return require("yaml").parse("6")')).returnValue, "6");
  assert.match((await snippet(user, 'require("p-limit")')).error, /not available in sandbox/);
  const [hit] = (await search("TerminateInstancesCommand")).results;
  assert.deepEqual([hit.name, hit.allowed], ["TerminateInstancesCommand", false]);
  const [echo] = await (await hostingAs(t, user)).gather(configOf(fixtureServer(user.daemon)), ["echo", { text: "still here" }]);
  assert.equal(echo.text, "still here");

  assert.partialDeepStrictEqual((await user.ctl("image", "show", "--json")).json, { state: "outdated", usable: true, building: true });
  assert.match((await user.ctl("image", "show")).stdout, /outdated, but runs use it until a new one is built \(a build is under way\)/);
  assert.match((await user.ctl("check")).stdout, /image: +outdated, but runs use it.*a build is under way[^]*RESULT: OK/);

  registry.refuse();
  assert.match((await building).content[0].text, /cannot build the image, so runs keep the old one[^]*404/);
  assert.equal((await snippet(user, "return 7")).returnValue, "7");
  assert.match((await user.ctl("doctor")).stdout, /image +warning +outdated, but runs use it[^]*sandyctl image create/);
});

test("an image of another layout, or with a package that the policy has dropped, serves nothing", async (t) => {
  for (const [changes, reason] of [
    [{ layout: 0 }, /from another release/],
    [{ layout: 127 }, /from another release/],
    [{ added: ["dayjs@1.11.13", "zod@3.25.76"] }, /has the package "zod@3.25.76", which the policy does not list/],
    [{ added: ["dayjs@1.11.12"] }, /has the package "dayjs@1.11.12"/],
  ]) {
    const user = await startWithOldImage(t, changes);
    assert.match((await snippet(user, "return 7")).detail, reason);
    assert.match((await user.ctl("search", "dayjs")).stderr, reason);
    assert.match((await user.ctl("policy", "explain", "ec2:DescribeInstances")).stderr, reason);
    await assert.rejects((await hostingAs(t, user)).gather(configOf(fixtureServer(user.daemon)), ["echo", { text: "x" }]), reason);
    assert.match((await user.ctl("check")).stdout, /image: +outdated, and runs are refused.*sandyctl image create[^]*RESULT: DEGRADED/);
    assert.match((await user.ctl("doctor")).stdout, /image +FAILED +outdated, and runs are refused/);
  }
});
