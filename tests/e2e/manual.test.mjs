// The pages for new users: their commands print what they show, and the docs' links lead somewhere.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, globSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { ALICE, startDaemon } from "../support/daemon.mjs";
import { blocks } from "../support/guides.mjs";
import { IMAGES, REPO } from "../support/paths.mjs";
import { run } from "../support/process.mjs";
import { assertPrints, consoleSteps, steps } from "../support/transcripts.mjs";

const page = (path) => readFileSync(join(REPO, path), "utf8");

test("the quickstart's shell runs the tutorial and the README's investigation, and leaves nothing behind", async (t) => {
  const [start, ...tutorial] = steps(page("docs/tutorial.md"));
  const exit = tutorial.pop();
  const investigation = steps(page("README.md").split(/^## /m)[0]);
  assert.deepEqual([start.command, exit.command], ["sudo scripts/quickstart --shell", "exit"]);

  const typed = [...tutorial, ...investigation, exit];
  const separator = randomUUID();
  const input = typed.map(({ command }) => `echo ${separator}\n${command}\n`).join("");
  // The pages show the user `nobody`, whom the quickstart chooses when it is not run through sudo.
  const env = { ...process.env, SUDO_UID: "0" };
  const command = 'exec scripts/quickstart --shell --image-dir "$0" 2>&1';
  const { code, stdout } = await run("sh", ["-c", command, IMAGES], { cwd: REPO, env, input });
  assert.equal(code, 0, stdout);
  const outputs = stdout.split(`${separator}\n`);
  const printed = new Map([start, ...typed].map((step, index) => [step, outputs[index]]));

  await t.test("the quickstart shows the examples' results, and how to connect an agent", () => {
    assert.match(outputs[0], /│ nightly-batch +│ c6i\.xlarge +│ stopped/);
    assert.match(outputs[0], /^\{"id":"i-\w+","name":"database"/m);
    assert.match(outputs[0], /request .*ec2:DescribeInstances/);
    assert.equal(JSON.parse(stdout.trim().split("\n").at(-1)).mcpServers.sandy.command, "/usr/bin/sandy-mcp");
  });
  await t.test("the tutorial ends in a verified report", () => {
    for (const step of [start, ...tutorial, exit]) assertPrints(step, printed.get(step));
    assert.ok(tutorial.some((step) => printed.get(step).includes("RESULT: OK")));
  });
  await t.test("the README shows a masked value and a refused write", () => {
    for (const step of investigation) assertPrints(step, printed.get(step));
    assert.ok(investigation.some((step) => /\[masked:.*refused/s.test(printed.get(step))));
  });
  await t.test("its folder and processes are gone", async () => {
    const [folder] = stdout.match(/\/var\/tmp\/sandy-quickstart-\w+/);
    assert.ok(!existsSync(folder));
    assert.equal((await run("pgrep", ["-f", folder])).stdout, "");
  });
});

test("the team's policy is valid, and decides as its page shows", async (t) => {
  const text = page("docs/team-setup.md");
  const daemon = await startDaemon(t);
  const secret = (name, content) => writeFileSync(join(daemon.root, name), content, { mode: 0o600 });
  secret("prod.json", JSON.stringify({ Version: 1, AccessKeyId: randomUUID(), SecretAccessKey: randomUUID() }));
  secret("prometheus-token", randomUUID());
  // This host has neither the page's folder nor its groups.
  const groups = { sandy: 21500, "sandy-admins": 21501 };
  const { code: shown } = blocks(text).find(({ language }) => language === "textproto");
  const policy = shown.replaceAll("/etc/sandy", daemon.root).replace(/(?<=(?:groups|operators): ")[\w-]+/g, (name) => groups[name]);
  writeFileSync(daemon.policyPath, policy);

  const check = await daemon.user(0).ctl("policy", "check", daemon.policyPath);
  assert.deepEqual([check.code, check.stderr], [0, ""]);
  assert.equal((await daemon.reload(policy)).code, 0);

  const consoles = blocks(text).filter(({ language }) => language === "console");
  const questions = consoles.flatMap(({ code }) => consoleSteps(code)).filter(({ command }) => command.startsWith("sandyctl policy explain "));
  assert.ok(questions.length > 0);
  for (const step of questions) {
    assertPrints(step, (await daemon.user(ALICE, [groups.sandy]).ctl(...step.command.split(" ").slice(1))).stdout);
  }
});

/** A page's link targets, and the anchors that GitHub gives its headings. */
function outline(path) {
  const html = execFileSync("cmark-gfm", ["--unsafe", "--extension", "table", path], { cwd: REPO, encoding: "utf8" });
  const anchors = new Set();
  for (const [, heading] of html.matchAll(/<h\d>(.*?)<\/h\d>/g)) {
    const slug = heading.toLowerCase().replace(/<.*?>|&\w+;|[^\p{L}\p{N} _-]/gu, "").replaceAll(" ", "-");
    let anchor = slug;
    for (let repeat = 1; anchors.has(anchor); repeat++) anchor = `${slug}-${repeat}`;
    anchors.add(anchor);
  }
  return { anchors, links: [...html.matchAll(/ (?:href|src)="(.*?)"/g)].map(([, target]) => target) };
}

// The guides' links are relative to their URIs, so guides.test.mjs checks those.
test("every relative link and anchor in the docs resolves, and the README lists every page", () => {
  const pages = new Map(globSync(["*.md", "docs/**/*.md"], { cwd: REPO }).map((path) => [path, outline(path)]));
  const resolves = (from, link) => {
    const [file, anchor] = link.split("#");
    const target = file ? join(dirname(from), file) : from;
    return anchor === undefined ? existsSync(join(REPO, target)) : pages.get(target)?.anchors.has(anchor);
  };
  const broken = [...pages].flatMap(([path, { links }]) =>
    links.filter((link) => !/^\w+:/.test(link) && !resolves(path, link)).map((link) => `${path}: ${link}`),
  );
  assert.deepEqual(broken, []);
  const listed = ["README.md", ...pages.get("README.md").links];
  assert.deepEqual([...pages.keys()].filter((path) => !listed.includes(path)), []);
});
