// `image export` and `image import`. Most cases use a tiny image that GNU tar packs, and the last two use the real one.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { constants, zstdCompressSync } from "node:zlib";

import { BACKENDS } from "../support/backends.mjs";
import { ALICE, BOB, Daemon, grant, startDaemon } from "../support/daemon.mjs";
import { IMAGES } from "../support/paths.mjs";
import { waitFor } from "../support/process.mjs";
import { skipSlow } from "../support/quick.mjs";
import { SmallDiskDaemon } from "../support/small-disk.mjs";

const policy = grant(ALICE, "manage_images: true") + grant(BOB);
const daemon = await startDaemon({ after }, { policy, images: null });
const root = daemon.user(0);
const STAMP = readFileSync(join(IMAGES, "current/recipe"), "utf8");
const RELEASE = /\d\S*/.exec((await root.ctl("--version")).stdout)[0];

/** The id, files and bytes of a tree, as sandyd works them out. */
function describe(tree) {
  const hash = createHash("sha256");
  const total = { files: 0, bytes: 0 };
  const field = (text) => hash.update(`${text.length}:${text}`);
  (function visit(path) {
    const info = statSync(join(tree, path));
    field(path);
    field(info.isFile() ? `${0o644} ${info.size}` : "folder");
    if (!info.isFile()) return readdirSync(join(tree, path)).toSorted().forEach((name) => visit(`${path}/${name}`));
    hash.update(readFileSync(join(tree, path)));
    total.files += 1;
    total.bytes += info.size;
  })(".");
  return { id: hash.digest("hex"), ...total };
}

const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);
function header({ id, files, bytes }) {
  const image = Buffer.from([3 * 8 + 2, 64, ...Buffer.from(id), 6 * 8, ...varint(files), 7 * 8, ...varint(bytes)]);
  return Buffer.concat([Buffer.from("502a4d18f8010000", "hex"), Buffer.from("sandy-image 1\n"), Buffer.from([image.length]), image], 512);
}

/** Gives { id, file }. `afterwards` changes the tree once it has been described. */
function exportOf({ files = {}, origin = {}, announced = {}, afterwards = () => {}, tarFlags = [] } = {}) {
  const folder = mkdtempSync(join(daemon.root, "tree-"));
  const tree = join(folder, "image");
  mkdirSync(join(tree, "root"), { recursive: true });
  const all = { "node-version": "v24.0.0", recipe: STAMP, "root/data": randomBytes(300_000), ...files };
  for (const [name, content] of Object.entries(all)) writeFileSync(join(tree, name), content);
  const image = { ...describe(tree), ...announced };
  afterwards(tree);
  writeFileSync(join(folder, "origin.json"), JSON.stringify({ release: RELEASE, architecture: process.arch, packages: [], recipe: STAMP.slice(0, 64), ...origin }));
  const archive = execFileSync("tar", ["--create", ...tarFlags, "origin.json", "image"], { cwd: folder, stdio: "pipe" });
  return { id: image.id, file: Buffer.concat([header(image), zstdCompressSync(archive, { params: { [constants.ZSTD_c_checksumFlag]: 1 } })]) };
}

const importAs = (user, input, ...flags) => user.start("sandyctl", ["image", "import", "-", ...flags], { input }).done;
const audited = (host, type) => host.audit().filter((record) => record.type === type).map(({ data }) => data);
const good = exportOf();

async function assertRefused(file, message, ...flags) {
  const { code, stderr } = await importAs(root, file, ...flags);
  assert.match(stderr, message);
  assert.equal(code, 2);
  assert.equal((await root.ctl("image", "show", "--json")).json.id, good.id);
  assert.deepEqual(readdirSync(join(daemon.stateDir, "images")).toSorted(), [good.id, "current"].toSorted());
}

test("only root imports an image, which is then current and in the audit log", async () => {
  const refused = await importAs(daemon.user(ALICE), good.file);
  assert.equal(refused.code, 3);
  assert.match(refused.stderr, /only root can import/);
  const { json } = await importAs(root, good.file, "--id", good.id, "--json");
  assert.deepEqual([json.state, json.id, json.files], ["ready", good.id, 3]);
  assert.deepEqual(audited(daemon, "image_import").map(({ outcome, id }) => [outcome, id]), [["started", good.id], ["ok", good.id]]);
});

test("a foreign, truncated or altered file is refused, and the present image stays", async () => {
  await assertRefused("", /it is empty/);
  await assertRefused("some notes\n", /not a file that `sandyctl image export` wrote/);
  await assertRefused(good.file.subarray(0, 100), /cut short/);
  await assertRefused(good.file.subarray(0, 200_000), /cut short/);
  await assertRefused(exportOf().file, new RegExp(`--id asks for ${good.id}`), "--id", good.id);
  await assertRefused(good.file, /all 64 digits/, "--id", good.id.slice(0, 12));
  await assertRefused(exportOf({ announced: { files: 500_001 } }).file, /the limit is 4096 MB in 500000/);

  // A well-made archive that claims the id which the operator asks for.
  await assertRefused(exportOf({ announced: { id: good.id } }).file, /its contents have the id \w{64}, and not the/, "--id", good.id);
  assert.match(audited(daemon, "image_import").at(-1).error, /its contents have the id/);
});

