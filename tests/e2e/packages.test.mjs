// Packages that an operator adds to the image. As in every build, npm fetches from root's registry.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { ALICE, BOB, Daemon, grant, startDaemon } from "../support/daemon.mjs";
import { listen } from "../support/process.mjs";
import { skipSlow } from "../support/quick.mjs";
import { searcherFor } from "../support/search.mjs";

const image = (specs) => `image { ${specs.map((spec) => `packages: ${JSON.stringify(spec)}`).join(" ")} }\n`;

test("a package that is not an exact name and version stops the daemon, with its line", async (t) => {
  const loose = ["dayjs", "dayjs@latest", "dayjs@^1.11.13", "dayjs@1.11", "x@npm:dayjs@1.11.13"];
  const elsewhere = ["../x@1.0.0", "x@file:/etc", "http://127.0.0.1:1/x.tgz", "--force@1.0.0", 'a","b@1.0.0', ""];
  for (const [specs, message] of [
    ...[...loose, ...elsewhere].map((spec) => [[spec], /policy\.txtpb:2.*not an npm package with an exact version/]),
    [["dayjs@1.11.13", "dayjs@1.11.12"], /a second time/],
  ]) {
    const daemon = new Daemon({ policy: grant(ALICE) + image(specs), images: null });
    t.after(() => daemon.destroy());
    const { code, stderr } = await daemon.launch().done;
    assert.notEqual(code, 0);
    assert.match(stderr, message, specs.join());
  }
});

test("a package that is missing, or would displace one of the image's, fails the build by name", async (t) => {
  const registry = createServer((_, response) => response.writeHead(404).end());
  const env = { npm_config_registry: `http://127.0.0.1:${await listen(registry)}`, no_proxy: "127.0.0.1" };
  t.after(() => registry.close().closeAllConnections());
  for (const [spec, message] of [
    ["@acme/absent@1.0.0", /404[^]*installing the policy's packages \(@acme\/absent@1\.0\.0\) failed/],
    ["yaml@1.0.0", /yaml@1\.0\.0 cannot be added: the image already has yaml/],
    ["sandy@1.0.0", /the image already has sandy/],
    ["ws@1.0.0", /the image's packages depend on ws@\d[\d.]*; list that version/],
  ]) {
    const daemon = await startDaemon(t, { policy: grant(ALICE) + image([spec]), images: null, env });
    const { code, stderr } = await daemon.user().ctl("image", "create");
    assert.equal(code, 1);
    assert.match(stderr, message);
    assert.deepEqual(readdirSync(join(daemon.stateDir, "images")), []);
  }
});

test("the image is outdated once the policy adds a package", async (t) => {
  const user = (await startDaemon(t, { policy: grant(ALICE) + image(["dayjs@1.11.13"]) })).user();
  assert.partialDeepStrictEqual((await user.ctl("image", "show", "--json")).json, { state: "outdated", usable: true });
});

test("added packages can be imported and searched", { skip: skipSlow }, async (t) => {
  const specs = [
    "dayjs@1.11.13", // CommonJS, with types.
    "p-limit@6.2.0", // An ES module with a dependency.
    "ms@2.1.3", // No types, and the lockfile has it already.
    "pluralize@8.0.0",
    "@types/pluralize@0.0.33",
    "zod@3.25.76", // Types that refer to each other.
    "@aws-sdk/client-polly@3.1188.0",
  ];
  const policy = grant(ALICE, "aws { access: FULL }") + grant(BOB, 'libraries: "dayjs"') + image(specs);
  const daemon = await startDaemon(t, { policy, images: null });
  const alice = daemon.user(ALICE);
  const build = await alice.ctl("image", "create");
  assert.equal(build.code, 0, build.stderr);
  const { call, search, find } = await searcherFor(t, alice);
  const bob = await searcherFor(t, daemon.user(BOB));

  await t.test("by a snippet, and by a script with their types", async () => {
    const body = `console.log(dayjs("2024-02-28").add(1, "day").format("MM/DD"), await pLimit(1)(() => ms("2s")), pluralize("box"));`;
    const imports = 'import dayjs from "dayjs"; import pLimit from "p-limit"; import ms from "ms"; import pluralize from "pluralize";';
    const requires = 'const [dayjs, ms, pluralize] = ["dayjs", "ms", "pluralize"].map(require), pLimit = require("p-limit").default;';
    for (const head of [imports, requires]) {
      const { output, error } = (await call("sandy_run_sandbox", { code: head + body })).structuredContent;
      assert.equal(output.trim(), "02/29 2000 boxes", error);
    }
    assert.equal((await alice.run(imports + body)).output, "02/29 2000 boxes\n");
    assert.match((await alice.run(`${imports} pluralize.plural(1);`)).output, /TS2345/);
  });

  await t.test("but not what they depend on, or what the grant leaves out", async () => {
    const error = async (shim, name) => (await shim.call("sandy_run_sandbox", { code: `require("${name}");` })).structuredContent.error;
    assert.match(await error({ call }, "yocto-queue"), /not available in sandbox/);
    assert.match(await error(bob, "p-limit"), /libraries: "p-limit"/);
    assert.equal(await error(bob, "dayjs"), undefined);
    assert.deepEqual([(await bob.find("p-limit", "pLimit")).allowed, (await bob.find("dayjs", "diff")).allowed], [false, true]);
  });

  await t.test("by plain words, with examples that compile", async () => {
    const found = async (query) => (await search(query)).results.slice(0, 5).map(({ library, name }) => `${library} ${name}`);
    assert.ok((await found("singular of a word")).includes("pluralize singular"));
    assert.ok((await found("run promises with limited concurrency")).includes("p-limit pLimit"));
    for (const [library, name] of [["dayjs", "diff"], ["p-limit", "pLimit"], ["ms", "ms"], ["pluralize", "isPlural"], ["zod", "safeParse"]]) {
      const { example } = await find(library, name);
      assert.ok(example.includes(`${name}(`), example);
      const session = await alice.session({ "example.ts": example, "main.ts": 'import type {} from "./example.js";' });
      const { exitCode, output } = await alice.runScript(session, "main.ts");
      assert.equal(exitCode, 0, output);
    }
  });

  await t.test("though an added AWS client is shown as one that the gateway does not know", async () => {
    const { allowed, reason } = await find("@aws-sdk/client-polly", "DescribeVoicesCommand");
    assert.deepEqual([allowed, reason], [false, "the gateway knows only the AWS clients that come with Sandy"]);
  });

  await t.test("until the policy drops one", async () => {
    await daemon.reload(policy.replace('packages: "zod@3.25.76"', ""));
    await daemon.stop();
    await daemon.start();
    assert.match((await alice.run("")).detail, /has the package "zod@3.25.76", which the policy does not list/);
  });
});
