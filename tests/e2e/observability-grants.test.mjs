// The policy's `prometheus` and `loki` blocks, and the GETs that other rules refuse.
import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { probe, startStandIn } from "../support/aws.mjs";
import { skipMicroVm } from "../support/backends.mjs";
import { ALICE, BOB, Daemon, grant, keepSandboxesReady, startDaemon } from "../support/daemon.mjs";
import { HTTP, assertReply } from "../support/egress.mjs";
import { startImds } from "../support/imds.mjs";
import { startLoki } from "../support/loki.mjs";
import { startManagedPrometheus } from "../support/managed-prometheus.mjs";
import { makeCa } from "../support/pki.mjs";
import { waitFor } from "../support/process.mjs";
import { skipPrometheus, startPrometheus } from "../support/prometheus.mjs";
import { skipSlow } from "../support/quick.mjs";
import { configOf, fixtureServer, hostingAs, mcpGrant } from "../support/servers.mjs";

keepSandboxesReady();

const CAROL = 21003;
const CLIENTS = `${HTTP}
  import { LokiClient } from "@prodisco/loki-client";
  import { PrometheusClient } from "@prodisco/prometheus-client";
  const { PROMETHEUS_URL, LOKI_URL } = process.env;
  const post = (url: string, form: Record<string, string>) => get(url, { method: "POST", body: new URLSearchParams(form) });
  const lines = async (client: LokiClient, app = "api") => (await client.queryRange('{app="' + app + '"}')).logs.map(({ line }) => line);`;

const random = () => randomBytes(20).toString("hex");
const to = ({ port }) => `connect_to: "127.0.0.1:${port}"`;
const entry = (app, line, tenant) => ({ labels: { app }, nanos: BigInt(Date.now() - 60_000) * 1_000_000n, line, tenant });

function jwt(sub) {
  const parts = [{ alg: "RS256", typ: "JWT" }, { iss: "https://login.example.com", sub }].map((part) => JSON.stringify(part));
  return [...parts, createHash("sha512").update(sub).digest()].map((part) => Buffer.from(part).toString("base64url")).join(".");
}

/** `policyOf` is given a function that writes a file which only root can read, and gives its path. */
function startWithFiles(policyOf) {
  const daemon = new Daemon();
  after(() => daemon.destroy());
  const file = (content) => {
    const path = join(daemon.root, random());
    writeFileSync(path, content, { mode: 0o600 });
    return path;
  };
  writeFileSync(daemon.policyPath, policyOf(file));
  return daemon.start();
}

