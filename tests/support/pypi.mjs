// A Python package index on loopback, and wheels to put in it.
import { createHash } from "node:crypto";
import { globSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { dirname, join } from "node:path";

import { REPO } from "./paths.mjs";
import { listen } from "./process.mjs";
import { skipWithout } from "./rigs.mjs";
import { zip } from "./zip.mjs";

export const skipPip = skipWithout("/usr/lib/python3/dist-packages/pip");

/** See fixtures/python_server.py. */
export const PYTHON_TOOLS = ["evaluate", "run"];

const normalName = (name) => name.toLowerCase().replaceAll(/[-_.]+/g, "-");
const digestOf = (algorithm, bytes) => createHash(algorithm).update(bytes).digest("hex");

function pack(name, version, tag, files) {
  const stem = `${normalName(name).replaceAll("-", "_")}-${version}`;
  const entries = Object.entries(files).map(([path, content]) => [path.replace(/^(?=\.(dist-info|data)\/)/, stem), content]);
  entries.push([`${stem}.dist-info/WHEEL`, `Wheel-Version: 1.0\nRoot-Is-Purelib: ${tag.endsWith("-any")}\nTag: ${tag}\n`]);
  const record = `${stem}.dist-info/RECORD`;
  entries.push([record, [...entries.map(([path]) => path), record].map((path) => `"${path}",,\n`).join("")]);
  return { name, filename: `${stem}-${tag}.whl`, bytes: zip(entries) };
}

/** A wheel, as { name, filename, bytes }. `scripts` maps each console script to "MODULE:FUNCTION". */
export function wheel(name, { version = "1.0", tag = "py3-none-any", requires = [], extras = [], scripts = {}, files = {} } = {}) {
  const fields = [...extras.map((extra) => `Provides-Extra: ${extra}`), ...requires.map((one) => `Requires-Dist: ${one}`)];
  return pack(name, version, tag, {
    ...files,
    ".dist-info/METADATA": ["Metadata-Version: 2.1", `Name: ${name}`, `Version: ${version}`, ...fields, ""].join("\n"),
    ".dist-info/entry_points.txt": ["[console_scripts]", ...Object.entries(scripts).map((pair) => pair.join(" = ")), ""].join("\n"),
  });
}

/** A wheel of the fixture, whose console script has the package's name. */
export function serverWheel(name, { files, ...more } = {}) {
  const source = readFileSync(join(REPO, "tests/support/fixtures/python_server.py"));
  return wheel(name, { scripts: { [name]: "python_server:main" }, files: { "python_server.py": source, ...files }, ...more });
}

/** The wheels of packages that are installed in the conda prefix `prefix`. With no `names`, all of them. */
export function repack(prefix, names) {
  const folders = globSync(`${prefix}/lib/python3.??/site-packages/*.dist-info`);
  return folders.flatMap((folder) => {
    const read = (file) => readFileSync(join(folder, file), "utf8");
    const [name, version] = ["Name", "Version"].map((field) => read("METADATA").match(new RegExp(`^${field}: (\\S+)`, "m"))[1]);
    if (names && !names.includes(normalName(name))) return [];
    const paths = read("RECORD").split("\n").map((line) => line.split(",")[0]);
    const kept = paths.filter((path) => path && !/^\.\.|\.pyc$|\.dist-info\/(?!METADATA|entry_points)/.test(path));
    const files = kept.map((path) => [path.replace(/^[^/]+(?=\.dist-info\/)/, ""), readFileSync(join(dirname(folder), path))]);
    return pack(name, version, [...read("WHEEL").matchAll(/^Tag: (\S+)/gm)].at(-1)[1], Object.fromEntries(files));
  });
}

/**
 * Gives { url, env, requests, publish }. `url` is for pip's index-url, and `env` makes a daemon use only this index.
 * With `tls`, a { key, cert }, it speaks HTTPS. With `login`, "USER:PASSWORD", it demands that. With `json`, it answers
 * as PyPI does, and not in HTML.
 */
export async function startIndex(scope, { tls, login, json = false, path = "/simple" } = {}) {
  const [projects, served, requests] = [new Map(), new Map(), []];
  function page(name, files) {
    if (json) return ["application/vnd.pypi.simple.v1+json", JSON.stringify({ meta: { "api-version": "1.0" }, name, files })];
    const links = files.map(({ filename, url, hashes, "requires-python": python }) => {
      const fragment = Object.entries(hashes).map(([algorithm, digest]) => `#${algorithm}=${digest}`)[0] ?? "";
      return `<a href="${url}${fragment}" data-requires-python="${python?.replace(">", "&gt;") ?? ""}">${filename}</a>`;
    });
    return ["text/html", `<!DOCTYPE html><html><body>${links.join("\n")}</body></html>`];
  }
  function answer(request, response) {
    const asked = decodeURIComponent(request.url);
    requests.push(asked);
    const name = asked.slice(path.length + 1, -1);
    const [type, body] = projects.has(name) ? page(name, projects.get(name)) : ["application/octet-stream", served.get(asked)];
    if (login && request.headers.authorization !== `Basic ${btoa(login)}`) response.writeHead(401).end();
    else response.writeHead(body ? 200 : 404, { "content-type": type }).end(body);
  }
  const server = tls ? createTlsServer(tls, answer) : createServer(answer);
  scope.after(() => server.close());
  const origin = `${tls ? "https" : "http"}://127.0.0.1:${await listen(server)}`;

  /** Adds a file, and gives its { integrity, url }. `listing` changes what the index says of it. */
  function publish({ name, filename, bytes }, listing = {}) {
    const file = { filename, url: `${origin}/files/${filename}`, hashes: { sha256: digestOf("sha256", bytes) }, ...listing };
    projects.set(normalName(name), [...(projects.get(normalName(name)) ?? []), file]);
    served.set(`/files/${filename}`, bytes);
    return { integrity: `sha256:${digestOf("sha256", bytes)}`, url: file.url };
  }
  // The index is also the proxy for other hosts, and serves none of them, so no request can leave loopback.
  const proxies = { http_proxy: origin, https_proxy: origin, no_proxy: "127.0.0.1", NO_PROXY: "127.0.0.1", PIP_PROXY: "" };
  return { url: origin + path, env: { PIP_INDEX_URL: origin + path, PIP_EXTRA_INDEX_URL: "", ...proxies }, requests, publish };
}
