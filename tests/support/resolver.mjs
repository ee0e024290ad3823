// A DNS server on loopback, and a way to make it the only one that a program knows.
import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const [ANSWER, NO_SUCH_NAME, TYPE_A] = [0x8180, 0x8183, 1];

/** For a server that must have a well-known port, which another test may want too. */
export const spareLoopbackAddress = () => `127.53.${randomInt(1, 255)}.${randomInt(1, 255)}`;

/** `addressOf(name)` gives an IPv4 address, nothing, or a promise of either. `heard` lists the names asked for. */
export async function startResolver(scope, addressOf = () => undefined) {
  const heard = [];
  let isOpen = true;
  const socket = createSocket("udp4", async (query, asker) => {
    const labels = [];
    let at = 12;
    for (; query[at] > 0; at += query[at] + 1) labels.push(query.toString("latin1", at + 1, at + 1 + query[at]));
    heard.push(labels.join("."));
    const address = await addressOf(labels.join("."));
    const hasRecord = address !== undefined && query.readUInt16BE(at + 1) === TYPE_A;
    const record = hasRecord ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, ...address.split(".").map(Number)] : [];
    const reply = Buffer.concat([query.subarray(0, at + 5), Buffer.from(record)]);
    reply.writeUInt16BE(address === undefined ? NO_SUCH_NAME : ANSWER, 2);
    reply.writeUInt16BE(hasRecord ? 1 : 0, 6);
    if (isOpen) socket.send(reply, asker.port, asker.address);
  });
  const address = spareLoopbackAddress();
  await once(socket.bind(53, address), "listening");
  scope.after(() => ((isOpen = false), socket.close()));
  return { heard, settings: `nameserver ${address}\noptions timeout:30 attempts:1\n` };
}

/** Gives the paths of a `resolvConf` and `hosts` under `parent`, and a `wrapper` command in which they are those of /etc. */
export function resolvingBy(resolver, parent) {
  const folder = mkdtempSync(join(parent, "etc-"));
  const files = { "resolv.conf": resolver.settings, hosts: "127.0.0.1 localhost\n", "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n" };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text, { mode: 0o644 });
  const mounts = Object.keys(files).map((name) => `mount --bind "$0/${name}" /etc/${name}`);
  const wrapper = ["unshare", "--mount", "sh", "-c", `${mounts.join(" && ")} && exec "$@"`, folder];
  return { resolvConf: join(folder, "resolv.conf"), hosts: join(folder, "hosts"), wrapper };
}
