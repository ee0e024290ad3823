// An npm registry on loopback, for packages that no real one would take.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { listen } from "./process.mjs";

function pack(files) {
  const folder = mkdtempSync(join(tmpdir(), "sandy-package-"));
  try {
    mkdirSync(join(folder, "package"));
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, "package", name), content);
    return execFileSync("tar", ["-czf", "-", "-C", folder, "package"]);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/**
 * Gives { url, port, requests, publish }. With `tls`, a { key, cert }, it speaks HTTPS. With `token`, it demands that token.
 * It calls itself `host`, or `origin` if it stands behind a proxy.
 */
export async function startRegistry(scope, { tls, token, host = "127.0.0.1", origin } = {}) {
  const served = new Map();
  const requests = [];
  const answer = (request, response) => {
    const path = decodeURIComponent(request.url);
    requests.push(path);
    if (token && request.headers.authorization !== `Bearer ${token}`) response.writeHead(401).end("{}");
    else response.writeHead(served.has(path) ? 200 : 404).end(served.get(path) ?? "{}");
  };
  const server = tls ? createTlsServer(tls, answer) : createServer(answer);
  scope.after(() => server.close());
  const port = await listen(server);
  const url = origin ?? `${tls ? "https" : "http"}://${host}:${port}`;

  /** Adds version 1.0.0, and gives its integrity. `dist` changes what the registry says of its archive. */
  function publish(manifest, files = {}, dist = {}) {
    const whole = { version: "1.0.0", ...manifest };
    const archive = pack({ "package.json": JSON.stringify(whole), ...files });
    const integrity = `sha512-${createHash("sha512").update(archive).digest("base64")}`;
    const path = `/${whole.name}/-/archive.tgz`;
    const versions = { [whole.version]: { ...whole, dist: { tarball: url + path, integrity, ...dist } } };
    served.set(path, archive);
    served.set(`/${whole.name}`, JSON.stringify({ name: whole.name, versions, "dist-tags": { latest: whole.version } }));
    return integrity;
  }
  return { url, port, requests, publish };
}
