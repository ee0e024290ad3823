// What sandyd keeps to itself: the key for masks' tags, and the secrets that a credential command prints.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { startStandIn } from "../support/aws.mjs";
import { ALICE, BOB, Daemon, grant } from "../support/daemon.mjs";

/** Starts a daemon whose grant has the keys that `script` prints. */
async function startWithCommand(t, script, more = "") {
  const daemon = new Daemon();
  t.after(() => daemon.destroy());
  const command = join(daemon.root, "keys");
  writeFileSync(command, `#!/bin/sh\n${script}`, { mode: 0o700 });
  writeFileSync(daemon.policyPath, grant([ALICE, BOB], `aws { access: READ_ONLY ${more} credentials { name: "held" command: "${command}" } }`));
  return daemon.start();
}

const printKeys = (secret) => `echo '{"AccessKeyId":"OPERATOR","SecretAccessKey":"${secret}"}'`;

test("a mask's tag is the same after a restart, and differs between users", async (t) => {
  const reply = JSON.stringify({ Environment: { Variables: { DB_PASSWORD: "plum-tree-91" } } });
  const aws = await startStandIn(t, (_, response) => response.writeHead(200, { "content-type": "application/json" }).end(reply));
  const daemon = await startWithCommand(t, printKeys("operator-secret"), `endpoint_override: "${aws.url}"`);
  const code = `const { Lambda } = require("@aws-sdk/client-lambda");
    console.log((await new Lambda().getFunctionConfiguration({ FunctionName: "orders" })).Environment.Variables.DB_PASSWORD)`;
  const read = (uid) => daemon.user(uid).ctl("run", "--code", code);

  const first = await read(ALICE);
  assert.match(first.stdout, /^\[masked:[0-9a-f]{8}\]\n$/);
  assert.match(first.stderr, /^\[sandy\] masked 1 secret value: lambda:GetFunctionConfiguration \(1\)$/m);
  const others = (await read(BOB)).stdout;
  assert.match(others, /^\[masked:/);
  assert.notEqual(others, first.stdout);
  await daemon.stop();
  await daemon.start();
  assert.equal((await read(ALICE)).stdout, first.stdout);

  const path = join(daemon.stateDir, "mask-tag.key");
  assert.equal(statSync(path).mode & 0o777, 0o600);
  assert.match(readFileSync(path, "utf8"), /^[0-9a-f]{64}\n$/);
});

test("a credential command's stderr is masked, escaped and cut in the log", async (t) => {
  const token = `ghp_${randomBytes(18).toString("hex")}`;
  const notes = `printf 'got mulberry-bush\\nwith ${token} \\033[2J\\nVAULT_PASSWORD=greengage\\n' >&2; yes padding | head -c 100000 >&2`;
  for (const [status, code] of [[0, 0], [3, 1]]) {
    const daemon = await startWithCommand(t, `${notes}; ${printKeys("mulberry-bush")}; exit ${status}`);
    assert.equal((await daemon.user().ctl("run", "--code", "1")).code, code);
    const [line, ...others] = daemon.log.split("\n").filter((each) => each.includes("padding"));
    assert.ok(line.includes(String.raw`/keys: got [masked]\u000awith [masked] \u001b[2J\u000aVAULT_PASSWORD=[masked]\u000apadding`), line);
    assert.ok(line.endsWith(" [cut]") && line.length < 2200 && others.length === 0);
  }
});
