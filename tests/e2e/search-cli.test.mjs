// The shell commands that search suggests, against the real AWS CLI and kubectl.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { skipKubernetes, startKubernetes } from "../support/kubernetes.mjs";
import { IMAGES, REPO } from "../support/paths.mjs";
import { run } from "../support/process.mjs";
import { skipSlow } from "../support/quick.mjs";
import { Rig, skipWithout } from "../support/rigs.mjs";
import { TOOLS } from "../support/tools.mjs";
import { importGuest } from "../unit/guest/support.mjs";

const { allowanceFor, entryHit } = await importGuest("node/search-hits.js");
const { Index } = await importGuest("node/search-index.js");
const { ALL_CALLS } = await importGuest("node/search-questions.js");

const [PYTHON, KUBECTL] = ["python3", "kubectl"].map((name) => join(TOOLS, "bin", name));
const MODULES = join(IMAGES, "current/root/node_modules");

const index = new Index(join(MODULES, ".sandy/search.db"));
const calls = Array.from({ length: index.size }, (_, id) => id)
  .filter((id) => index.group(id).documentType !== "type")
  .map((id) => entryHit(id, index.group(id), index.detail(id), allowanceFor(0, 1, false)));
const operations = calls.filter(({ library, documentType }) => library.startsWith("@aws-sdk/client-") && documentType === "method");
const cliOf = (library, name) => calls.find((hit) => hit.library === library && hit.name === name).cli;

const serviceIds = new Map(
  [...new Set(operations.map(({ library }) => library))].map((library) => {
    const config = readFileSync(join(MODULES, library, "dist-es/runtimeConfig.shared.js"), "utf8");
    return [library, /serviceId \?\? "([^"]+)"/.exec(config)[1]];
  }),
);

async function commandTable(python) {
  const input = JSON.stringify([...serviceIds.values()]);
  const { code, stdout, stderr } = await run(python, [join(REPO, "tests/support/aws_cli_table.py")], { input });
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout);
}

/** Why the CLI would not take these words as a command's options. */
function optionFault(words, { options, required, flags }, globals) {
  const given = words.filter((word) => word !== "<value>").map((word) => (word === "<outfile>" ? "outfile" : word));
  const hasValue = (option) => words[words.indexOf(option) + 1] === "<value>";
  const faults = {
    unknown: given.filter((option) => !options.includes(option)),
    missing: required.filter((option) => !given.includes(option)),
    // The CLI takes even an abbreviation for one of its global options.
    global: given.filter((option) => globals.some((name) => name.startsWith(option))),
    misused: given.filter((option) => option !== "outfile" && options.includes(option) && flags.includes(option) === hasValue(option)),
  };
  return Object.entries(faults).flatMap(([kind, found]) => (found.length > 0 ? `${kind} ${found}` : [])).join("; ");
}

/** "accepted", "removed", a difference between the versions of the CLI and the SDK, or else what is wrong. */
function judge({ library, name, parameters, cli }, { services, globals }) {
  const service = services[serviceIds.get(library)];
  const operation = name.replace(/Command$/, "");
  const requires = service?.operations[operation];
  if (requires === undefined) return "unknown to this version";
  const callers = Object.values(service.commands).filter((command) => command.operation === operation);
  if (cli === undefined) return callers.length === 1 ? "the CLI has a command for it" : "removed";
  const [, serviceName, commandName, ...words] = cli.split(" ");
  const command = service.commands[commandName];
  // A command that the CLI wrote by hand names no operation.
  if (serviceName !== service.name || !command || (command.operation ?? operation) !== operation) return "no such command";
  const fault = optionFault(words, command, globals);
  if (fault === "") return "accepted";
  const sdkRequires = parameters.filter(({ optional }) => !optional).map((parameter) => parameter.name);
  return String(sdkRequires.toSorted()) === String(requires.toSorted()) ? fault : "other parameters in this version";
}

const EXPECTED = ["accepted", "removed", "unknown to this version", "other parameters in this version"];

function census(t, table) {
  const verdicts = Map.groupBy(operations, (hit) => judge(hit, table));
  const counts = Object.fromEntries(EXPECTED.map((verdict) => [verdict, verdicts.get(verdict)?.length ?? 0]));
  const wrong = [...verdicts].flatMap(([verdict, hits]) => (EXPECTED.includes(verdict) ? [] : hits.map(({ name, cli }) => `${cli ?? name}: ${verdict}`)));
  t.diagnostic(`AWS CLI ${table.version}, ${operations.length} operations: ${JSON.stringify({ ...counts, wrong: wrong.length })}`);
  return { counts, wrong };
}

