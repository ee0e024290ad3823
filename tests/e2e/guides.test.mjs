// The guides and the skill, from the real shim and sandyctl. No daemon runs.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { appendFileSync, existsSync, globSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { after, describe, test } from "node:test";
import { Desk, Shim } from "../support/clients.mjs";
import { Daemon } from "../support/daemon.mjs";
import { blocks, readGuides, toolCalls } from "../support/guides.mjs";
import { BUILD, MOTO, REPO, imagePackage } from "../support/paths.mjs";
import { run } from "../support/process.mjs";

const daemon = new Daemon();
after(() => daemon.destroy());
const desk = new Desk(daemon);
// With a config, every tool is listed. Nothing here reads it.
desk.user.env.SANDY_CONFIG = "sandy.json";
const shim = new Shim({ after }, desk);
await shim.initialize();
const guides = await readGuides(shim);
const pages = [...guides].filter(([uri]) => uri.endsWith(".md")).map(([, { text }]) => text);
const manual = readFileSync(join(REPO, "docs/agents.md"), "utf8");

const SHARED = ["shell-guide.md", "scripting-guide.md", "examples.md", "examples/ec2_describe.ts", "examples/ecs_services.ts"];
const SERVICES = ["ec2", "ecs", "s3", "iam", "cloudwatch", "cost-explorer", "kubernetes", "prometheus", "loki"];
const PROMISED = [
  ...["mcp", "cli"].flatMap((kind) => [`skills/${kind}/SKILL.md`, ...SHARED.map((file) => `skills/${kind}/resources/${file}`)]),
  ...["firefight", "audit", "architect"].map((mode) => `skills/research/modes/${mode}.md`),
  ...SERVICES.map((service) => `skills/research/services/${service}.md`),
  "checks/baseline.ts",
  "checks/connect.ts",
  "bootstrap/package.json",
].map((path) => `sandy://${path}`);
const TYPES = { md: "text/markdown", ts: "text/plain", json: "application/json" };

const all = (texts, pattern) => [...new Set(texts.flatMap((text) => [...text.matchAll(pattern)].map((match) => match[1] ?? match[0])))];
const prose = (text) => text.replaceAll(/^```.*?^```$/gms, "");

test("the shim and sandyctl serve every guide alike", async () => {
  assert.deepEqual([...guides.keys()], [...(await desk.ctl(["resource"])).json]);
  assert.deepEqual([...guides.keys()].toSorted(), PROMISED.toSorted());
  for (const { uri, mimeType } of (await shim.request("resources/list")).result.resources) {
    const { text } = guides.get(uri);
    assert.deepEqual([mimeType, guides.get(uri).mimeType], Array(2).fill(TYPES[uri.split(".").at(-1)]));
    assert.deepEqual(await desk.json(["resource", uri]), { uri, mimeType, text });
    // VS Code hides a longer result.
    assert.ok(text.length > 500 && (!uri.endsWith(".md") || JSON.stringify({ uri, text }).length < 8000), uri);
  }
  assert.equal(guides.get("sandy://checks/connect.ts").text, readFileSync(join(REPO, "client/runs/checks/connect.ts"), "utf8"));
  const { resourceTemplates } = (await shim.request("resources/templates/list")).result;
  assert.deepEqual(resourceTemplates.map(({ uriTemplate }) => uriTemplate), ["sandy://{+path}"]);
});

test("prime gives a skill's first page, or any guide, whole in both forms", async () => {
  for (const uri of [undefined, "sandy://skills/research/services/s3.md"]) {
    const { text } = guides.get(uri ?? "sandy://skills/mcp/SKILL.md");
    const { content, structuredContent } = await shim.call("prime", { uri });
    assert.deepEqual([content[0].text, structuredContent.text], [text, text]);
  }
  assert.equal((await desk.ctl(["prime"])).stdout, guides.get("sandy://skills/cli/SKILL.md").text);
});

test("under --prodisco-names, the guides name the tools as they are listed", async (t) => {
  const renamed = new Shim(t, { shimCommand: () => desk.user.command("sandy-mcp", ["--prodisco-names"]) });
  await renamed.initialize();
  const listed = (await renamed.request("tools/list")).result.tools.map(({ name }) => name);
  const texts = [...(await readGuides(renamed)).values(), (await renamed.call("prime", {})).content[0]].map(({ text }) => text);
  const named = all(texts, /\b(?:sandy|prodisco)_\w+/g);
  assert.ok(named.includes("prodisco_runSandbox"));
  assert.deepEqual(named.filter((name) => !listed.includes(name)), []);
});

