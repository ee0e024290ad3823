// How a gateway looks names up. Each resolver here is the test's own, on loopback.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { probe, startProbe, startStandIn } from "../support/aws.mjs";
import { ALICE, Daemon, grant } from "../support/daemon.mjs";
import { HTTP, assertReply } from "../support/egress.mjs";
import { waitFor } from "../support/process.mjs";
import { resolvingBy, startResolver } from "../support/resolver.mjs";

const site = await startStandIn({ after }, (request, response) => response.end("hello"));
const get = (label, init = "{}") => `get("http://${label}.wild.test:${site.port}/", ${init})`;

async function daemonAsking(t, resolver) {
  const daemon = new Daemon({ policy: grant(ALICE, `egress { host: "*.wild.test" port: ${site.port} private_cidrs: "127.0.0.1/32" }`) });
  t.after(() => daemon.destroy());
  const etc = resolvingBy(resolver, daemon.root);
  return { daemon: await daemon.start(etc.wrapper), etc };
}

// A name is itself a way to send data out.
test("the host's resolver hears of a name only once its request is allowed", async (t) => {
  const resolver = await startResolver(t);
  const { daemon } = await daemonAsking(t, resolver);
  await probe(
    daemon.user(),
    `${HTTP} await see("unlisted", fetch("http://unlisted.test/"));
     await see("looked up", (await import("node:dns/promises")).lookup("resolved.wild.test"));
     await see("refused", ${get("refused", '{ method: "PUT" }')});
     await see("allowed", ${get("allowed")});`,
  );
  assert.deepEqual([...new Set(resolver.heard)], ["allowed.wild.test"]);
});

test("a running script follows the host's DNS settings, whether they are edited or replaced", async (t) => {
  const knowing = (label) => startResolver(t, (name) => (name === `${label}.wild.test` ? "127.0.0.1" : undefined));
  const [home, office, lab] = await Promise.all(["home", "office", "lab"].map(knowing));
  const { daemon, etc } = await daemonAsking(t, home);
  const replacement = join(daemon.root, "other-resolv.conf");
  writeFileSync(replacement, lab.settings);
  const changes = {
    office: () => writeFileSync(etc.resolvConf, office.settings),
    lab: () => execFileSync("nsenter", ["--mount", `--target=${daemon.pid}`, "mount", "--bind", replacement, "/etc/resolv.conf"]),
    listed: () => appendFileSync(etc.hosts, "127.0.0.1 listed.wild.test\n"),
  };
  const steps = Object.keys(changes).map((label) => `await see("no ${label}", ${get(label)}); await meet("${label}"); await see("${label}", ${get(label)});`);
  const started = await startProbe(daemon.user(), HTTP + steps.join("\n"));
  for (const [label, change] of Object.entries(changes)) {
    await waitFor(label, () => started.running.stdout.includes(label));
    change();
    started.answer(label);
  }
  const seen = await started.seen();
  for (const label of Object.keys(changes)) {
    assertReply(seen[`no ${label}`], 502, /the DNS lookup failed/);
    assertReply(seen[label], 200, "hello");
  }
});

test("a slow lookup delays no other name, however many requests wait for it", async (t) => {
  const { promise: late, resolve: answer } = Promise.withResolvers();
  const resolver = await startResolver(t, (name) => (name.startsWith("slow") ? late : "127.0.0.1"));
  const { daemon } = await daemonAsking(t, resolver);
  const started = await startProbe(
    daemon.user(),
    `${HTTP} const slow = Promise.all(Array.from({ length: 40 }, () => ${get("slow")}));
     await meet("asked");
     await see("quick", ${get("quick")});
     console.log("overtaken");
     await see("slow", slow.then((replies) => replies.map(({ status }) => status)));`,
  );
  await waitFor("the slow lookup", () => resolver.heard.includes("slow.wild.test"));
  started.answer("asked");
  await waitFor("the quick request", () => started.running.stdout.includes("overtaken"));
  answer("127.0.0.1");
  const seen = await started.seen();
  assertReply(seen.quick, 200, "hello");
  assert.deepEqual(seen.slow.value, Array(40).fill(200));
});

test("names beyond the limit wait their turn", async (t) => {
  const { promise: late, resolve: answer } = Promise.withResolvers();
  const resolver = await startResolver(t, () => late);
  const { daemon } = await daemonAsking(t, resolver);
  const all = Array.from({ length: 40 }, (_, index) => get(`n${index}`));
  const started = await startProbe(daemon.user(), `${HTTP} await see("all", Promise.all([${all}]));`);
  await waitFor("every request to be allowed", () => daemon.audit().filter(({ type }) => type === "request").length === 40);
  await waitFor("16 lookups", () => new Set(resolver.heard).size === 16);
  answer("127.0.0.1");
  assert.deepEqual((await started.seen()).all.value.map(({ status }) => status), Array(40).fill(200));
});

test("an address in a range of no_proxy is dialled directly", async (t) => {
  // In a network of its own, where nothing can leave, the proxy is down and these addresses have no route.
  const rules = ["10.1.2.3", "10.2.2.3"].map((host) => `egress { host: "${host}" port: 80 }`).join(" ");
  const policy = (range) => `${grant(ALICE, rules)} network { proxy: "http://127.0.0.1:3128" no_proxy: "${range}" }`;
  const daemon = new Daemon({ policy: policy("10.1.0.0/16") });
  t.after(() => daemon.destroy());
  await daemon.start(["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]);
  const seen = await probe(daemon.user(), `${HTTP} await see("inside", get("http://10.1.2.3/")); await see("outside", get("http://10.2.2.3/"));`);
  assertReply(seen.inside, 502, /^(?!.*the proxy).*unreachable/i);
  assertReply(seen.outside, 502, /the proxy/);
  assert.match((await daemon.reload(policy("10.1.0.1/16"))).stdout, /no_proxy.*no bit set past its length/);
});
