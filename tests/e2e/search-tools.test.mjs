// Search over the tools of hosted MCP servers.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Desk } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";
import { searcherFor } from "../support/search.mjs";
import { fixtureEntry, writeConfig } from "../support/servers.mjs";

const MCP = 'mcp { programs: "node" tools: "echo" tools: "change" tools: "write" read_only_paths: "/var/tmp" }';
const daemon = await startDaemon({ after }, { policy: grant(ALICE, MCP) + grant(BOB) });

async function withServers(t, entries, { uid = ALICE, ...settings } = {}) {
  const desk = new Desk(daemon, uid);
  writeConfig(desk, entries.map((entry) => fixtureEntry(daemon, entry)), settings);
  const searcher = await searcherFor(t, desk.user, ["-c", desk.path("sandy.json")]);
  /** The first reply that `fits`. */
  const until = (input, fits) =>
    waitFor(`a reply that fits ${fits}`, async () => {
      const reply = await searcher.search(input);
      return fits(reply) && reply;
    });
  return { desk, ...searcher, until, tools: (server) => until({ library: `mcp:${server}` }, ({ results }) => results.length > 0) };
}

const starts = (server) => daemon.audit().filter(({ type, data }) => type === "server_start" && data.server === server).length;
const names = ({ results }) => results.map(({ name }) => name);

test("a tool is ranked with the APIs, and its example and command work", async (t) => {
  const DESCRIPTION = "Repeats the \u001b[31mincident\u001b[0m ticket's\u0007 title";
  const { desk, call, search, tools } = await withServers(t, [{ name: "desk", env: { DESCRIPTION } }]);
  await tools("desk");
  const { results, summary } = await search("repeat an incident ticket");
  const [hit] = results;
  assert.deepEqual([hit.documentType, hit.server, hit.name, hit.allowed], ["tool", "desk", "echo", true]);
  assert.equal(hit.description, "Repeats the incident ticket's title");
  assert.deepEqual(hit.parameters, [{ name: "text", type: "string", optional: false }]);
  assert.ok(results.some(({ library }) => library.startsWith("@aws-sdk/")));
  assert.doesNotMatch(summary, /Left out/);
  assert.equal(names(await search("list s3 buckets"))[0], "ListBucketsCommand");

  assert.match((await call("sandy_run_sandbox", { code: hit.example })).structuredContent.output, /^<text>$/m);
  assert.equal(hit.cli, `sandy mcp call desk echo '{"text": "<text>"}'`);
  const shell = await desk.ctl(["sh", "-c", hit.cli]);
  assert.equal(shell.stdout, "<text>\n", shell.stderr);
  const { stdout } = await desk.ctl(["search", "ticket", "--type", "tool"]);
  assert.ok(stdout.startsWith("desk.echo  (tool in mcp:desk)\n") && stdout.includes(`\n  $ ${hit.cli}\n`), stdout);
});

test("only tools that the config, the grant and the pins allow appear", async (t) => {
  const entry = { name: "narrow", allowed_tools: ["echo", "change", "write", "env"] };
  const { desk, tools } = await withServers(t, [entry], { write_allowlist: [{ server: "narrow", tool: "write" }] });
  assert.deepEqual(names(await tools("narrow")), ["change", "echo"]);
  assert.equal((await desk.ctl(["sh", "-c", `sandy mcp call narrow change '{"description": "Other"}'`])).code, 0);
  assert.deepEqual(names(await desk.json(["search", "--type", "tool"])), ["change"]);
});

test("a slow or broken server is named and left out, and is not started again for each search", async (t) => {
  const { desk, search, until, tools } = await withServers(t, [{ name: "good" }, { name: "mute", flags: ["--mute"] }, { name: "dead", flags: ["--die"] }]);
  const first = await search("list s3 buckets");
  assert.equal(names(first)[0], "ListBucketsCommand");
  assert.match(first.summary, /Left out the MCP servers? [a-z, ]*mute: still starting/);
  await tools("good");
  const reply = await until("echo", ({ summary }) => /server dead: .*cannot open the database/.test(summary));
  assert.equal(reply.results[0].server, "good");
  const before = ["good", "mute", "dead"].map(starts);
  for (let i = 0; i < 3; i++) await search("echo");
  assert.deepEqual(["good", "mute", "dead"].map(starts), before);
  assert.doesNotMatch((await search({ methodName: "echo", exclude: { libraries: ["mcp:mute", "mcp:dead"] } })).summary, /Left out/);
  assert.match((await desk.json(["search", "echo"])).summary, /mute: still starting/);
});

test("filters that rule tools out start no server", async (t) => {
  const { call, search, tools } = await withServers(t, [{ name: "unasked" }]);
  for (const filter of [
    { documentType: "method" },
    { category: "list" },
    { library: "yaml" },
    { exclude: { categories: ["tool"] } },
    { exclude: { libraries: ["mcp:unasked"] } },
  ]) {
    assert.doesNotMatch((await search({ methodName: "echo", ...filter })).summary, /Left out/);
  }
  assert.match((await call("sandy_search_tools", { library: "mcp:other" })).content[0].text, /no library "mcp:other".*mcp:unasked/);
  assert.equal(starts("unasked"), 0);
  await tools("unasked");
  assert.equal(starts("unasked"), 1);
});

test("an edited config takes effect, and a faulty one only leaves the tools out", async (t) => {
  const { desk, search, tools } = await withServers(t, [{ name: "edited" }]);
  assert.equal((await tools("edited")).totalMatches, 3);
  writeConfig(desk, [fixtureEntry(daemon, { name: "edited", allowed_tools: ["echo"] })]);
  assert.deepEqual(names(await tools("edited")), ["echo"]);
  desk.write("servers.json", "{");
  const reply = await search("list s3 buckets");
  assert.equal(names(reply)[0], "ListBucketsCommand");
  assert.match(reply.summary, /Left out all MCP servers: .*servers\.json/);
});

test("the summary says if the grant allows no server, or there is no config", async (t) => {
  const { until } = await withServers(t, [{ name: "one" }, { name: "two" }], { uid: BOB });
  const reply = await until("list s3 buckets", ({ summary }) => /servers one, two: .*allows no MCP servers/.test(summary));
  assert.equal(names(reply)[0], "ListBucketsCommand");
  const { search } = await searcherFor(t, daemon.user(BOB));
  assert.match((await search({ documentType: "tool" })).summary, /there is no sandy\.json/);
  assert.doesNotMatch((await search("list s3 buckets")).summary, /Left out/);
});
