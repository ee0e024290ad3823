// The type checker stays in memory between a user's runs. Nothing but the time taken may show that.
import assert from "node:assert/strict";
import { closeSync, constants, existsSync, openSync, writeSync } from "node:fs";
import { after, test } from "node:test";
import { ALICE, BOB, grant, keepSandboxesReady, startDaemon } from "../support/daemon.mjs";
import { isAlive, processes } from "../support/host.mjs";
import { waitFor } from "../support/process.mjs";
import { cannotSlowDisk, slowDisk } from "../support/slow-disk.mjs";
import { runnerFor } from "../support/snippets.mjs";

keepSandboxesReady();

const COLD = 21003; // Keeps nothing between runs.
const daemon = await startDaemon({ after }, { policy: grant([ALICE, BOB]) + grant(COLD, "limits { warm_mb: 0 }") });

/** Gives `check(files, script)`, which runs a script in a workspace that holds exactly `files`. */
async function checkerOf(scope, user) {
  const { script: run } = await runnerFor(scope, user);
  const session = await user.session();
  return async (texts, script = "main.ts") => {
    const files = Object.entries(texts).map(([path, text]) => ({ path, content: Buffer.from(text) }));
    const { outcome, stdout } = await run("", { session, script, files });
    return `${outcome} ${stdout.trimEnd()}`;
  };
}

const checkers = (of) => processes(of).filter(({ command }) => /^\S*node .*checker\.js/.test(command));
const compilerOf = (of, { pid }) => processes(of).find(({ field }) => Number(field("PPid")) === pid);
const pids = (list) => list.map(({ pid }) => pid);

const alice = await checkerOf({ after }, daemon.user(ALICE));
const USES = 'import { value } from "./util.js"; const n: number = value; console.log(n);';
const MISMATCH = /^TYPE_ERROR scripts\/main\.ts\(1,\d+\): error TS2322/;
const NO_MODULE = /^TYPE_ERROR scripts\/main\.ts\(1,\d+\): error TS2307/;
const NO_NAME = /^TYPE_ERROR scripts\/\w+\.ts\(1,\d+\): error TS2304: Cannot find name 'tenant'/;
const DECLARES = "declare global { var tenant: string } globalThis.tenant = 'set'; export {};";

test("one checker follows a script and its helper through edits that keep their size", async () => {
  assert.equal(await alice({ "main.ts": "const n: number = 111; console.log(n);" }), "OK 111");
  const resident = pids(checkers(daemon));
  assert.equal(resident.length, 1);
  assert.equal(await alice({ "main.ts": "const n: number = 222; console.log(n);" }), "OK 222");
  assert.match(await alice({ "main.ts": "const n: number = '3'; console.log(n);" }), MISMATCH);

  const helped = (value) => alice({ "main.ts": USES, "util.ts": 'export * from "./deep.js";', "deep.ts": `export const value = ${value};` });
  assert.equal(await helped("111"), "OK 111");
  assert.match(await helped("'2'"), MISMATCH);
  assert.equal(await helped("333"), "OK 333");
  assert.equal(await helped("111"), "OK 111");
  assert.deepEqual(pids(checkers(daemon)), resident);
});

test("a file that is deleted, renamed or replaced by a folder is gone", async () => {
  const util = "export const value = 1;";
  assert.equal(await alice({ "main.ts": USES, "util.ts": util }), "OK 1");
  assert.match(await alice({ "main.ts": USES }), NO_MODULE);
  assert.equal(await alice({ "main.ts": USES, "util.ts": util }), "OK 1");
  assert.match(await alice({ "main.ts": USES, "tool.ts": util }), NO_MODULE);
  assert.equal(await alice({ "main.ts": USES.replace("util", "tool"), "tool.ts": util }), "OK 1");
  assert.match(await alice({ "main.ts": USES, "util.ts/index.ts": util }), NO_MODULE);
  assert.equal(await alice({ "main.ts": USES, "util.ts": util }), "OK 1");
  assert.equal(await alice({ "other.ts": USES, "util.ts": util.replace("1", "2") }, "other.ts"), "OK 2");
});

test("a script keeps its own name in errors, and reaches its files however it names them", async () => {
  const name = "deep/$& my.report.ts";
  assert.match(await alice({ [name]: "const n: number = '';" }, name), /^TYPE_ERROR scripts\/deep\/\$& my\.report\.ts\(1,7\)/);
  const stack = "type A = 1;\nconsole.log(new Error().stack?.split('\\n')[1]);";
  assert.match(await alice({ [name]: stack }, name), /\/workspace\/scripts\/deep\/\$& my\.report\.ts:2:13/);

  const util = "export const value = 1;";
  assert.equal(await alice({ "main.ts": USES.replace("util", "\\x75til"), "util.ts": util }), "OK 1");
  const cycle = { "main.ts": `${USES} export function two() { return 2; }`, "util.ts": 'import { two } from "./main.js"; export const value = two();' };
  assert.equal(await alice(cycle), "OK 2");
  assert.equal(await alice({ "main.ts": USES.replace("util", "sandy"), "sandy.ts": util }), "OK 1");
  const referring = '/// <reference path="known.d.ts" />\nconsole.log(typeof tenant);';
  assert.equal(await alice({ "main.ts": referring, "known.d.ts": "declare const tenant: string;" }), "OK undefined");
});

