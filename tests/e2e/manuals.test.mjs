// The manual pages and completions, in the programs that read them.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { BUILD } from "../support/paths.mjs";
import { run } from "../support/process.mjs";

const MANUALS = join(BUILD, "manuals");

test("each manual page renders with no warning", async () => {
  const pages = { sandyctl: "audit verify", sandyd: "SIGHUP", "sandy-mcp": "SANDY_SOCKET", "sandy-mcp-http": "--behind-proxy", "sandy-metrics": "--listen" };
  for (const [name, part] of Object.entries(pages)) {
    const { stdout, stderr } = await run("man", ["--warnings", "--manpath", join(MANUALS, "man"), name], { env: { ...process.env, MANWIDTH: "200" } });
    assert.equal(stderr, "");
    assert.ok(stdout.includes(part), stdout);
  }
});

test("bash and fish complete commands and options", async () => {
  const bash = 'source "$0"; COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); $(complete -p sandyctl | sed -E "s/.*-F (\\S+).*/\\1/") sandyctl "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"';
  for (const [line, word] of [["sandyctl doc", "doctor"], ["sandyctl policy rel", "reload"], ["sandyctl user res", "restore"], ["sandyctl audit list --fol", "--follow"]]) {
    assert.equal((await run("bash", ["-c", bash, join(MANUALS, "bash-completion/completions/sandyctl"), line])).stdout, `${word}\n`);
    const fish = await run("fish", ["--no-config", "-c", "source $argv[1]; complete -C $argv[2]", join(MANUALS, "fish/vendor_completions.d/sandyctl.fish"), line]);
    assert.equal(fish.stdout.split(/\s/)[0], word);
  }
});

test("zsh can read its completions", async () => {
  const { code, stderr } = await run("zsh", ["-n", join(MANUALS, "zsh/site-functions/_sandyctl")]);
  assert.deepEqual([code, stderr], [0, ""]);
});
