// Ways for one user to overload a host. Each is finite even if Sandy's limits fail.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { groupLimit } from "./host.mjs";
import { waitFor } from "./process.mjs";
import { connectAs, rpcAs, runRequest, runSnippet, runToEnd } from "./rpc.mjs";
import { configOf } from "./servers.mjs";

/** For the grant of the user who makes the nuisances. */
export const NUISANCE_GRANT = 'mcp { programs: "/usr/bin/bash" tools: "*" } limits { output_mb: 64 kept_mb: 64 }';

/** Does `attempt` again and again. The function that it gives stops that, and gives the different results. */
function repeat(attempt) {
  const results = new Set();
  const state = { going: true };
  const loops = [1, 2].map(async (lane) => {
    do results.add(await attempt(lane));
    while (state.going);
  });
  return async () => {
    state.going = false;
    await Promise.all(loops);
    return [...results];
  };
}

/** Each starts a nuisance as `user`, and gives a function that ends it and gives what became of it. */
export const NUISANCES = {
  // A script cannot fork, so this is a hosted server. It would make 2,047 processes.
  async "fork bomb"(scope, user) {
    const bomb = "b() { if (($1)); then b $(($1 - 1)) & b $(($1 - 1)) & fi; while ((SECONDS < 120)); do :; done; }; b 10";
    const config = configOf({ name: "bomb", program: "/usr/bin/bash", args: ["-c", bomb], allowedTools: ["x"] });
    const inspected = (await rpcAs(scope, user))("InspectServers", { config }).catch(() => {});
    const count = () => groupLimit(user.daemon, user.uid, "pids.current");
    await waitFor("the bomb to reach its limit", () => count() > 120);
    return async () => {
      const held = count() < 300;
      const policy = readFileSync(user.daemon.policyPath, "utf8");
      await user.daemon.reload(policy.replace(NUISANCE_GRANT, "")); // Which ends the server.
      await user.daemon.reload(policy);
      await inspected;
      return [held ? "held" : "loose"];
    };
  },

  async "memory hog"(scope, user) {
    const call = await rpcAs(scope, user);
    const hog = "const kept = []; for (let i = 0; i < 30; i++) kept.push(Buffer.alloc(50e6, 1));";
    return repeat(async () => (await runSnippet(call, hog, { timeoutMs: 120_000 })).outcome);
  },

  async "disk filler"(scope, user) {
    const call = await rpcAs(scope, user);
    const fill = 'import * as fs from "node:fs"; for (let i = 0; i < 40; i++) fs.writeFileSync(`output/${i}`, Buffer.alloc(4e6, 1));';
    return repeat(async () => (await runToEnd(call, runRequest(await user.session(), fill))).outcome);
  },

  async "output flood"(_, user) {
    const flood = 'for (let i = 0; i < 4000; i++) console.log("x".repeat(9999));';
    return repeat(async () => (await user.ctl("run", "--json", "--code", flood)).json.outcome);
  },

  async "unread stream"(_, user) {
    const chatter = 'console.log("started"); await new Promise(() => setInterval(() => console.log("x".repeat(2000)), 20));';
    const burst = `process.stdout.write("started" + "x".repeat(8e6)); ${chatter}`;
    const clients = [1, 2, 3, 4].map(() => user.start("sandyctl", ["run", "--timeout", "120", "--code", burst]));
    await Promise.all(clients.map(({ child }) => once(child.stdout, "data").then(() => child.kill("SIGSTOP"))));
    return async () => {
      for (const { child } of clients) child.kill("SIGCONT");
      return [...new Set(await Promise.all(clients.map(async (client) => (await client.stop()).code)))];
    };
  },

  async "1,000 idle connections"(_, user) {
    const sockets = [];
    for (let i = 0; i < 1000; i++) {
      sockets.push(connectAs(user).on("error", () => {}).resume());
      await new Promise((next) => sockets.at(-1).once("data", next).once("close", next));
    }
    return async () => {
      await waitFor("the excess to be closed", () => sockets.filter((socket) => !socket.destroyed).length <= 512);
      for (const socket of sockets) socket.destroy();
      return ["held"];
    };
  },
};
