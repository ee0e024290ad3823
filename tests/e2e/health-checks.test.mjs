// `check connect`, sandy_check and `doctor`, on clusters, Prometheus, Loki and the host's tools.
import assert from "node:assert/strict";
import { chmodSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { Desk, deadPort } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { skipKubernetes, startKubernetes } from "../support/kubernetes.mjs";
import { startLoki } from "../support/loki.mjs";
import { skipPrometheus, startPrometheus } from "../support/prometheus.mjs";
import { skipDebianTools } from "../support/tools.mjs";
import { Workbench } from "../support/workbench.mjs";

const daemon = await startDaemon({ after });
const reload = async (policy) => assert.equal((await daemon.reload(policy)).code, 0);

/** The exit code, and the findings whose check matches. */
async function doctor(desk, pattern, ...flags) {
  const { code, json } = await desk.ctl(["doctor", "--json", ...flags]);
  return { code, found: json.checks.filter(({ check }) => pattern.test(check)) };
}

describe("servers", { skip: skipKubernetes || skipPrometheus }, () => {
  const SERVERS = /^(kubernetes|prometheus|loki)$/;
  const block = (kind, url, port) => `${kind} { url: "${url}" connect_to: "127.0.0.1:${port}" }`;

  test("each gets a line, each failure a remedy, and a user with no AWS can pass", async (t) => {
    const [cluster, prometheus, loki] = await Promise.all([startKubernetes(t), startPrometheus(t, "a 1\n"), startLoki(t, [])]);
    const locked = await startStandIn(t, (_, response) => response.writeHead(401).end("no token"));
    const dead = await deadPort();
    const sound = [
      `kubernetes { server: "${cluster.url}" access: READ_ONLY namespaces: "shop" }`,
      block("prometheus", "http://metrics.test", prometheus.port),
      block("loki", "http://logs.test", loki.port),
    ].join(" ");
    const faulty = [
      `kubernetes { server: "https://127.0.0.1:${dead}" access: READ_ONLY }`,
      block("prometheus", "http://down.test", dead),
      block("prometheus", "http://prefix.test/wrong", prometheus.port),
      block("loki", "http://locked.test", locked.port),
    ].join(" ");
    await reload(grant(ALICE, `aws { access: READ_ONLY } ${sound} languages: TYPESCRIPT`) + grant(BOB, `${sound} ${faulty} languages: TYPESCRIPT`));
    const [alice, bob] = [ALICE, BOB].map((uid) => new Desk(daemon, uid));
    const contexts = { prod: {}, expired: { user: { token: "unknown" } }, gone: { server: `https://127.0.0.1:${dead}` } };
    for (const { user } of [alice, bob]) cluster.writeKubeconfig(user, contexts);

    const healthy = await doctor(alice, SERVERS);
    assert.deepEqual([healthy.code, ...healthy.found.map(({ check, result }) => `${check} ${result}`)], [0, "kubernetes ok", "prometheus ok", "loki ok"]);
    assert.deepEqual(readdirSync(alice.cwd), []);
    assert.ok(cluster.requests().some(({ uri }) => uri === "/api"));
    const { exitCode, output, warnings } = await (await Workbench.open(t, alice)).tool("sandy_check", { action: "connect" });
    assert.equal(exitCode, 0, output);
    assert.match(output, /^kubernetes prod: Kubernetes v1\..*\nprometheus http:\/\/metrics\.test: answers.*\nloki http:\/\/logs\.test: answers.*\nsandy: connect OK\n$/);
    assert.match(String(warnings), /AWS was not checked/);

    const flags = Object.keys(contexts).flatMap((name) => ["--kube-context", name]);
    const { code, found } = await doctor(bob, SERVERS, ...flags);
    const failures = found.filter(({ result }) => result === "failed").map(({ detail, fix }) => `${detail} ${fix}`);
    t.diagnostic(failures.join("\n"));
    assert.deepEqual([code, found.length, failures.length], [1, 8, 5]);
    for (const [index, expected] of [
      /^expired: HTTP 401.* log in again/,
      /^gone: .* can reach the cluster/,
      /^http:\/\/down\.test: .* Check that the server is up/,
      /^http:\/\/prefix\.test\/wrong: HTTP 404.* fixes the url/,
      /^http:\/\/locked\.test: HTTP 401: no token .*inject_header/,
    ].entries()) {
      assert.match(failures[index], expected);
    }
    const connect = await bob.ctl(["check", "connect", ...flags]);
    assert.deepEqual([connect.code, connect.stdout.match(/\n/g).length, connect.stderr.match(/connect failed: .*\n {2}fix: /g).length], [1, 3, 5]);
  });
});

describe("tools", () => {
  const TOOL_CHECKS = /^(tool|python) |^versions$/;
  const byCheck = ({ found }) => Object.fromEntries(found.map((finding) => [finding.check, finding]));

  test("the doctor gives their versions", { skip: skipDebianTools }, async (t) => {
    await reload(grant(ALICE));
    const found = byCheck(await doctor(new Desk(daemon), TOOL_CHECKS));
    t.diagnostic((await new Desk(daemon).ctl(["doctor"])).stdout);
    assert.match(found["tool aws"].detail, /^aws-cli\/\d+\..* at \/usr\/.*aws$/);
    for (const check of ["tool kubectl", "tool jq", "tool bash", "tool python3", "python boto3", "python kubernetes"]) {
      assert.deepEqual([found[check].result, /\d+\.\d+/.test(found[check].detail)], ["ok", true], check);
    }
  });

  test("they run only in a sandbox, and one that is broken or missing is no failure", async () => {
    const prefix = join(daemon.root, "tools");
    mkdirSync(join(prefix, "bin"), { recursive: true });
    const programs = { jq: 'echo "jq as $(id -u) in $HOME"', aws: "echo no libpython >&2; exit 3", python3: 'exec /usr/bin/python3 -S "$@"' };
    for (const [name, code] of Object.entries(programs)) {
      writeFileSync(join(prefix, "bin", name), `#!/bin/sh\n${code}\n`);
      chmodSync(join(prefix, "bin", name), 0o755);
    }
    await reload(`${grant(ALICE)} tools { prefixes: "${prefix}" }`);
    const desk = new Desk(daemon);
    const result = await doctor(desk, TOOL_CHECKS);
    const found = byCheck(result);
    assert.equal(result.code, 0);
    const [, uid] = found["tool jq"].detail.match(/^jq as (\d+) in \/home\/sandy at /);
    assert.ok(![0, ALICE].includes(Number(uid)), uid);
    assert.deepEqual([found["tool aws"].result, found["python boto3"].result], ["warning", "warning"]);
    assert.match(found["tool aws"].detail, /exits with 3 in a sandbox: no libpython/);
    assert.match(found["python boto3"].fix, /apt install python3-boto3/);
  });
});
