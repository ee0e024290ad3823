// Merges root's npmrc files into the one that npm reads here, keeping only what it needs to reach the registry.
// Any other setting could change what is installed.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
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

function readSettings(): string[] {
  const texts = readdirSync(HOST_FILES).toSorted().map((name) => readFileSync(join(HOST_FILES, name), "utf8"));
  return texts.flatMap((text) => text.split(/[\r\n]/)).filter(isAboutTheRegistry);
}

/** Writes the merged file and returns its path. In an npmrc, a later line wins. */
export function mergeNpmrc(): string {
  const lines = readSettings();
  // With `ca`, npm trusts nothing else, so the policy's CAs must join that list.
  const policyCas = readFileSync("/etc/policy-ca.pem", "utf8");
  if (policyCas && lines.some((line) => /^\s*ca(\[\])?\s*=\s*["']?-/.test(line))) lines.push(`ca[]=${JSON.stringify(policyCas)}`);
  writeFileSync(MERGED, lines.join("\n"));
  return MERGED;
}

/** What sandyd could not supply. It may be for a registry that is not used, so it is told only after a failure. */
export function npmrcProblems(): string[] {
  const problems = new Set<string>();
  for (const line of readSettings()) {
    // sandyd has given a prefix to each variable that it has.
    for (const [, name] of line.matchAll(/\$\{(?!NPMRC_)(\w+)\}/g)) {
      problems.add(`root's npmrc uses \${${name}}, which sandyd's environment lacks; set it in /etc/sandy/sandyd.env, and restart sandyd`);
    }
    const [, key, path] = /:(certfile|keyfile)=(.*)$/.exec(line) ?? [];
    if (path !== undefined && !existsSync(path)) problems.add(`sandyd cannot use a ${key} of root's npmrc; an operator will find why in its log`);
  }
  return [...problems];
}
