// Packs the staged prefix in each format. Each function works in an empty folder, and gives the file that it made there.
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { machine } from "node:os";
import { dirname, join } from "node:path";
import { REPO, copy, filesUnder, fillIn, readText, run } from "./system.ts";

export interface Release {
  prefix: string;
  version: string;
  maintainer: string;
  /** The symbol versions that it needs from each library of the host. */
  hostNeeds: Map<string, Set<string>>;
}

/** The copies are hard links, so a file must be removed before it is written anew. */
function linkTree(source: string, target: string): void {
  mkdirSync(dirname(target), { recursive: true });
  run("cp", "--archive", "--link", source, target);
}

/** Gives a root with Sandy in /usr, and the default policy in /etc. */
function makeRoot({ prefix }: Release, folder: string): string {
  const root = join(folder, "root");
  linkTree(prefix, join(root, "usr"));
  copy(join(prefix, "share/sandy/default-policy.txtpb"), join(root, "etc/sandy/policy.txtpb"));
  for (const unit of filesUnder(join(root, "usr/lib/systemd"))) {
    const text = readText(unit).replaceAll("=/usr/local/bin/", "=/usr/bin/");
    rmSync(unit);
    writeFileSync(unit, text);
  }
  return root;
}

function addScript(name: string, target: string): void {
  copy(join(REPO, "packaging", name), target);
  run("chmod", "755", target);
}

export function makeDeb(release: Release, folder: string): string {
  const root = makeRoot(release, folder);
  // Debian 12's tools for maintainers' scripts look for units here.
  mkdirSync(join(root, "lib"));
  renameSync(join(root, "usr/lib/systemd"), join(root, "lib/systemd"));
  renameSync(join(root, "usr/share/zsh/site-functions"), join(root, "usr/share/zsh/vendor-completions"));
  const values = {
    VERSION: release.version,
    ARCHITECTURE: run("dpkg", "--print-architecture").trim(),
    MAINTAINER: release.maintainer,
    KILOBYTES: run("du", "--summarize", "-k", root).split("\t")[0]!,
  };
  for (const script of ["postinst", "prerm", "postrm"]) addScript(`debian/${script}`, join(root, "DEBIAN", script));
  for (const file of ["conffiles", "control"]) writeFileSync(join(root, "DEBIAN", file), fillIn(`debian/${file}`, values));
  const deb = join(folder, `sandy_${values.VERSION}_${values.ARCHITECTURE}.deb`);
  run("dpkg-deb", "--root-owner-group", "-Zzstd", "-z9", "--build", root, deb);
  return deb;
}

export function makeRpm(release: Release, folder: string): string {
  const root = makeRoot(release, folder);
  addScript("units", join(root, "usr/libexec/sandy/units"));
  // These are the names that rpm gives to what a library provides, whichever package holds it.
  const libraries = [...release.hostNeeds].flatMap(([library, versions]) => ["", ...versions].map((version) => `${library}(${version})(64bit)`));
  const spec = join(folder, "sandy.spec");
  const values = { VERSION: release.version, MAINTAINER: release.maintainer, LIBRARIES: libraries.toSorted().join(" ") };
  writeFileSync(spec, fillIn("rpm/sandy.spec", values));
  const macros = ["_topdir", "_dbpath", "_tmppath"].flatMap((name) => ["--define", `${name} ${folder}`]);
  run("rpmbuild", "-bb", "--buildroot", root, ...macros, spec);
  return filesUnder(join(folder, "RPMS"))[0]!;
}

export function makeTarball({ prefix, version }: Release, folder: string): string {
  const name = `sandy-${version}-linux-${machine()}`;
  linkTree(prefix, join(folder, name, "files"));
  addScript("units", join(folder, name, "files/libexec/sandy/units"));
  addScript("tarball/install", join(folder, name, "install"));
  const tarball = join(folder, `${name}.tar.gz`);
  run("tar", "--create", "--gzip", "--file", tarball, "--owner=0", "--group=0", "--numeric-owner", "--sort=name", "--directory", folder, name);
  return tarball;
}
