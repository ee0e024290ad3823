// What a server's installation takes from root's pip.conf files, and where their credentials may go.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, describe, test } from "node:test";

import { ALICE, Daemon, grant } from "../support/daemon.mjs";
import { makeCa } from "../support/pki.mjs";
import { run } from "../support/process.mjs";
import { PYTHON_TOOLS, serverWheel, skipPip, startIndex, wheel } from "../support/pypi.mjs";
import { skipSlow } from "../support/quick.mjs";
import { configOf, hostingAs } from "../support/servers.mjs";

describe("root's pip.conf files", { skip: skipPip }, async () => {
  const ca = makeCa("index");
  const [password, token] = [randomUUID(), randomUUID()];
  const index = await startIndex({ after }, { tls: ca.server("127.0.0.1"), login: `reader:${password}`, path: `/${token}/simple` });
  const overridden = await startIndex({ after });
  index.publish(serverWheel("private", { requires: ["library"] }));
  index.publish(wheel("library", { files: { "library.py": "NAME = 'found'" } }));

  const env = { ...overridden.env, PIP_INDEX_URL: undefined };
  const daemon = new Daemon({ policy: grant(ALICE, 'mcp { packages: "pypi:*" tools: "*" }'), env });
  after(() => daemon.destroy());
  const [caFile, earlier, later] = ["ca.pem", "root/.pip/pip.conf", "root/.config/pip/pip.conf"].map((name) => join(daemon.root, name));
  for (const file of [earlier, later]) mkdirSync(dirname(file), { recursive: true });
  writeFileSync(caFile, ca.cert);
  writeFileSync(earlier, `[global]\nindex-url = ${overridden.url}\ncert = ${caFile}\n`);
  // If pip got either of the last two settings, the server would lack its library or not be installed.
  const settings = (secret) => `[global]\nindex_url: ${index.url.replace("//", `//reader:${secret}@`)}\nno-deps = true\nrequire-hashes = true\n`;
  writeFileSync(later, settings(password));
  await daemon.start(["unshare", "--mount", "sh", "-c", 'mount -t overlay -o "lowerdir=$0/root:/root" pip /root && exec "$@"', daemon.root]);

  const { gather } = await hostingAs({ after }, daemon.user());
  async function evaluate(name, code = "1") {
    const [{ text, detail }] = await gather(configOf({ name: "packaged", package: { spec: `pypi:${name}@1.0` }, allowedTools: PYTHON_TOOLS }), ["evaluate", { code }]);
    return text ?? detail;
  }

  test("give the index, its login and its CA, a later one wins, and nothing else applies", async () => {
    assert.equal(await evaluate("private", "load('library').NAME"), "found");
    assert.deepEqual(overridden.requests, []);
  });

  test("have credentials that reach no server's sandbox and no file of sandyd's", async () => {
    const seen = await evaluate("private", "os.path.exists('/etc/pip.conf.d'), [name for name in os.environ if 'PIP' in name]");
    assert.equal(seen, "(False, [])");
    const { stdout } = await run("grep", ["--recursive", "--files-with-matches", "--devices=skip", "-e", password, "-e", token, daemon.root]);
    assert.equal(stdout, `${later}\n`);
  });

  test("install nothing from a second index while the first refuses its login", { skip: skipSlow }, async () => {
    overridden.publish(serverWheel("lookalike"));
    writeFileSync(later, `${settings("wrong")}extra-index-url = ${overridden.url}\n`);
    assert.match(await evaluate("lookalike"), /cannot read the index at .*: 401/);
  });

  test("are not quoted in an error", { skip: skipSlow }, async () => {
    const wrong = randomUUID();
    for (const [text, cause] of [
      [settings(wrong), /cannot read the index at https:\/\/127\.0\.0\.1:\d+: 401/],
      [settings(wrong).replace("https", "http"), /cannot read the index at http:\/\/127\.0\.0\.1:\d+: /],
      [`${wrong}\n`, /one of root's pip\.conf files cannot be parsed/],
    ]) {
      writeFileSync(later, text);
      const detail = await evaluate("other");
      assert.match(detail, cause);
      assert.ok(![wrong, token].some((secret) => (detail + daemon.log).includes(secret)), detail);
    }
  });

  test("are ignored if others can change them", { skip: skipSlow }, async () => {
    writeFileSync(later, settings(password));
    chmodSync(later, 0o666);
    assert.match(await evaluate("other"), /the index has no package named other/);
    assert.deepEqual(overridden.requests, ["/simple/other/"]);
  });
});
