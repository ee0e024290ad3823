// Crashes at random points, a full disk, no descriptors and a half-built image.
import assert from "node:assert/strict";
import { appendFileSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { ALICE, Daemon, grant, startDaemon } from "../support/daemon.mjs";
import * as host from "../support/host.mjs";
import { copyImages } from "../support/images.mjs";
import { killAtRandom } from "../support/kills.mjs";
import { IMAGES } from "../support/paths.mjs";
import { listen, run, waitFor } from "../support/process.mjs";
import { skipSlow } from "../support/quick.mjs";
import { rpcAs, runRequest, runSnippet, runToEnd } from "../support/rpc.mjs";

const egressTo = (api) => `egress { host: "api.test" port: 80 connect_to: "127.0.0.1:${api.port}" }`;
const allowedIn = (records) => records.filter(({ type, data }) => type === "request" && data.decision === "allowed").length;

test("100 kills at random points lose nothing that was acknowledged, and leave nothing behind", { skip: skipSlow }, async (t) => {
  const seed = process.env.SANDY_SEED ?? "faults";
  t.diagnostic(`SANDY_SEED=${seed}`);
  const { approvals, replies } = await killAtRandom(t, 100, seed);
  assert.ok(replies > 0 && Object.values(approvals).every((count) => count > 0), JSON.stringify({ approvals, replies }));
});

test("on a full disk nothing runs or leaves unrecorded, and work goes on once there is room", async (t) => {
  const api = await startStandIn(t, (_, response) => response.end());
  const daemon = new Daemon({ policy: grant(ALICE, egressTo(api)) });
  t.after(() => daemon.destroy());
  const onSmallDisk = 'mount -t tmpfs -o size=4m,mode=700 small "$1" && ln -s "$2" "$1/images" && shift 2 && exec "$@"';
  await daemon.start(["unshare", "--mount", "sh", "-c", onSmallDisk, "sh", daemon.stateDir, IMAGES]);
  const inside = (name) => join(`/proc/${daemon.pid}/root`, daemon.stateDir, name);
  const alice = daemon.user();
  const session = await alice.session({ "main.ts": 'import { writeFileSync } from "node:fs"; writeFileSync("output/ran", "");' });
  const { running } = await host.startAndWait(alice, 'console.log("started"); while ((await fetch("http://api.test/")).ok); process.exit(9);');
  const quiet = await host.startAndWait(alice, host.UNTIL_GO);
  const fill = () => assert.throws(() => appendFileSync(inside("filler"), Buffer.alloc(5 << 20)), { code: "ENOSPC" });
  fill();
  await waitFor("sandyd to give up its spare file", () => daemon.log.includes("`spare` was deleted"));
  fill();
  assert.notEqual((await running.done).code, 0);
  alice.write(join(quiet.session.outputPath, "go"), "");
  const unrecorded = await quiet.running.done;
  assert.match(unrecorded.stderr, /the script succeeded, but that could not be recorded/);
  assert.equal(unrecorded.code, 1);

  const refused = await alice.runScript(session, "main.ts");
  assert.equal(refused.outcome, "failed");
  assert.match(refused.detail, /No space left|disk is full/);
  assert.deepEqual(readdirSync(session.outputPath), []);
  const records = readFileSync(inside("audit.jsonl"), "utf8").split("\n").slice(0, -1).map((line) => JSON.parse(line));
  assert.equal(api.requests.length, allowedIn(records));
  assert.match((await alice.ctl("doctor")).stdout, /nearly full/);

  rmSync(inside("filler"));
  assert.equal((await alice.runScript(session, "main.ts")).outcome, "ok");
  assert.equal((await alice.ctl("audit", "verify")).code, 0);
  assert.deepEqual((await alice.ctl("exec", "list", "--state", "running", "--state", "pending", "--json")).json, []);
});

test("wherever its descriptors run out, sandyd names the cause, lives on and leaks none", async (t) => {
  const daemon = await startDaemon(t, { policy: grant(ALICE, "limits { warm_mb: 0 }") });
  const alice = daemon.user();
  const session = await alice.session();
  const call = await rpcAs(t, alice);
  const settle = () => waitFor("the jails to go", () => host.jailCgroups(daemon).length === 0);
  assert.equal((await runSnippet(call, "")).outcome, "OK");
  await settle();
  const idle = host.descriptors(daemon);
  const allow = (count) => run("prlimit", ["--pid", `${daemon.pid}`, `--nofile=${count}:`]);

  let spare = 0;
  for (; ; spare++) {
    assert.ok(spare < 200);
    await allow(idle + spare);
    const result = await runToEnd(call, runRequest(session, "console.log(6 * 7)")).catch(({ details }) => ({ detail: details }));
    if (result.output === "42\n" && result.outcome === "OK") break;
    assert.match(result.detail, /Too many open files|descriptors/, `with ${spare} to spare`);
    await settle();
  }
  assert.ok(spare > 5);

  // These are all in use. With fewer, Linux would refuse to poll the descriptors that sandyd already has.
  await allow(6);
  const waiting = alice.ctl("session", "list");
  await waitFor("sandyd to pause", () => daemon.log.includes("pausing"));
  await allow(4096);
  assert.equal((await waiting).code, 0, daemon.log);
  assert.equal((await alice.ctl("audit", "verify")).code, 0);
  await waitFor("the descriptors to be given back", () => host.descriptors(daemon) <= idle);
});

test("a build that a crash cut short is cleared away, and the last image still serves", async (t) => {
  let asked = false;
  const registry = createServer(() => (asked = true));
  const env = { npm_config_registry: `http://127.0.0.1:${await listen(registry)}`, no_proxy: "127.0.0.1" };
  t.after(() => registry.close().closeAllConnections());
  const daemon = new Daemon({ policy: grant(ALICE, "manage_images: true"), images: null, env });
  t.after(() => daemon.destroy());
  const images = join(daemon.stateDir, "images");
  await copyImages(IMAGES, images);
  await daemon.start();
  const whole = readdirSync(images);

  const building = daemon.user().ctl("image", "create", "--force");
  await waitFor("npm to ask the registry", () => asked);
  await daemon.stop("SIGKILL");
  assert.notEqual((await building).code, 0);
  assert.notDeepEqual(readdirSync(images), whole);
  await waitFor("the builder to follow", () => host.processes(daemon).length === 0);
  await daemon.start();
  assert.deepEqual(readdirSync(images), whole);

  asked = false;
  const stopped = daemon.user().ctl("image", "create", "--force");
  await waitFor("npm to ask again", () => asked);
  await daemon.stop("SIGINT");
  assert.notEqual((await stopped).code, 0);
  assert.deepEqual(daemon.audit().slice(-2).map(({ type }) => type), ["image_create", "daemon_stop"]);
  await daemon.start();
  assert.equal((await daemon.user().run("")).outcome, "ok");
});
