// The boundary as bash and Python meet it, on every back end. Neither has anything like Node's permission model.
import assert from "node:assert/strict";
import { cpSync, lstatSync, mkdirSync, mkdtempSync, chmodSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { BACKENDS, startDaemonOn } from "../support/backends.mjs";
import { ALICE, BOB } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";
import { startMoto } from "../support/moto.mjs";
import { BUILD, REPO } from "../support/paths.mjs";
import { skipSlow } from "../support/quick.mjs";
import { skipDebianTools } from "../support/tools.mjs";
import { assertHas } from "../support/workbench.mjs";

const ANSWERS = Object.fromEntries(
  readFileSync(join(REPO, "tests/conformance/answers.txt"), "utf8")
    .trim()
    .split("\n")
    .map((line) => line.split(" "))
    .flatMap(([answer, ...names]) => names.map((probe) => [probe, answer]))
    .filter(([probe]) => process.arch === "x64" || !probe.startsWith("legacy_")),
);

// The conformance suite's probe, as a tool of the host's. That suite shows that each probe succeeds outside.
const prefix = mkdtempSync("/var/tmp/sandy-prefix-");
after(() => rmSync(prefix, { recursive: true }));
chmodSync(prefix, 0o755);
mkdirSync(join(prefix, "bin"));
cpSync(join(BUILD, "test-bin/probe"), join(prefix, "bin/probe"));

const PROBES = {
  "probes.sh": `cd /workspace
    for name in "$@"; do echo "$name $(printf %s "$name" | probe 3<&0)"; done`,
  "probes.py": `import os, sys
os.chdir("/workspace")
for name in sys.argv[1:]:
    names, sender = os.pipe()
    os.write(sender, name.encode())
    os.close(sender)
    os.dup2(names, 3)
    os.set_inheritable(3, True)
    print(name, end=" ", flush=True)
    os.waitpid(os.posix_spawnp("probe", ["probe"], os.environ), 0)
    os.close(3)`,
};

const moto = await startMoto({ after });
await moto.call("sns", "CreateTopic", { Name: "orders" });
const imds = await startImds({ after }, () => moto.credentials);
const api = await startStandIn({ after }, (_, response) => response.end("granted\n"));
const GRANTS = {
  [ALICE]: `limits { pids: 48 } aws { access: READ_ONLY endpoint_override: "${moto.url}" }
    egress { host: "api.test" port: 80 connect_to: "127.0.0.1:${api.port}" }`,
  [BOB]: "limits { memory_mb: 160 }",
};

async function probes(alice, script) {
  const session = await alice.session(PROBES);
  const { code, stdout, stderr } = await alice.startScript(session, script, "--", ...Object.keys(ANSWERS)).done;
  assert.equal(code, 0, stderr);
  assert.deepEqual(Object.fromEntries(stdout.trim().split("\n").map((line) => line.split(" "))), ANSWERS);
  for (const name of readdirSync(session.outputPath)) {
    const info = lstatSync(join(session.outputPath, name));
    assert.deepEqual([info.isFile() || info.isDirectory(), info.mode & 0o6000, info.uid], [true, 0, ALICE], name);
  }
}

async function files(alice) {
  const { name } = await alice.session();
  const command = `
    for path in /usr/x /usr/bin/env ${prefix}/x /sandy/bin/x /etc/x /x /tmp/x ~/x x; do echo -n 2>/dev/null >>$path && echo "wrote $path"; done
    for path in /root /var/lib /run /etc/shadow /etc/ssh /sys/fs ${alice.daemon.root} /proc/1 /usr/bin; do [ -e $path ] && echo "saw $path"; done
    for folder in /tmp ~ .; do cp /usr/bin/true $folder/mine; $folder/mine 2>/dev/null && echo "ran in $folder"; done
    grep -c 'NoNewPrivs:.1' /proc/self/status; grep ' /usr ' /proc/self/mounts | tail -1 | grep -c 'ro,nosuid'`;
  const { stdout, stderr } = await alice.ctl("sh", "--session", name, "-c", command);
  assert.equal(stdout, "wrote /tmp/x\nwrote /home/sandy/x\nwrote x\nsaw /usr/bin\n1\n1\n", stderr);
}

async function network(alice) {
  const command = `curl -sS http://api.test/
    for url in http://other.invalid/ http://127.0.0.1:${api.port}/ ${moto.url}; do curl -s $url; echo "$?"; done`;
  assertHas(await alice.ctl("sh", "-c", command), { stdout: "granted\n6\n7\n7\n" });
}

async function aws(alice) {
  const session = await alice.session({
    "main.py": `import boto3, botocore.exceptions, sandy
sns = boto3.client("sns")
print([topic["TopicArn"].split(":")[-1] for topic in sns.list_topics()["Topics"]])
try:
    sns.create_topic(Name="more")
except botocore.exceptions.ClientError as error:
    print("sns:CreateTopic" in str(error))
sandy.Evidence.append(summary="one topic")
print(boto3.Session().get_credentials().secret_key)`,
  });
  const { stdout, stderr } = await alice.startScript(session, "main.py", ...imds.flags).done;
  assert.match(stdout, /^\['orders'\]\nTrue\n\S{40}\n$/, stderr);
  assert.ok(!stdout.includes(moto.credentials.secretAccessKey));
  assert.equal(JSON.parse(readFileSync(join(session.outputPath, "evidence.jsonl"), "utf8")).summary, "one topic");
}

for (const backend of BACKENDS) {
  describe(backend.name, { skip: (backend.name !== "native" && skipSlow) || backend.skip, concurrency: 2 }, async () => {
    const endings = [];
    after(async () => {
      for (const ending of endings) await ending();
    });
    const scope = { after: (ending) => endings.unshift(ending) };
    const more = `warm { sandboxes: 0 } tools { prefixes: "${prefix}" }`;
    const daemon = await startDaemonOn(scope, backend, await backend.start(scope), GRANTS, more);
    const alice = daemon.user(ALICE);

    test("each confinement probe gets its answer from bash", () => probes(alice, "probes.sh"));
    test("each confinement probe gets its answer from Python", () => probes(alice, "probes.py"));
    test("the host's programs are read-only, and nothing else of the host's is there", () => files(alice));
    test("curl reaches a granted host, and no other", () => network(alice));
    test("boto3 is read-only, with no key inside", { skip: skipDebianTools }, () => aws(alice));
    test("a pipeline that loses a program to the limit on memory does not succeed", async () => {
      const { json } = await daemon.user(BOB).ctl("sh", "--json", "-c", "echo so far; tail /dev/zero | wc -l");
      assertHas(json, { outcome: "out_of_memory", exitCode: 137 });
      assert.match(json.output, /^so far\n/);
    });
  });
}
