// The Helm chart, rendered without a cluster.
import assert from "node:assert/strict";
import { join } from "node:path";

import { parseAllDocuments } from "yaml";

import { REPO } from "./paths.mjs";
import { run } from "./process.mjs";
import { RIGS } from "./rigs.mjs";

export const CHART = join(REPO, "deploy/helm/sandy");

export const REQUIRED_VALUES = {
  image: { repository: "registry.example.com/sandy" },
  url: "https://sandy.example.com",
  oidc: { issuer: "https://login.example.com", audience: "sandy" },
  policy: 'grant { name: "sre" oidc_groups: "sre" backends: NATIVE }\n',
  networkPolicy: { from: [{ namespaceSelector: { matchLabels: { name: "ingress" } } }] },
};

export const EVERY_OPTION = {
  secrets: ["one", "two"],
  tlsSecret: "front",
  ingress: { enabled: true, className: "nginx", tlsSecret: "public" },
  networkPolicy: { ...REQUIRED_VALUES.networkPolicy, metricsFrom: [{ podSelector: {} }], egress: [{ ports: [{ port: 443 }] }] },
  metrics: { podMonitor: { enabled: true, labels: { team: "sre" } } },
  serviceAccount: { mountToken: true, clusterRoles: ["view"], webIdentityAudience: "sts.amazonaws.com" },
  podLabels: { team: "sre" },
  podAnnotations: { team: "sre" },
};

/** Runs `helm template` or `helm lint`, with `changes` to the values that every release needs. */
export function helm(command, changes = {}) {
  const args = [command, ...(command === "lint" ? ["--strict"] : ["sandy"]), CHART, "--kube-version=1.34.0", "--values=-"];
  return run(join(RIGS, "helm"), args, { input: JSON.stringify({ ...REQUIRED_VALUES, ...changes }), env: { PATH: process.env.PATH, KUBECONFIG: "/dev/null" } });
}

/** The chart's objects, by "Kind/name". */
export async function render(changes) {
  const { code, stdout, stderr } = await helm("template", changes);
  assert.equal(code, 0, stderr);
  const documents = parseAllDocuments(stdout, { version: "1.1" });
  assert.deepEqual(documents.flatMap((document) => document.errors), []);
  const objects = documents.map((document) => document.toJS()).filter(Boolean);
  return Object.fromEntries(objects.map((object) => [`${object.kind}/${object.metadata.name}`, object]));
}
