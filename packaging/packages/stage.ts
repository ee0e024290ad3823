// Lays out the prefix that all three packages hold.
import { cpSync, existsSync, realpathSync, rmSync, statSync, symlinkSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { elfFilesUnder, readLinkage, resolveLibraries } from "./elf.ts";
import { isHostLibrary } from "./host-needs.ts";
import { PackagingError, copy, readText, run } from "./system.ts";

export interface Stage {
  prefix: string;
  /** The prefix that Node was copied from. */
  nodeSource: string;
  /** For each carried library and for Node, its path under the prefix and the file that it was copied from. */
  copies: Map<string, string>;
}

export const NODE_FOLDER = "libexec/sandy/nodejs";
const LIBRARY_FOLDER = "libexec/sandy/lib";

/** The bill of materials names the versions that are installed now, so the programs must hold those. */
function checkArchivesAreCurrent(build: string): void {
  for (const [, time, archive] of readText(join(build, "archives.txt")).matchAll(/^(\d+) (.*)$/gm)) {
    if (existsSync(archive!) && Math.floor(statSync(archive!).mtimeMs / 1000) === Number(time)) continue;
    throw new PackagingError(`${archive} has changed since the programs were linked. Run: sudo scripts/setup`);
  }
}

function carry(stage: Stage, source: string, path: string): void {
  copy(source, join(stage.prefix, path));
  stage.copies.set(path, realpathSync(source));
}

function carryLibraries(stage: Stage, program: string): void {
  const found = resolveLibraries(program);
  const wanted = new Set<string>();
  const wantNeedsOf = (file: string): void => {
    for (const name of readLinkage(file).needs.keys()) if (!isHostLibrary(name) && found.has(name)) wanted.add(name);
  };
  wantNeedsOf(program);
  for (const name of wanted) {
    wantNeedsOf(found.get(name)!);
    carry(stage, found.get(name)!, join(LIBRARY_FOLDER, name));
  }
  // sandyctl opens libcurl only when it needs it, and uses the copy that is carried for sandy-mcp.
  if (wanted.size === 0 && basename(program) !== "sandyctl") return;
  // Unlike RUNPATH, RPATH also holds for the libraries' own libraries, which can so stay as Debian built them.
  const folder = relative(dirname(program), join(stage.prefix, LIBRARY_FOLDER));
  run("patchelf", "--force-rpath", "--set-rpath", `$ORIGIN/${folder}`, program);
}

/** Takes Node, the libraries of its own that it loads, and npm. Its prefix may hold much else. */
function carryNode(stage: Stage, node: string): void {
  carry(stage, node, join(NODE_FOLDER, "bin/node"));
  for (const [name, path] of resolveLibraries(node)) {
    if (!path.startsWith(`${stage.nodeSource}/`)) continue;
    const target = join(NODE_FOLDER, "lib", name);
    carry(stage, path, target);
    if (run("objdump", "--section-headers", path).includes(".debug_info")) run("strip", "--strip-debug", join(stage.prefix, target));
  }
  const npm = join(stage.nodeSource, "lib/node_modules/npm");
  if (!existsSync(npm)) throw new PackagingError(`there is no ${npm}. Configure with -DSANDY_NODE= an official build of Node`);
  cpSync(npm, join(stage.prefix, NODE_FOLDER, "lib/node_modules/npm"), { recursive: true, verbatimSymlinks: true });
  symlinkSync("nodejs/bin/node", join(stage.prefix, "libexec/sandy/node"));
}

export function makeStage(build: string, folder: string): Stage {
  checkArchivesAreCurrent(build);
  const node = realpathSync(join(build, "libexec/sandy/node"));
  const stage = { prefix: join(folder, "usr/local"), nodeSource: dirname(dirname(node)), copies: new Map<string, string>() };
  run("env", `DESTDIR=${folder}`, "cmake", "--install", build, "--prefix", "/usr/local");
  // Without this kernel, a microVM boots the host's, which gets security updates.
  for (const path of ["share/sandy/kernel", NODE_FOLDER, "libexec/sandy/node", "share/doc/sandy/licenses"]) {
    rmSync(join(stage.prefix, path), { recursive: true, force: true });
  }
  for (const program of elfFilesUnder(stage.prefix)) carryLibraries(stage, program);
  carryNode(stage, node);
  return stage;
}
