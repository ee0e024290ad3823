// A Debian tree booted by systemd-nspawn. It has its own systemd, users and files, and this host's kernel and network.
import { randomUUID } from "node:crypto";
import { existsSync, globSync, mkdirSync, readFileSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import { run, start, waitFor } from "./process.mjs";

// Under cgroup v1, systemd-nspawn mounts the controllers read-only. What it mounts is the container's own subtree.
// The container may share this host's network, so its systemd must not apply its own sysctls.
const INIT = `ln -sf /dev/null /etc/systemd/system/systemd-sysctl.service
for name in memory pids cpu; do
  if [ -d /sys/fs/cgroup/$name/ ] && mountpoint -q /sys/fs/cgroup/$name/; then mount -o remount,bind,rw /sys/fs/cgroup/$name/; fi
done
exec /sbin/init`;

/** Makes a cgroup below this process's own in each hierarchy that the container changes. A host's systemd does that by itself. */
function makeCgroups() {
  if (existsSync("/run/systemd/system")) return [];
  const name = `sandy-test-${randomUUID()}`;
  const own = readFileSync("/proc/self/cgroup", "utf8").matchAll(/^\d+:(?:name=)?(systemd|memory|pids|cpu|cpu,cpuacct|):(.*)$/gm);
  const unified = existsSync("/sys/fs/cgroup/unified") ? "unified" : "";
  const cgroups = Array.from(own, ([, hierarchy, path]) => join("/sys/fs/cgroup", hierarchy || unified, path, name));
  for (const cgroup of cgroups) mkdirSync(cgroup);
  return cgroups;
}

function removeCgroups(cgroups) {
  for (const cgroup of cgroups) {
    for (const folder of globSync(`${cgroup}/**/cgroup.procs`).toSorted((a, b) => b.length - a.length)) rmdirSync(join(folder, ".."));
  }
}

/** Boots the files in `root`. Gives { run, stop }, where `run` takes the words of a command to run inside. */
export async function bootContainer(root, flags = []) {
  const cgroups = makeCgroups();
  const joins = cgroups.map((cgroup) => `echo $$ >${cgroup}/cgroup.procs && `).join("");
  const options = ["--quiet", "--register=no", "--console=pipe", "--capability=all", "--kill-signal=SIGKILL", "--link-journal=no"];
  options.push("--system-call-filter=landlock_create_ruleset landlock_add_rule landlock_restrict_self");
  if (cgroups.length > 0) options.push("--keep-unit");
  const machine = [`--machine=sandy-${randomUUID()}`, `--directory=${root}`, "/bin/sh", "-c", INIT];
  // sandyd writes to /proc/sys/net in each sandbox's own network namespace.
  const nspawn = start("sh", ["-c", `${joins}SYSTEMD_NSPAWN_API_VFS_WRITABLE=network exec systemd-nspawn "$@"`, "sh", ...options, ...flags, ...machine]);
  const container = {
    run: (args, more) => run("nsenter", ["--all", "--root", "--wd", `--target=${container.init}`, "env", "-i", "PATH=/usr/sbin:/usr/bin", ...args], more),
    async stop() {
      await nspawn.stop();
      removeCgroups(cgroups);
    },
  };
  try {
    await waitFor("the container to boot", async () => {
      if (nspawn.ended) throw new Error(`systemd-nspawn ended: ${nspawn.stderr}`);
      container.init = readFileSync(`/proc/${nspawn.pid}/task/${nspawn.pid}/children`, "utf8").trim();
      // Until it is the container's systemd, that child may still have this host's files.
      if ((await run("cat", [`/proc/${container.init}/comm`])).stdout !== "systemd\n") return false;
      return /^(running|degraded)/.test((await container.run(["systemctl", "is-system-running", "--wait"])).stdout);
    });
  } catch (error) {
    await container.stop();
    throw error;
  }
  return container;
}