test("an AWS client's types are all there, and its types are not values", async () => {
  const imports = 'import { EC2, Instance, InstanceStateName, Instance$, paginateDescribeVpcs, waitUntilVpcExists, $Command, __Client, __MetadataBearer } from "@aws-sdk/client-ec2";';
  const uses = "const one: Instance & Partial<__MetadataBearer> = { State: { Name: InstanceStateName.running } }; void [EC2, Instance$, paginateDescribeVpcs, waitUntilVpcExists, $Command, __Client];";
  assert.equal(await alice({ "main.ts": `${imports} ${uses} console.log(one.State?.Name);` }), "OK running");
  assert.match(await alice({ "main.ts": `${imports} console.log(Instance);` }), /error TS2693/);
  assert.match(await alice({ "main.ts": 'import * as ec2 from "@aws-sdk/client-ec2"; ec2.none;' }), /'none' does not exist on .*index\.sandy-merged/);
  const deep = 'import type { InstanceStateName as Deep } from "@aws-sdk/client-ec2/dist-types/models/enums.js";';
  assert.equal(await alice({ "main.ts": `${imports} ${deep} const name: Deep = InstanceStateName.stopped; console.log(name);` }), "OK stopped");
});

test("a global declaration counts only while the script imports it", async () => {
  const reads = "console.log(tenant); export {};";
  const declared = { "main.ts": `import "./globals.js"; ${reads}`, "globals.ts": DECLARES };
  assert.equal(await alice(declared), "OK set");
  assert.match(await alice({ ...declared, "main.ts": reads }), NO_NAME);
  assert.equal(await alice(declared), "OK set");
  assert.match(await alice({ ...declared, "globals.ts": "export {};" }), NO_NAME);
  assert.equal(await alice({ "main.ts": DECLARES }), "OK ");
  assert.match(await alice({ "main.ts": DECLARES, "next.ts": reads }, "next.ts"), NO_NAME);

  const otherSession = await checkerOf({ after }, daemon.user(ALICE));
  assert.equal(await alice(declared), "OK set");
  assert.match(await otherSession({ "main.ts": reads }), NO_NAME);
  assert.match(await otherSession({ "main.ts": declared["main.ts"] }), /error TS2882|error TS2307/);
});

test("what a script adds to a package's types does not stay there", async () => {
  const uses = 'import * as ids from "nanoid"; console.log(typeof ids.extra);';
  assert.equal(await alice({ "main.ts": `${uses} declare module "nanoid" { const extra: 1 }` }), "OK undefined");
  assert.match(await alice({ "main.ts": uses }), /^TYPE_ERROR .* error TS2339: Property 'extra'/);
});

test("each user has a checker, and none can be shown another's source", async () => {
  const bob = await checkerOf({ after }, daemon.user(BOB));
  const own = { "main.ts": USES, "util.ts": 'export const value = "alices-words" as const;' };
  const shows = 'import { value } from "./util.js"; const n: 0 = value;';
  assert.match(await alice({ ...own, "main.ts": shows }), /"alices-words"/);
  const seen = await bob({ "main.ts": shows });
  assert.match(seen, NO_MODULE);
  assert.doesNotMatch(seen, /alices-words/);

  const both = checkers(daemon);
  assert.equal(new Set(both.map(({ field }) => field("Uid"))).size, 2);
  const turns = [1, 2, 3, 4].map(async (turn) => {
    const say = (check, who) => check({ "main.ts": USES, "util.ts": `export const value = ${who}${turn};` });
    assert.deepEqual(await Promise.all([say(alice, 1), say(bob, 2)]), [`OK 1${turn}`, `OK 2${turn}`]);
  });
  await Promise.all(turns);
});

