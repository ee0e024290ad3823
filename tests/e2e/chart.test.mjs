// What can be told of the Helm chart without a cluster. tests/cluster installs it.
import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { parse } from "yaml";

import { CHART, EVERY_OPTION, helm, render } from "../support/chart.mjs";
import { BUILD, REPO } from "../support/paths.mjs";
import { run } from "../support/process.mjs";
import { skipWithout } from "../support/rigs.mjs";

const skip = skipWithout("helm");

test("the chart passes Helm's linter, and has Sandy's version", { skip }, async () => {
  for (const changes of [{}, EVERY_OPTION]) {
    const { code, stdout } = await helm("lint", changes);
    assert.equal(code, 0, stdout);
  }
  const { stdout } = await run(join(BUILD, "bin/sandyd"), ["--version"]);
  assert.equal(stdout, `sandyd ${parse(readFileSync(join(CHART, "Chart.yaml"), "utf8")).appVersion}\n`);
});

test("a value that is missing or misspelt is named", { skip }, async () => {
  const cases = [
    [{ image: {} }, /Set image\.repository/],
    [{ url: "" }, /Set url/],
    [{ url: "http://sandy.example.com" }, /url.*does not match/],
    [{ oidc: { audience: "sandy" } }, /Set oidc\.issuer/],
    [{ policy: "" }, /Set policy/],
    [{ networkPolicy: {} }, /Set networkPolicy\.from/],
    [{ resources: { sandyd: { limits: null } } }, /Set resources\.sandyd\.limits\.memory/],
    [{ replica: 3 }, /'replica' not allowed/],
  ];
  for (const [changes, message] of cases) assert.match((await helm("template", changes)).stderr, message);
});

test("the how-to's values make a policy that sandyd accepts", { skip }, async (t) => {
  const [, values] = readFileSync(join(REPO, "docs/kubernetes-setup.md"), "utf8").match(/```yaml\n(.*?)```/s);
  const { data } = (await render({ ...parse(values), retiredPods: [3, 3] }))["ConfigMap/sandy-policy"];
  const folder = mkdtempSync("/var/tmp/sandy-test-");
  t.after(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, "policy.d"), { mode: 0o755 });
  writeFileSync(join(folder, "policy.txtpb"), data["chart.txtpb"], { mode: 0o644 });
  writeFileSync(join(folder, "policy.d/values.txtpb"), data["values.txtpb"], { mode: 0o644 });
  const { code, stderr } = await run(join(BUILD, "bin/sandyctl"), ["policy", "check", join(folder, "policy.txtpb")]);
  assert.equal(code, 0, stderr);
});

test("neither scaling nor the policy changes the pods' template, and a retired name is never used again", { skip }, async () => {
  const [before, after] = [await render(), await render({ replicas: 3, retiredPods: [2, 20, 2], policy: "# Nobody." })];
  assert.deepEqual(after["StatefulSet/sandy"].spec.template, before["StatefulSet/sandy"].spec.template);
  const hosts = { "sandy-0": "sandy-0:8080", "sandy-1": "sandy-1:8080", "sandy-2": "sandy-2-2:8080", retired: "sandy-2 sandy-20 sandy-2-1" };
  assert.deepEqual(after["ConfigMap/sandy-hosts"].data, hosts);
  assert.equal(after["Service/sandy-2-2"].spec.selector["statefulset.kubernetes.io/pod-name"], "sandy-2");
});

test("the network policy admits the pods and the named peers, each to its own port", { skip }, async () => {
  const objects = await render(EVERY_OPTION);
  const pods = { podSelector: objects["StatefulSet/sandy"].spec.selector };
  assert.deepEqual(objects["NetworkPolicy/sandy"].spec.ingress, [
    { ports: [{ port: 8080 }], from: [pods, ...EVERY_OPTION.networkPolicy.from] },
    { ports: [{ port: 9464 }], from: EVERY_OPTION.networkPolicy.metricsFrom },
  ]);
  assert.equal(objects["Ingress/sandy"].spec.rules[0].host, "sandy.example.com");
  // A rule with no peers would admit everyone.
  assert.equal((await render())["NetworkPolicy/sandy"].spec.ingress.length, 1);
});
