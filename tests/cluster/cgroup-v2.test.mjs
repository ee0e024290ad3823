// sandyd's container on cgroup v2, whatever this host has. An emulated host is too slow for a kubelet, so runc starts the
// container there as containerd would: with the chart's capabilities, a cgroup namespace, and memory.oom.group set.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { render } from "../support/chart.mjs";
import { BUILD } from "../support/paths.mjs";
import { boot, must } from "../support/virtual-machine.mjs";

const MEMORY_MB = 640;
const POLICY = 'warm { sandboxes: 0 } grant { name: "test" users: "10001" backends: NATIVE limits { memory_mb: 2048 user_memory_mb: 2048 } }';

const INIT = String.raw`#!/bin/bash
export PATH=/usr/sbin:/usr/bin
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t cgroup2 -o nsdelegate cgroup2 /sys/fs/cgroup; mount -t tmpfs tmpfs /run
mount -t devtmpfs devtmpfs /dev; ln -s /proc/self/fd /dev/fd
mount --bind / /bundle/rootfs
inside() { runc exec --user 10001:10001 --cwd /home/user sandyd "$@"; }

runc run --detach --bundle /bundle sandyd </dev/null >/run/log 2>&1
until grep -q 'listening on' /run/log || [[ $(runc state sandyd) != *running* ]]; do sleep 1; done
cat /run/log
echo "probe: $(inside cat /proc/self/cgroup)"
echo "all jails: $(cat /sys/fs/cgroup/pod/sandyd/sandy-*/{memory,pids}.max | xargs)"
for megabytes in 64 800 64; do
  inside sandyctl sh -c "exec dd if=/dev/zero of=/dev/null count=1 bs=$((megabytes << 20)) status=none"
  echo "$megabytes MB: $?"
done
echo "container: $(runc state sandyd | jq -r .status)"
echo o >/proc/sysrq-trigger
sleep 60
`;

/** Without the packages that only TypeScript and Python need, which are most of the files. */
async function unpackImage(archive, layout, root) {
  for (const folder of [layout, root]) mkdirSync(folder, { mode: 0o755 });
  await must("tar", "--extract", "--file", archive, "--directory", layout);
  const blob = ({ digest }) => join(layout, "blobs", digest.replace(":", "/"));
  const read = (file) => JSON.parse(readFileSync(file, "utf8"));
  const manifest = read(blob(read(join(layout, "index.json")).manifests[0]));
  const excluded = ["--exclude=*/root/node_modules/*", "--exclude=*/dist-packages/*"];
  for (const layer of manifest.layers) await must("tar", "--extract", "--numeric-owner", "--file", blob(layer), "--directory", root, ...excluded);
  return read(blob(manifest.config)).config;
}

async function runtimeSpec(image) {
  const { securityContext } = (await render())["StatefulSet/sandy"].spec.template.spec.initContainers[0];
  const capabilities = securityContext.capabilities.add.map((name) => `CAP_${name}`);
  const mount = (destination, type, ...options) => ({ destination, type, source: type, options });
  return {
    ociVersion: "1.0.2",
    root: { path: "rootfs", readonly: true },
    process: {
      args: [...image.Entrypoint, ...image.Cmd],
      env: image.Env,
      cwd: "/",
      noNewPrivileges: true,
      capabilities: { bounding: capabilities, effective: capabilities, permitted: capabilities },
    },
    mounts: [
      mount("/proc", "proc"),
      mount("/dev", "tmpfs", "mode=755"),
      mount("/sys", "sysfs", "ro"),
      mount("/sys/fs/cgroup", "cgroup", "ro"),
      mount("/run/sandy", "tmpfs"),
      mount("/run/sandy-uids", "tmpfs"),
      ...["/var/lib/sandy", "/home/user"].map((path) => ({ destination: path, type: "bind", source: path, options: ["bind", "rw"] })),
    ],
    linux: {
      cgroupsPath: "/pod/sandyd",
      resources: { memory: { limit: MEMORY_MB << 20 }, pids: { limit: 1000 }, unified: { "memory.oom.group": "1" } },
      namespaces: ["pid", "network", "ipc", "uts", "mount", "cgroup"].map((type) => ({ type })),
      readonlyPaths: ["/proc/sys"],
    },
  };
}

test("on cgroup v2, sandboxes lie within the container's limits, and a memory hog kills only its own run", async (t) => {
  const folder = mkdtempSync("/var/tmp/sandy-test-");
  t.after(() => rmSync(folder, { recursive: true }));
  const root = join(folder, "root");
  const image = await unpackImage(process.env.SANDY_CONTAINER_IMAGE, join(folder, "layout"), root);
  for (const path of ["bundle/rootfs", "etc/sandy", "home/user", "var/lib/sandy", "run/sandy", "run/sandy-uids", "dev"]) {
    mkdirSync(join(root, path), { recursive: true, mode: 0o755 });
  }
  await must("chown", "10001:10001", join(root, "home/user"));
  cpSync(join(BUILD, "deps/cluster/debian/usr/sbin/runc"), join(root, "usr/sbin/runc"));
  cpSync(realpathSync("/usr/lib/x86_64-linux-gnu/libseccomp.so.2"), join(root, "usr/lib/x86_64-linux-gnu/libseccomp.so.2"));
  writeFileSync(join(root, "bundle/config.json"), JSON.stringify(await runtimeSpec(image)));
  writeFileSync(join(root, "etc/sandy/policy.txtpb"), POLICY, { mode: 0o644 });
  writeFileSync(join(root, "usr/sbin/init"), INIT, { mode: 0o755 });

  const shown = await boot(root, { cpus: 1 });
  const expected = ["probe: 0::/daemon", `all jails: ${(MEMORY_MB * 0.9) << 20} 500`, "64 MB: 0", "800 MB: 137", "64 MB: 0", "container: running"];
  assert.deepEqual(shown.match(/^(probe|all jails|\d+ MB|container):.*$/gm), expected, shown);
});
