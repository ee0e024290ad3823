// What the packages hold, and the check that keeps them within what the oldest hosts have.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, globSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { after, test } from "node:test";
import { elfFilesUnder } from "../../packaging/packages/elf.ts";
import { checkHostNeeds } from "../../packaging/packages/host-needs.ts";
import { must } from "../support/virtual-machine.mjs";
import { builtPackage, scratchFolder } from "./debian.mjs";

const scratch = scratchFolder({ after });
const [deb, rpm, tarball] = ["deb", "rpm", "tar.gz"].map(builtPackage);
await must("dpkg-deb", "--extract", deb, scratch);
const prefix = join(scratch, "usr");
const { components } = JSON.parse(readFileSync(join(prefix, "share/sandy/sbom.cdx.json"), "utf8"));
const properties = (component, name) => component.properties.filter((property) => property.name === name).map(({ value }) => value);
const queryRpm = (...flags) => must("rpm", "--dbpath", join(scratch, "rpmdb"), "--query", "--package", ...flags, rpm);

test("each package is under 100 MB, and only root can change its files", async () => {
  for (const file of [deb, rpm, tarball]) assert.ok(statSync(file).size < 100e6, file);
  const listings = [await must("dpkg-deb", "--contents", deb), await queryRpm("--list", "--verbose"), await must("tar", "-tvzf", tarball)];
  for (const listing of listings) {
    assert.match(listing, /bin\/sandyd$/m);
    const open = listing.trimEnd().split("\n").filter((line) => !/^(l.{9}|[-d]rw[-x](r-[-x]){2}) +(\d+ +)?(root[ /]+root|0\/0) /.test(line));
    assert.deepEqual(open, []);
  }
});

test("the .rpm asks only for what the oldest hosts have, and offers no library to other packages", async () => {
  const required = await queryRpm("--requires");
  for (const need of ["libc.so.6(GLIBC_2.34)(64bit)", "libssl.so.3(OPENSSL_3.0.0)(64bit)", "systemd"]) assert.ok(required.includes(`${need}\n`), need);
  const libraries = new Set(required.match(/^lib[^.]+/gm));
  assert.deepEqual([...libraries.difference(new Set(["libc", "libcrypto", "libdl", "libgcc_s", "libm", "libpthread", "libresolv", "librt", "libssl", "libstdc++"]))], []);
  assert.doesNotMatch(await queryRpm("--provides"), /\.so/);
  assert.equal(await queryRpm("--configfiles"), "/etc/sandy/policy.txtpb\n");
});

test("the bill of materials accounts for each program and library that is not Sandy's", () => {
  const listed = new Set(components.flatMap(({ evidence }) => evidence?.occurrences ?? []).map(({ location }) => location));
  const files = elfFilesUnder(prefix).map((path) => relative(prefix, path));
  assert.ok(files.includes("libexec/sandy/lib/libcurl.so.4"));
  assert.deepEqual(files.filter((path) => !listed.has(path) && !/^(bin|libexec\/sandy)\/sandy[^/]*$/.test(path)), []);
  assert.deepEqual([...listed].filter((path) => !existsSync(join(prefix, path))), []);
  assert.equal(new Set(components.map((component) => component["bom-ref"])).size, components.length);
});

test("sandyctl, which opens libcurl late, looks for it among the carried libraries", async () => {
  assert.equal(await must("patchelf", "--print-rpath", join(prefix, "bin/sandyctl")), "$ORIGIN/../libexec/sandy/lib\n");
});

test("it also names what has no file of its own, with versions and licences", async () => {
  const named = (name) => components.find((component) => component.name === name) ?? assert.fail(`${name} is not listed`);
  const fromDebian = { "libgrpc++-dev": "linked statically", "libc6-dev": "linked statically", "libcli11-dev": "headers", "libvalijson-dev": "headers", "nlohmann-json3-dev": "headers" };
  for (const [name, use] of Object.entries(fromDebian)) {
    assert.deepEqual(properties(named(name), "sandy:use"), [use]);
    assert.equal(named(name).version, await must("dpkg-query", "--show", "--showformat=${Version}", name));
  }
  assert.deepEqual([named("nodejs").version, named("v8").version], [process.versions.node, process.versions.v8]);
  for (const name of [...Object.keys(fromDebian), "nodejs", "@bufbuild/protobuf", "botocore"]) {
    const texts = properties(named(name), "sandy:licence-file").map((path) => readFileSync(join(prefix, path), "utf8"));
    assert.match(texts.join(""), /copyright/i, name);
  }
  assert.deepEqual(named("npm").licenses, [{ license: { name: "Artistic-2.0" } }]);
  assert.equal(components.some(({ name }) => name.includes("gtest")), false);
});

test("packaging refuses a file that needs more of a host, or that would load a library from an unsafe place", async (t) => {
  function prefixWith(files) {
    const folder = scratchFolder(t);
    for (const [path, source] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      execFileSync("cp", ["--recursive", "--dereference", source, join(folder, path)]);
    }
    return folder;
  }
  const debians = (name) => globSync(`/usr/lib/*-linux-gnu/${name}`)[0];
  const [shim, libraries] = [join(prefix, "bin/sandy-mcp"), join(prefix, "libexec/sandy/lib")];
  const clients = { "bin/sandy-mcp": shim, "bin/sandy-metrics": join(prefix, "bin/sandy-metrics"), "libexec/sandy/lib": libraries };
  assert.ok(checkHostNeeds(prefixWith(clients)).get("libc.so.6").has("GLIBC_2.34"));

  assert.throws(() => checkHostNeeds(prefixWith({ "lib/libexpat.so.1": debians("libexpat.so.1") })), /libexpat\.so\.1 needs GLIBC_2\.36 from libc\.so\.6/);
  assert.throws(() => checkHostNeeds(prefixWith({ "bin/cmake": "/usr/bin/cmake" })), /cmake needs GLIBCXX_3\.4\.30 from libstdc/);
  assert.throws(() => checkHostNeeds(prefixWith({ "lib/libssl.so.3": debians("libssl.so.3") })), /needs OPENSSL_3\.0\.3 from libcrypto/);
  assert.throws(() => checkHostNeeds(prefixWith({ "bin/sandy-mcp": shim })), /needs libcurl\.so\.4, which the package does not carry/);
  assert.throws(() => checkHostNeeds(prefixWith({ "bin/sandyd": shim, "libexec/sandy/lib": libraries })), /sandyd runs as root/);
  const stray = prefixWith({ "bin/sandyd": join(prefix, "bin/sandyd") });
  for (const folder of ["/home/builder/lib", "$ORIGIN/../../lib", "$ORIGIN:"]) {
    await must("patchelf", "--set-rpath", folder, join(stray, "bin/sandyd"));
    assert.throws(() => checkHostNeeds(stray), /outside the package/, folder);
  }
});
