// What sandy-mcp-http adds to a call, and what a host spends on many signed-in users.
//
//   scripts/bench remote [--json]
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ALICE, grant } from "../support/daemon.mjs";
import { connectWithToken, groupGrant, startRemote } from "../support/front.mjs";
import { processes } from "../support/host.mjs";
import { summarise } from "./figures.mjs";
import { runProgram, timed } from "./program.mjs";
import { milliseconds, table } from "./tables.mjs";

const SAMPLES = 200;
const USERS = 200;
const CALLS_EACH = 5;
/** An agent thinks between its calls. */
const MEAN_PAUSE_MS = 10_000;
const SRE = { groups: ["sre"] };
const CALLS = {
  "`sandy_access`": { name: "sandy_access", arguments: {} },
  "`sandy_shell` with `true`": { name: "sandy_shell", arguments: { command: "true" } },
};

async function overhead(scope, { signIn, daemon, front }) {
  const local = new Client({ name: "bench", version: "1" });
  scope.after(() => local.close());
  await local.connect(new StdioClientTransport(daemon.user(ALICE).command("sandy-mcp")));
  const clients = [local, await connectWithToken(scope, front.url, signIn.token("first", SRE))];
  const results = [];
  for (const [title, call] of Object.entries(CALLS)) {
    const samples = [[], []];
    for (let round = -10; round < SAMPLES; round++) {
      for (const index of round % 2 === 0 ? [0, 1] : [1, 0]) {
        const ms = await timed(async () => assert.ok(!(await clients[index].callTool(call)).isError));
        if (round >= 0) samples[index].push(ms);
        await sleep(call.name === "sandy_shell" ? 60 : 5); // So that the next sandbox is ready.
      }
    }
    const [stdio, http] = samples.map((times) => summarise(times).median);
    results.push({ title, stdio, http });
  }
  return results;
}

function pssMb(pids) {
  const of = (pid) => Number(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8").match(/^Pss:\s+(\d+)/m)?.[1] ?? 0);
  return pids.reduce((sum, pid) => sum + of(pid), 0) / 1024;
}

const hostMb = ({ daemon, front }) => pssMb([daemon.pid, front.pid, ...processes(daemon).map(({ pid }) => pid)]);

/** The CPU time of the whole machine, less that of this program, which plays the users. */
function cpuMs() {
  const [user, nice, system, , , irq, softIrq] = readFileSync("/proc/stat", "utf8").match(/\d+/g).map(Number);
  const own = process.cpuUsage();
  return (user + nice + system + irq + softIrq) * 10 - (own.user + own.system) / 1000;
}

const spread = (times) => ({ median: summarise(times).median, p99: times.toSorted((a, b) => a - b)[Math.ceil(times.length * 0.99) - 1] });

async function crowd(scope, host) {
  const before = hostMb(host);
  const [clients, signIns] = [[], []];
  for (let index = 0; index < USERS; index++) {
    signIns.push(await timed(async () => clients.push(await connectWithToken(scope, host.front.url, host.signIn.token(`user-${index}`, SRE)))));
    await clients.at(-1).callTool({ name: "sandy_access", arguments: {} });
  }
  const signedInMb = (hostMb(host) - before) / USERS;

  const echo = (client, index, times) => async () => {
    const call = { name: "sandy_shell", arguments: { command: `echo ${index}` } };
    times.push(await timed(async () => assert.equal((await client.callTool(call)).structuredContent.output, `${index}\n`)));
  };
  const [paced, atOnce, cpuBefore] = [[], [], cpuMs()];
  const work = async (client, index) => {
    for (let count = 0; count < CALLS_EACH; count++) await sleep(2 * MEAN_PAUSE_MS * Math.random()).then(echo(client, index, paced));
  };
  await Promise.all(clients.map(work));
  const cpuMsEach = (cpuMs() - cpuBefore) / paced.length;
  const workingMb = (hostMb(host) - before) / USERS;
  await Promise.all(clients.map((client, index) => echo(client, index, atOnce)()));
  return { signIn: spread(signIns), paced: spread(paced), atOnce: spread(atOnce), signedInMb, workingMb, cpuMsEach };
}

async function measure(scope) {
  const host = await startRemote(scope, { people: {}, grants: grant(ALICE) + groupGrant("sre") });
  const calls = await overhead(scope, host);
  return { calls, crowd: await crowd(scope, await startRemote(scope, { people: {}, grants: groupGrant("sre") })) };
}

function format({ calls, crowd: many }) {
  const row = ({ title, stdio, http }) => [title, ...[stdio, http, http - stdio].map(milliseconds), (http / stdio).toFixed(2)];
  const times = (title, { median, p99 }) => [title, `${milliseconds(median)} ms, and ${milliseconds(p99)} at the 99th percentile`];
  return [
    table(["Median, ms", "stdio", "HTTP", "Added", "Ratio"], calls.map(row)),
    table(
      [`With ${USERS} users`, "Measured"],
      [
        times("A new user's first connection", many.signIn),
        ["Memory for each user who is signed in", `${many.signedInMb.toFixed(1)} MB`],
        times(`A command, when each runs one every ${MEAN_PAUSE_MS / 1000} s`, many.paced),
        ["CPU time for each such command", `${milliseconds(many.cpuMsEach)} ms`],
        ["Memory for each user who runs commands", `${many.workingMb.toFixed(1)} MB`],
        times("A command, when all run one at the same moment", many.atOnce),
      ],
    ),
  ].join("\n\n");
}

await runProgram("remote", measure, format);
