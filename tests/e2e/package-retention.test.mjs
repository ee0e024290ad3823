// Installed MCP packages go once they have been unused for retention.package_days.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, readdirSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { REPO } from "../support/paths.mjs";
import { waitFor } from "../support/process.mjs";
import { startRegistry } from "../support/registry.mjs";
import { configOf, hostingAs } from "../support/servers.mjs";

const specOf = (name) => `@t/${name}@1.0.0`;

test("a package goes when it has been unused for its time, and never while a server runs from it", async (t) => {
  const registry = await startRegistry(t);
  const policy = grant(ALICE, 'mcp { packages: "@t/*" tools: "*" }');
  const daemon = await startDaemon(t, { policy, env: { npm_config_registry: registry.url, NPM_CONFIG_REGISTRY: registry.url, no_proxy: "127.0.0.1", NO_PROXY: "127.0.0.1" } });
  const { gather } = await hostingAs(t, daemon.user());
  const names = ["old", "recent", "undated", "running"];
  const files = { "server.mjs": readFileSync(join(REPO, "tests/support/fixtures/server.mjs")) };
  const configs = {};
  for (const name of names) {
    registry.publish({ name: `@t/${name}`, bin: "server.mjs" }, files);
    configs[name] = configOf({ name, package: { spec: specOf(name) }, allowedTools: ["read"] });
  }
  const use = async (name) => {
    const [{ text, detail }] = await gather(configs[name], ["read", { path: `/sandy/server/node_modules/@t/${name}/package.json` }]);
    assert.equal(JSON.parse(text ?? assert.fail(detail)).name, `@t/${name}`);
  };
  const home = (name) => join(daemon.stateDir, "packages", createHash("sha256").update(specOf(name)).digest("hex"));
  const backdate = (path, days) => utimesSync(path, new Date(), new Date(Date.now() - days * 86_400_000));
  const installed = () => names.filter((name) => existsSync(home(name)));
  const removals = () => daemon.audit().filter(({ type }) => type === "package_remove").map(({ data }) => data.package);
  // A reload starts a round of retention, and each round ends by announcing the audit log's head.
  const round = async (retention = "") => {
    await daemon.reload(policy + retention);
    const { seq } = daemon.audit().findLast(({ type }) => type === "policy_reload");
    await waitFor("a round", () => [...daemon.log.matchAll(/(\d+)[ :][0-9a-f]{64}/g)].some((head) => Number(head[1]) >= seq));
  };

  for (const name of names) await use(name);
  await daemon.stop();
  for (const [name, days] of Object.entries({ old: 31, recent: 29 })) backdate(`${home(name)}.used`, days);
  rmSync(`${home("undated")}.used`); // As an earlier release leaves it.
  backdate(home("undated"), 400);
  await daemon.start();
  await round();
  assert.deepEqual([installed(), removals()], [["recent", "undated", "running"], [specOf("old")]]);

  await use("running");
  for (const name of ["running", "undated"]) backdate(`${home(name)}.used`, 400);
  await round("retention { package_days: 28 }");
  await waitFor("the two to go", () => installed().length === 1);
  await round("retention { package_days: 28 }");
  assert.deepEqual(installed(), ["running"]);
  await use("running");
  assert.equal(readdirSync(join(daemon.stateDir, "packages"), { recursive: true }).filter((path) => path.endsWith("server.mjs")).length, 1);

  await use("old");
  assert.equal(registry.requests.filter((path) => path === "/@t/old/-/archive.tgz").length, 2, "it is installed again");
});