test("the AWS CLI accepts the command of every operation that it knows", { skip: skipWithout(PYTHON) }, async (t) => {
  const table = await commandTable(PYTHON);
  const { counts, wrong } = census(t, table);
  assert.deepEqual(wrong, []);
  assert.ok(counts.accepted > 0.8 * operations.length);
  assert.ok(counts["other parameters in this version"] < 0.005 * operations.length);

  const hit = operations.find(({ action }) => action === "ecs:DescribeServices");
  for (const [cli, verdict] of [
    ["aws ecs describe-services --services <value>", "accepted"],
    ["aws ecs describe-services", "missing --services"],
    ["aws ecs describe-services --services", "misused --services"],
    ["aws ecs describe-services --services <value> --region <value>", "unknown --region; global --region"],
    ["aws ecs describe-tasks --tasks <value>", "no such command"],
    ["aws eks describe-services --services <value>", "no such command"],
    [undefined, "the CLI has a command for it"],
  ]) {
    assert.equal(judge({ ...hit, cli }, table), verdict, "the check can fail");
  }
});

test("Debian's older AWS CLI accepts those that it knows too", { skip: skipSlow || skipWithout("/usr/bin/aws") }, async (t) => {
  const { counts, wrong } = census(t, await commandTable("/usr/bin/python3"));
  assert.deepEqual(wrong, []);
  assert.ok(counts.accepted > 0.5 * operations.length);
});

test("commands follow the CLI where it differs from the SDK", () => {
  for (const [client, operation, expected] of [
    ["s3", "GetObject", "aws s3api get-object --bucket <value> --key <value> <outfile>"],
    ["s3-control", "ListJobs", "aws s3control list-jobs --account-id <value>"],
    ["wafv2", "ListWebACLs", "aws wafv2 list-web-acls --scope <value>"],
    ["route-53", "GetTrafficPolicy", "aws route53 get-traffic-policy --id <value> --traffic-policy-version <value>"],
    ["storage-gateway", "DescribeCachediSCSIVolumes", "aws storagegateway describe-cached-iscsi-volumes --volume-arns <value>"],
    ["emr", "ListInstanceGroups", undefined],
  ]) {
    assert.equal(cliOf(`@aws-sdk/client-${client}`, `${operation}Command`), expected);
  }
});

test("kubectl knows each resource, and runs each form of command", { skip: skipKubernetes || skipWithout(KUBECTL) }, async (t) => {
  const cluster = await startKubernetes(t);
  const { folder } = new Rig(t);
  writeFileSync(join(folder, "config"), JSON.stringify(cluster.kubeconfig()));
  async function kubectl(command) {
    const { code, stdout, stderr } = await run(KUBECTL, command.split(" ").slice(1), { env: { HOME: folder, KUBECONFIG: join(folder, "config") } });
    assert.equal(code, 0, `${command}: ${stderr}`);
    return stdout;
  }

  const reads = calls.filter(({ cli }) => cli?.startsWith("kubectl get "));
  let checked = 0;
  for (const namespaced of [true, false]) {
    for (const resource of (await kubectl(`kubectl api-resources -o name --verbs list --namespaced=${namespaced}`)).trim().split("\n")) {
      const commands = reads.map(({ cli }) => cli).filter((cli) => cli.split(" ")[2] === resource);
      for (const command of commands) assert.equal(/ -[nA]\b/.test(command), namespaced, command);
      checked += commands.length;
    }
  }
  // The others are for previews and custom resources, which this server does not have.
  t.diagnostic(`${checked} of ${reads.length} kubectl get commands name a resource of this server`);
  assert.ok(checked > 0.7 * reads.length);

  const labels = { app: "web" };
  const template = { metadata: { labels }, spec: { containers: [{ name: "web", image: "web" }] } };
  const deployment = { metadata: { name: "web" }, spec: { selector: { matchLabels: labels }, template } };
  await cluster.must("POST", "/apis/apps/v1/namespaces/default/deployments", deployment);
  const values = { name: "web", namespace: "default", plural: "deployments", group: "apps" };
  for (const [name, printed] of [
    ["listDeploymentForAllNamespaces", /default +web/],
    ["listNamespacedDeployment", /^web /m],
    ["readNamespacedDeployment", /kind: Deployment/],
    ["readNamespacedDeploymentStatus", /^status:/m],
    ["readNamespacedDeploymentScale", /kind: Scale/],
    ["getNamespacedCustomObject", /kind: Deployment/],
    ["listNamespace", /^default /m],
  ]) {
    assert.match(await kubectl(cliOf("@kubernetes/client-node", name).replaceAll(/<(\w+)>/g, (_, key) => values[key])), printed, name);
  }
  for (const name of ["deleteNamespacedPod", "connectGetNamespacedPodExec"]) assert.equal(cliOf("@kubernetes/client-node", name), undefined);
});

test("each call that answers a plain question is in the index", () => {
  const lacking = ALL_CALLS.filter(([library, name]) => !calls.some((hit) => hit.library === library && hit.name === name));
  assert.deepEqual(lacking, []);
});
