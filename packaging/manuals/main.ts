// usage: main.ts FOLDER_OF_PROGRAMS OUTPUT_FOLDER
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { readCommand } from "./commands.ts";
import { toBash, toFish, toZsh } from "./completions.ts";
import { type Page, toRoff } from "./man.ts";

const SOCKET: [string, string] = ["SANDY_SOCKET", "sandyd's socket, unless --socket names one."];
const CONFIG: [string, string] = ["SANDY_CONFIG", "The config of MCP servers and reports, unless -c names one."];

// sandyd's page is last, as the build takes it for the sign that all are there.
const PAGES: Record<string, Page> = {
  sandyctl: { section: 1, lists: { ENVIRONMENT: [SOCKET, CONFIG] } },
  "sandy-mcp": { section: 1, lists: { ENVIRONMENT: [SOCKET, CONFIG] } },
  "sandy-mcp-http": { section: 1, lists: { ENVIRONMENT: [SOCKET] } },
  "sandy-metrics": { section: 1, lists: { ENVIRONMENT: [SOCKET] } },
  sandyd: {
    section: 8,
    lists: {
      SIGNALS: [
        ["SIGHUP", "Reads the policy again. If it is wrong, the one in force stays."],
        ["SIGTERM", "Refuses new work, waits up to the policy's host.drain_seconds for the rest, and stops."],
        ["SIGINT, or a second SIGTERM", "Interrupts all work, and stops."],
      ],
      "EXIT STATUS": [
        ["0", "It was asked to stop."],
        ["1", "It failed."],
        ["2", "Bad usage."],
        ["3", "The policy or the state folder is wrong, or open to others."],
      ],
    },
  },
};

const [programs = "", output = ""] = process.argv.slice(2);

function write(path: string, content: string | Buffer): void {
  mkdirSync(dirname(join(output, path)), { recursive: true });
  writeFileSync(join(output, path), content);
}

for (const [name, page] of Object.entries(PAGES)) {
  const program = readCommand(programs, [name]);
  const version = execFileSync(join(programs, name), ["--version"], { encoding: "utf8" }).trim().replace(/^\S+ /, "");
  const others = Object.entries(PAGES).flatMap(([other, { section }]) => (other === name ? [] : `${other}(${section})`));
  write(`bash-completion/completions/${name}`, toBash(program));
  write(`zsh/site-functions/_${name}`, toZsh(program));
  write(`fish/vendor_completions.d/${name}.fish`, toFish(program));
  write(`man/man${page.section}/${name}.${page.section}.gz`, gzipSync(toRoff(program, page, version, others)));
}
