// The Kubernetes client's generated files repeat the API's documentation, which makes up three quarters of their 48 MB. Node and
// the compiler both keep the whole text of each file that they load, so they are given these files without it.
import { globSync, readFileSync, writeFileSync } from "node:fs";

import { CHECKER_SUFFIX } from "./merge-declarations.js";

const MEMBER_COMMENT = /^ +\/\*\*[^]*?\*\//gm;

/** Each line of code keeps its number, so that stack traces match the published file. */
const withoutComments = (source: string): string => source.replaceAll(MEMBER_COMMENT, (comment) => comment.replaceAll(/.+/g, ""));

/** The published declarations stay as they are, so the documentation can still be read there. */
export function removeKubernetesComments(modules: string): void {
  for (const path of globSync(`${modules}/@kubernetes/client-node/dist/gen/{apis,types}/*.{js,d.ts}`)) {
    writeFileSync(path.replace(/\.d\.ts$/, CHECKER_SUFFIX), withoutComments(readFileSync(path, "utf8")));
  }
}
