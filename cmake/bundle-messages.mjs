// Usage: node bundle-messages.mjs SOURCE.ts OUTPUT.js
// Run it in the folder where guest/protobuf/CMakeLists.txt put node_modules/ and generated/.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, resolve } from "node:path";

const [source, output] = process.argv.slice(2);
const { build } = createRequire(resolve("package.json"))("esbuild");

const { outputFiles, metafile } = await build({
  entryPoints: [source],
  alias: { "sandy-proto": "./generated" },
  tsconfigRaw: {}, // guest/tsconfig.json maps "sandy-proto" to the default build folder, which may not be this one.
  bundle: true,
  format: "esm",
  platform: "node",
  minify: true, // Every sandbox gets a copy, and every run parses it.
  metafile: true,
  write: false,
});

// The runtime's package has no licence file. Each of its files opens with a notice, which esbuild drops.
function noticeOf(path) {
  const [notice] = /^(\/\/.*\n)+/.exec(readFileSync(path, "utf8")) ?? [""];
  if (!notice.includes("Copyright")) throw new Error(`${path} does not open with a copyright notice`);
  return notice;
}

const borrowed = Object.entries(Object.values(metafile.outputs)[0].inputs)
  .filter(([path, { bytesInOutput }]) => path.startsWith("node_modules/") && bytesInOutput > 0)
  .map(([path]) => path);
const heading = `// Generated from Sandy's .proto files. It includes parts of @bufbuild/protobuf, under the notices below.
// The text of the Apache License 2.0 is in share/doc/sandy/copyright.
`;
mkdirSync(dirname(output), { recursive: true });
writeFileSync(output, [heading, ...new Set(borrowed.map(noticeOf)), outputFiles[0].text].join("\n"));