test("an image from a host that differs is refused, with the differences", async () => {
  const origin = { release: "0.0.1", architecture: "s390x", packages: ["dayjs@1.11.13"], recipe: "0".repeat(64) };
  await assertRefused(exportOf({ origin }).file, /for s390x, and this host is \w+; it is from Sandy 0\.0\.1, and this host has .*are dayjs@1\.11\.13, and this host's are none/);
  // What counts is the recipe that the id covers, and not what the archive says of itself.
  await assertRefused(exportOf({ files: { recipe: STAMP.replace(/\w{64}/, origin.recipe) } }).file, /not built by this release/);
});

test("an archive may hold only files and folders of the image, and no more than it announces", { skip: skipSlow }, async () => {
  const flipped = Buffer.from(good.file);
  flipped[200_000] ^= 1;
  await assertRefused(flipped, /damaged or was altered/);
  await assertRefused(exportOf({ afterwards: (tree) => symlinkSync("data", join(tree, "root/link")) }).file, /a link or a special file/);
  await assertRefused(exportOf({ tarFlags: ["--transform=s,root/data,../data,"] }).file, /a path leaves the image/);
  await assertRefused(exportOf({ announced: { files: 2 } }).file, /more than it announces/);
  await assertRefused(exportOf({ announced: { bytes: 1000 } }).file, /more than it announces/);
  await assertRefused(Buffer.concat([good.file, Buffer.alloc(2 << 20)]), /does not fit the size that it announces/);
  await assertRefused(exportOf({ files: { "root.erofs": "" } }).file, /not built by this release/);
  await assertRefused(exportOf({ origin: { recipe: "0".repeat(64) } }).file, /another build of Sandy/);
});

test("an image that does not fit above the disk's reserve is not unpacked", async (t) => {
  const small = await SmallDiskDaemon.start(t, 24, { policy: `${policy} host { free_disk_mb: 6 }`, images: null });
  assert.match((await importAs(small.user(0), exportOf({ announced: { bytes: 20 << 20 } }).file)).stderr, /disk is full.*host\.free_disk_mb/);
  assert.deepEqual(readdirSync(small.inside("images")), []);
});

test("an export needs manage_images, replaces no other file, and leaves nothing if it is interrupted", async (t) => {
  const source = await startDaemon(t, { policy });
  const [alice, bob] = [source.user(ALICE), source.user(BOB)];
  const refused = await bob.ctl("image", "export", "image.tar.zst");
  assert.equal(refused.code, 3);
  assert.match(refused.stderr, /manage_images: true/);
  assert.deepEqual(readdirSync(bob.home), []);

  alice.write(join(alice.home, "notes"), "mine");
  assert.match((await alice.ctl("image", "export", "notes")).stderr, /not an earlier export/);
  assert.match((await alice.ctl("image", "export", "-", "--json")).stderr, /cannot share stdout/);
  const exporting = alice.start("sandyctl", ["image", "export", "image.tar.zst"]);
  const isPacking = () => readdirSync(source.stateDir).includes("export");
  await waitFor("the export to start", isPacking);
  await exporting.stop("SIGKILL");
  await waitFor("sandyd to tidy up", () => !isPacking());
  assert.deepEqual(readdirSync(alice.home), ["notes"]);
});

test("the real image moves to a host with no network, where everything then works", { skip: skipSlow }, async (t) => {
  const source = await startDaemon(t, { policy });
  const alice = source.user(ALICE);
  const path = join(alice.home, "image.tar.zst");
  const { image, bytes } = (await alice.ctl("image", "export", path, "--json")).json;
  assert.equal(bytes, statSync(path).size);
  assert.deepEqual(audited(source, "image_export"), [{ id: image.id }]);

  const backends = BACKENDS.filter(({ skip }) => !skip);
  let settings = grant(ALICE, backends.slice(1).map(({ name }) => `backends: ${name.toUpperCase()}`).join(" "));
  for (const backend of backends) settings += (await backend.start(t)).policy;
  const offline = new Daemon({ policy: settings, images: null });
  t.after(() => offline.destroy());
  await offline.start(["unshare", "--net"]);
  assert.deepEqual((await offline.user(0).ctl("image", "import", path, "--id", image.id, "--json")).json, (await alice.ctl("image", "show", "--json")).json);

  const user = offline.user();
  assert.equal((await user.ctl("image", "create", "--json")).json.id, image.id);
  assert.match((await user.run("const n: number = 'one';")).output, /TS2322/);
  assert.match((await user.ctl("search", "DescribeInstances")).stdout, /DescribeInstancesCommand/);
  for (const { name } of backends) {
    const { output } = await user.run('import { parse } from "yaml"; console.log(parse("6") * 7);', "--backend", name);
    assert.equal(output, "42\n", name);
  }
});

test("the real image moves through a pipe", { skip: skipSlow }, async (t) => {
  const from = (await startDaemon(t, { policy })).user(ALICE);
  const to = (await startDaemon(t, { policy, images: null })).user(0);
  const { id } = (await from.ctl("image", "show", "--json")).json;
  const { command, args, cwd, env } = from.command("sandyctl", ["image", "export", "-"]);
  const file = execFileSync(command, args, { cwd, env, stdio: "pipe", maxBuffer: 1 << 30 });
  const { json } = await importAs(to, file, "--id", id, "--json");
  assert.deepEqual([json.state, json.id], ["ready", id]);
});
