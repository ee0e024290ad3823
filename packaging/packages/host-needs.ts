// The most that the packages may ask of a host, which is what RHEL 9 and Amazon Linux 2023 have.
import { relative } from "node:path";
import { elfFilesUnder, readLinkage, resolveLibraries } from "./elf.ts";
import { PackagingError } from "./system.ts";

const HOST_LIBRARY = /^(ld-linux-.*|lib(c|dl|m|pthread|resolv|rt|gcc_s|stdc\+\+)\.so\.\d|lib(crypto|ssl)\.so\.3)$/;
const NEWEST_VERSIONS: Record<string, string> = { GLIBC: "2.34", GLIBCXX: "3.4.29", CXXABI: "1.3.13", GCC: "11.0", OPENSSL: "3.0.0" };
// A carried library would also take the place of the host's for the NSS modules that these load.
const ROOT_PROGRAMS = new Set(["bin/sandyd", "libexec/sandy/sandy-docker", "libexec/sandy/sandy-spawn"]);

export const isHostLibrary = (name: string): boolean => HOST_LIBRARY.test(name);

function isOldEnough(version: string): boolean {
  const [, family = "", number = ""] = /^([A-Z]+)_([\d.]+)$/.exec(version) ?? [];
  const newest = NEWEST_VERSIONS[family];
  return newest !== undefined && number.localeCompare(newest, "en", { numeric: true }) <= 0;
}

/** Collects what the files under a prefix take from the host, and what they may not take. */
class Survey {
  readonly needs = new Map<string, Set<string>>();
  readonly problems = new Set<string>();
  readonly visited = new Set<string>();
  readonly #prefix: string;

  constructor(prefix: string) {
    this.#prefix = prefix;
  }

  /** Follows `start` through the carried libraries that it loads. */
  visit(start: string): void {
    const carried = new Map([...resolveLibraries(start)].filter(([, path]) => path.startsWith(`${this.#prefix}/`)));
    if (carried.size > 0 && ROOT_PROGRAMS.has(relative(this.#prefix, start))) {
      this.#refuse(start, `runs as root, so it must link ${[...carried.keys()].join(", ")} statically; see cmake/Portable.cmake`);
    }
    for (const file of [start, ...carried.values()]) {
      this.visited.add(file);
      const { needs, searchPath } = readLinkage(file);
      for (const folder of searchPath) this.#checkSearched(file, folder);
      for (const [library, versions] of needs) {
        if (!carried.has(library)) this.#addNeed(file, library, versions);
      }
    }
  }

  // Any other folder could be one that a user can write on some host.
  #checkSearched(file: string, folder: string): void {
    const rest = /^\$ORIGIN(\/.*)?$/.exec(folder);
    if (!rest || relative(this.#prefix, `${file}/..${rest[1] ?? ""}`).startsWith("..")) {
      this.#refuse(file, `looks for libraries in "${folder}", which is outside the package`);
    }
  }

  #addNeed(file: string, library: string, versions: string[]): void {
    if (!isHostLibrary(library)) return this.#refuse(file, `needs ${library}, which the package does not carry`);
    for (const version of versions) {
      if (!isOldEnough(version)) this.#refuse(file, `needs ${version} from ${library}`);
    }
    this.needs.set(library, new Set([...(this.needs.get(library) ?? []), ...versions]));
  }

  #refuse(file: string, problem: string): void {
    this.problems.add(`  ${relative(this.#prefix, file)} ${problem}`);
  }
}

/** Gives the symbol versions that the files under `prefix` need from each library of the host. Throws if that is too much. */
export function checkHostNeeds(prefix: string): Map<string, Set<string>> {
  const survey = new Survey(prefix);
  const files = elfFilesUnder(prefix);
  // Programs come first, because a library is found through the search path of the program that loads it.
  for (const file of [...files.filter((path) => !/\.so(\.[^/]*)?$/.test(path)), ...files]) {
    if (!survey.visited.has(file)) survey.visit(file);
  }
  if (survey.problems.size === 0) return survey.needs;
  const advice = "`objdump -T FILE` shows which symbols need a version. lib/portable defines those that older hosts lack.";
  throw new PackagingError(["the packages would not work on every host that they are for:", ...survey.problems, advice].join("\n"));
}
