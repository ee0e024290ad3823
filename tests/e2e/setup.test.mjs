// The scripts that a new user runs. manual.test.mjs runs the quickstart itself.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { REPO } from "../support/paths.mjs";
import { listen, run } from "../support/process.mjs";

test("the quickstart refuses bad options before it does anything", async () => {
  for (const args of [["--imds-port"], ["--imds-port", "abc"], ["--imds-port=0"], ["--image-dir"], ["--shell", "--what"]]) {
    const { code, stderr } = await run(join(REPO, "scripts/quickstart"), args);
    assert.equal(code, 2);
    assert.match(stderr, /^(error: .*\n)?usage:/);
  }
});

test("with no Node and no conda client, the official release is taken if its hash is the pinned one", async (t) => {
  const scratch = mkdtempSync("/var/tmp/sandy-test-");
  t.after(() => rmSync(scratch, { recursive: true }));
  const release = `node-${process.version}-linux-${process.arch}`;
  mkdirSync(join(scratch, release, "lib/node_modules/npm"), { recursive: true });
  mkdirSync(join(scratch, release, "bin"));
  writeFileSync(join(scratch, release, "bin/node"), `#!/bin/sh\necho ${process.version}\n`, { mode: 0o755 });
  await run("tar", ["-czf", "archive", release], { cwd: scratch });
  const archive = readFileSync(join(scratch, "archive"));
  // A copy of the script, beside which the hash of this archive is pinned.
  cpSync(join(REPO, "scripts/lib/node.sh"), join(scratch, "node.sh"));
  writeFileSync(join(scratch, "node.sha256"), `${createHash("sha256").update(archive).digest("hex")}  ${release}.tar.gz\n`);

  const files = {};
  const mirror = createServer(({ url }, response) => response.writeHead(url in files ? 200 : 404).end(files[url]));
  t.after(() => mirror.close());
  // A PATH with only the tools that the download needs.
  const tools = join(scratch, "tools");
  mkdirSync(tools);
  const link = 'for tool in bash chmod curl dirname find grep gzip mkdir mktemp realpath rm setpriv sha256sum tar uname; do ln -s "$(command -v $tool)" "$0"; done';
  await run("sh", ["-c", link, tools]);
  const env = { PATH: tools, SANDY_NODE_MIRROR: `http://127.0.0.1:${await listen(mirror)}` };
  const prefix = join(scratch, "node");
  const script = 'source scripts/lib/common.sh && source "$1" && find_node "$0"';
  const find = () => run("bash", ["--norc", "-c", script, prefix, join(scratch, "node.sh")], { cwd: REPO, env });

  files[`/${process.version}/${release}.tar.gz`] = Buffer.concat([archive, Buffer.from("x")]);
  const tampered = await find();
  assert.equal(tampered.code, 1);
  assert.match(tampered.stderr, /does not match its pinned hash/);
  assert.ok(!existsSync(prefix));

  files[`/${process.version}/${release}.tar.gz`] = archive;
  assert.equal((await find()).stdout, `${prefix}/bin/node\n`);
  assert.equal((await find()).stderr, "", "the second time it is found, not fetched");
});
