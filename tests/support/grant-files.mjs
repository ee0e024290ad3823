// The files that an operator gives a grant, and ways for an agent to use them.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, readlinkSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { Desk } from "./clients.mjs";
import { REPO } from "./paths.mjs";
import { waitFor } from "./process.mjs";
import { Workbench } from "./workbench.mjs";

/** A folder of root's that is removed after `scope`. */
export function operatorFolder(scope) {
  const root = mkdtempSync("/var/tmp/sandy-grant-");
  scope.after(() => rmSync(root, { recursive: true }));
  return {
    /** Writes a file that only root can read, and gives its path. */
    secret(name, content) {
      const path = join(root, name);
      writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content), { mode: 0o600 });
      return path;
    },

    /** Writes or replaces a volume as kubelet does: files that anyone can read, behind two links. Gives its path. */
    project(name, files) {
      const [folder, version] = [join(root, name), `..${randomUUID()}`];
      const link = join(folder, "..data");
      const old = existsSync(link) && readlinkSync(link);
      mkdirSync(join(folder, version), { recursive: true, mode: 0o755 });
      chmodSync(folder, 0o1777);
      for (const [file, content] of Object.entries(files)) {
        writeFileSync(join(folder, version, file), typeof content === "string" ? content : JSON.stringify(content));
        chmodSync(join(folder, version, file), 0o644);
        if (!old) symlinkSync(`..data/${file}`, join(folder, file));
      }
      symlinkSync(version, `${link}_tmp`);
      renameSync(`${link}_tmp`, link);
      if (old) rmSync(join(folder, old), { recursive: true });
      return folder;
    },
  };
}

/** A manifest's entry for a server of fixtures/. Its code is an argument, since a remote user's servers get no folder. */
export function inlineServer(name, fixture, changes) {
  const code = readFileSync(join(REPO, "tests/support/fixtures", fixture), "base64");
  return { name, transport: "stdio", command: ["node", "-e", `import("data:text/javascript;base64,${code}")`], ...changes };
}

/** The files of a config with these servers. */
export const configFiles = (servers, changes) => ({ "sandy.json": { mcp_servers: "servers.json", ...changes }, "servers.json": { servers } });

/** Alice's own sandy-mcp, which takes calls as a remote Agent does. */
export async function localAgent(scope, daemon) {
  const bench = await Workbench.open(scope, new Desk(daemon));
  return { call: (name, args) => bench.tool(name, args) };
}

/** What the fixture reader.mjs was given for one call of `tool`. */
export async function readThrough(agent, tool, args) {
  const result = await agent.call("sandy_gather", { goal: "read", gather: [{ id: "a", server: "reader", tool, args }] });
  assert.equal(result.claims?.length, 1, JSON.stringify(result));
  return JSON.parse(Buffer.from(JSON.parse(result.claims[0].text)));
}

/** What a snippet prints, or why it did not run. */
export async function printedBy(agent, code, more) {
  const result = await agent.call("sandy_run_sandbox", { code, ...more });
  return (result.output || result.error || JSON.stringify(result)).trim();
}

/** Starts a snippet, and gives a function that waits until the run's status, as JSON, matches a pattern. */
export async function startSnippet(agent, code, more) {
  const { executionId, error } = await agent.call("sandy_run_sandbox", { mode: "async", code, timeout: 120_000, ...more });
  assert.ok(executionId, error);
  return (pattern) =>
    waitFor(`the run to show ${pattern}`, async () => {
      const status = await agent.call("sandy_run_sandbox", { mode: "status", executionId });
      const text = JSON.stringify(status);
      assert.ok(pattern.test(text) || !status.result, text);
      return pattern.test(text);
    });
}
