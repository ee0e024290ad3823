// Finds the Debian packages whose code is in Sandy's, from what the compiler, the linker and the loader took.
import { spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { type Component, purl } from "./component.ts";
import { NODE_FOLDER, type Stage } from "./stage.ts";
import { PackagingError, captures, filesUnder, readText, run } from "./system.ts";

/** For each path, the package that installed it. */
function findOwners(paths: string[]): Map<string, string> {
  // /lib is a link to /usr/lib, and dpkg knows a file by only one of its two paths. So this always fails in part.
  const spellings = paths.flatMap((path) => [path, path.replace(/^\/usr/, "")]);
  const { stdout } = spawnSync("dpkg-query", ["--search", ...spellings], { encoding: "utf8", maxBuffer: 1 << 30 });
  const owners = new Map([...stdout.matchAll(/^([^\s:,]+)\S*: (?:\/usr)?(\/.*)$/gm)].map(([, name, path]) => [`/usr${path}`, name!]));
  const stray = paths.find((path) => !owners.has(path));
  if (stray) throw new PackagingError(`no Debian package installed ${stray}, so its version and licence are unknown`);
  return owners;
}

const realPaths = (paths: string[]): string[] => [...new Set([...new Set(paths)].map((path) => realpathSync(path)))];

function linkedArchives(build: string): string[] {
  const archives = filesUnder(join(build, "maps")).flatMap((map) => captures(readText(map), /^(\/[^\s(]+\.a)\(/gm));
  return realPaths(archives).filter((path) => !path.startsWith(`${build}/`));
}

function includedHeaders(build: string): string[] {
  const objects = run("ninja", "-C", build, "-n", "-t", "deps").split("\n\n");
  const shipped = objects.filter((object) => !object.startsWith("tests/")).join("\n");
  return realPaths(captures(shipped, /^ {4}(\/usr\/(?:local\/)?include\/.*)$/gm));
}

function describe(name: string, use: string): Component {
  const format = "${Version} ${Architecture} ${source:Package} ${source:Version}\n";
  const [version = "", architecture, source, sourceVersion] = run("dpkg-query", "--show", "--showformat", format, name).split(/\s/);
  const copyright = `/usr/share/doc/${name}/copyright`;
  const text = readText(copyright);
  // A copyright file leaves out the usual licences, and points to a folder that only Debian's family has.
  const common = captures(text, /(\/usr\/share\/common-licenses\/[\w.-]*\w)/g).filter((path) => existsSync(path));
  return {
    name,
    version,
    purl: `${purl("deb", `debian/${name}`, version)}?arch=${architecture}&distro=debian-12&upstream=${source}`,
    use,
    licences: text.startsWith("Format:") ? [...new Set(captures(text, /^License: *(\S.*?) *$/gm))] : [],
    texts: [copyright, ...new Set(common)],
    source: `${source}=${sourceVersion}`,
  };
}

export function debianComponents(build: string, stage: Stage): Component[] {
  const carried = [...stage.copies].filter(([path]) => !path.startsWith(NODE_FOLDER));
  const owners = findOwners(carried.map(([, source]) => source));
  const components: Component[] = [];
  for (const [name, copies] of Map.groupBy(carried, ([, source]) => owners.get(source)!)) {
    components.push({ ...describe(name, "shared library"), files: copies.map(([path]) => path) });
  }
  for (const name of new Set(findOwners(linkedArchives(build)).values())) components.push(describe(name, "linked statically"));
  for (const name of new Set(findOwners(includedHeaders(build)).values())) {
    const headers = describe(name, "headers");
    if (!components.some(({ source }) => source === headers.source)) components.push(headers);
  }
  return components;
}
