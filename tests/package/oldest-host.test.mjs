// Installs the tarball on a root that has only glibc 2.34, GCC 11's libstdc++, OpenSSL 3.0.0 and a shell, in RHEL's
// layout, and uses it there. Each test builds on those before it.
import assert from "node:assert/strict";
import { appendFileSync, chmodSync, chownSync, copyFileSync, existsSync, globSync, mkdirSync, readFileSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { after, before, test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { ALICE, grant } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";
import { BUILD } from "../support/paths.mjs";
import { makeCa } from "../support/pki.mjs";
import { start, waitFor } from "../support/process.mjs";
import { must } from "../support/virtual-machine.mjs";
import { builtPackage, scratchFolder } from "./debian.mjs";

// scripts/test installs these from conda-forge.
const PARTS = join(BUILD, "deps/oldest-host");
const CA_BUNDLE = "etc/pki/tls/certs/ca-bundle.crt";
// The image's builder needs the last four to reach this host's npm registry.
const SHARED = ["/dev", "/proc", "/sys", "/run/sandy-uids", "/etc/hosts", "/etc/resolv.conf", "/etc/npmrc", "/root/.npmrc"];
const REGIONS = "<DescribeRegionsResponse><regionInfo><item><regionName>eu-north-1</regionName></item></regionInfo></DescribeRegionsResponse>";

const cleanups = [];
const wholeFile = { after: (cleanup) => cleanups.unshift(cleanup) };
after(async () => {
  for (const cleanup of cleanups) await cleanup();
});
const root = scratchFolder(wholeFile);
const ca = makeCa("The host's CA");

function write(path, text) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), text);
}

// Not chroot, in which the kernel refuses to make user namespaces. The loader binds every symbol at once, used or not.
function startInside(...words) {
  const binds = SHARED.filter(existsSync).map((path) => `mount --rbind ${path} .${path}`);
  const script = ['mount --bind "$0" "$0"', 'cd "$0"', ...binds, "pivot_root . mnt", 'exec /usr/bin/env -i "$@"'].join(" && ");
  const proxies = Object.entries(process.env).filter(([name]) => /^((https?|no)_proxy|npm_config_registry)$/i.test(name));
  const env = ["PATH=/usr/local/bin:/usr/bin", "LD_BIND_NOW=1", ...proxies.map((pair) => pair.join("="))];
  return start("unshare", ["--mount", "sh", "-c", script, root, ...env, ...words]);
}
const inside = (...words) => startInside(...words).done;
const asAlice = (...words) => inside("chroot", `--userspec=${ALICE}:${ALICE}`, "--groups=", "/", "env", "--chdir=/home/alice", "HOME=/home/alice", ...words);

before(async () => {
  chmodSync(root, 0o755);
  for (const folder of ["dev", "home/alice", "mnt", "opt", "proc", "run/sandy-uids", "sys", "tmp", "usr/bin", "usr/lib", "usr/lib64", "usr/local", "var/lib"]) {
    mkdirSync(join(root, folder), { recursive: true });
  }
  mkdirSync("/run/sandy-uids", { recursive: true, mode: 0o700 });
  for (const name of ["bin", "lib", "lib64"]) symlinkSync(`usr/${name}`, join(root, name));
  const libraries = ["*/sysroot/lib64/*.so.*", "lib/lib{crypto,ssl}.so.3", "lib/libgcc_s.so.1", "lib/libstdc++.so.6"];
  for (const path of globSync(libraries.map((pattern) => join(PARTS, "libraries", pattern)))) {
    copyFileSync(path, join(root, "usr/lib64", basename(path)));
  }
  // These programs find their own libraries beside them, where the loader does not look for Sandy's.
  await must("cp", "--archive", join(PARTS, "shell"), join(root, "usr/shell"));
  for (const name of readdirSync(join(root, "usr/shell/bin"))) symlinkSync(`../shell/bin/${name}`, join(root, "usr/bin", name));
  if (!existsSync(join(root, "usr/bin/sh"))) symlinkSync("bash", join(root, "usr/bin/sh"));
  for (const path of SHARED.slice(4)) write(path, "");
  write("etc/passwd", `root:x:0:0::/root:/bin/sh\nalice:x:${ALICE}:${ALICE}::/home/alice:/bin/sh\n`);
  write("etc/group", `root:x:0:\nalice:x:${ALICE}:\n`);
  write("etc/subuid", "alice:100000:65536\n");
  write(CA_BUNDLE, readFileSync(process.env.SSL_CERT_FILE ?? "/etc/ssl/certs/ca-certificates.crt"));
  appendFileSync(join(root, CA_BUNDLE), ca.cert);
  await must("chmod", "-R", "go-w", root);
  chownSync(join(root, "home/alice"), ALICE, ALICE);
  await must("tar", "--extract", "--file", builtPackage("tar.gz"), "--directory", join(root, "opt"), "--strip-components=1");
});

