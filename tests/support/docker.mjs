// A Docker engine of the test's own, with its own network and mounts. It knows nothing of any on the host.
import { execFileSync } from "node:child_process";
import { existsSync, globSync, mkdirSync, mkdtempSync, rmSync, rmdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { BUILD } from "./paths.mjs";
import { run, start, waitFor } from "./process.mjs";

const UNPACKED = join(BUILD, "deps/docker");
export const DOCKERD = `${UNPACKED}/usr/sbin/dockerd`;

/**
 * Gives { cli, env, cgroup, policy, docker(...args) }. `policy` names the engine to sandyd. With `shareNetwork`, for a
 * caller that is in a network namespace of its own already, the engine stays in that one.
 */
export async function startDocker(scope, { shareNetwork = false } = {}) {
  if (!existsSync(DOCKERD)) throw new Error(`there is no Docker in ${UNPACKED}`);
  const folder = mkdtempSync("/var/tmp/sandy-docker-");
  const cgroup = basename(folder);
  const env = {
    PATH: `${UNPACKED}/usr/bin:${UNPACKED}/usr/sbin:/usr/bin:/usr/sbin`,
    DOCKER_HOST: `unix://${folder}/docker.sock`,
    DOCKER_CONFIG: folder,
  };
  writeFileSync(`${folder}/daemon.json`, JSON.stringify({ "deprecated-key-path": `${folder}/key.json` }));
  mkdirSync(`${folder}/run`);
  const flags = [
    ..."--bridge=none --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false".split(" "),
    ...["config-file=daemon.json", "data-root=data", "exec-root=exec", "pidfile=pid"].map(
      (flag) => `--${flag.replace("=", `=${folder}/`)}`,
    ),
    `--host=${env.DOCKER_HOST}`,
    `--cgroup-parent=/${cgroup}`,
    "--exec-opt=native.cgroupdriver=cgroupfs",
  ];
  // With /run and /opt of its own, it finds no containerd of the host's, and leaves nothing there.
  const apart = `mount --bind ${folder}/run /run && case ${UNPACKED} in /opt/*) ;; *) mount -t tmpfs opt /opt ;; esac`;
  const engine = start("unshare", [...(shareNetwork ? [] : ["--net"]), "--mount", "sh", "-c", `${apart} && exec dockerd "$@"`, "sh", ...flags], { env });
  scope.after(async () => {
    await engine.stop();
    rmSync(folder, { recursive: true, force: true });
    for (const path of globSync([`/sys/fs/cgroup/${cgroup}`, `/sys/fs/cgroup/*/${cgroup}`])) {
      if (existsSync(path)) rmdirSync(path); // Several names can lead to one hierarchy.
    }
  });
  const cli = `${UNPACKED}/usr/bin/docker`;
  await waitFor("Docker", async () => {
    if (engine.ended) throw new Error(`dockerd exited: ${engine.stderr.trim().split("\n").at(-1)}`);
    return (await run(cli, ["version"], { env })).code === 0;
  });
  const docker = (...args) => execFileSync(cli, args, { env, encoding: "utf8" }).trim();
  return { cli, env, cgroup, docker, policy: `docker { host: "${env.DOCKER_HOST}" }\n` };
}
