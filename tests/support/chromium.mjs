// A headless Chromium with one page, driven over its DevTools pipe. It can reach no other machine.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { skipWithout } from "./rigs.mjs";
import { waitFor } from "./process.mjs";

const CHROMIUM = "/usr/bin/chromium";
export const skipChromium = skipWithout(CHROMIUM);

const FLAGS = [
  "--headless",
  "--no-sandbox", // The tests run as root.
  "--disable-gpu",
  "--hide-scrollbars",
  "--disable-background-networking",
  "--disable-component-update",
  "--remote-debugging-pipe",
];

/** Gives `send(method, params)`, `open(path)`, `evaluate(fn)`, and the `events` so far. Only with `loopback` can it reach this machine's servers. */
export async function openBrowser(scope, { loopback = false } = {}) {
  const hosts = loopback ? "MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1" : "MAP * ~NOTFOUND";
  const profile = mkdtempSync("/var/tmp/sandy-test-chromium-");
  const child = spawn(CHROMIUM, [...FLAGS, `--host-resolver-rules=${hosts}`, `--user-data-dir=${profile}`], {
    env: { PATH: process.env.PATH, HOME: profile },
    stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
  });
  const exited = once(child, "exit");
  const events = [];
  const waiting = new Map();
  let lastId = 0;
  let partial = "";
  child.stdio[4].setEncoding("utf8").on("data", (text) => {
    const messages = (partial + text).split("\0");
    partial = messages.pop();
    for (const message of messages.map((json) => JSON.parse(json))) {
      if (message.id) waiting.get(message.id)(message);
      else events.push(message);
    }
  });

  const page = {};
  async function send(method, params = {}) {
    const id = ++lastId;
    child.stdio[3].write(`${JSON.stringify({ id, method, params, ...page })}\0`);
    const answered = new Promise((resolve) => waiting.set(id, resolve));
    const { result, error } = await Promise.race([answered, exited.then(() => ({ error: { message: "Chromium exited" } }))]);
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }
  scope.after(async () => {
    child.stdio[3].end(); // Chromium exits when its pipe closes.
    await exited;
    rmSync(profile, { recursive: true, force: true, maxRetries: 10 });
  });

  const { targetId } = await send("Target.createTarget", { url: "about:blank" });
  page.sessionId = (await send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
  for (const domain of ["Page", "Log", "Network"]) await send(`${domain}.enable`);
  return {
    send,
    events,
    async open(path) {
      events.length = 0;
      await send("Page.navigate", { url: `file://${path}` });
      await waitFor("the page to load", () => events.some(({ method }) => method === "Page.loadEventFired"));
    },
    async evaluate(inPage) {
      const { result, exceptionDetails } = await send("Runtime.evaluate", { expression: `(${inPage})()`, returnByValue: true });
      if (exceptionDetails) throw new Error(result.description);
      return result.value;
    },
  };
}
