// Node with all that it brings, and what Sandy's own JavaScript and data files hold of others' work.
import { existsSync, globSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { APACHE_TEXT, type Component, purl } from "./component.ts";
import { NODE_FOLDER, type Stage } from "./stage.ts";
import { PackagingError, captures, filesUnder, readText, run } from "./system.ts";

interface CondaRecord {
  name: string;
  version: string;
  build: string;
  subdir: string;
  license: string;
  files: string[];
}

interface NpmManifest {
  name: string;
  version: string;
  license?: string;
}

// The library that gives each of these keys of process.versions, when it is not built into Node.
const SHARED_PARTS: Record<string, string> = {
  ares: "libcares", brotli: "libbrotlidec", icu: "libicuuc", nghttp2: "libnghttp2", openssl: "libssl",
  sqlite: "libsqlite3", uv: "libuv", zlib: "libz", zstd: "libzstd",
};
// These keys are versions of an interface, of ICU's data, or of Node itself.
const NOT_PARTS = new Set(["cldr", "modules", "napi", "node", "tz", "unicode"]);

function describeConda(prefix: string, record: CondaRecord, files: string[]): Component {
  const { name, version, build, subdir, license } = record;
  // scripts/setup gathers these.
  const gathered = join(prefix, "share/licenses", `${name}-${version}-${build}`);
  const texts = record.files.filter((file) => file.startsWith("share/licenses/")).map((file) => join(prefix, file));
  if (existsSync(gathered)) texts.push(...filesUnder(gathered));
  if (license.startsWith("GPL-3.0")) texts.push("/usr/share/common-licenses/GPL-3");
  // SQLite's "blessing" disclaims copyright, and has no file.
  if (texts.length === 0 && license !== "blessing") {
    throw new PackagingError(`${gathered} holds no licence. Delete ${prefix}, and run: sudo scripts/setup`);
  }
  const url = `${purl("conda", name, version)}?build=${build}&channel=conda-forge&subdir=${subdir}`;
  return { name, version, purl: url, use: "Node, or a library of it", licences: [license], texts, files };
}

/** conda-forge builds Node against shared libraries, each from a package of its own. An official build has none. */
function nodeAndLibraries({ nodeSource, copies }: Stage, version: string): Component[] {
  const carried = [...copies].filter(([path]) => path.startsWith(NODE_FOLDER));
  const records = globSync(join(nodeSource, "conda-meta/*.json")).map((path) => JSON.parse(readText(path)) as CondaRecord);
  if (records.length === 0) {
    const texts = ["LICENSE", "share/doc/nodejs/copyright"].map((path) => join(nodeSource, path)).filter((path) => existsSync(path));
    if (texts.length === 0) throw new PackagingError(`there is no ${nodeSource}/LICENSE to go with Node`);
    const files = carried.map(([path]) => path);
    return [{ name: "nodejs", version, purl: purl("generic", "node", version), use: "Node", licences: ["MIT"], texts, files }];
  }
  const byRecord = Map.groupBy(carried, ([, source]) => records.find(({ files }) => files.includes(relative(nodeSource, source))));
  return [...byRecord].map(([record, own]) => {
    if (!record) throw new PackagingError(`no conda package installed ${own[0]![1]}, so its version and licence are unknown`);
    return describeConda(nodeSource, record, own.map(([path]) => path));
  });
}

/** Node's own licence file holds the licences of these. */
function builtIntoNode({ copies }: Stage, versions: Record<string, string>): Component[] {
  const isShared = (name: string): boolean => [...copies.keys()].some((path) => path.startsWith(`${NODE_FOLDER}/lib/${SHARED_PARTS[name]}.so`));
  return Object.entries(versions)
    .filter(([name, version]) => version !== "" && !NOT_PARTS.has(name) && !isShared(name))
    .map(([name, version]) => ({ name, version, purl: purl("generic", name, version), use: "built into Node", licences: ["As in the licence file of nodejs"], texts: [] }));
}

/** Each of these has its licence in its own folder. */
function npmPackages(prefix: string): Component[] {
  const manifests = filesUnder(join(prefix, NODE_FOLDER)).filter((path) => /\/node_modules\/(@[^/]+\/)?[^/]+\/package\.json$/.test(path));
  const packages = manifests.map((path) => ({ path, manifest: JSON.parse(readText(path)) as NpmManifest }));
  return [...Map.groupBy(packages, ({ manifest }) => purl("npm", manifest.name, manifest.version))].map(([url, copies]) => {
    const { name, version, license } = copies[0]!.manifest;
    const files = copies.map(({ path }) => relative(prefix, dirname(path)));
    return { name, version, purl: url, use: "npm, or a package of it", licences: license ? [license] : [], texts: [], files };
  });
}

function bundled(build: string, prefix: string): Component[] {
  const { name, version, license = "" } = JSON.parse(readText(join(build, "guest/protobuf/node_modules/@bufbuild/protobuf/package.json"))) as NpmManifest;
  // That file opens with the package's other notices.
  const codec = { name, version, purl: purl("npm", name, version), use: "bundled JavaScript", licences: [license], texts: [APACHE_TEXT], files: ["share/sandy/guest/node/messages.js"] };
  const extract = "share/sandy/packages/botocore.txt";
  const sources = captures(readText(join(prefix, extract)), /^# sources: (.*)$/gm).flatMap((line) => line.split(" "));
  const models = sources.map((source): Component => {
    const [project, release] = [dirname(source), basename(source)];
    return { name: project, version: release, purl: purl("generic", project, release), use: "an extract of its data", licences: ["Apache-2.0"], texts: [APACHE_TEXT], files: [extract] };
  });
  return [codec, ...models];
}

export function nodeComponents(build: string, stage: Stage): Component[] {
  const versions = JSON.parse(run(join(stage.prefix, "libexec/sandy/node"), "--print", "JSON.stringify(process.versions)")) as Record<string, string>;
  return [...nodeAndLibraries(stage, versions.node!), ...builtIntoNode(stage, versions), ...npmPackages(stage.prefix), ...bundled(build, stage.prefix)];
}
