// Fills /build/out with the image's packages and the data derived from them. It runs in the builder's
// jail, and each line that it prints is shown to whoever asked for the image.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

const OUT = "/build/out";
const MODULES = `${OUT}/node_modules`;

async function runNode(what: string, args: string[], onLine: (line: string) => void): Promise<void> {
  const child = spawn(process.execPath, args, { cwd: OUT, stdio: ["ignore", "pipe", "pipe"] });
  for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", onLine);
  const [code, signal] = await once(child, "close");
  if (code !== 0) {
    console.log(`${what} failed (${signal ?? `exit code ${code}`})`);
    process.exit(1);
  }
}

async function install(): Promise<void> {
  for (const name of ["package.json", "package-lock.json"]) {
    writeFileSync(join(OUT, name), readFileSync(join("/sandy/packages", name)));
  }
  let fetched = 0;
  const flags = ["--ignore-scripts", "--no-bin-links", "--no-audit", "--no-fund", "--loglevel=http"];
  console.log("installing the packages of the lockfile");
  await runNode("npm ci", ["/npm/bin/npm-cli.js", "ci", ...flags], (line) => {
    if (/^npm http fetch GET 200 \S+\.tgz/.test(line)) {
      if (++fetched % 25 === 0) console.log(`downloaded ${fetched} packages`);
    } else if (!/^npm (http|warn|notice) |^$/.test(line) || /attempt \d+ failed/.test(line)) {
      console.log(line);
    }
  });
  // npm passes over an optional package that it cannot fetch, and the compiler is one.
  if (!existsSync(`${MODULES}/@typescript/typescript-linux-${process.arch}/lib/tsc`)) {
    console.log("the TypeScript compiler for this platform could not be downloaded");
    process.exit(1);
  }
}

mkdirSync(OUT);
await install();
console.log("cataloguing the AWS APIs");
const catalog = [join(import.meta.dirname, "catalog.js"), MODULES, OUT];
await runNode("the AWS catalogue", catalog, console.log);
writeFileSync(`${OUT}/node-version`, process.version);
