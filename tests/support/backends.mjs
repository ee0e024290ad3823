// The three back ends, as the conformance tests set them up.
import { join } from "node:path";
import { grant, startDaemon } from "./daemon.mjs";
import { DOCKERD, startDocker } from "./docker.mjs";
import { BUILD } from "./paths.mjs";
import { skipWithout } from "./rigs.mjs";

export const skipDocker = skipWithout(DOCKERD);
export const skipMicroVm = skipWithout("/usr/bin/qemu-system-x86_64", "/usr/bin/mkfs.erofs", "/bin/cpio", "/sbin/modprobe", join(BUILD, "share/sandy/kernel"));

/** `start(scope)` gives { policy, engine? }. `patience` is the seconds in which a small script has surely started. */
export const BACKENDS = [
  { name: "native", skip: false, patience: 5, start: async () => ({ policy: "" }) },
  {
    name: "docker",
    skip: skipDocker,
    patience: 5,
    async start(scope) {
      const engine = await startDocker(scope);
      return { engine, policy: engine.policy };
    },
  },
  { name: "microvm", skip: skipMicroVm, patience: 30, start: async () => ({ policy: "microvm { accelerator: TCG }\n" }) },
];

/** A daemon whose grants, given as { UID: fields }, allow only `backend`. `host` is what its `start` gave. */
export async function startDaemonOn(scope, backend, host, grants, more = "") {
  const all = Object.entries(grants).map(([uid, fields]) => grant(uid, fields, backend.name.toUpperCase()));
  const daemon = await startDaemon(scope, { policy: all.join("") + host.policy + more });
  daemon.engine = host.engine;
  return daemon;
}
