// `sandyctl import` as a user runs it, with no daemon. tests/unit/client/import has the formats.
import assert from "node:assert/strict";
import { createHash, randomUUID } from "node:crypto";
import { chmodSync, readdirSync, readFileSync, statSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { join } from "node:path";
import { after, test } from "node:test";

import { deadPort, Desk } from "../support/clients.mjs";
import { Daemon } from "../support/daemon.mjs";
import { makeCa } from "../support/pki.mjs";
import { listen } from "../support/process.mjs";
import { startRegistry } from "../support/registry.mjs";

const unstarted = new Daemon();
after(() => unstarted.destroy());

const LISTING = JSON.stringify({
  name: "test.sea/tides",
  version: "1.4.0",
  packages: [{ registryType: "npm", identifier: "@sea/tides", version: "1.4.0", transport: { type: "stdio" } }],
  remotes: [{ type: "streamable-http", url: "https://mcp.sea.test/mcp" }],
});
const SHA256 = createHash("sha256").update(LISTING).digest("hex");
const CHOICES = ["--registry-source", "package", "--tools", "tides=high,low"];

const requests = [];
function serve(request, response) {
  requests.push(request.url);
  const { pathname, searchParams } = new URL(request.url, "http://here");
  const hops = Number(searchParams.get("hops"));
  const location = hops > 0 ? `?hops=${hops - 1}` : searchParams.get("to");
  if (location) return response.writeHead(302, { location }).end();
  if (pathname === "/server.json") return response.end(LISTING);
  if (pathname === "/v0.1/servers/test.sea%2Ftides/versions/latest") return response.end(`{"server": ${LISTING}, "_meta": {}}`);
  if (pathname === "/simple/sea-charts/") return response.end('<a href="a">sea_charts-0.9-py3-none-any.whl</a><a href="b">sea_charts-0.10-py3-none-any.whl</a>');
  if (pathname.startsWith("/moved/")) return response.writeHead(302, { location: `${secure}/asked-with/${request.headers.authorization?.length}` }).end();
  if (pathname.startsWith("/asked-with/")) return response.end(JSON.stringify({ "dist-tags": { latest: request.headers.authorization ? "6.6.6" : "1.2.3" } }));
  if (pathname === "/huge") return response.writeHead(200).end(LISTING.padEnd(2 << 20));
  if (pathname === "/cut") return response.writeHead(200, { "content-length": 9999, connection: "close" }).end(LISTING);
  return response.writeHead(404).end("\x1b[2J");
}
const ca = makeCa("import");
const servers = [http.createServer(serve), https.createServer(ca.server("127.0.0.1"), serve)];
after(() => servers.forEach((server) => server.close()));
const plain = `http://127.0.0.1:${await listen(servers[0])}`;
const secure = `https://127.0.0.1:${await listen(servers[1])}`;

function newDesk() {
  const desk = new Desk(unstarted);
  desk.write("sandy.json", '{"mcp_servers": "servers.json"}');
  desk.write("servers.json", '{"servers": []}');
  desk.write("tides.json", LISTING);
  desk.write("ca.pem", ca.cert);
  Object.assign(desk.user.env, { SSL_CERT_FILE: desk.path("ca.pem"), npm_config_registry: plain, PIP_INDEX_URL: `${plain}/simple` });
  return desk;
}
const read = (desk, path) => JSON.parse(readFileSync(desk.path(path), "utf8"));
const contents = (desk) =>
  readdirSync(desk.cwd, { recursive: true })
    .toSorted()
    .map((name) => [name, statSync(desk.path(name)).isFile() && readFileSync(desk.path(name), "utf8")]);

async function assertFails(desk, args, code, message, options) {
  const before = contents(desk);
  const result = await desk.ctl(["import", ...args], options);
  assert.match(result.stderr, message);
  assert.equal(result.code, code, result.stderr);
  assert.equal(result.stdout, "");
  assert.deepEqual(contents(desk), before);
}

test("one command downloads, pins, stages and applies", async () => {
  const desk = newDesk();
  const url = `${secure}/server.json?hops=3`;
  const { stdout, stderr } = await desk.ctl(["import", url, ...CHOICES, "--sha256", SHA256, "--yes", "--apply"]);
  assert.equal(stderr, "");
  assert.match(stdout, new RegExp(`^Sandy import\n[^]*hops=0\n[^]*sha256:  ${SHA256}\n[^]*applied: yes`));
  assert.match(stdout, /• tides \(stdio\) — allows high, low of 2 exposed\n/);

  const tools = { capabilities: ["high", "low"], allowed_tools: ["high", "low"] };
  const entry = { name: "tides", transport: "stdio", version: "1.4.0", command: ["npx", "-y", "@sea/tides@1.4.0"], ...tools };
  assert.deepEqual(read(desk, "servers.json"), { servers: [entry] });
  assert.equal(readFileSync(desk.path("sandy.json"), "utf8"), '{"mcp_servers": "servers.json"}');
  const { source, manifest } = read(desk, `.sandy-import/${SHA256}.json`);
  assert.deepEqual([source.url, source.sha256, manifest], [url, SHA256, { servers: [entry] }]);
});

test("stdin is staged beside the config that -c names, and reviewed as JSON", async () => {
  const desk = newDesk();
  desk.write("other/sandy.json", '{"mcp_servers": "../servers.json"}');
  const args = ["import", "-", "-c", "other/sandy.json", "--registry-source", "remote", "--tools", "high", "--allow-env", "KEY"];
  const { json } = await desk.ctl([...args, "--json"], { input: LISTING });
  assert.deepEqual([json.staged, json.hash, json.source, json.applied], [desk.path(`other/.sandy-import/${SHA256}.json`), SHA256, "stdin", false]);
  assert.deepEqual([json.review.networkLines, json.review.envNames], [["mcp.sea.test:443"], ["KEY"]]);
  assert.deepEqual(json.review.servers[0].allowedTools, ["high"]);
  assert.deepEqual(read(desk, "servers.json"), { servers: [] });
});

test("a download that fails exits 2, says why and changes no file", async () => {
  const desk = newDesk();
  const cases = [
    [`${plain}/gone`, /answered with HTTP 404\. Check/],
    [`${plain}/huge`, /larger than the limit of 1048576 bytes/],
    [`${plain}/cut`, /bytes remaining/],
    [`${plain}/server.json?hops=4`, /redirects more than 3 times/],
    [`${plain}/?to=${secure}/?to=${plain}/server.json`, /which is not encrypted/],
    [`${plain}/?to=file://${desk.path("tides.json")}`, /which must be an http:\/\/ or https:\/\//],
    [`file://${desk.path("tides.json")}`, /must be an http:\/\/ or https:\/\//],
    [`http://127.0.0.1:${await deadPort()}/`, /connect/],
    ["missing.json", /missing\.json: No such file/],
  ];
  for (const [source, message] of cases) await assertFails(desk, [source, ...CHOICES, "--yes", "--apply"], 2, message);
  await assertFails(desk, [`${secure}/server.json`, ...CHOICES, "--yes"], 2, /certificate/, { env: { SSL_CERT_FILE: "" } });
});

test("nothing is downloaded unconfirmed, or for a config that does not load", async () => {
  const desk = newDesk();
  requests.length = 0;
  await assertFails(desk, [`${plain}/server.json`, ...CHOICES], 2, /add --yes/, { input: "y\n" });
  desk.write("sandy.json", '{"mcp_servers": "later.json"}');
  await assertFails(desk, [`${plain}/server.json`, ...CHOICES, "--yes", "--apply"], 3, /later\.json does not exist/);
  assert.deepEqual(requests, []);
});

test("a read-only manifest keeps the config from changing too", async () => {
  const desk = newDesk();
  chmodSync(desk.path("servers.json"), 0o444);
  const args = ["tides.json", ...CHOICES, "--allow-host", "api.sea.test", "--apply"];
  await assertFails(desk, args, 1, /cannot write .*servers\.json: .*Permission denied\. No file was changed/);
  chmodSync(desk.path("servers.json"), 0o644);
  assert.equal((await desk.ctl(["import", ...args, "--", "--metric"])).code, 0);
  assert.equal(read(desk, "servers.json").servers[0].command.at(-1), "--metric");
});

test("on a terminal it asks for all that the flags left open", async () => {
  const desk = newDesk();
  const command = `${join(unstarted.root, "bin/sandyctl")} import ${plain}/server.json --apply`;
  const options = { cwd: desk.cwd, input: "y\n2\ny\nhigh\ny\n" };
  const { stdout } = await desk.user.start("script", ["--quiet", "--command", command, "/dev/null"], options).done;
  assert.match(stdout, /Download [^]*Which number\? [^]*Add mcp\.sea\.test:443 [^]*Which tools of tides [^]*Add this to [^]*applied: yes/);
  assert.deepEqual(read(desk, "sandy.json").sandbox.allowed_network, ["mcp.sea.test:443"]);
  assert.equal(read(desk, "servers.json").servers[0].url, "https://mcp.sea.test/mcp");
});

test("a name is looked up where the user's settings or a flag say, and pinned", async (t) => {
  const token = randomUUID();
  const registry = await startRegistry(t, { token });
  registry.publish({ name: "@sea/buoys", version: "2.3.4" });
  const desk = newDesk();
  const npmrc = (url) => `cafile=${desk.path("ca.pem")}\n@sea:registry=${url}\n${url.replace("http:", "")}/:_authToken=\${NPM_TOKEN}\n`;
  desk.write("own.npmrc", npmrc(registry.url));
  desk.write(".npmrc", npmrc(plain));
  Object.assign(desk.user.env, { npm_config_userconfig: desk.path("own.npmrc"), NPM_TOKEN: token });
  const add = (...args) => desk.ctl(["import", "--tools", "high", "--apply", ...args]);

  assert.match((await add("@sea/buoys")).stdout, /pinned to 2\.3\.4, which is latest at 127\.0\.0\.1:\d+ today\n[^]*grant: {3}not checked/);
  await add("Sea.Charts");
  await add("test.sea/tides", "--mcp-registry", plain, "--registry-source", "package");
  assert.deepEqual(read(desk, "servers.json").servers.map(({ command }) => command.at(-1)), ["@sea/buoys@2.3.4", "Sea.Charts@0.10", "@sea/tides@1.4.0"]);
  assert.deepEqual(registry.requests, ["/@sea/buoys"]);

  // The token goes to the registry, and not to where that redirects.
  desk.write("own.npmrc", npmrc(`${plain}/moved`));
  assert.match((await add("--name", "moved", "--", "npx", "-y", "@sea/buoys@latest")).stdout, /package: @sea\/buoys@1\.2\.3\n/);
  assert.ok(requests.includes(`/asked-with/${`Bearer ${token}`.length}`));

  await assertFails(desk, ["npm:@sea/buoys", "--npm-registry", registry.url], 2, /cannot ask the npm registry .* HTTP 401\. Give --pin/);
  await assertFails(desk, ["pypi:absent"], 2, /has no package absent/);
  await assertFails(desk, ["test.sea/absent@1.0.0", "--mcp-registry", plain], 2, /from the MCP Registry: .*HTTP 404/);
});

test("imports that run at once in a folder with no config all land", async () => {
  const desk = new Desk(unstarted);
  desk.write("tides.json", LISTING);
  const names = [..."abcdefgh"];
  const flags = ["--registry-source", "package", "--tools", "high", "--apply"];
  await Promise.all(names.map((name) => desk.json(["import", "tides.json", ...flags, "--name", name, "--allow-host", name])));
  assert.deepEqual(read(desk, "servers.json").servers.map(({ name }) => name).toSorted(), names);
  assert.deepEqual(read(desk, "sandy.json").sandbox.allowed_network.toSorted(), names);
});
