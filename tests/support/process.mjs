import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

/** Polls until `condition` gives something truthy, and gives that. */
export async function waitFor(what, condition, seconds = 60) {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await sleep(20);
  }
}

/**
 * Starts a program. `stdout` and `stderr` grow as it prints, and `done` gives
 * { code, signal, stdout, stderr, json }, where `json` parses stdout. It dies with the test.
 */
export function start(command, args, { input, ...options } = {}) {
  const child = spawn("setpriv", ["--pdeathsig", "TERM", command, ...args], options);
  const running = { child, pid: child.pid, stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => (running[stream] += text));
  }
  child.stdin.on("error", () => {}).end(input);
  running.done = new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (code, signal) => {
      const { stdout, stderr } = running;
      running.ended = true;
      resolve({
        code,
        signal,
        stdout,
        stderr,
        get json() {
          if (!/^\s*[[{]/.test(stdout)) throw new Error(`not JSON: ${stdout}\nstderr: ${stderr}`);
          return JSON.parse(stdout);
        },
      });
    });
  });
  running.stop = (signal = "SIGTERM") => (child.kill(signal), running.done);
  return running;
}

export const run = (command, args, options) => start(command, args, options).done;

/** Starts a node:http, node:https or node:net server on a free loopback port, and gives the port. */
export function listen(server) {
  return new Promise((resolve) => server.listen(0, "127.0.0.1", () => resolve(server.address().port)));
}
