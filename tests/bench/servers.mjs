// Times three calls to a hosted MCP server that is up, against starting that server by hand.
//
//   scripts/bench servers [--json]
import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { globSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Desk } from "../support/clients.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { mcpGrant, REAL, writeConfig } from "../support/servers.mjs";
import { summarise } from "./figures.mjs";
import { runProgram } from "./program.mjs";
import { milliseconds, table } from "./tables.mjs";

const SAMPLES = 20;
const PAUSE_MS = 300;
const TARGET = 0.07;

/** Each call is [tool, args, a part of its answer]. They differ each time, so no cache can answer. */
function newCalls() {
  const [first, second, number] = [randomUUID(), randomUUID(), Date.now()];
  return [
    ["echo", { message: first }, first],
    ["get-sum", { a: number, b: 1 }, String(number + 1)],
    ["echo", { message: second }, second],
  ];
}

function requestOf(calls) {
  const gather = calls.map(([tool, args], index) => ({ id: `t${index}`, server: "everything", tool, args }));
  return { goal: "Three calls", gather };
}

/** An MCP server on stdio, spoken to with no SDK, so that only the server's own time counts. */
function openStdio({ command, args, ...options }) {
  const child = spawn(command, args, { ...options, stdio: ["pipe", "pipe", "ignore"] });
  const closed = once(child, "close");
  const waiting = new Map();
  createInterface(child.stdout).on("line", (line) => {
    const { id, method, result } = JSON.parse(line);
    if (!method) waiting.get(id)(result);
  });
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  function request(method, params) {
    const id = waiting.size;
    send({ id, method, params });
    const ended = closed.then(() => Promise.reject(new Error(`${command} ended before it answered`)));
    return Promise.race([new Promise((resolve) => waiting.set(id, resolve)), ended]);
  }
  const clientInfo = { name: "bench", version: "1" };
  return {
    ready: request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo }).then(() =>
      send({ method: "notifications/initialized" }),
    ),
    call: (name, given) => request("tools/call", { name, arguments: given }),
    stop: () => (child.kill(), closed),
  };
}

/** Each contender takes the calls, and gives { texts, finish? }. `finish` is not timed. */
async function contenders(scope) {
  const daemon = await startDaemon(scope, { policy: grant(ALICE, mcpGrant()) });
  const desk = new Desk(daemon);
  const command = ["npx", "-y", REAL.everything];
  const entry = { name: "everything", transport: "stdio", command, allowed_tools: ["echo", "get-sum"] };
  writeConfig(desk, [entry], { sandbox: { allowed_paths: [] } });
  const { ok, mcp } = await desk.json(["check"]);
  if (!ok) throw new Error(`the server did not start: ${JSON.stringify(mcp.failed)}`);

  const pattern = "packages/**/node_modules/@modelcontextprotocol/server-everything/dist/index.js";
  const program = join(daemon.stateDir, globSync(pattern, { cwd: daemon.stateDir })[0]);
  const shim = openStdio(desk.shimCommand());
  scope.after(shim.stop);
  await shim.ready;

  // Like the server by hand, a command is started directly, and not through the tests' wrappers.
  const { args: wrapped, env } = desk.user.command("sandyctl");
  const sandyctl = wrapped.at(-1);
  const runAsUser = async (path, args) => (await promisify(execFile)(path, args, { cwd: desk.cwd, env, uid: ALICE, gid: ALICE })).stdout;

  const texts = ({ claims }) => ({ texts: claims.map(({ text }) => text) });
  const tool = (name) => async (calls) => texts((await shim.call(name, requestOf(calls))).structuredContent);
  return {
    "By hand": async (calls) => {
      const server = openStdio({ command: process.execPath, args: [program] });
      await server.ready;
      const results = await Promise.all(calls.map(([name, args]) => server.call(name, args)));
      return { texts: results.map(({ content }) => content[0].text), finish: server.stop };
    },
    "`sandyctl run`": async (calls) => {
      desk.write("request.json", JSON.stringify(requestOf(calls)));
      return texts(JSON.parse(await runAsUser(sandyctl, ["--json", "run", "request.json", "--no-progress"])));
    },
    // No command could be faster than this, as it must start a process and then do what sandy_report does.
    "`sandy_report`, and starting `/bin/true`": async (calls) => {
      await runAsUser("/bin/true", []);
      return tool("sandy_report")(calls);
    },
    "`sandy_report`": tool("sandy_report"),
    "`sandy_gather`": tool("sandy_gather"),
  };
}

async function sample(name, contender) {
  await sleep(PAUSE_MS);
  const calls = newCalls();
  const started = performance.now();
  const { texts, finish } = await contender(calls);
  const ms = performance.now() - started;
  await finish?.();
  if (!calls.every(([, , part], index) => texts[index]?.includes(part))) throw new Error(`${name} answered ${JSON.stringify(texts)}`);
  return ms;
}

async function measure(scope) {
  const all = Object.entries(await contenders(scope)).map(([name, contender]) => ({ name, contender, samples: [] }));
  for (let round = 0; round <= SAMPLES; round++) {
    for (const { name, contender, samples } of all) {
      const ms = await sample(name, contender);
      if (round > 0) samples.push(ms);
    }
  }
  const byHand = summarise(all[0].samples).median;
  return all.map(({ name, samples }) => Object.assign({ name, ratio: summarise(samples).median / byHand, samples }, summarise(samples)));
}

function format([byHand, ...hosted]) {
  const times = ({ name, median, p99 }) => [name, `${milliseconds(median)} (${milliseconds(p99)})`];
  const rows = hosted.map((row) => times(row).concat(row.ratio.toFixed(3), TARGET.toFixed(2), row.ratio <= TARGET ? "met" : "**missed**"));
  return table(["Three calls", "Median (slowest), ms", "Ratio", "Target", "Result"], [[...times(byHand), "", "", ""], ...rows]);
}

await runProgram("servers", measure, format);
