// The gRPC API with no client in between, for what sandyctl would never send.
import { statSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { Readable } from "node:stream";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { REPO } from "./paths.mjs";
import { listen } from "./process.mjs";

const options = { enums: String, longs: Number, defaults: true, includeDirs: [join(REPO, "proto")] };
const definition = loadSync("sandy/v1/sandy.proto", options);
const { Sandy } = grpc.loadPackageDefinition(definition).sandy.v1;

export const { status } = grpc;

/** Opens the daemon's socket as `user`: the kernel notes the ids in force during connect(2). */
export function connectAs(user) {
  const groups = process.getgroups();
  process.setgroups(user.groups);
  process.setegid(user.uid);
  process.seteuid(user.uid);
  try {
    return connect(user.daemon.socket);
  } finally {
    process.seteuid(0);
    process.setegid(0);
    process.setgroups(groups);
  }
}

/** Gives `call(name, request)`, which resolves to the reply, or for a stream to all its messages. `call.client` is gRPC's own. */
export async function rpcAs(scope, user) {
  const relay = createServer({ noDelay: true }, (near) => {
    const far = connectAs(user);
    near.on("error", () => far.destroy()).pipe(far.on("error", () => near.destroy())).pipe(near);
  });
  const client = new Sandy(`127.0.0.1:${await listen(relay)}`, grpc.credentials.createInsecure(), {
    "grpc.enable_http_proxy": 0,
    "grpc.max_receive_message_length": 10 << 20,
  });
  scope.after(() => (client.close(), relay.close()));
  const call = (name, request = {}) => {
    if (client[name].responseStream) return client[name](request).toArray();
    return new Promise((resolve, reject) => {
      const settle = (error, reply) => (error ? reject(error) : resolve(reply));
      if (client[name].requestStream) Readable.from(request).pipe(client[name](settle));
      else client[name](request, settle);
    });
  };
  return Object.assign(call, { client });
}

/** A well-formed StartRun request, with `changes` applied. */
export function runRequest(session, source, changes = {}) {
  const { dev, ino } = statSync(session.outputPath);
  return {
    session: session.name,
    script: "main.ts",
    files: [{ path: "main.ts", content: Buffer.from(source) }],
    output: { path: session.outputPath, device: dev, inode: ino },
    ...changes,
  };
}

export const printed = (events) => events.map((event) => event.output?.data ?? "").join("");

/** StartRun to its end, through `call`. Gives the result, with the run's `id` and its `output`. */
export async function runToEnd(call, request) {
  const events = await call("StartRun", request);
  const { id, result } = events.at(-1).finished;
  return { ...result, id, output: printed(events) };
}

export const runSnippet = (call, code, changes) => runToEnd(call, { snippet: { code }, ...changes });