describe("a prometheus block", { skip: skipPrometheus }, async () => {
  const prometheus = await startPrometheus({ after }, "orders_total 7\n", {
    prefix: "/prom",
    rules: [{ alert: "Busy", expr: "vector(1)" }, { record: "orders:sum", expr: "sum(orders_total)" }],
  });
  await waitFor("the alert", async () => (await (await fetch(`${prometheus.url}/api/v1/alerts`)).json()).data.alerts.length > 0);

  const AMP = "aps-workspaces.eu-west-1.amazonaws.com";
  const ca = makeCa("amazon");
  const keys = () => ({ accessKeyId: random().slice(0, 20).toUpperCase(), secretAccessKey: random(), sessionToken: random() });
  const accounts = { own: keys(), monitoring: keys() };
  const amp = await startManagedPrometheus({ after }, { upstream: prometheus.url, region: "eu-west-1", accounts, tls: ca.server(AMP) });
  const imds = await startImds({ after }, () => accounts.own);
  const daemon = await startWithFiles(
    (file) =>
      grant(ALICE, `prometheus { url: "http://prometheus.test:9090/prom/" ${to(prometheus)} }`) +
      grant(
        BOB,
        `aws {} prometheus { url: "https://${AMP}/workspaces/ws-1" ${to(amp)} sigv4 {} }
         prometheus { url: "https://${AMP}/workspaces/ws-2" ${to(amp)} sigv4 { profile: "monitoring" } }`,
      ) +
      `network { extra_ca_files: "${file(ca.cert)}" }`,
  );
  const [alice, bob] = [daemon.user(), daemon.user(BOB)];

  test("the module finds the server, and reads alerts, rules, targets and labels in a range", async () => {
    const seen = await probe(
      alice,
      `${CLIENTS}
      const client = new PrometheusClient();
      await see("url", Promise.resolve(PROMETHEUS_URL));
      await see("alerts", client.alerts().then((all) => all.map(({ labels, state }) => [labels.alertname, state])));
      await see("rules", client.rules().then(([group]) => group!.rules.map(({ name }) => name)));
      await see("recording", client.rules({ type: "record" }).then(([group]) => group!.rules.map(({ query }) => query)));
      await see("targets", client.targets().then((all) => [all.map(({ scrapePool, health }) => [scrapePool, health]), all.truncated]));
      await see("now", client.labelValues("__name__", { start: new Date(Date.now() - 600_000), match: "orders_total" }));
      await see("past", client.labelNames({ start: 1, end: 2 }));
      await see("healthy", client.isHealthy());
      await see("noLoki", (async () => new LokiClient())());`,
    );
    const { noLoki, ...rest } = seen;
    assert.deepEqual(Object.fromEntries(Object.entries(rest).map(([name, { value, message }]) => [name, value ?? message])), {
      url: "http://prometheus.test:9090/prom",
      alerts: [["Busy", "firing"]],
      rules: ["Busy", "orders:sum"],
      recording: ["sum(orders_total)"],
      targets: [[["rig", "up"]], false],
      now: ["orders_total"],
      past: [],
      healthy: true,
    });
    assert.match(noLoki.message, /LOKI_URL is not set.*loki \{ url/);
  });

  test("a query may be a POST, even one that holds a mask, and all but the read API is refused", async () => {
    const seen = await probe(
      alice,
      `${CLIENTS}
      await see("post", post(PROMETHEUS_URL + "/api/v1/query", { query: 'orders_total{job!="[masked]"}' }));
      for (const path of ["/api/v1/write", "/api/v1/admin/tsdb/delete_series", "/-/quit"]) await see(path, post(PROMETHEUS_URL + path, {}));
      for (const path of ["/api/v1/status/config", "/metrics", "/../api/v1/query"]) await see(path, get(PROMETHEUS_URL + path));
      await see("https", get("https://prometheus.test:9090/prom/api/v1/query?query=1"));`,
    );
    const { post, https, ...refused } = seen;
    assertReply(post, 200, /"7"/);
    assertReply(https, 403, /served only over http\b/);
    for (const outcome of Object.values(refused)) assertReply(outcome, 403, /only the read API.*query_range/);
    assert.equal((await fetch(`${prometheus.url}/api/v1/status/config`)).status, 200);
  });

  test("policy explain names the block", async () => {
    const explain = (path) => alice.ctl("policy", "explain", "POST", `http://prometheus.test:9090/prom/api/v1/${path}`);
    const [allowed, refused] = [await explain("query"), await explain("write")];
    assert.deepEqual([allowed.code, refused.code], [0, 3]);
    assert.match(allowed.stdout, /prometheus \{ url: "http:\/\/prometheus.test:9090\/prom" \}/);
    assert.match(refused.stdout, /only the read API.*egress \{/);
  });

  test("sigv4 signs with the run's real keys, and a reply that shows them is withheld", async () => {
    const seen = await probe(
      bob,
      `${CLIENTS}
      const client = new PrometheusClient({ headers: { "x-amz-content-sha256": "UNSIGNED-PAYLOAD", authorization: "mine" } });
      await see("query", client.execute('sum(orders_total{job=~"r.*|é"}) + 1').then(({ data }) => data[0]!.samples[0]!.value));
      await see("repeated", client.series(["up", "orders_total"]).then(({ length }) => length));
      await see("post", post(PROMETHEUS_URL + "/api/v1/query?timeout=5s", { query: "orders_total * 2" }));
      for (const name of ["host", "authorization", "x-amz-security-token"]) await see(name, get(PROMETHEUS_URL + "/api/v1/query?query=echo_" + name));
      await see("write", post(PROMETHEUS_URL + "/api/v1/remote_write", {}));
      await see("otherWorkspace", get("https://${AMP}/workspaces/ws-3/api/v1/labels"));
      await see("otherProfile", get("https://${AMP}/workspaces/ws-2/api/v1/labels"));`,
      ...imds.flags,
    );
    assert.deepEqual([seen.query, seen.repeated], [{ value: 8 }, { value: 2 }]);
    assertReply(seen.post, 200, /"14"/);
    assertReply(seen.host, 200, AMP);
    for (const name of ["authorization", "x-amz-security-token"]) assertReply(seen[name], 502, /withheld/);
    for (const name of ["write", "otherWorkspace"]) assertReply(seen[name], 403, /only the read API/);
    assertReply(seen.otherProfile, 403, /monitoring.*--profile/);
    assert.deepEqual(amp.signers, Array(6).fill("own"));
    assert.ok(amp.requests.every(({ headers }) => headers["x-amz-content-sha256"] === undefined));
  });

  test("sigv4 takes the profile that it names, and says so when a run has no keys", async () => {
    const source = `${CLIENTS} for (const id of [1, 2]) await see("ws" + id, get("https://${AMP}/workspaces/ws-" + id + "/api/v1/labels"));`;
    assertReply((await probe(bob, source)).ws1, 403, /no AWS credentials/);
    const sections = Object.entries(accounts).map(
      ([name, { accessKeyId, secretAccessKey, sessionToken }]) =>
        `[${name}]\naws_access_key_id = ${accessKeyId}\naws_secret_access_key = ${secretAccessKey}\naws_session_token = ${sessionToken}\n`,
    );
    bob.write(join(bob.home, ".aws/credentials"), sections.join(""));
    const seen = await probe(bob, source, "--profile", "own", "--profile", "monitoring");
    for (const outcome of Object.values(seen)) assertReply(outcome, 200, /__name__/);
    assert.deepEqual(amp.signers.slice(-2), ["own", "monitoring"]);
  });
});

describe("a loki block, and egress rules for Loki", async () => {
  const [token, key] = [jwt(random()), random()];
  const alert = { labels: { alertname: "Errors" }, annotations: {}, state: "firing", value: "1" };
  const loki = await startLoki(
    { after },
    [
      entry("api", "deployed to prod", "prod"),
      entry("api", "for blue", "blue"),
      entry("login", `accepted ${jwt("ada")}`, "prod"),
      entry("leak", `accepted ${token}`, "prod"),
      entry("key", `accepted ${key}`, "prod"),
    ],
    { groups: [{ name: "shop", rules: [{ name: "Errors", alerts: [alert] }] }] },
  );
  const address = `host: "loki.test" port: 3100 ${to(loki)}`;
  const daemon = await startWithFiles((file) => {
    const block = `loki { url: "http://loki.test:3100" ${to(loki)} tenant: "prod"
      inject_header { name: "Authorization" prefix: "Bearer " file: "${file(token)}" }
      inject_header { name: "X-Api-Key" file: "${file(key)}" } }`;
    return (
      grant(ALICE, `${block} ${mcpGrant()}`) +
      grant(
        BOB,
        `egress { ${address} inject_header { name: "X-Scope-OrgID" file: "${file("prod")}" } }
         egress { ${address} path_prefixes: "/ingester/shutdown" }`,
      ) +
      grant(CAROL, `${block} egress { ${address} } ${mcpGrant()}`)
    );
  });
  const [alice, bob, carol] = [ALICE, BOB, CAROL].map((uid) => daemon.user(uid));

  test("it adds every header, and the script cannot choose another tenant", async () => {
    const seen = await probe(
      alice,
      `${CLIENTS}
      const QUERY = LOKI_URL + "/loki/api/v1/query_range";
      const query = '{app="api"}';
      const multipart = new FormData();
      multipart.set("tenant", "blue");
      await see("alerts", new LokiClient().alerts().then((all) => all.map(({ labels }) => labels.alertname)));
      await see("rules", new LokiClient().rules().then((all) => all.map(({ name }) => name)));
      await see("form", post(QUERY, { query }));
      await see("inUrl", get(QUERY + "?org_id=blue&query=" + encodeURIComponent(query)));
      await see("inForm", post(QUERY, { query, tenant: "blue" }));
      await see("inParts", get(QUERY, { method: "POST", body: multipart }));
      await see("push", post(LOKI_URL + "/loki/api/v1/push", {}));
      await see("headers", lines(new LokiClient({ tenantId: "prod|blue", headers: { "Thanos-Tenant": "blue", "X-Team": "red" } })));`,
    );
    assert.deepEqual([seen.alerts.value, seen.rules.value, seen.headers.value], [["Errors"], ["shop"], ["deployed to prod"]]);
    assertReply(seen.form, 200, /deployed to prod/);
    for (const name of ["inUrl", "inForm", "inParts"]) assertReply(seen[name], 403, /the policy chooses the tenant/);
    assertReply(seen.push, 403, /only the read API/);
    assert.equal(loki.requests.length, 4);
    const { headers } = loki.requests.at(-1);
    assert.deepEqual(
      ["authorization", "x-api-key", "x-scope-orgid", "thanos-tenant", "x-team"].map((name) => headers[name]),
      [`Bearer ${token}`, key, "prod", undefined, "red"],
    );
  });

  test("another JWT in a line does not fail the query, and no injected secret comes back", async () => {
    const seen = await probe(alice, `${CLIENTS} for (const app of ["login", "leak", "key"]) await see(app, lines(new LokiClient(), app));`);
    assert.match(seen.login.value[0], /^accepted /);
    const text = JSON.stringify(seen);
    assert.ok(!text.includes(token.split(".")[2]) && !text.includes(key), text);
    for (const name of ["leak", "key"]) assert.match(seen[name].message, /withheld|could not be reached/);
  });

  test("under an egress rule, an injected tenant is no secret, and a GET that writes must be spelt out", async () => {
    const before = loki.requests.length;
    const seen = await probe(
      bob,
      `${CLIENTS}
      await see("lines", lines(new LokiClient({ baseUrl: "http://loki.test:3100", tenantId: "blue" })));
      for (const path of ["/flush", "/%66lush/", "/mimir/multitenant_alertmanager/configs", "/ingester/shutdown"]) {
        await see(path, send("http://loki.test:3100", { path }));
      }`,
    );
    const { lines, "/ingester/shutdown": spelt, ...refused } = seen;
    assert.deepEqual(lines.value, ["deployed to prod"]);
    assertReply(spelt, 204, "");
    for (const outcome of Object.values(refused)) assertReply(outcome, 403, /even a GET.*path_prefixes/);
    assert.equal(loki.requests.length, before + 2);
  });

  test("policy show does not tell a user where the secrets are kept", async () => {
    const { stdout } = await alice.ctl("policy", "show");
    assert.match(stdout, /name: "X-Api-Key"/);
    assert.doesNotMatch(stdout, /\bfile:/);
  });

  test("search marks Loki's methods as allowed, and not those of Prometheus", async () => {
    const allowed = async (query) => (await alice.ctl("search", query, "--json")).json.results[0].allowed;
    assert.deepEqual([await allowed("queryRangeMatrix"), await allowed("executeRange")], [true, false]);
  });

  test("a hosted server gets neither the block's host nor its headers", async (t) => {
    const config = configOf(fixtureServer(daemon, { hosts: ["loki.test:3100"] }));
    const call = ["fetch", { url: "http://loki.test:3100/ready" }];
    assert.match((await (await hostingAs(t, alice)).gather(config, call))[0].detail, /ENOTFOUND/);
    assert.match((await (await hostingAs(t, carol)).gather(config, call))[0].text, /^200 ready/);
    const { headers } = loki.requests.at(-1);
    assert.deepEqual(["authorization", "x-api-key", "x-scope-orgid"].filter((name) => name in headers), []);
  });
});

describe("PROMETHEUS_URL and LOKI_URL", async () => {
  const server = await startStandIn({ after }, ({ headers }, response) => response.end(headers.host));
  const source = `${CLIENTS}
    await see("prometheus", get(PROMETHEUS_URL + "/-/ready"));
    await see("loki", get(LOKI_URL + "/ready"));`;
  const blocks = (first, second) =>
    `prometheus { url: "http://${first}" ${to(server)} } prometheus { url: "http://unused.test" } loki { url: "http://${second}" ${to(server)} }`;
  async function assertReaches(user, ...hosts) {
    assert.deepEqual(Object.values(await probe(user, source)).map(({ value }) => value?.body), hosts);
  }

  test("they are right in a warm sandbox, and after a reload", async (t) => {
    const daemon = await startDaemon(t, { policy: grant(ALICE, blocks("a.test:9090", "b.test:3100")) });
    const user = daemon.user();
    const warm = () => waitFor("a ready sandbox", async () => (await user.ctl("check", "--json")).json.warm.readySandboxes > 0, 180);
    await assertReaches(user, "a.test:9090", "b.test:3100");
    await warm();
    await assertReaches(user, "a.test:9090", "b.test:3100");
    await warm();
    await daemon.reload(grant(ALICE, blocks("c.test:9091", "127.0.0.2:3101")));
    await assertReaches(user, "c.test:9091", "127.0.0.2:3101");
  });

  test("they lead to the servers from a microVM", { skip: skipSlow || skipMicroVm }, async (t) => {
    const fields = `limits { warm_mb: 0 } ${blocks("a.test:9090", "b.test:3100")}`;
    const daemon = await startDaemon(t, { policy: grant(ALICE, fields, "MICROVM") + "microvm { accelerator: TCG }" });
    await assertReaches(daemon.user(), "a.test:9090", "b.test:3100");
  });
});
