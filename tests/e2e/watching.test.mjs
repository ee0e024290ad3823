// What an operator sees of a running daemon: sessions, metrics and the doctor.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { deadPort } from "../support/clients.mjs";
import { ALICE, BOB, Daemon, grant, keepSandboxesReady, startDaemon } from "../support/daemon.mjs";
import { startAndWait } from "../support/host.mjs";
import { startImds } from "../support/imds.mjs";
import { waitFor } from "../support/process.mjs";
import { skipPrometheus, startPrometheus } from "../support/prometheus.mjs";

keepSandboxesReady();

const READERS = 21502;
const policy = `${grant([ALICE, BOB], "aws { access: READ_ONLY }")} metrics { readers: "${READERS}" }`;
const daemon = await startDaemon({ after }, { policy });
const [root, alice, bob] = [0, ALICE, BOB].map((uid) => daemon.user(uid));
const reader = daemon.user(21003, [READERS]);

test("session list --all --watch follows a run, and outlasts a restart", async () => {
  const watching = root.start("sandyctl", ["session", "list", "--all", "--watch", "--json"]);
  const shows = (name, state) =>
    waitFor(`${name} to be ${state}`, () => JSON.parse(watching.stdout.split("\n").at(-2) ?? "[]").some((one) => one.name === name && one.state === state));
  const { session, running } = await startAndWait(alice);
  await shows(session.name, "running");
  await running.stop();
  await shows(session.name, "idle");
  await daemon.stop();
  await daemon.start();
  await shows((await bob.session()).name, "idle");
  assert.equal((await watching.stop("SIGINT")).code, 0);
  assert.equal((await bob.ctl("session", "list", "--all", "--watch")).code, 3);
});

test("metrics count what happened, name no user, and are for readers alone", { skip: skipPrometheus }, async (t) => {
  const exporter = reader.start("sandy-metrics", ["--listen", "127.0.0.1:0"]);
  t.after(() => exporter.stop());
  const [, port] = await waitFor("the exporter", () => exporter.stderr.match(/on port (\d+)/));
  const scrape = async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  await alice.run("");
  await alice.run('await fetch("https://example.invalid");');
  const { running } = await startAndWait(bob);
  const text = await scrape();
  await running.stop();
  for (const line of [
    "sandy_up 1",
    'sandy_runs{state="going"} 1',
    'sandy_runs_finished_total{outcome="ok"} 1',
    'sandy_runs_finished_total{outcome="script_error"} 1',
    'sandy_runs_finished_total{outcome="timeout"} 0',
    'sandy_requests_total{decision="refused"} 1',
    "sandy_run_duration_seconds_count 2",
  ]) {
    assert.ok(text.split("\n").includes(line), `${line} in ${text}`);
  }
  assert.doesNotMatch(text, /"2100\d"/);
  const prometheus = await startPrometheus(t, text);
  const { data } = await (await fetch(`${prometheus.url}/api/v1/query?query=sum(sandy_runs_finished_total)`)).json();
  assert.equal(data.result[0].value[1], "2");

  assert.equal((await alice.start("sandy-metrics", []).done).code, 3);
  assert.equal((await reader.ctl("session", "list")).code, 3);
  assert.equal((await root.start("sandy-metrics", ["--listen", "127.0.0.1:0"]).done).code, 2);
  await daemon.stop();
  assert.match(await scrape(), /^sandy_up 0$/m);
  await daemon.start();
});

/** The exit code, and the findings by their check. */
async function doctor(user, ...flags) {
  const { code, json } = await user.ctl("doctor", "--json", ...flags);
  return { code, ...Object.fromEntries(json.checks.map((found) => [found.check, found])) };
}

test("the doctor passes a sound host, and prints no secret", async (t) => {
  const imds = await startImds(t, () => ({ accessKeyId: "AKIADOCTOR", secretAccessKey: "canary-secret" }));
  const found = await doctor(alice, ...imds.flags);
  assert.equal(found.code, 0);
  for (const check of ["kernel", "cgroups", "socket", "grant", "native", "image", "aws"]) assert.equal(found[check].result, "ok", check);
  assert.doesNotMatch(JSON.stringify(found), /canary/);
});

test("the doctor names each fault, with its fix", async (t) => {
  const bare = new Daemon({ images: null });
  t.after(() => bare.destroy());
  const assertFails = (found, check, fix) => {
    assert.deepEqual([found.code, found[check].result], [1, "failed"]);
    assert.match(found[check].fix, fix);
  };
  assertFails(await doctor(bare.user()), "socket", /systemctl enable --now sandyd\.socket/);
  await bare.start();
  assertFails(await doctor(bare.user()), "image", /sandyctl image create/);
  assertFails(await doctor(daemon.user(21009)), "grant", /users: "21009"/);
  assertFails(await doctor(alice, "--profile", "absent"), "aws", /aws configure/);
  assertFails(await doctor(alice, "--imds-port", `${await deadPort()}`), "aws", /IMDS server/);
  assertFails(await doctor(alice, "--kube-context", "absent"), "kubernetes", /kubeconfig/);
});
