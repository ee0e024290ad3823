// The other ways to run a script. All use the image's Node, compiler and packages, as the same user.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, realpathSync, rmSync } from "node:fs";
import { stripTypeScriptTypes } from "node:module";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { BUILD, IMAGES } from "../support/paths.mjs";
import { TOOLS } from "../support/tools.mjs";
import { startEngine } from "./docker.mjs";

const TIMEOUT_MS = 120_000;

// As Sandy's checker has them.
const TSCONFIG = {
  compilerOptions: { target: "es2025", module: "nodenext", types: ["node"], strict: true, skipLibCheck: true },
  files: ["main.ts"],
};

export class Peers {
  #world;
  #folder;
  #image;
  #modules;
  #docker;
  #srt;

  constructor(world) {
    this.#world = world;
    this.#folder = join(world.user.home, "peers");
    const root = realpathSync(join(IMAGES, "current/root"));
    this.#image = world.expose(root, "image");
    this.#modules = world.expose(join(root, "node_modules"), "node_modules");
    this.#write("package.json", '{"type":"module"}');
    this.#write("tsconfig.json", JSON.stringify(TSCONFIG));
  }

  #write(name, content) {
    this.#world.user.write(join(this.#folder, name), content);
  }

  get #ports() {
    return [this.#world.awsPort, this.#world.cluster?.port].filter(Boolean);
  }

  /** Throws if `peer` cannot be set up. */
  async prepare(peer) {
    if (peer === "docker") this.#docker = await startEngine(this.#world, this.#image);
    if (peer !== "srt") return;
    const installed = join(BUILD, "deps/peers/srt");
    if (!existsSync(join(installed, "installed"))) throw new Error(`there is no sandbox-runtime in ${installed}`);
    this.#srt = join(this.#world.expose(installed, "srt"), "node_modules/@anthropic-ai/sandbox-runtime/dist/cli.js");
    const network = { allowedDomains: this.#ports.map((port) => `127.0.0.1:${port}`), deniedDomains: [] };
    this.#write("srt.json", JSON.stringify({ network, filesystem: { denyRead: [], allowWrite: ["."], denyWrite: [] } }));
  }

  #inDocker(inside, env, folders) {
    const { user, caPath } = this.#world;
    const variables = Object.entries(env).map(([name, value]) => `--env=${name}=${value}`);
    const volumes = [user.home, caPath, ...folders].map((path) => `--volume=${path}:${path}`);
    const flags = ["--rm", "--network=host", `--user=${user.uid}:${user.uid}`, `--workdir=${this.#folder}`];
    return [this.#docker.cli, ["run", ...flags, ...variables, ...volumes, "bench", ...inside], { env: this.#docker.env }];
  }

  /** The program, its arguments, and how to spawn it. */
  #command(peer, { offline, id }) {
    const { user, awsUrl, awsPort, caPath, cluster } = this.#world;
    const env = { HOME: user.home, AWS_EC2_METADATA_DISABLED: "true", ...(awsUrl && { AWS_ENDPOINT_URL: awsUrl }) };
    // Node starts more slowly with this, so only a script that needs it gets it.
    if (!offline && id !== "kubernetes") env.NODE_EXTRA_CA_CERTS = caPath;
    // The compiler itself, without the launcher that would start one more Node.
    const tsc = `${this.#modules}/@typescript/typescript-linux-${process.arch}/lib/tsc`;

    if (peer === "docker") {
      return this.#inDocker(["/bin/sh", "-c", `${tsc} && exec /bin/node main.js`], { ...env, LD_LIBRARY_PATH: "/lib" }, [this.#modules]);
    }
    const node = `${this.#image}/bin/node`;
    const libraries = { LD_LIBRARY_PATH: `${this.#image}/lib` };
    const options = { uid: user.uid, gid: user.uid, env: { PATH: "/usr/bin:/bin", ...libraries, ...env } };
    if (peer === "node") return [node, ["main.js"], options];
    const both = `${tsc} && exec ${node} main.js`;
    if (peer === "tsc") return ["/bin/sh", ["-c", both], options];

    // Its only way out is its HTTP proxy, which the SDKs do not use. So socat takes them there.
    const port = id === "kubernetes" ? cluster.port : awsPort;
    const proxy = `PROXY:127.0.0.1:127.0.0.1:${port},proxyport=3128,proxyauth=srt:\${login##*:},nodelay`;
    const relay = `login=\${HTTPS_PROXY%@*}; socat -b 65536 TCP-LISTEN:${port},bind=127.0.0.1,fork,nodelay ${proxy} >/dev/null 2>&1 &`;
    return [node, [this.#srt, "--settings", "srt.json", "-c", offline ? both : `${relay} ${both}`], options];
  }

  /** Gives the milliseconds from the start of the process to its end, and what the script printed. */
  async run(peer, { source }, work) {
    rmSync(join(this.#folder, "main.js"), { force: true });
    if (peer === "node") this.#write("main.js", stripTypeScriptTypes(source));
    else this.#write("main.ts", source);
    return this.#time(...this.#command(peer, work));
  }

  /** The same for a shell command or a Python script, with the tests' tools, in Docker or else with no sandbox. */
  runTool(peer, { command, python }) {
    const { user, awsUrl, caPath } = this.#world;
    if (python) this.#write("main.py", python);
    const env = { PATH: `${TOOLS}/bin:/usr/bin:/bin`, HOME: user.home, AWS_EC2_METADATA_DISABLED: "true", AWS_CA_BUNDLE: caPath };
    if (awsUrl) env.AWS_ENDPOINT_URL = awsUrl;
    const [program, ...args] = python ? ["python3", "main.py"] : ["bash", "-c", command];
    if (peer === "docker") return this.#time(...this.#inDocker([program, ...args], env, [TOOLS, "/usr"]));
    return this.#time(program, args, { uid: user.uid, gid: user.uid, env });
  }

  async #time(command, args, options) {
    const begun = performance.now();
    const child = spawn(command, args, { ...options, cwd: this.#folder, timeout: TIMEOUT_MS, stdio: ["ignore", "pipe", "pipe"] });
    const [[code], output, errors] = await Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]);
    const ms = performance.now() - begun;
    if (code !== 0) throw new Error(`it exited with ${code}: ${(errors + output).trim().slice(0, 600)}`);
    return { ms, output };
  }
}
