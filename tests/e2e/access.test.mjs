// `sandyctl access` and sandy_access.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { Desk } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { fixtureEntry, writeConfig } from "../support/servers.mjs";
import { Workbench, assertHas } from "../support/workbench.mjs";

const RULES = `
  aws { access: READ_ONLY deny_actions: "s3:GetObject" }
  kubernetes { server: "https://*.k8s.test" access: READ_ONLY namespaces: "shop" }
  egress { host: "wiki.test" port: 443 }
  prometheus { url: "http://prometheus.test:9090" }
  loki { url: "http://loki.test:3100" }`;
const OWN_KEYS = 'aws { access: FULL credentials { name: "shared" region: "eu-north-1" command: "/bin/false" } } languages: TYPESCRIPT';
const daemon = await startDaemon({ after }, { policy: grant(ALICE, RULES) + grant(BOB, OWN_KEYS) });
const SECRET = randomBytes(16).toString("hex");

/** A user with only these files in their home. */
function deskWith(files, uid = ALICE) {
  const desk = new Desk(daemon, uid);
  for (const folder of [".aws", ".kube"]) rmSync(join(desk.user.home, folder), { recursive: true, force: true });
  for (const [path, text] of Object.entries(files)) desk.write(join(desk.user.home, path), text);
  return desk;
}

/** `servers` is by context. The first is the current one. */
function kubeconfig(servers, user = { token: SECRET }) {
  const names = Object.keys(servers);
  return JSON.stringify({
    "current-context": names[0],
    clusters: names.map((name) => ({ name, cluster: { server: servers[name] } })),
    users: [{ name: "me", user }],
    contexts: names.map((name) => ({ name, context: { cluster: name, user: "me", namespace: "shop" } })),
  });
}

test("it lists what the user has and the grant allows, shows no secret, and starts nothing", async (t) => {
  const plugin = { exec: { apiVersion: "client.authentication.k8s.io/v1", command: "touch", args: ["helper-ran", SECRET] } };
  const desk = deskWith({
    ".aws/config": "[profile prod]\nregion = eu-west-1\ncredential_process = touch helper-ran\n",
    ".aws/credentials": `[dev]\naws_access_key_id = ${SECRET}\naws_secret_access_key = ${SECRET}\n`,
    ".kube/config": kubeconfig({ prod: "https://prod.k8s.test", home: `https://home.test/?token=${SECRET}`, web: `https://me:${SECRET}@a.test` }, plugin),
  });
  writeConfig(desk, [fixtureEntry(daemon, { name: "tides" })]);
  assert.match((await desk.json(["access"])).aws.default.problem, /name a profile/);
  desk.user.env.AWS_PROFILE = "prod";
  const access = await desk.json(["access"]);
  assertHas(access, {
    aws: { access: "read-only", denied: ["s3:GetObject"], default: { name: "prod", region: "eu-west-1", source: "AWS_PROFILE" } },
    profiles: [{ name: "dev" }, { name: "prod", region: "eu-west-1" }],
    contexts: [
      { name: "prod", current: true, server: "https://prod.k8s.test", namespace: "shop", granted: true },
      { name: "home", server: "https://home.test/", namespace: "shop", granted: false },
      { name: "web", granted: false, problem: "the cluster's server has a user name in it; remove that" },
    ],
    clusters: [{ server: "https://*.k8s.test", access: "read-only", namespaces: ["shop"] }],
    hosts: [{ host: "wiki.test", port: 443, methods: ["GET", "HEAD"] }],
    prometheus: ["http://prometheus.test:9090"],
    loki: ["http://loki.test:3100"],
    mcpServers: ["tides"],
    languages: ["typescript", "python", "shell"],
    problems: undefined,
  });
  const onHost = (name) => ["/usr/local/bin", "/usr/bin"].some((folder) => existsSync(join(folder, name)));
  for (const name of ["aws", "kubectl", "jq", "bash"]) {
    if (onHost(name)) assert.ok(access.tools.includes(name), name);
    else assert.match(access.missingTools[name], /apt install/);
  }

  const { text } = await (await Workbench.open(t, desk)).tool("sandy_access", {});
  assert.deepEqual(JSON.parse(text), access);
  const { stdout } = await desk.ctl(["access"]);
  t.diagnostic(stdout);
  assert.match(stdout, /^aws: +read-only$[^]*^prod +eu-west-1$[^]*^prod +yes +https:\/\/prod\.k8s\.test +shop +yes/m);
  assert.ok(!(text + stdout).includes(SECRET));
  assert.ok(!existsSync(desk.path("helper-ran")));
  assert.deepEqual(await desk.json(["exec", "list"]), []);
});

test("the grant's own credentials are the default, and a variable sets the region of the user's", async () => {
  const desk = deskWith({ ".aws/config": "[profile mine]\nregion = eu-west-1\n" }, BOB);
  Object.assign(desk.user.env, { AWS_PROFILE: "mine", AWS_REGION: "ap-south-1" });
  const shared = { name: "shared", region: "eu-north-1", source: "grant" };
  assertHas(await desk.json(["access"]), {
    aws: { access: "full", default: shared },
    profiles: [shared, { name: "mine", region: "ap-south-1" }],
    languages: ["typescript"],
    tools: undefined,
    problems: undefined,
  });
});

test("a faulty file is named, and the rest is still listed", async () => {
  const desk = deskWith({ ".aws/config": `[profile a]\n${SECRET}\n`, ".kube/config": `users: [{ token: "${SECRET}` });
  desk.write("sandy.json", "{");
  const { problems, hosts } = await desk.json(["access"]);
  assert.equal(hosts.length, 1);
  assert.match(problems.join("\n"), /^.*\.aws\/config: line 2: .*\n.*\.kube\/config: .*\n.*sandy\.json.*$/);
  const { code, stdout } = await desk.ctl(["access"]);
  assert.deepEqual([code, stdout.match(/^problem:/gm).length, stdout.includes(SECRET)], [0, 3, false]);
  assert.equal((await daemon.user(21009).ctl("access")).code, 3);
});

test("300 profiles and contexts give a short answer, in which a filter finds any", async (t) => {
  const names = Array.from({ length: 300 }, (_, index) => `team-${String(index).padStart(3, "0")}-ReadOnly`);
  const desk = deskWith({
    ".aws/config": names.map((name) => `[profile ${name}]\nregion = eu-west-1\n`).join(""),
    ".kube/config": kubeconfig(Object.fromEntries(names.map((name, index) => [name, `https://c${index}.${index === 299 ? "k8s" : "other"}.test`]))),
  });
  const bench = await Workbench.open(t, desk);
  const { text, profiles, contexts, omitted } = await bench.tool("sandy_access", {});
  assert.ok(text.length < 6000, `${text.length} characters`);
  assert.deepEqual([profiles.length + omitted.profiles, contexts.length + omitted.contexts], [300, 300]);
  assert.deepEqual(contexts.slice(0, 2).map(({ name }) => name), [names[0], names[299]], "the current one, and then those granted");
  assertHas(await bench.tool("sandy_access", { filter: "250-read" }), { profiles: [{ name: names[250], region: "eu-west-1" }], omitted: undefined });
  assert.match((await desk.ctl(["access"])).stdout, /^and \d+ more: give a FILTER, or --all$/m);
  assert.equal((await desk.json(["access", "--all"])).profiles.length, 300);
});
