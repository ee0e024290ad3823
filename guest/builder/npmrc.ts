// Merges root's npmrc files into the one that npm reads here, keeping only what it needs to reach the registry.
// Any other setting could change what is installed.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

// sandyd puts the files here, without credentials that name no registry, in order of rising precedence.
const HOST_FILES = "/etc/npmrc.d";
// It holds the registry's token, so it must not be under /build. That folder is on the host's disk, and later stages
// that run packages' code can read it. /tmp is in memory, and ends with this jail.
const MERGED = "/tmp/npmrc";

// `cafile` names a file of the host, so sandyd passes that file's certificates in NODE_EXTRA_CA_CERTS instead.
const KEYS = new Set(["registry", "proxy", "https-proxy", "noproxy", "strict-ssl", "ca", "ca[]"]);

function isAboutTheRegistry(line: string): boolean {
  const key = line.split("=", 1)[0]!.trim();
  // "@scope:registry", and "//host/:_authToken".
  return KEYS.has(key) || key.endsWith(":registry") || key.startsWith("//");
}

/** Writes the merged file and returns its path. In an npmrc, a later line wins. */
export function mergeNpmrc(): string {
  const texts = readdirSync(HOST_FILES).toSorted().map((name) => readFileSync(join(HOST_FILES, name), "utf8"));
  const lines = texts.flatMap((text) => text.split(/[\r\n]/));
  writeFileSync(MERGED, lines.filter(isAboutTheRegistry).join("\n"));
  return MERGED;
}