test("an unknown URI is refused, with the nearest first", async () => {
  for (const [asked, meant] of [
    ["sandy://skills/research/modes/firefigth.md", "modes/firefight.md"],
    ["kubernetes", "services/kubernetes.md"],
    ["sandy://skills/cli/skill.md", "cli/SKILL.md"],
    ["sandy://skills/research/services/costs.md", "services/"],
    [`\x1b[2J../../${"x".repeat(50_000)}`, ""],
  ]) {
    const { code, stdout, stderr } = await desk.ctl(["resource", asked]);
    assert.deepEqual([code, stdout], [2, ""]);
    assert.match(stderr, new RegExp(`nearest are sandy://\\S*${meant}`));
    assert.ok(stderr.length < 1000 && !stderr.includes("\x1b"));
    const { isError, content } = await shim.call("prime", { uri: asked });
    assert.ok(isError);
    assert.match(content[0].text, new RegExp(`nearest are sandy://\\S*${meant}`));
  }
});

test("every link leads to a guide, and every guide can be reached", () => {
  const links = all(pages, /sandy:\/\/[\w/.-]*\w/g);
  assert.deepEqual(links.filter((uri) => !guides.has(uri)), []);
  const linked = new Set(links.map((uri) => guides.get(uri).text));
  assert.deepEqual(PROMISED.filter((uri) => !uri.endsWith("SKILL.md") && !linked.has(guides.get(uri).text)), []);
});

test("every tool and parameter that a guide names exists", async () => {
  const { tools } = (await shim.request("tools/list")).result;
  const parameters = Object.fromEntries(tools.map(({ name, inputSchema }) => [name, inputSchema.properties]));
  assert.deepEqual(all(pages, /\bsandy_\w+/g).filter((name) => !parameters[name]), []);
  for (const [tool, args] of pages.flatMap(toolCalls)) {
    for (const name of Object.keys(args)) assert.ok(parameters[tool][name], `${tool} has no ${name}`);
  }
  // Outside the calls, a word in code font is a tool, a parameter, a field in a tool's description, or imds-broker's.
  const page = prose(guides.get("sandy://skills/mcp/SKILL.md").text).split("## Operating protocols")[0];
  const known = new Set(JSON.stringify(tools).match(/\w+/g));
  assert.deepEqual(all([page], /`(\w+)`/g).filter((word) => !known.has(word) && word !== "create_server"), []);
});

