// A session in a folder that sandyd cannot mount.
import { execFileSync } from "node:child_process";
import { chownSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { Desk } from "./clients.mjs";
import { ALICE } from "./daemon.mjs";
import { start, waitFor } from "./process.mjs";
import { skipWithout } from "./rigs.mjs";

export const skipFuse = skipWithout("/usr/bin/bindfs", "/dev/fuse");

/** A session on a FUSE mount. `run(source)` gives the JSON result, and `stored` is where its files really lie. */
export async function sessionOnFuse(t, daemon, uid = ALICE) {
  const desk = new Desk(daemon, uid);
  const backing = `${desk.cwd}-backing`;
  mkdirSync(backing);
  chownSync(backing, uid, uid);
  const fuse = start("bindfs", ["-f", "-o", "attr_timeout=0,entry_timeout=0", backing, desk.cwd]);
  t.after(async () => {
    execFileSync("umount", ["--lazy", desk.cwd]);
    await fuse.stop();
  });
  await waitFor("the mount", () => statSync(desk.cwd).dev !== statSync(backing).dev);
  const { name, scriptsPath, outputPath } = await desk.json(["session", "create"]);
  const stored = outputPath.replace(desk.cwd, backing);
  const begin = (source, ...flags) => {
    desk.write(join(scriptsPath, "main.ts"), `import * as fs from "node:fs"; process.chdir("output"); ${source}`);
    return desk.startCtl(["run", "--session", name, "--script", "main.ts", ...flags]);
  };
  return {
    desk,
    name,
    stored,
    begin,
    run: async (source, ...flags) => (await begin(source, "--json", ...flags).done).json,
    write: (path, content) => desk.write(join(stored, path), content),
    tree: () => readdirSync(stored, { recursive: true }).toSorted(),
  };
}
