// The chart on a real kubelet. The tests share one release, and each leaves it as the next expects.
import assert from "node:assert/strict";
import { createPublicKey } from "node:crypto";
import { once } from "node:events";
import { globSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { after, test } from "node:test";
import tls from "node:tls";

import { EVERY_OPTION, render } from "../support/chart.mjs";
import { groupGrant } from "../support/front.mjs";
import { configFiles, inlineServer } from "../support/grant-files.mjs";
import { Browser } from "../support/oauth.mjs";
import { API_SERVER, NODE_ADDRESS, Node } from "./node.mjs";
import { Person, call, underLoad } from "./person.mjs";
import { IMAGE, Release } from "./release.mjs";

const PEM_BLOCK = /-----BEGIN.*?-----END PUBLIC KEY-----\n/gs;
const POD_MEMORY_MB = 3072;
const CLUSTER = `kubernetes { server: "${API_SERVER}" access: READ_ONLY credentials { name: "here" service_account: "/etc/sandy-tokens/service-account" } }`;
const POLICY = `network { extra_ca_files: "/etc/sandy-secrets/company/ca.pem" }
oidc { scopes: "sandy" pages { client_id: "pages" client_secret_file: "/etc/sandy-secrets/company/pages-secret" scopes: "groups" } }
warm { sandboxes: 0 }
${groupGrant("sre", `limits { memory_mb: 256 } ${CLUSTER} mcp { programs: "node" tools: "*" config: "/etc/sandy-servers/sandy.json" }`)}
${groupGrant("greedy", "limits { memory_mb: 16384 user_memory_mb: 16384 }")}`;

const scope = { after };
const node = new Node();
after(() => Promise.all([...node.servers.values()].map((server) => server.stop("SIGKILL"))));
await node.start();
await node.importImage(process.env.SANDY_CONTAINER_IMAGE, `${IMAGE}:test`);
const release = await new Release(node).install(scope, {
  policy: POLICY,
  serverConfig: configFiles([inlineServer("fixture", "server.mjs", { allowed_tools: ["echo"] })]),
  resources: { sandyd: { requests: { cpu: "100m", memory: "1Gi" }, limits: { memory: `${POD_MEMORY_MB}Mi` } } },
  serviceAccount: { mountToken: true, clusterRoles: ["view"], webIdentityAudience: "sts.amazonaws.com" },
});

const signIn = (subject, groups) => new Person(scope, release, subject).signIn(groups);
const addressOf = async (pod) => (await node.get(`pod/${pod}`)).status.podIP;
const originOf = async (pod) => `http://${await addressOf(pod)}:8080`;
const metricsOf = async (pod) => (await fetch(`http://${await addressOf(pod)}:9464/metrics`)).text();

/** The pod that made the person's present session, by the audit logs. */
async function homeOf(person) {
  const records = await release.records("--type", "session_create", "--session", person.session);
  assert.equal(records.length, 1);
  return records[0].pod;
}

/** Signs new people in until one has `pod` as their home. */
let newcomers = 0;
async function signInAt(pod) {
  for (let tries = 0; tries < 20; tries++) {
    const person = await signIn(`user-${newcomers++}`);
    if ((await homeOf(person)) === pod) return person;
  }
  assert.fail(`none of 20 new users got ${pod} as their home`);
}

/** Each pod's uid, and how often each of its containers has restarted. */
async function lives() {
  const life = ({ metadata, status }) => [metadata.uid, ...[...status.initContainerStatuses, ...status.containerStatuses].map((one) => one.restartCount)];
  return Object.fromEntries((await release.pods()).map((pod) => [pod.metadata.name, life(pod)]));
}

/** The folder of the pod's cgroup that has memory limits, as the node sees it. */
async function cgroupOf(pod) {
  return globSync(`/sys/fs/cgroup/{memory/,}kubepods/burstable/pod${(await node.get(`pod/${pod}`)).metadata.uid}`)[0];
}

/** Empty if the file's cgroup or process has just gone. */
function readIfThere(file) {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

const pidsIn = (file) => readIfThere(file).split("\n").filter(Boolean);
const commandOf = (pid) => readIfThere(`/proc/${pid}/cmdline`).replaceAll("\0", " ").trim();

async function assertNothingLost(t, people, load) {
  t.diagnostic(`${load.rounds} rounds of calls, of which the slowest took ${load.slowest} s`);
  assert.deepEqual(load.failures, []);
  for (const person of people) {
    assert.deepEqual(await person.readLines(), person.lines);
    assert.ok(person.runs.length > 0);
    for (const id of person.runs.splice(0)) assert.equal((await person.status(id, true)).output, "finished\n");
  }
}

const [ada, bo] = [await signInAt("sandy-0"), await signInAt("sandy-1")];
const leaver = await signInAt("sandy-1");
const team = [ada, bo, await signInAt("sandy-0"), await signInAt("sandy-1")];

test("the API server accepts what the chart makes of every option", async () => {
  // This cluster has no Prometheus operator to define the first kind, and the release has made the second already.
  const items = Object.values(await render(EVERY_OPTION)).filter(({ kind }) => !["PodMonitor", "ClusterRoleBinding"].includes(kind));
  await node.kubectl("create", "namespace", "options");
  await node.until("its default account", async () => (await node.get("serviceaccounts", "--namespace=options")).items.length > 0);
  const flags = ["--namespace=options", "--dry-run=server", "--validate=strict", "--filename=-"];
  const created = await node.must("kubectl", ["create", ...flags], JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  assert.equal(created.match(/ created /g).length, items.length);
});

test("a signed-in user runs TypeScript and the image's tools", async () => {
  assert.equal((await ada.call("sandy_run_sandbox", { code: "return require('simple-statistics').median([3, 1, 2])" })).returnValue, "2");
  const { output } = await ada.shell("aws --version && kubectl version --client && jq --version && curl --version && python3 -c 'import boto3; print(boto3)'");
  assert.match(output, /aws-cli\/2.*Client Version.*jq-1.*curl \d.*module 'boto3'/s);
});

test("through any pod, a user reaches their own sessions and async runs, and nobody else's", async () => {
  const origins = [await originOf("sandy-0"), await originOf("sandy-1")];
  for (const [person, other] of [[ada, team[2]], [bo, team[3]]]) {
    const clients = await Promise.all(origins.map((origin) => person.connect(origin)));
    for (const [one, another] of [clients, clients.toReversed()]) {
      await person.addLine(one);
      assert.deepEqual(await person.readLines(another), person.lines);
      const id = await person.start("echo finished", one);
      assert.equal((await person.status(id, true, another)).output, "finished\n");
      assert.equal((await other.status(id)).isError, true);
    }
    assert.equal((await other.call("sandy_files", { session: person.session })).isError, true);
  }
});

test("only sandyd's container has any capability, or the pod's secrets and tokens", async () => {
  const look = "grep -E '^(CapBnd|NoNewPrivs)' /proc/self/status; find /etc/sandy-secrets /etc/sandy-tokens /run/secrets -type f -printf '%f %U %m\\n' | sort";
  const seen = async (container) => (await release.exec("sandy-0", container, look)).stdout.trim().split("\n");
  assert.deepEqual((await seen("sandyd")).slice(1), ["NoNewPrivs:\t1", "ca.crt 0 400", "ca.pem 0 400", "pages-secret 0 400", "token 0 400", "token 0 400"]);
  for (const container of ["front", "reloader", "metrics"]) assert.deepEqual(await seen(container), ["CapBnd:\t0000000000000000", "NoNewPrivs:\t1"]);

  const { stdout: token } = await release.exec("sandy-0", "sandyd", "cat /etc/sandy-tokens/web-identity/token");
  const { aud, sub } = JSON.parse(Buffer.from(token.split(".")[1], "base64url"));
  assert.deepEqual({ aud, sub }, { aud: ["sts.amazonaws.com"], sub: "system:serviceaccount:default:sandy" });
});

test("a run reads the cluster with the pod's service account, and cannot change it or see the token", async () => {
  assert.equal((await bo.shell("kubectl get pods --output name")).output, "pod/sandy-0\npod/sandy-1\n");
  assert.match((await bo.shell("kubectl delete pod sandy-0")).output, /Forbidden/);
  const refused = await release.records("--session", bo.session, "--outcome", "refused");
  assert.deepEqual(refused.map(({ pod, data }) => [pod, data.action]), [["sandy-1", "delete pods"]]);
  const { stdout: token } = await release.exec("sandy-1", "sandyd", "cat /etc/sandy-tokens/service-account/token");
  const { output } = await bo.shell("kubectl config view --raw; env; cat /etc/sandy-tokens/service-account/token");
  assert.match(output, /name: here.*No such file/s);
  assert.ok(!output.includes(token.split(".")[2]));
});

test("a user gathers from an MCP server that the chart's values configure", async () => {
  const result = await ada.call("sandy_gather", { goal: "test", gather: [{ id: "a", server: "fixture", tool: "echo", args: { text: "hello" } }] });
  assert.equal(result.claims?.[0]?.text, "hello", JSON.stringify(result));
});

test("a changed policy is reloaded with no restart, and a bad one leaves the old in force", async () => {
  const before = await lives();
  await assert.rejects(signIn("dana", ["dba"]), /grant/);
  await release.upgrade({ policy: POLICY + groupGrant("dba") });
  const hasReloaded = async (pod, outcome, count) => (await metricsOf(pod)).includes(`sandy_policy_reloads_total{outcome="${outcome}"} ${count}\n`);
  const bothHave = (outcome, count) => node.until(`a reload that is ${outcome}`, async () => (await hasReloaded("sandy-0", outcome, count)) && hasReloaded("sandy-1", outcome, count));
  await bothHave("ok", 2);
  const dana = await signIn("dana", ["dba"]);

  // Helm refuses a bad policy before it changes anything.
  assert.match((await release.tryUpgrade({ policy: "grnat {}" })).stderr, /sandy-policy-check/);
  assert.match(await node.kubectl("logs", "sandy-policy-check"), /values\.txtpb:1.*grnat/);
  assert.equal((await node.get("configmap/sandy-policy")).data["values.txtpb"], release.values.policy);

  await node.kubectl("patch", "configmap/sandy-policy", "--patch", JSON.stringify({ data: { "values.txtpb": "grnat {}" } }));
  await bothHave("failed", 1);
  assert.match(await node.kubectl("logs", "sandy-1", "--container=reloader"), /the policy in force stays.*grnat/);
  const refused = await node.run("kubectl", ["sandy", "reload"]);
  assert.match(refused.stdout + refused.stderr, /sandy-0: .*grnat.*this failed on sandy-0 sandy-1/s);
  assert.equal(refused.code, 1);
  await dana.addLine();

  await release.upgrade({ policy: POLICY }, "--force-conflicts");
  assert.match(await release.plugin("reload"), /sandy-0: reloaded.*sandy-1: reloaded/s);
  await assert.rejects(dana.addLine(), /grant/);
  assert.deepEqual(await lives(), before);
});

test("sandboxes lie within the pod's cgroup, and a memory hog kills only its own run", async () => {
  const greedy = await signIn("greedy", ["greedy"]);
  const pod = await homeOf(greedy);
  const neighbour = pod === "sandy-0" ? ada : bo;
  const before = await lives();
  const bystander = await neighbour.start("exec sleep 601");

  const container = `${await cgroupOf(pod)}/${(await node.get(`pod/${pod}`)).status.initContainerStatuses[0].containerID.split("//")[1]}`;
  const holdsBystander = (file) => pidsIn(file).some((pid) => commandOf(pid) === "sleep 601");
  const sandbox = await node.until("the sandbox's cgroup", () => globSync(`${container}/sandy-*/user-*/*/cgroup.procs`).find(holdsBystander), 30);
  const [limit] = globSync(`${dirname(sandbox)}/../../memory.{max,limit_in_bytes}`);
  assert.equal(Number(readFileSync(limit, "utf8")) / 2 ** 20, Math.floor(POD_MEMORY_MB * 0.9));

  // The first exceeds its grant's limit. The second's grant allows more than the whole pod has.
  const hog = (megabytes) => `exec python3 -c 'print(len(b"x" * (${megabytes} << 20)) >> 20)'`;
  assert.equal((await neighbour.shell(hog(512))).outcome, "out_of_memory");
  assert.equal((await greedy.shell(hog(512))).output, "512\n");
  assert.equal((await greedy.shell(hog(POD_MEMORY_MB + 512))).outcome, "out_of_memory");

  assert.equal((await neighbour.status(bystander)).state, "running");
  await neighbour.call("sandy_run_sandbox", { mode: "cancel", executionId: bystander });
  assert.deepEqual(await lives(), before);
});

test("each pod serves its metrics", async () => {
  for (const pod of ["sandy-0", "sandy-1"]) {
    const metrics = await metricsOf(pod);
    for (const line of [/^sandy_up 1$/m, /^sandy_image_ready 1$/m, /^sandy_image_outdated 0$/m, /^sandy_runs_finished_total\{outcome="ok"\} [1-9]/m]) assert.match(metrics, line);
  }
});

let keys;
test("one command prints every pod's key", async () => {
  keys = await release.plugin("keys");
  const blocks = keys.match(PEM_BLOCK);
  assert.deepEqual([...new Set(blocks)].map((pem) => createPublicKey(pem).asymmetricKeyType), ["ed25519", "ed25519"]);
  assert.equal(blocks[1], (await release.exec("sandy-1", "sandyd", "sandyctl key show")).stdout);
  assert.deepEqual((await (await fetch(`${release.url}/keys`)).text()).match(PEM_BLOCK).toSorted(), blocks.toSorted());
});

test("a person signs in to the pages, whose secret comes from a Secret, and opens their report", async () => {
  const { reportUrl } = await bo.call("sandy_report_session", { session: bo.session });
  const browser = new Browser(node.ca, bo.subject);
  const back = await browser.approve((await browser.open(reportUrl)).location);
  assert.equal((await browser.open(back)).location, reportUrl);
  const { status, body } = await browser.open(reportUrl);
  assert.equal(status, 200);
  assert.match(body, new RegExp(bo.session));
});

// It follows from here on, through a kill, an upgrade and a scale-up.
const followedSince = new Date().toISOString();
let follower;

test("killing a pod under load interrupts only its runs, and its users find everything when it is back", async (t) => {
  follower = node.launch("kubectl", ["sandy", "audit", "--follow", "--since", followedSince]);
  const survivor = await originOf("sandy-1");
  const clients = new Map(await Promise.all(team.map(async (person) => [person, await person.connect(survivor)])));
  await ada.call("sandy_run_sandbox", { code: "return 7", scriptName: "seven" });
  const [doomed, spared] = [await ada.start("echo begun; sleep 602"), await bo.start("echo begun; sleep 602")];
  await node.until("both runs", async () => (await ada.status(doomed)).output && (await bo.status(spared)).output);
  const before = await lives();

  const kill = async () => {
    // Stopped first, so that no process sees another end.
    const pids = globSync(`${await cgroupOf("sandy-0")}/**/cgroup.procs`).flatMap(pidsIn);
    for (const signal of ["STOP", "KILL"]) await node.run("bash", ["-c", `kill -${signal} ${pids.join(" ")}`]);
    await node.kubectl("delete", "pod/sandy-0", "--grace-period=1");
    await node.until("a new pod", async () => (await release.pods()).length === 2);
    await release.settled();
  };
  const load = await underLoad(team, kill, { clientOf: (person) => clients.get(person), asyncRuns: false });
  t.diagnostic(`${load.rounds} rounds of calls, of which ${load.failures.length} failed, and the slowest took ${load.slowest} s`);

  const hit = [ada, team[2]];
  assert.deepEqual(load.failures.filter(({ subject }) => !hit.some((person) => person.subject === subject)), []);
  assert.equal((await ada.status(doomed)).outcome, "interrupted");
  assert.equal((await bo.status(spared)).state, "running");
  await bo.call("sandy_run_sandbox", { mode: "cancel", executionId: spared });
  for (const person of team) {
    // An interrupted call may have added its line without saying so.
    const found = await person.readLines();
    assert.deepEqual(found.filter((line) => person.lines.includes(line)), person.lines);
    person.lines = found;
  }
  assert.equal((await ada.call("sandy_run_sandbox", { cached: "seven" })).returnValue, "7");
  assert.deepEqual((await lives())["sandy-1"], before["sandy-1"]);
  assert.equal(await release.plugin("keys"), keys);
});

test("a rolling upgrade under load fails no call and loses no run", async (t) => {
  const before = await lives();
  await node.tagImage(`${IMAGE}:test`, `${IMAGE}:next`);
  const load = await underLoad(team, () => release.upgrade({ image: { ...release.values.image, tag: "next" } }));
  for (const [pod, [uid]] of Object.entries(await lives())) assert.notEqual(uid, before[pod][0]);
  await assertNothingLost(t, team, load);
  assert.match(await release.plugin("each", "audit", "verify"), /^sandy-0: .*^sandy-1: /ms);
});

let cy;
test("scaling up under load restarts no pod and moves no user, and the new pod takes new users", async (t) => {
  const before = await lives();
  const load = await underLoad(team, async () => {
    await release.upgrade({ replicas: 3 });
    await release.plugin("reload");
    cy = await signInAt("sandy-2");
  });
  await assertNothingLost(t, team, load);
  const { "sandy-2": _, ...old } = await lives();
  assert.deepEqual(old, before);

  await cy.addLine(await cy.connect(await originOf("sandy-1")));
  for (const person of [...team, cy]) assert.deepEqual(await person.readLines(await person.connect(await originOf("sandy-2"))), person.lines);
});

test("one command has followed every pod's audit records through all that, each once", async () => {
  const wanted = await release.records("--since", followedSince);
  const followed = () => follower.stdout.split("\n").slice(0, -1).map((line) => JSON.parse(line));
  for (const pod of ["sandy-0", "sandy-1", "sandy-2"]) {
    const hashesIn = (records) => records.filter((record) => record.pod === pod).map((record) => record.hash);
    const hashes = hashesIn(wanted);
    assert.ok(hashes.length > 0);
    await node.until(`the last record of ${pod}`, () => hashesIn(followed()).includes(hashes.at(-1)), 30);
    assert.deepEqual(hashesIn(followed()).slice(0, hashes.length), hashes);
  }
  await follower.stop();
});

test("one command revokes a user on every pod, even one that has never seen them", async () => {
  const client = await leaver.connect(await originOf("sandy-1"));
  await leaver.start("sleep 603", client);
  const said = await release.plugin("revoke", `oidc:${leaver.subject}`);
  const [, uid] = said.match(/^sandy-1: revoked: +oidc:\S+ \(uid (\d+)\)\nsandy-1: runs ended: +1$/m);
  assert.match(said, new RegExp(`^sandy-2: revoked: +uid ${uid}$`, "m"));
  await assert.rejects(call(client, "sandy_access"), /revoked/);
  for (const pod of ["sandy-0", "sandy-2"]) await assert.rejects(leaver.connect(await originOf(pod)), /revoked/);
  assert.match((await node.run("kubectl", ["sandy", "revoke", "oidc:nobody"])).stderr, /no pod that answers knows that user/);
  assert.equal((await release.plugin("revoke", "oidc-subject:nobody")).match(/: revoked:/g).length, 3);

  await release.plugin("each", "user", "restore", uid);
  await leaver.addLine(await leaver.connect(await originOf("sandy-2")));
});

test("scaling down needs the pod to be retired, and then its users get a new home", async (t) => {
  assert.match((await release.tryUpgrade({ replicas: 2 })).stderr, /would remove sandy-2 and strand its users\. Add 2 to retiredPods/);
  assert.match((await release.tryUpgrade({ retiredPods: [2] })).stderr, /sandy-2 is running and would stay/);
  const homes = (await release.records("--type", "remote_home")).filter(({ data }) => data.host.startsWith("sandy-2"));
  assert.deepEqual([...new Set(homes.map(({ user }) => user))], [`oidc:${cy.subject}`]);
  const { "sandy-2": _, ...before } = await lives();
  const load = await underLoad(team, async () => {
    await release.upgrade({ replicas: 2, retiredPods: [2] });
    await release.plugin("reload");
  });
  await assertNothingLost(t, team, load);
  assert.deepEqual(await lives(), before);

  // sandy-1 is left remembering the old home, for the next test.
  cy.client = await cy.connect(await originOf("sandy-0"));
  assert.deepEqual((await cy.call("sandy_files")).sessions, []);
  await cy.newSession();
  await cy.addLine();
  assert.equal((await node.get("persistentvolumeclaim/state-sandy-2")).status.phase, "Bound");
  assert.match((await release.tryUpgrade({ retiredPods: [] })).stderr, /retiredPods no longer covers sandy-2/);
});

test("a retired pod can come back, and its former users keep their new home", async () => {
  await release.upgrade({ replicas: 3 });
  await release.plugin("reload");
  for (const pod of ["sandy-0", "sandy-1", "sandy-2"]) assert.deepEqual(await cy.readLines(await cy.connect(await originOf(pod))), cy.lines);
  await (await signInAt("sandy-2")).addLine();
});

test("with a certificate, the pods serve each other over TLS, and take a renewed one without a restart", async () => {
  const addresses = await Promise.all(["sandy-0", "sandy-1"].map(async (name) => (await node.get(`service/${name}`)).spec.clusterIP));
  const issue = async () => {
    const { cert, key } = node.ca.server(NODE_ADDRESS, ...addresses);
    await node.apply({ apiVersion: "v1", kind: "Secret", type: "kubernetes.io/tls", metadata: { name: "front" }, stringData: { "tls.crt": cert, "tls.key": key } });
    return cert;
  };
  await issue();
  await release.upgrade({ tlsSecret: "front", replicas: 2, retiredPods: [2, 2] });
  for (const person of [ada, bo]) {
    for (const address of addresses) await person.addLine(await person.connect(`https://${address}:8080`));
  }

  const before = await lives();
  const renewed = await issue();
  await node.until("the renewed certificate", async () => {
    const socket = tls.connect(8080, addresses[0]);
    await once(socket, "secureConnect");
    const served = socket.getPeerX509Certificate().toString();
    socket.destroy();
    return served === renewed;
  });
  assert.deepEqual(await lives(), before);
});