test("every sandyctl command and flag that a guide names exists", async () => {
  const lines = all([...pages, manual], /(?<=^|`)sandyctl ([^`#>\n]+)/gm);
  assert.ok(lines.length > 15);
  let helps = (await desk.ctl(["--help"])).stdout;
  const top = helps;
  for (const line of lines) {
    const words = line.split(/ -- | '/)[0].trim().split(/\s+/);
    let help = top;
    const path = [];
    for (const word of words) {
      if (!/^Subcommands:/im.test(help) || word.startsWith("-")) break;
      assert.match(help.split(/^Subcommands:/im)[1], new RegExp(`^ +${word}\\b`, "m"), line);
      path.push(word);
      help = (await desk.ctl([...path, "--help"])).stdout;
    }
    for (const flag of words.filter((word) => word.startsWith("-"))) assert.match(help, new RegExp(`[ ,]${flag}\\b`), line);
    helps += help;
  }
  for (const flag of all([...pages, manual].map(prose), /`(--[\w-]+)`/g)) assert.match(helps, new RegExp(`${flag}\\b`));
});

test("every AWS operation that a guide names is in the SDK", () => {
  const CLIENTS = { ce: "cost-explorer", logs: "cloudwatch-logs", secretsmanager: "secrets-manager", elasticloadbalancing: "elastic-load-balancing-v2" };
  const exists = (client, operation) => {
    const folder = dirname(imagePackage.resolve(`@aws-sdk/client-${CLIENTS[client] ?? client}/package.json`));
    return existsSync(join(folder, `dist-types/commands/${operation}Command.d.ts`));
  };
  const actions = all(pages, /`([a-z0-9]+:[A-Z]\w+)`/g);
  assert.deepEqual(actions.filter((action) => !exists(...action.split(":"))), []);
  const clients = ["ec2", "ecs", "s3", "iam", "cloudwatch", "logs", "ce", "cloudtrail", "resource-groups-tagging-api"];
  const bare = all(pages.map(prose), /`((?:Describe|Get|List|Lookup|Generate|Simulate|Start|Stop|Filter)[A-Z]\w+)`/g);
  assert.deepEqual(bare.filter((operation) => !clients.some((client) => exists(client, operation))), []);
  assert.ok(actions.length > 50 && bare.length > 20);
});

test("each client's settings parse, and start the server", async () => {
  for (const { code } of pages.flatMap(blocks).filter(({ language }) => language === "json")) JSON.parse(code);
  const TOML = "import json, sys, tomllib; print(json.dumps(tomllib.load(sys.stdin.buffer)))";
  const settings = blocks(manual).filter(({ language }) => language !== "sh");
  assert.equal(settings.length, 5);
  for (const { language, code } of settings) {
    const parsed = language === "toml" ? (await run(join(dirname(MOTO), "python"), ["-c", TOML], { input: code })).json : JSON.parse(code);
    const { command, args = [] } = (parsed.mcpServers ?? parsed.mcp_servers ?? parsed.servers).sandy;
    const input = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" });
    assert.deepEqual((await run(command.replace(/^\/usr/, BUILD), args, { input })).json.result, {});
  }
});

describe("the skill", () => {
  const files = (folder) => Object.fromEntries(globSync("**/*.*", { cwd: folder }).map((path) => [path, readFileSync(join(folder, path), "utf8")]));
  const install = (parent, ...flags) => desk.ctl(["skill", "install", parent, "--json", ...flags]);

  for (const [name, flags] of [["sandy", []], ["sandy-cli", ["--cli"]]]) {
    test(`${name} stands alone on disk, and is the one that the build ships`, async () => {
      const folder = desk.path((await install("new/skills", ...flags)).json.directory);
      const texts = files(folder);
      const front = imagePackage("yaml").parse(texts["SKILL.md"].match(/^---\n(.*?)\n---\n/s)[1]);
      assert.deepEqual([front.name, basename(folder)], [name, name]);
      assert.ok(front.description.length > 50 && front.description.length <= 1024);
      const reached = new Set([join(folder, "SKILL.md")]);
      for (const [path, text] of Object.entries(texts).filter(([file]) => file.endsWith(".md"))) {
        assert.doesNotMatch(prose(text), /sandy:\/\//);
        for (const { code } of blocks(text)) assert.doesNotMatch(code, /\]\([\w./-]+\.\w+\)/);
        for (const link of all([prose(text)], /\]\((.+?)\)/g)) reached.add(resolve(folder, dirname(path), link));
      }
      assert.deepEqual([...reached].toSorted(), Object.keys(texts).map((path) => join(folder, path)).toSorted());
      assert.deepEqual(files(join(BUILD, "share/sandy/skills", name)), texts);
    });
  }

  test("installing again updates old files, and keeps the user's changes", async () => {
    const folder = desk.path((await install("again")).json.directory);
    const fresh = files(folder);
    assert.deepEqual((await install("again")).json.written, []);

    // As an earlier release would have left it.
    const old = "research/modes/audit.md";
    desk.write(join(folder, old), "old");
    appendFileSync(join(folder, ".installed.sha256"), `${createHash("sha256").update("old").digest("hex")}  ${old}\n`);
    rmSync(join(folder, "checks"), { recursive: true });
    desk.write(join(folder, "SKILL.md"), "mine");
    desk.write(join(folder, "notes.md"), "mine too");
    const before = files(folder);
    const refused = await install("again");
    assert.equal(refused.code, 2);
    assert.match(refused.json.error, /would be lost: SKILL\.md\. .*--force/);
    assert.deepEqual(files(folder), before);

    assert.deepEqual((await install("again", "--force")).json.written, ["SKILL.md", "checks/baseline.ts", "checks/connect.ts", old]);
    assert.deepEqual(files(folder), { ...fresh, "notes.md": "mine too" });
  });

  test("it writes through no symlink, and says why a folder will not do", async () => {
    desk.write("linked/sandy/keep", "kept");
    symlinkSync("keep", desk.path("linked/sandy/SKILL.md"));
    assert.match((await install("linked", "--force")).json.error, /SKILL\.md is a symlink/);
    assert.equal(readFileSync(desk.path("linked/sandy/keep"), "utf8"), "kept");
    const { code, json } = await install("linked/sandy/keep");
    assert.equal(code, 1);
    assert.match(json.error, /linked\/sandy\/keep\/sandy: .*Not a directory/);
  });
});
