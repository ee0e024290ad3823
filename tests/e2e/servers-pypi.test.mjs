// Servers from PyPI: how they are installed, and what they run in.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, mkdtempSync, rmSync } from "node:fs";
import { after, describe, test } from "node:test";

import { BACKENDS } from "../support/backends.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { startMoto } from "../support/moto.mjs";
import { PYTHON_TOOLS, repack, serverWheel, skipPip, startIndex, wheel } from "../support/pypi.mjs";
import { skipSlow } from "../support/quick.mjs";
import { configOf, folderAt, hostingAs } from "../support/servers.mjs";
import { skipTools, TOOLS, TOOLS_POLICY } from "../support/tools.mjs";
import { assertHas } from "../support/workbench.mjs";

const MCP = 'mcp { packages: "pypi:T.*" aws_readers: "pypi:t.aws" tools: "*" read_only_paths: "/var/tmp" }';
const serverOf = (spec, more) => ({ name: "packaged", package: { spec: `pypi:${spec}`, ...more }, allowedTools: PYTHON_TOOLS, timeoutMs: 120_000 });
const evaluate = (code) => ["evaluate", { code }];
const run = (...command) => ["run", { command }];

/** A daemon with an index of its own. `ask` gives each call's text, or else why it failed. */
async function startHost(policy, options) {
  const index = await startIndex({ after }, options);
  const daemon = await startDaemon({ after }, { policy, env: index.env });
  const { gather } = await hostingAs({ after }, daemon.user());
  const ask = async (config, ...calls) => (await gather(config, ...calls)).map(({ text, detail }) => text ?? detail);
  const start = async (spec, more, changes) => (await ask(configOf(serverOf(spec, more), changes), evaluate("'up'")))[0];
  return { index, daemon, ask, start };
}

