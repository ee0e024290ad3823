// `sandyctl run` and `sandyctl check`: streams, exit codes, signals and credentials.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, describe, test } from "node:test";

import { Desk, ENDLESS, deadPort } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";
import { startMoto } from "../support/moto.mjs";
import { listen, waitFor } from "../support/process.mjs";

const moto = await startMoto({ after });
const imds = await startImds({ after }, () => moto.credentials);
const policy = grant(ALICE, `aws { access: READ_ONLY endpoint_override: "${moto.url}" }`);
const daemon = await startDaemon({ after }, { policy });

// The arguments that run `source` in a new session.
function script(desk, source) {
  desk.write("main.ts", source);
  return ["run", "--script", "main.ts"];
}

const sessionOf = (stderr) => /^sandy: session: (\S+)$/m.exec(stderr)[1];

test("a loose script runs in a new session, with its imports and arguments", async () => {
  const desk = new Desk(daemon);
  desk.write("tools/lib/word.ts", `export const word: string = "hello";`);
  desk.write("tools/unrelated.ts", "not even TypeScript");
  desk.write("tools/main.ts", `
    import { writeFileSync } from "node:fs";
    import { progress } from "../sandy.js";
    import { word } from "./lib/word.js";
    progress("working");
    console.log(JSON.stringify(process.argv.slice(2)));
    console.error("aside");
    writeFileSync(process.env.SANDY_OUTPUT + "/word.txt", word);
    process.exitCode = 42;`);
  const args = ["--json", "", "[a,b]", "--", "é"];
  const { code, stdout, stderr } = await desk.ctl(["run", "--script", "tools/main.ts", "--", ...args]);
  assert.deepEqual([code, stdout], [42, `${JSON.stringify(args)}\n`], stderr);
  assert.match(stderr, /^\[--> working$/m);
  assert.match(stderr, /^aside$/m);

  const folder = join(desk.cwd, ".sandy", sessionOf(stderr));
  assert.ok(stderr.includes(`sandy: output: ${folder}/output\n`));
  assert.equal(readFileSync(join(folder, "output/word.txt"), "utf8"), "hello");
  assert.deepEqual(readdirSync(join(folder, "scripts")), ["lib", "main.ts"]);
});

test("a pipe gets the script's bytes, and a terminal gets no escapes", async () => {
  const desk = new Desk(daemon);
  const args = script(desk, String.raw`process.stdout.write(Buffer.from("a\x1b]0;title\x07b\xff\x00 \n\n[-", "latin1"));`);
  const piped = desk.startCtl(args);
  piped.child.stdout.setEncoding("latin1");
  assert.equal((await piped.done).stdout, "a\x1b]0;title\x07b\xff\x00 \n\n[-");

  const command = [join(daemon.root, "bin/sandyctl"), ...args].join(" ");
  const terminal = desk.user.start("script", ["--quiet", "--command", command, "/dev/null"], { cwd: desk.cwd });
  assert.match((await terminal.done).stdout, /\nab\ufffd \r\n\r\n\[-\r\n$/);
});

test("each way of ending has its exit code and outcome", async () => {
  const desk = new Desk(daemon);
  const cases = [
    ["", ["--backend", "native", "--imds-port", "0"], 0, "ok", /^$/],
    ["throw new Error('boom');", [], 1, "script_error", /^\[err\] .*boom/m],
    ["const n: number = 'x';", [], 1, "type_error", /main\.ts.*TS2322/],
    ["", ["--region", "nowhere"], 2, "bad_request", /invalid region/],
    ["", ["--timeout", "-1"], 2, "bad_request", /--timeout/],
    ["", ["--imds-port", "65536"], 2, "bad_request", /--imds-port/],
    ["", ["--backend", "chroot"], 2, "bad_request", /chroot/],
    ["x".repeat(1024 * 1024 + 1), [], 2, "bad_request", /limit of 1048576 bytes/],
    ["", ["--backend", "microvm"], 3, "refused", /microvm/i],
    ["", ["--socket", join(desk.cwd, "absent.sock")], 4, "no_boundary", /absent\.sock/],
    [ENDLESS, ["--timeout", "2.5"], 124, "timeout", /^so far\n[^]*^\[sandy\] timeout/m],
  ];
  for (const [source, flags, exitCode, outcome, output] of cases) {
    const { code, stdout } = await desk.ctl([...script(desk, source), ...flags, "--json"]);
    const result = JSON.parse(stdout);
    assert.deepEqual([code, result.exitCode, result.outcome], [exitCode, exitCode, outcome], stdout);
    assert.match(result.output, output);
  }
  // A .gitignore, and a session for each of the four that sandyd accepted.
  assert.equal(readdirSync(join(desk.cwd, ".sandy")).length, 5);
});

test("refused requests are listed", async () => {
  const desk = new Desk(daemon);
  const args = script(desk, `
    import { DeleteQueueCommand, SQSClient } from "@aws-sdk/client-sqs";
    const command = new DeleteQueueCommand({ QueueUrl: "https://sqs.us-west-2.amazonaws.com/123456789012/q" });
    for (const _ of [1, 2]) await new SQSClient().send(command).catch(() => {});`);
  args.push("--imds-port", String(imds.port));
  assert.match((await desk.ctl(args)).stderr, /^\[sandy\] refused sqs:DeleteQueue \(2 times\): (?!Sandy refused)\S/m);
  const { refused } = await desk.json(args);
  assert.deepEqual(refused.map(({ action, count }) => [action, count]), [["sqs:DeleteQueue", 2]]);
});

describe("an interrupted run", () => {
  test("prints its output and the reason after SIGINT", async () => {
    const desk = new Desk(daemon);
    const run = desk.startCtl(script(desk, ENDLESS));
    await waitFor("the script to start", () => run.stderr.includes("[--> started"));
    run.child.kill("SIGINT");
    const { code, stdout, stderr } = await run.done;
    assert.deepEqual([code, stdout], [137, "so far\n"]);
    assert.match(stderr, /^\[sandy\] cancelled/m);
  });

  test("prints its result as JSON after SIGTERM", async () => {
    const desk = new Desk(daemon);
    const run = desk.startCtl([...script(desk, ENDLESS), "--json"]);
    await waitFor("the run to be accepted", () => run.stderr.includes("sandy: output: "));
    await waitFor("the script to start", () => readdirSync(/^sandy: output: (.*)$/m.exec(run.stderr)[1]).includes("started"));
    run.child.kill("SIGTERM");
    const { code, stdout } = await run.done;
    assert.deepEqual([code, JSON.parse(stdout).outcome], [137, "cancelled"]);
    assert.match(JSON.parse(stdout).output, /^so far\n/);
  });

  test("is not left behind when stdout closes", async () => {
    const desk = new Desk(daemon);
    const run = desk.startCtl(script(desk, ENDLESS));
    await waitFor("the script to start", () => run.stderr.includes("[--> started"));
    run.child.stdout.destroy();
    const { code, stderr } = await run.done;
    assert.equal(code, 137);
    assert.equal((await desk.lastRun(sessionOf(stderr))).outcome, "cancelled");
  });

  test("keeps its output when sandyd dies", async () => {
    const desk = new Desk(daemon);
    const run = desk.startCtl(script(desk, ENDLESS));
    await waitFor("the script to start", () => run.stderr.includes("[--> started"));
    await daemon.stop("SIGKILL");
    const { code, stdout, stderr } = await run.done;
    await daemon.start();
    assert.deepEqual([code, stdout], [137, "so far\n"]);
    assert.match(stderr, /^\[sandy\] interrupted: lost the connection/m);
  });
});

// An IMDS server whose last answer is up to `credentials(response)`.
async function serveImds(t, credentials) {
  const server = createServer((request, response) => {
    if (request.method === "PUT") response.end("token");
    else if (request.headers["x-aws-ec2-metadata-token"] !== "token") response.writeHead(401).end();
    else if (request.url.endsWith("/")) response.end("role\n");
    else credentials(response);
  });
  t.after(() => server.close().closeAllConnections());
  return String(await listen(server));
}

const lasting = (ms) =>
  JSON.stringify({ AccessKeyId: "ASIATEST", SecretAccessKey: "hush", Token: "t", Expiration: new Date(Date.now() + ms) });

describe("credentials", () => {
  test("a dead or broken IMDS server is named, and nothing starts", async (t) => {
    const desk = new Desk(daemon);
    const expiredLogin = JSON.stringify({ Error: { Code: "InternalError", Message: "run aws sso login" } });
    const cases = [
      [String(await deadPort()), /nothing is listening/],
      [await serveImds(t, () => {}), /did not answer in time/],
      [await serveImds(t, (response) => response.writeHead(500).end(expiredLogin)), /HTTP 500 "run aws sso login"/],
      [await serveImds(t, (response) => response.writeHead(302, { location: "/" }).end()), /HTTP 302/],
      [await serveImds(t, (response) => response.end("hush".repeat(100_000))), /too large/],
      [await serveImds(t, (response) => response.end(lasting(-1000))), /expired at/],
    ];
    for (const [port, cause] of cases) {
      const { code, stderr } = await desk.ctl([...script(desk, ""), "--imds-port", port]);
      assert.equal(code, 1);
      assert.match(stderr, cause);
      assert.ok(stderr.includes(`127.0.0.1:${port}`) && !stderr.includes("hush"));
    }
    assert.deepEqual(readdirSync(desk.cwd), ["main.ts"]);
  });

  test("a proxy in the environment is not used", async () => {
    const desk = new Desk(daemon);
    const proxy = `http://127.0.0.1:${await deadPort()}`;
    const env = { http_proxy: proxy, ALL_PROXY: proxy, grpc_proxy: proxy };
    const { code, stdout, stderr } = await desk.ctl(["check", "connect", "--imds-port", String(imds.port)], { env });
    assert.equal(code, 0, stderr);
    assert.match(stdout, /^sandy: connect OK$/m);
  });

  test("they are renewed again and again, past a failure, and a lapse is reported", async (t) => {
    const desk = new Desk(daemon);
    let reads = 0;
    let downSince = Infinity;
    let lapsed = false;
    const port = await serveImds(t, (response) => {
      lapsed = Date.now() > downSince + 2000;
      if (++reads === 2 || downSince !== Infinity) response.writeHead(503).end();
      else response.end(lasting(2000));
    });
    const run = desk.startCtl([...script(desk, ENDLESS), "--imds-port", port]);
    await waitFor("the script to start", () => run.stderr.includes("[--> started"));
    const records = () => desk.json(["audit", "list", "--session", sessionOf(run.stderr)]);
    await waitFor("three renewals", async () => (await records()).filter(({ type }) => type === "credentials_renew").length >= 3);

    downSince = Date.now();
    await waitFor("a read after the expiry", () => lapsed);
    run.child.kill("SIGINT");
    assert.match((await run.done).stderr, /warning: the AWS credentials expired during the run: .*HTTP 503/);
  });
});

test("check reports on the daemon, and check baseline on the sandbox", async () => {
  const desk = new Desk(daemon);
  assert.match((await desk.ctl(["check"])).stdout, /^image: +ready$[^]*^native +yes +yes[^]*^RESULT: OK$/m);
  const status = await desk.json(["check"]);
  assert.deepEqual([status.ok, status.uid, status.image.state], [true, desk.uid, "ready"]);

  const { code, stdout, stderr } = await desk.ctl(["check", "baseline"]);
  assert.deepEqual([code, stdout], [0, "sandy: baseline OK\n"], stderr);
  assert.deepEqual(readdirSync(join(desk.cwd, ".sandy")), [".gitignore"]);
  const unconnected = await desk.ctl(["check", "connect"]);
  assert.equal(unconnected.code, 1);
  assert.match(unconnected.stderr, /connect failed: .*credentials/);
});
