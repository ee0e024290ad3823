// What scripts/setup makes of hosts that are not this one. Each is a PATH and a real apt with its own lists.
import assert from "node:assert/strict";
import { chmodSync, cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { REPO } from "../support/paths.mjs";
import { run } from "../support/process.mjs";

const BASE = "awk bash cut dirname find grep mkdir nproc realpath setpriv sh sort tr uname".split(" ");
const TOOLCHAIN = "c++ cmake curl grpc_cpp_plugin ninja pkg-config protoc".split(" ");
const APT = ["apt-cache", "apt-get", "dpkg", "dpkg-query"];
const NOBODY = { uid: 65534, gid: 65534 };

/** A copy of the scripts, on a host that has only these programs. */
function makeHost(t, programs) {
  const root = mkdtempSync("/var/tmp/sandy-test-");
  t.after(() => rmSync(root, { recursive: true }));
  chmodSync(root, 0o755);
  cpSync(join(REPO, "scripts"), join(root, "scripts"), { recursive: true });
  const write = (path, text) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, { mode: 0o755 });
  };
  mkdirSync(join(root, "bin"));
  for (const name of programs) symlinkSync(join("/usr/bin", name), join(root, "bin", name));
  const env = { PATH: join(root, "bin") };
  return { root, env, write, script: (name, user) => run(join(root, "scripts", name), [], { env, ...user }) };
}

/** A host with nothing installed, whose apt offers these versions, and version 99999999 of all else that Sandy names. */
async function makeAptHost(t, versions) {
  const host = makeHost(t, [...BASE, ...APT]);
  const rows = readFileSync(join(REPO, "scripts/lib/requirements.sh"), "utf8").matchAll(/^ {2}".*\|(.*)"$/gm);
  const names = new Set(["libc6", ...[...rows].flatMap(([, packages]) => packages.split(/[ ,]/))]);
  const offered = [...names].filter((name) => versions[name] !== null);
  const stanza = (name) => `Package: ${name}\nVersion: ${versions[name] ?? 99999999}\nArchitecture: all\nFilename: ${name}.deb\nSize: 1\n`;
  host.write("archive/Packages", offered.map(stanza).join("\n"));
  host.write("etc/apt/sources.list", `deb [trusted=yes] copy:${host.root}/archive ./\n`);
  host.write("apt.conf", `Dir "${host.root}/";\nDir::Bin::Methods "/usr/lib/apt/methods";\n`);
  host.write("var/lib/dpkg/status", "");
  for (const folder of ["etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists", "var/cache/apt"]) {
    mkdirSync(join(host.root, folder), { recursive: true });
  }
  Object.assign(host.env, { APT_CONFIG: join(host.root, "apt.conf"), DPKG_ADMINDIR: join(host.root, "var/lib/dpkg") });
  const update = await run("apt-get", ["update"], { env: host.env });
  assert.equal(update.code, 0, update.stderr);
  return host;
}

/** The lines in which a refusal lists what is lacking. */
function lacking(host, { code, stderr }) {
  assert.equal(code, 1, stderr);
  assert.match(stderr, /^error: Sandy cannot be built here/);
  assert.match(stderr, /ready-made \.deb, \.rpm\sor tarball.*docs\/operations\.md/);
  assert.ok(!existsSync(join(host.root, "build")));
  return stderr.match(/(?<=^ {2}).*/gm);
}

test("with no apt, setup builds if everything is there, and otherwise lists what is not", async (t) => {
  const host = makeHost(t, [...BASE, ...TOOLCHAIN]);
  symlinkSync(process.execPath, join(host.root, "bin/node"));
  host.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.25)\nproject(Small NONE)\nadd_custom_target(small ALL cmake -E touch built)\n");
  const built = await host.script("setup");
  assert.equal(built.code, 0, built.stderr);
  assert.ok(existsSync(join(host.root, "build/built")));

  for (const path of ["build", "bin/ninja", "bin/protoc"]) rmSync(join(host.root, path), { recursive: true });
  host.write("bin/protoc", "#!/bin/sh\necho libprotoc 3.6.1\n");
  host.write("old/openssl.pc", "Name: OpenSSL\nDescription: old\nVersion: 1.1.1k\n");
  host.write("old/boost/version.hpp", '#define BOOST_LIB_VERSION "1_75"\n');
  Object.assign(host.env, { PKG_CONFIG_PATH: join(host.root, "old"), CPATH: join(host.root, "old") });
  assert.deepEqual(lacking(host, await host.script("quickstart")), [
    "Ninja: not found",
    "protoc 3.21 or later: found 3.6.1",
    "Boost 1.81 or later: found 1.75",
    "OpenSSL 3 or later: found 1.1.1",
    "Python's venv, or a conda client: not found",
  ]);
});

test("setup does not call a library missing when it has no tool to look for it with", async (t) => {
  const host = makeHost(t, BASE);
  const lines = lacking(host, await host.script("setup"));
  for (const line of [
    "GCC's C++ compiler 12 or later: not found",
    "gRPC 1.51 or later: cannot be checked without pkg-config",
    "Boost 1.81 or later: cannot be checked without a compiler",
  ]) {
    assert.ok(lines.includes(line), lines.join("\n"));
  }
});

test("setup lists what apt cannot supply, and installs nothing", async (t) => {
  const host = await makeAptHost(t, {
    "g++": "4:11.2.0-1ubuntu1",
    "libabsl-dev": "0~20210324.2-2",
    "libboost-dev": "1.74.0.3ubuntu7",
    "libboost1.81-dev": null,
    "libsubid-dev": null,
  });
  assert.deepEqual(lacking(host, await host.script("setup", NOBODY)), [
    "GCC's C++ compiler 12 or later: apt offers 11.2.0",
    "Abseil 20220623 or later: apt offers 0~20210324.2",
    "Boost 1.81 or later: apt offers 1.74.0.3",
    "libsubid: apt has no libsubid-dev",
  ]);
});

test("setup takes the default Boost if that is new enough, and otherwise 1.81", async (t) => {
  for (const [versions, chosen] of [
    [{ "libboost-dev": "1.74.0.3", "libboost1.81-dev": "1.81.0-5" }, "libboost1.81-dev"],
    [{ "libboost-dev": "1.83.0.1ubuntu2", "libboost1.81-dev": null, "g++": "4:13.2.0-7ubuntu1" }, "libboost-dev"],
  ]) {
    const host = await makeAptHost(t, versions);
    // A user who cannot install them is told which packages root would install.
    const { stderr } = await host.script("setup", NOBODY);
    assert.match(stderr, /^error: these packages are missing, so run this with sudo: .* g\+\+ /);
    assert.deepEqual(stderr.match(/libboost\S*/g), [chosen]);
  }
});
