// The builder's steps run as programs of their own, so that each gives its memory back.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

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
): Promise<void> {
  const child = spawn(process.execPath, args, { cwd, stdio: ["ignore", "pipe", "pipe"] });
  for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", onLine);
  const [code, signal] = await once(child, "close");
  if (code !== 0) fail(`${what} failed (${signal ?? `exit code ${code}`})`);
}

/** Runs npm, which runs no package's scripts. */
export async function runNpm(what: string, cwd: string, args: string[], nodeFlags: string[] = []): Promise<void> {
  let fetched = 0;
  let complaints = 0;
  const flags = ["--ignore-scripts", "--no-bin-links", "--no-audit", "--no-fund", "--loglevel=http", `--globalconfig=${mergeNpmrc()}`];
  await runNode(what, cwd, [...nodeFlags, "/npm/bin/npm-cli.js", ...args, ...flags], (line) => {
    if (/^npm http fetch GET 200 \S+\.tgz/.test(line)) {
      if (++fetched % 25 === 0) console.log(`downloaded ${fetched} packages`);
    } else if (line.startsWith("npm error")) {
      // The cause comes first. A stack and general advice follow.
      if (line === "npm error syscall symlink") fail("a dependency is a path, and does not come from the registry");
      if (++complaints <= MAX_ERROR_LINES) console.log(line);
    } else if (!/^npm (http|warn|notice) |^$/.test(line) || /attempt \d+ failed/.test(line)) {
      console.log(line);
    }
  });
}
