// The builder's steps run as programs of their own, so that each gives its memory back.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { RegistryWatch } from "./npm-failure.js";
import { mergeNpmrc } from "./npmrc.js";

const MAX_ERROR_LINES = 6;

/** Ends the build. Whoever asked for the image is shown the message. */
export function fail(message: string): never {
  console.log(message);
  process.exit(1);
}

export async function runNode(
  what: string,
  cwd: string,
  args: string[],
  onLine: (line: string) => void = console.log,
  advice: () => string[] = () => [],
): Promise<void> {
  const child = spawn(process.execPath, args, { cwd, stdio: ["ignore", "pipe", "pipe"] });
  for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", onLine);
  const [code, signal] = await once(child, "close");
  if (code !== 0) fail([`${what} failed (${signal ?? `exit code ${code}`})`, ...advice()].join("\n"));
}

/** Cuts each URL down to its origin, since some registries have their token in the path. */
function withoutPaths(line: string): string {
  return line.replaceAll(/\bhttps?:\/\/\S+/g, (url) => URL.parse(url)?.origin ?? "a URL");
}

/** Runs npm, which runs no package's scripts. */
export async function runNpm(what: string, cwd: string, args: string[], nodeFlags: string[] = []): Promise<void> {
  let fetched = 0;
  let complaints = 0;
  const flags = ["--ignore-scripts", "--no-bin-links", "--no-audit", "--no-fund", "--loglevel=http", "--logs-max=0"];
  flags.push("--fetch-retries=3", "--fetch-retry-mintimeout=1000", `--globalconfig=${mergeNpmrc()}`);
  const registries = new RegistryWatch();
  const onLine = (line: string) => {
    const hopeless = registries.hopeless(line);
    if (hopeless) fail([hopeless, ...registries.advice()].join("\n"));
    if (/^npm http fetch GET 200 \S+\.tgz/.test(line)) {
      if (++fetched % 25 === 0) console.log(`downloaded ${fetched} packages`);
    } else if (line.startsWith("npm error")) {
      // The cause comes first. A stack and general advice follow.
      if (line === "npm error syscall symlink") fail("a dependency is a path, and does not come from the registry");
      if (!line.includes("logs-max=0") && ++complaints <= MAX_ERROR_LINES) console.log(withoutPaths(line));
    } else if (!/^npm (http|warn|notice) |^$/.test(line) || /attempt \d+ failed/.test(line)) {
      console.log(withoutPaths(line));
    }
  };
  const network = ["--import", join(import.meta.dirname, "npm-network.js")];
  await runNode(what, cwd, [...network, ...nodeFlags, "/npm/bin/npm-cli.js", ...flags, ...args], onLine, () => registries.advice());
}

/** Removes npm's records of where it fetched each package, since a registry's address may hold a token. */
export function removeAddresses(project: string): void {
  for (const name of ["package-lock.json", "node_modules/.package-lock.json"]) rmSync(join(project, name), { force: true });
}
