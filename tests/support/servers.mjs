// Third-party MCP servers for tests: the fixture, a config that names it, and the raw RPCs.
import { randomUUID } from "node:crypto";
import { cpSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";

import { REPO } from "./paths.mjs";
import { rpcAs } from "./rpc.mjs";

/** Real servers on npm, at the versions that the tests install. */
export const REAL = Object.fromEntries(
  ["everything", "filesystem", "memory"].map((name) => [name, `@modelcontextprotocol/server-${name}@2026.8.31`]),
);

/** See fixtures/server.mjs. */
export const FIXTURE_TOOLS =
  "echo blocks result fail seen flaky slow crash hang detach spin hog flood junk huge change env read write fetch".split(" ");

/** For grant(): lets the fixture and the real servers run. `more` goes inside `mcp`. */
export const mcpGrant = (more = "") =>
  `mcp { programs: "node" packages: "@modelcontextprotocol/*" tools: "*" read_only_paths: "/var/tmp" ${more} }`;

/** Copies the fixture to where every user of `daemon` can read it. Gives { folder, script }. */
export function placeFixture(daemon) {
  const folder = join(daemon.root, "fixtures");
  mkdirSync(folder, { recursive: true });
  cpSync(join(REPO, "tests/support/fixtures"), folder, { recursive: true });
  return { folder, script: join(folder, "server.mjs") };
}

/** A manifest's entry for the fixture. */
export function fixtureEntry(daemon, { flags = [], ...changes } = {}) {
  const tools = { capabilities: FIXTURE_TOOLS, allowed_tools: FIXTURE_TOOLS };
  const command = ["node", placeFixture(daemon).script, ...flags];
  return { name: "fixture", transport: "stdio", version: "1.0.0", command, ...tools, ...changes };
}

/**
 * Writes sandy.json and servers.json in a Desk's folder, with reports going to reports/. `sandbox` is merged into
 * that key, and all else of `changes` replaces its own.
 */
export function writeConfig(desk, servers, { sandbox, ...changes } = {}) {
  const config = {
    mode: "plugin",
    llm: { provider: "host" },
    sandbox: { runtime: "native", allowed_paths: [placeFixture(desk.user.daemon).folder], ...sandbox },
    mcp_servers: "./servers.json",
    report_output_dir: "./reports",
    policy: {},
    ...changes,
  };
  desk.write("sandy.json", JSON.stringify(config));
  desk.write("servers.json", JSON.stringify({ servers }));
}

/** An McpFolder. */
export function folderAt(path, target = path) {
  const { dev, ino } = statSync(path);
  return { target, source: { path, device: dev, inode: ino } };
}

/** An McpServer for the fixture. */
export function fixtureServer(daemon, { flags = [], folders = [], ...changes } = {}) {
  const { folder, script } = placeFixture(daemon);
  const command = { program: "node", args: [script, ...flags] };
  return { name: "fixture", ...command, folders: [folderAt(folder), ...folders], allowedTools: FIXTURE_TOOLS, ...changes };
}

/** An McpConfig with a path of its own, so that it shares no server and no pin with another. */
export const configOf = (servers, changes) => ({ path: `/configs/${randomUUID()}`, servers: [servers].flat(), ...changes });

/** Gather and InspectServers, as `user`. */
export async function hostingAs(scope, user) {
  const rpc = await rpcAs(scope, user);
  return {
    rpc,
    /** Each call is [tool, args?, server?]. Gives, in order, each record's `data` with `texts`, `text` and `detail`. */
    async gather(config, ...calls) {
      const tasks = calls.map(([tool, args = {}, server = config.servers[0].name], index) => {
        return { id: `t${index}`, server, tool, arguments: JSON.stringify(args) };
      });
      const events = await rpc("Gather", { config, goal: "test", tasks });
      const results = events.flatMap((event) => event.finished ?? []).toSorted((a, b) => a.index - b.index);
      return results.map(({ record, texts, detail }) => Object.assign(JSON.parse(record).data, { texts, text: texts[0], detail }));
    },
    /** The first server's status. */
    async inspect(config) {
      return (await rpc("InspectServers", { config })).find((event) => event.server).server;
    },
  };
}