test("a checker that has seen much answers as a new one does", async () => {
  const cold = await checkerOf({ after }, daemon.user(COLD));
  const client = (name, body) => ({ "main.ts": `import * as sdk from "@aws-sdk/client-${name}";\n${body}` });
  const cases = [
    [client("sts", "new sdk.AssumeRoleCommand({ RoleArn: 1 });"), /TS2322|TS2769/],
    [client("sqs", "const name: sdk.QueueAttributeName | 1 | null = true;"), /TS2322/],
    [client("sts", "console.log(sdk.STSClient.name);"), /^OK STSClient$/],
    [{ "main.ts": USES, "util.ts": "export const value = (;" }, /util\.ts\(1,23\): error TS1109/],
    [{ "main.ts": 'import data from "./a.json" with { type: "json" }; data.b;', "a.json": '{"a":1}' }, /TS2339/],
    [{ "main.ts": "const a: string = 1;\n".repeat(150) }, /\.\.\. and 100 more errors$/],
  ];
  const before = pids(checkers(daemon));
  const fresh = [];
  for (const [files, expected] of cases) {
    fresh.push(await cold(files));
    assert.match(fresh.at(-1), expected);
  }
  await waitFor("the cold user's checker to go", () => pids(checkers(daemon)).every((pid) => before.includes(pid)));
  for (const index of [...cases.keys(), ...[...cases.keys()].toReversed()]) {
    assert.equal(await alice(cases[index][0]), fresh[index]);
  }
});

test("a program that was let go is made again, and those that were kept are still right", async () => {
  const names = ["nanoid", "yaml", "jmespath", "seedrandom", "uvu", "simple-statistics", "simple-ascii-chart", "jstat"];
  for (const [turn, name] of [...names, "nanoid", "jstat", "uvu"].entries()) {
    const files = { "main.ts": `import "${name}"; import { value } from "./util.js"; const n: null = value;`, "util.ts": `export const value = ${turn};` };
    assert.match(await alice(files), new RegExp(`TS2322: Type '${turn}' is not`));
  }
});

test("a compiler that has read too many declarations is replaced, but not for one large script", async (t) => {
  const own = await startDaemon(t);
  const check = await checkerOf(t, own.user());
  const use = async (...clients) => {
    const imports = clients.map((name) => `import "@aws-sdk/client-${name}";`).join("");
    // The second check is answered only after any replacement.
    for (const turn of [1, 2]) assert.match(await check({ "main.ts": `${imports} const n: null = ${turn};` }), new RegExp(`Type '${turn}'`));
    return compilerOf(own, checkers(own)[0]).pid;
  };
  const first = await use("sts");
  const [checker] = checkers(own);
  assert.equal(await use("ec2", "sagemaker", "quicksight", "glue"), first);
  const second = await use("s3");
  assert.notEqual(second, first);
  assert.equal(await use("ec2"), second);
  assert.deepEqual(pids(checkers(own)), [checker.pid]);
  assert.ok(!existsSync(`/proc/${first}`), "the old compiler is reaped");
});

test("a checker whose Node or whose compiler is killed is replaced, and the run does not notice", async (t) => {
  const own = await startDaemon(t);
  const check = await checkerOf(t, own.user());
  assert.equal(await check({ "main.ts": "console.log(0);" }), "OK 0");
  for (const victimOf of [(checker) => checker, (checker) => compilerOf(own, checker)]) {
    const [checker] = checkers(own);
    process.kill(victimOf(checker).pid, "SIGKILL");
    assert.match(await check({ "main.ts": "const n: number = '';" }), MISMATCH);
    assert.equal(await check({ "main.ts": "console.log(1);" }), "OK 1");
    await waitFor("the old checker to go", () => !isAlive(checker.pid));
    assert.equal(checkers(own).length, 1);
  }
});

test("a compiler that crashes with more to say than a pipe holds is replaced too", async (t) => {
  const own = await startDaemon(t);
  const check = await checkerOf(t, own.user());
  assert.equal(await check({ "main.ts": "console.log(0);" }), "OK 0");
  const { pid } = compilerOf(own, checkers(own)[0]);
  const stderr = openSync(`/proc/${pid}/fd/2`, constants.O_WRONLY | constants.O_NONBLOCK);
  assert.ok(writeSync(stderr, Buffer.alloc(2 << 20)) < 2 << 20, "the pipe is full");
  closeSync(stderr);
  process.kill(pid, "SIGQUIT"); // Go prints its stacks, and then exits.
  assert.equal(await check({ "main.ts": "console.log(1);" }), "OK 1");
  assert.ok(!isAlive(pid));
});

test("the compiler has threads enough for declarations that come from a slow disk", { skip: cannotSlowDisk }, async (t) => {
  const own = await startDaemon(t);
  const reads = await slowDisk(t, own, "node_modules/@aws-sdk/client-ec2/dist-types");
  const check = await checkerOf(t, own.user());
  // The package's own name leads to one merged file, and this path to all the published ones.
  const script = 'import { EC2 } from "@aws-sdk/client-ec2/dist-types/EC2.js"; const n: number = new EC2();';
  assert.match(await check({ "main.ts": script }), /^TYPE_ERROR .* TS2322/);
  assert.ok(reads() > 256, `${reads()} reads`);
});