test("this root's loader is glibc 2.34's, and refuses a library of Debian 12 that needs more", async () => {
  assert.match((await inside("/lib64/libc.so.6")).stdout, /version 2\.34/);
  copyFileSync(globSync("/usr/lib/*-linux-gnu/libexpat.so.1")[0], join(root, "tmp/libexpat.so.1"));
  assert.match((await inside("LD_PRELOAD=/tmp/libexpat.so.1", "true")).stderr, /GLIBC_2\.36' not found/);
});

test("the installer refuses a prefix that others can change, and otherwise installs programs that start", async () => {
  chmodSync(join(root, "usr/local"), 0o775);
  assert.match((await inside("/opt/install")).stderr, /others than root can change \/usr\/local\. Run: chown/);
  assert.deepEqual(readdirSync(join(root, "usr/local")), []);
  chmodSync(join(root, "usr/local"), 0o755);
  const { code, stdout, stderr } = await inside("/opt/install");
  assert.equal(code, 0, stderr);
  assert.match(stdout, /has no systemd/);
  for (const program of ["sandyctl", "sandyd", "sandy-mcp", "sandy-mcp-http", "sandy-metrics"]) assert.match((await inside(program, "--version")).stdout, /\d+\.\d+\.\d+/, program);
  for (const helper of globSync("usr/local/libexec/sandy/sandy-{docker,gateway,spawn}", { cwd: root })) {
    const listed = await inside("LD_TRACE_LOADED_OBJECTS=1", "LD_WARN=1", `/${helper}`);
    assert.match(listed.stdout, /libc\.so\.6 => \/lib64\//);
    assert.doesNotMatch(listed.stdout + listed.stderr, /not found|undefined/);
  }
});

test("sandyctl trusts the CAs in /etc/pki, and no others", async (t) => {
  const fetchFrom = async (issuer) => {
    const server = await startStandIn(t, (_, response) => response.writeHead(404).end(), issuer.server("127.0.0.1"));
    const { stderr } = await asAlice("sandyctl", "import", `${server.url}/server.json`, "--yes");
    return { stderr, asked: server.requests.length > 0 };
  };
  write("home/alice/sandy.json", '{"mcp_servers": "servers.json"}');
  write("home/alice/servers.json", '{"servers": []}');
  const [trusted, stranger] = [await fetchFrom(ca), await fetchFrom(makeCa("Another CA"))];
  assert.ok(trusted.asked, trusted.stderr);
  assert.equal(stranger.asked, false);
  assert.match(stranger.stderr, /certificate/);
});

test("sandyd builds an image, and runs TypeScript and a shell command through the gateway's TLS", async (t) => {
  const aws = await startStandIn(t, (_, response) => response.end(REGIONS), ca.server("127.0.0.1"));
  const imds = await startImds(t, () => ({ accessKeyId: "AKIAOLDEST", secretAccessKey: "secret" }));
  const fields = `aws { access: READ_ONLY endpoint_override: "${aws.url}" }`;
  write("etc/sandy/policy.txtpb", `${grant(ALICE, fields)} warm { sandboxes: 0 } metrics { readers: "alice" }`);
  const daemon = startInside("sandyd");
  wholeFile.after(() => daemon.stop("SIGINT"));
  await waitFor("sandyd to listen", () => {
    assert.ok(!daemon.ended, daemon.stderr);
    return daemon.stderr.includes("listening on");
  });
  assert.doesNotMatch(daemon.stderr, /before others rely on it/);

  const built = await asAlice("sandyctl", "image", "create");
  assert.equal(built.code, 0, built.stderr);
  const code = `const { EC2Client, DescribeRegionsCommand } = await import("@aws-sdk/client-ec2");
    const { Regions } = await new EC2Client({}).send(new DescribeRegionsCommand({}));
    console.log(Regions[0].RegionName, "on glibc", process.report.getReport().header.glibcVersionRuntime);`;
  const script = await asAlice("sandyctl", "run", "--code", code, ...imds.flags);
  assert.match(script.stdout, /eu-north-1 on glibc 2\.34/, script.stderr);
  assert.match(aws.requests[0].headers.authorization, /AKIAOLDEST/);

  const shell = await asAlice("sandyctl", "sh", "-c", "echo $((6 * 7)); kubectl version");
  assert.match(shell.stdout, /^42$/m, shell.stderr);
  assert.match(shell.stderr, /kubectl: command not found; an operator can install it on the host under \/usr/);
  assert.match((await asAlice("sandy-metrics")).stdout, /^sandy_up 1$/m);
  assert.equal((await inside("sandyctl", "audit", "verify")).code, 0);
});
