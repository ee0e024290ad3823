// Starts a real runner with no daemon, in a root that is laid out as a sandbox's, and speaks to it on its channel as sandyd would.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { BUILD, IMAGES } from "./paths.mjs";
import { TOOLS } from "./tools.mjs";

const GUEST = join(BUILD, "share/sandy/guest");
const { frame } = await import(join(GUEST, "node/channel.js"));
const { FromRunner, ToRunner } = await import(join(GUEST, "node/messages.js"));

const MOUNTS = {
  "sandy/node": join(GUEST, "node"),
  "sandy/python": join(GUEST, "python"),
  "sandy/runner": join(BUILD, "libexec/sandy/sandy-runner"),
  "sandy/bin/sandy": join(BUILD, "libexec/sandy/sandy-command"),
  "sandy/image": join(IMAGES, "current/root"),
  node_modules: join(IMAGES, "current/root/node_modules"),
  "workspace/node_modules": join(GUEST, "modules"),
  ...Object.fromEntries(["/usr", "/lib", "/lib64", "/dev/null", "/dev/urandom", TOOLS].map((path) => [path, path])),
};
const MOUNT_ALL = Object.entries(MOUNTS).map(([target, source]) => `bind '${source}' './${target}'`);
const ENTER = `set -e
bind() {
  if [ -d "$1" ]; then mkdir -p "$2"; elif [ -e "$1" ]; then mkdir -p "\${2%/*}"; : >"$2"; else return 0; fi
  mount --bind -o ro "$1" "$2"
}
${MOUNT_ALL.join("\n")}
exec /usr/sbin/chroot . "$@"`;

// As sandyd/runtimes/typescript.cc gives them.
const NODE_FLAGS = ["--no-incremental-marking", "--snapshot-blob=/node_modules/.sandy/startup.blob"];
const COMMANDS = {
  ts: ["/usr/bin/env", "LD_LIBRARY_PATH=/sandy/image/lib", "/sandy/image/bin/node", ...NODE_FLAGS, "--permission", "--allow-fs-read=*", "--allow-fs-write=*", "/sandy/node/runner.js"],
  py: ["/sandy/runner", "python"],
};

async function* messagesOf(channel) {
  let unread = Buffer.alloc(0);
  for await (const part of channel) {
    unread = Buffer.concat([unread, part]);
    while (unread.length >= 4 && unread.length >= 4 + unread.readUInt32LE()) {
      const end = 4 + unread.readUInt32LE();
      yield FromRunner.decode(unread.subarray(4, end));
      unread = unread.subarray(end);
    }
  }
}

/**
 * Runs `code` as a script of the language "ts" (which must be plain JavaScript) or "py", or as a "snippet". The rest of the options
 * are fields of the Job. Gives its output and exit code, all of its `clock`, and the part of that which came before its last evidence.
 */
export async function runInRunner(language, code, { preload, path = "/usr/bin", ...fields } = {}) {
  const root = mkdtempSync(join(tmpdir(), "sandy-runner-"));
  const script = `main.${language}`;
  for (const folder of ["workspace/scripts", "workspace/output", "tmp", "sandy"]) mkdirSync(join(root, folder), { recursive: true });
  writeFileSync(join(root, "sandy/package.json"), '{"type":"module"}');
  writeFileSync(join(root, "workspace/scripts", script), code);
  const program = Buffer.from(JSON.stringify({ [`/workspace/scripts/${script}`]: code }));
  const job = { hasOutput: true, ...(language === "snippet" ? { snippet: { code } } : { script, program }), ...fields };

  const child = spawn("/usr/bin/unshare", ["--mount", "/bin/sh", "-c", ENTER, "sh", ...(COMMANDS[language] ?? COMMANDS.ts)], {
    cwd: root,
    env: { PATH: `${path}:/usr/bin`, HOME: "/tmp", PYTHONPATH: "/sandy/python", AWS_EC2_METADATA_DISABLED: "true" },
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  });
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  const tell = (message) => child.stdio[3].write(frame(ToRunner, message));
  tell(preload ? { preload: { packages: preload } } : { job });

  const result = { clock: "" };
  for await (const message of messagesOf(child.stdio[3])) {
    if (message.warm) tell({ job });
    if (message.clock) result.clock += message.clock;
    if (message.evidence) {
      result.clockAtEvidence = result.clock;
      tell({ receipt: { id: "E1" } });
    }
    if (message.exit) break; // sandyd reads no further.
  }
  const [stdout, stderr, [exitCode]] = await ended;
  rmSync(root, { recursive: true });
  return { ...result, stdout, stderr, exitCode };
}