describe("a package", { skip: skipPip }, async () => {
  const { index, daemon, ask, start } = await startHost(grant(ALICE, MCP));
  // Python runs this line whenever it starts with the package on its path.
  const trap = { "trap.pth": "import os; os.path.isdir('/build') and os._exit(9)\n" };
  const scripts = { "t.good": "python_server:main", "t-prefix": "python_server:show_prefix" };
  const { integrity } = index.publish(serverWheel("t.good", { scripts, files: trap, extras: ["more"], requires: ["t-lib>=1", 'absent; extra == "other"', 't-extra; extra == "more"'] }));
  index.publish(wheel("t-lib", { files: { "t_lib.py": "NAME = 'lib'" }, scripts: { "lib-server": "python_server:main" } }));
  index.publish(wheel("t-extra", { files: { "t_extra.py": "NAME = 'extra'" } }));
  const good = serverOf("t-good[more]@1.0", { integrity });

  test("is installed once however it is spelled, runs no code then, and starts offline afterwards", async () => {
    assert.match(await start("t-good[more]@1.0", {}, { offline: true }), /not installed yet, and the network is off/);
    assert.deepEqual(await Promise.all([start("T.Good[More]@1.00"), start("t_good[more]@v1.0")]), ["up", "up"]);
    assert.deepEqual(await ask(configOf(good, { offline: true }), evaluate("load('t_lib').NAME + load('t_extra').NAME")), ["libextra"]);
    const installs = daemon.audit().filter(({ type }) => type === "package_install");
    assert.deepEqual(installs.map(({ data }) => data.outcome), ["started", "ok"]);
    assertHas(installs[1].data, { package: "pypi:t-good[more]@1.0", integrity, python: "/usr/bin/python3" });
    assert.equal(await start("t-good[more]@1.0.0.0", {}, { offline: true }), "up");
    assert.match(await start("t-good[invented]@1.0"), /t-good has no extra named invented/);
    assert.match(await start("t-good[more]@1.0", { integrity: "sha256:other" }), /the config demands "sha256:other"/);
    assert.match(await start("other@1.0"), /mcp \{ packages: "pypi:other@1\.0" \}/);
  });

  test("runs from sealed bytecode, apart from the host's packages, and can start its own programs", async () => {
    const [patched, compiled, path, ...children] = await ask(
      configOf(good),
      evaluate("open(load('t_lib').__file__, 'w')"),
      evaluate("os.path.exists(load('t_lib').__cached__)"),
      evaluate("[one for one in sys.path if not one.startswith('/sandy/server/') and ('-packages' in one or not one.startswith('/usr/lib/'))]"),
      run("t-prefix"),
      run("PYTHON", "-m", "python_server"),
      run("sh", "-c", "echo 'print(1)' >python_server.py && python3 -m python_server"),
    );
    assert.match(patched, /Read-only file system/);
    assert.deepEqual([compiled, path, ...children], ["True", "[]", "/sandy/server", "/sandy/server", "/sandy/server"]);
  });

  test("runs only a program of its own, and no variable puts other code in its place", async () => {
    for (const bin of ["python", "lib-server", "../../../usr/bin/python3"]) {
      assert.match(await start("t-good[more]@1.0", { bin }), /choose one of the programs of t-good \(t-prefix, t\.good\)/);
    }
    const withVariable = (name) => ask(configOf({ ...good, env: [{ name, value: "1" }] }), evaluate(`os.environ['${name}']`));
    for (const name of ["PYTHONPATH", "PYTHONHOME", "PYTHONSTARTUP", "PYTHONWARNINGS", "BASH_ENV", "PATH", "LD_PRELOAD"]) {
      await assert.rejects(withVariable(name), /can load other code/);
    }
    assert.deepEqual(await withVariable("PYTHONUNBUFFERED"), ["1"]);
  });

  test("is installed again for another Python, whose folder no user's folder can replace", { skip: skipSlow || skipTools }, async () => {
    const version = async () => (await ask(configOf(good), evaluate("sys.base_prefix")))[0];
    await daemon.reload(grant(ALICE, MCP) + TOOLS_POLICY);
    assert.equal(await version(), TOOLS);
    const covering = { ...good, folders: [folderAt(daemon.user().home, `${TOOLS}/lib`)] };
    assert.match((await ask(configOf(covering), evaluate("1")))[0], /overlaps \/opt\/sandy-test-tools, which holds the host's tools/);
    await daemon.reload(grant(ALICE, MCP));
    assert.equal(await version(), "/usr");
    const installs = daemon.audit().filter(({ type, data }) => type === "package_install" && data.outcome === "ok");
    assert.deepEqual(installs.map(({ data }) => data.python), ["/usr/bin/python3", `${TOOLS}/bin/python3`]);
  });

  test("needs a Python that has pip", async (t) => {
    // Not in /var/tmp, since a prefix must be where only root can change it.
    const prefix = mkdtempSync("/opt/sandy-test-python-");
    t.after(() => rmSync(prefix, { recursive: true }));
    execFileSync("/usr/bin/python3", ["-m", "venv", "--without-pip", prefix]);
    chmodSync(prefix, 0o755);
    await daemon.reload(`${grant(ALICE, MCP)} tools { prefixes: "${prefix}" }`);
    assert.match(await start("t-lib@1.0"), /bin\/python3 has no pip; an operator can install it/);
  });
});

// Sandy's limits on pip depend on its internals, so they are tried with an old pip and with the current one.
for (const [pip, tools, json, skip] of [["Debian's", "", false, skipPip], ["the current", TOOLS_POLICY, true, skipSlow || skipTools]]) {
  describe(`with ${pip} pip`, { skip, concurrency: 2 }, async () => {
    const { index, start } = await startHost(grant(ALICE, MCP) + tools, { json });
    const elsewhere = await startIndex({ after });
    const source = (name) => ({ name, filename: `${name}-1.0.tar.gz`, bytes: Buffer.from("never read") });
    const needs = (name, requirement) => index.publish(serverWheel(name, { requires: [requirement] }));

    needs("t-by-url", `outside @ ${elsewhere.publish(source("outside")).url}`);
    needs("t-by-wheel", `outside @ ${elsewhere.publish(wheel("outside")).url}#sha256=${"0".repeat(64)}`);
    needs("t-by-git", `outside @ git+${elsewhere.url}/outside.git`);
    needs("t-by-path", "outside @ file:///usr/lib");
    needs("t-tampered", "tampered");
    index.publish(wheel("tampered"), { hashes: { sha256: "0".repeat(64) } });
    needs("t-unhashed", "unhashed");
    index.publish(wheel("unhashed"), { hashes: {} });
    needs("t-needs-source", "source>=1");
    index.publish(source("source"));
    index.publish(serverWheel("t-new"), { "requires-python": ">=3.99" });
    index.publish(serverWheel("t-windows", { tag: "py3-none-win_amd64" }));
    index.publish(serverWheel("t-local", { version: "1.0+other" }));
    index.publish(wheel("t-library"));

    const NOT_LISTED = /the dependency outside comes from \S+, and is not a wheel of the index/;
    for (const [spec, cause, slow] of [
      ["t-by-url@1.0", NOT_LISTED],
      ["t-tampered@1.0", /tampered-1\.0-py3-none-any\.whl does not match the hash that the index lists/],
      ["t-unhashed@1.0", /the index lists no SHA-256 hash for unhashed-1\.0/],
      ["t-needs-source@1.0", /the index has only a source archive of source>=1/],
      ["t-by-wheel@1.0", NOT_LISTED, skipSlow],
      ["t-by-git@1.0", NOT_LISTED, skipSlow],
      ["t-by-path@1.0", NOT_LISTED, skipSlow],
      ["t-absent@1.0", /^cannot install pypi:t-absent@1\.0: .*the index has no package named t-absent/s, skipSlow],
      ["t-new@2.0", /the index has no version that matches t-new==2\.0; its newest are 1\.0/, skipSlow],
      ["t-new@1.0", /t-new==1\.0 needs Python >=3\.99, and \S+ is Python 3\.\d+.*tools\.prefixes/, skipSlow],
      ["t-windows@1.0", /no wheel of t-windows==1\.0 fits this host/, skipSlow],
      ["t-local@1.0", /the index gave t_local-1\.0\+other\S+ in place of t-local==1\.0/, skipSlow],
      ["t-library@1.0", /t-library has no program to run/, skipSlow],
    ]) {
      test(`${spec} does not start, and the gap says why`, { skip: slow }, async () => {
        assert.match(await start(spec), cause);
        assert.deepEqual([...elsewhere.requests, ...index.requests.filter((path) => path.endsWith(".tar.gz"))], []);
      });
    }
  });
}

for (const backend of BACKENDS) {
  describe(`on ${backend.name}`, { skip: skipSlow || skipTools || backend.skip }, async () => {
    const { policy } = await backend.start({ after });
    const { index, ask } = await startHost(grant(ALICE, MCP, backend.name.toUpperCase()) + policy + TOOLS_POLICY);

    test("a server loads a compiled dependency, and starts its own interpreter", async () => {
      for (const one of [...repack(TOOLS, ["multidict"]), serverWheel("t-compiled", { requires: ["multidict"] })]) index.publish(one);
      const [library, prefix] = await ask(configOf(serverOf("t-compiled@1.0")), evaluate("load('multidict')._multidict.__file__"), run("PYTHON", "-m", "python_server"));
      assert.match(library, /^\/sandy\/server\/.*\.so$/);
      assert.equal(prefix, "/sandy/server");
    });
  });
}

describe("a server with boto3", { skip: skipSlow || skipTools }, async () => {
  const moto = await startMoto({ after });
  const { index, daemon, ask } = await startHost(grant(ALICE, `${MCP} aws { access: FULL endpoint_override: "${moto.url}" }`) + TOOLS_POLICY);

  test("reads AWS through placeholders, and cannot write", async () => {
    const libraries = repack(TOOLS, ["boto3", "botocore", "jmespath", "python-dateutil", "s3transfer", "six", "urllib3"]);
    for (const one of [...libraries, serverWheel("t.aws", { requires: ["boto3"] })]) index.publish(one);
    await moto.call("s3", "CreateBucket", { Bucket: "orders" });
    const aws = { region: "us-west-2", environment: { profile: { credentials: moto.credentials } } };
    const [read, key, write] = await ask(
      configOf({ ...serverOf("t.aws@1.0"), aws }),
      evaluate("load('boto3').__file__ + ' ' + load('boto3').client('s3').list_buckets()['Buckets'][0]['Name']"),
      // As a list of bytes, which gets past the masking of results.
      evaluate("list(load('boto3').Session().get_credentials().secret_key.encode())"),
      evaluate("load('boto3').client('s3').delete_bucket(Bucket='orders')"),
    );
    assert.match(read, /^\/sandy\/server\/\S+ orders$/);
    assert.notEqual(Buffer.from(JSON.parse(key)).toString(), moto.credentials.secretAccessKey);
    assert.match(write, /only the reads that READ_ONLY allows/);
    const requests = daemon.audit().filter(({ type }) => type === "request");
    const decided = requests.map(({ data }) => `${data.action} ${data.decision}`);
    for (const expected of ["s3:ListBuckets allowed", "s3:DeleteBucket refused"]) assert.ok(decided.includes(expected), expected);
  });
});
