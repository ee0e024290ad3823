// For tests of what a script can do on the network.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { join } from "node:path";
import { listen } from "./process.mjs";

// Every probe imports this. `see` records how an attempt ended, under a name.
const PRELUDE = `
import { existsSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const seen: Record<string, unknown> = {};
process.on("exit", () => writeFileSync("output/seen.json", JSON.stringify(seen)));

export async function see(name: string, attempt: Promise<unknown>): Promise<void> {
  try {
    seen[name] = { value: await attempt };
  } catch (error: any) {
    const { httpStatusCode: status, attempts } = error.$metadata ?? {};
    const code = error.cause?.code ?? error.code;
    seen[name] = { error: error.name, message: error.message, status, attempts, code };
  }
}

/** Prints the word, and waits until the test answers with a file of that name. */
export async function meet(word: string): Promise<void> {
  console.log(word);
  while (!existsSync("output/" + word)) await sleep(20);
}
`;

/** Starts a script that has `see` and `meet`. `seen()` waits for it to succeed. */
export async function startProbe(user, source, ...flags) {
  const main = `import { meet, see } from "./prelude.js";\n${source}`;
  const session = await user.session({ "prelude.ts": PRELUDE, "main.ts": main });
  const running = user.startScript(session, "main.ts", ...flags);
  return {
    session,
    running,
    answer: (word) => user.write(join(session.outputPath, word), ""),
    async seen() {
      const { code, stdout, stderr } = await running.done;
      assert.equal(code, 0, stdout + stderr);
      return JSON.parse(readFileSync(join(session.outputPath, "seen.json"), "utf8"));
    },
  };
}

export const probe = async (...args) => (await startProbe(...args)).seen();

/** Asserts that the SDK threw a 403 at its first attempt, with a message that matches. */
export function assertRefused(outcome, message) {
  assert.deepEqual([outcome.status, outcome.attempts], [403, 1], JSON.stringify(outcome));
  assert.match(outcome.message, message);
}

/** A loopback server in AWS's place, which keeps the `requests` it gets. `tls` is { key, cert }. */
export async function startStandIn(scope, handle, tls) {
  const requests = [];
  const server = tls ? createTlsServer(tls) : createServer();
  server.on("request", (request, response) => {
    requests.push(request);
    handle(request, response);
  });
  scope.after(() => server.close().closeAllConnections());
  const port = await listen(server);
  return { requests, port, url: `${tls ? "https" : "http"}://127.0.0.1:${port}` };
}

/** The text of /proc/PID/status for the one gateway under `daemon`. */
export function gatewayStatus(daemon) {
  const statuses = new Map();
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    try {
      statuses.set(pid, readFileSync(`/proc/${pid}/status`, "utf8"));
    } catch {
      // It has just exited.
    }
  }
  const isOurs = (status) => {
    const parent = status?.match(/^PPid:\s+(\d+)/m)[1];
    return parent !== undefined && (Number(parent) === daemon.pid || isOurs(statuses.get(parent)));
  };
  const found = [...statuses.values()].filter((status) => status.startsWith("Name:\tsandy-gateway\n") && isOurs(status));
  assert.equal(found.length, 1);
  return found[0];
}
