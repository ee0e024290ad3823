// What a daemon holds on the host, read from /proc and /sys.
import { createHash } from "node:crypto";
import { globSync, readFileSync, readdirSync, realpathSync, statSync } from "node:fs";
import { waitFor } from "./process.mjs";

function attempt(read, fallback) {
  try {
    return read();
  } catch {
    return fallback; // The process or cgroup has just gone.
  }
}

const text = (path) => attempt(() => readFileSync(path, "utf8"), "");

function instance(daemon) {
  return `sandy-${createHash("sha256").update(realpathSync(daemon.stateDir)).digest("hex").slice(0, 16)}`;
}

/** The daemon's own cgroup in each hierarchy. */
export const rootCgroups = (daemon) => globSync(`/sys/fs/cgroup/**/${instance(daemon)}`);

export function jailCgroups(daemon) {
  return rootCgroups(daemon).flatMap((root) => globSync([`${root}/[0-9]*`, `${root}/user-*/[0-9]*`]));
}

/** A setting of the cgroup of all the daemon's jails, or with a `uid` of that user's. `files` are its names in v1 and v2. */
export function groupLimit(daemon, uid, ...files) {
  const paths = rootCgroups(daemon).flatMap((root) => files.map((file) => `${root}/${uid ? `user-${uid}.*/` : ""}${file}`));
  return globSync(paths).map((path) => parseInt(text(path)))[0];
}

/** Every process in one of the daemon's jails or in a container of its `engine`, and each child of the daemon itself. */
export function processes(daemon) {
  const cgroups = [instance(daemon), daemon.engine?.cgroup ?? []].flat();
  return readdirSync("/proc")
    .filter((pid) => /^\d+$/.test(pid))
    .map((pid) => {
      const status = text(`/proc/${pid}/status`);
      const field = (key) => status.match(new RegExp(`^${key}:\\s*(.*)$`, "m"))?.[1];
      return { pid: Number(pid), field, command: text(`/proc/${pid}/cmdline`).replaceAll("\0", " ") };
    })
    .filter(({ pid, field }) => cgroups.some((name) => text(`/proc/${pid}/cgroup`).includes(name)) || Number(field("PPid")) === daemon.pid);
}

/** Whether sandyd has cleared away each jail whose processes have ended. */
export const hasNoEmptyJail = (daemon) => jailCgroups(daemon).every((cgroup) => text(`${cgroup}/cgroup.procs`) !== "");

/** "least" or "usual" for each jail, under cgroup v1 or v2. */
export function cpuWeights(daemon) {
  const names = { "cpu.shares": { 2: "least", 1024: "usual" }, "cpu.weight": { 1: "least", 100: "usual" } };
  return jailCgroups(daemon).flatMap((cgroup) =>
    Object.entries(names).flatMap(([file, words]) => {
      const weight = text(`${cgroup}/${file}`).trim();
      return weight ? [words[weight] ?? weight] : [];
    }),
  );
}

/** The CPU time, in microseconds of each tenth of a second, that a process's cgroup allows. */
export function cpuQuota(pid) {
  const cgroups = text(`/proc/${pid}/cgroup`);
  const [, controllers, path] = cgroups.match(/^\d+:(cpu|cpu,cpuacct):(.*)$/m) ?? cgroups.match(/^0:():(.*)$/m) ?? [];
  return parseInt(text(`/sys/fs/cgroup/${controllers}/${path}/${controllers ? "cpu.cfs_quota_us" : "cpu.max"}`)) || undefined;
}

/** The audit log's index is not counted, because sandyd opens it only once the log has grown. */
export function descriptors({ pid, stateDir }) {
  const isIndex = (fd) => {
    const [open, ...index] = [`/proc/${pid}/fd/${fd}`, ...["", "-wal", "-shm"].map((end) => `${stateDir}/audit.index${end}`)].map((path) =>
      statSync(path, { throwIfNoEntry: false }),
    );
    return open && index.some((file) => file?.dev === open.dev && file.ino === open.ino);
  };
  return readdirSync(`/proc/${pid}/fd`).filter((fd) => !isIndex(fd)).length;
}
export const mounts = () => text("/proc/self/mountinfo");
export const isAlive = (pid) => /^State:\s*[^Z]/m.test(text(`/proc/${pid}/status`));

/** SIGKILL. False if the process had just gone. */
export const kill = (pid) => attempt(() => process.kill(pid, "SIGKILL"), false);

export const FOREVER = 'console.log("started"); setInterval(() => {}, 1000);';

/** A script that goes on only when the test writes `go` in its output folder. */
export const UNTIL_GO = `import { existsSync } from "node:fs"; console.log("started");
  while (!existsSync("output/go")) await new Promise((wake) => setTimeout(wake, 20));`;

/** Starts a script that prints "started" and then waits, in a new session. Returns once it has. */
export async function startAndWait(user, source = FOREVER, ...flags) {
  const session = await user.session({ "main.ts": source });
  const running = user.startScript(session, "main.ts", ...flags);
  await waitFor("the script to start", () => {
    if (running.ended) throw new Error(`it ended: ${running.stdout}${running.stderr}`);
    return running.stdout.includes("started");
  });
  return { session, running };
}
