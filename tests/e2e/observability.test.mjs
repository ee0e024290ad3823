// The @prodisco modules, from scripts: against a real Prometheus, and a stand-in for Loki.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { probe, startProbe, startStandIn } from "../support/aws.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { startLoki } from "../support/loki.mjs";
import { skipPrometheus, startPrometheus } from "../support/prometheus.mjs";

const ODD = 'a&b=c #+%20 "é"/日本';
const METRICS = `# HELP http_requests_total Requests served.
# TYPE http_requests_total counter
http_requests_total{code="200"} 90
http_requests_total{code="500"} 10
# HELP memory_bytes Memory held for requests.
# TYPE memory_bytes gauge
memory_bytes{pool=${JSON.stringify(ODD)}} 2048
# HELP ratio A quotient.
# TYPE ratio gauge
ratio{of="a"} NaN
ratio{of="b"} +Inf
ratio{of="c"} -Inf
`;

const egress = (host, port, to, fields = "") => `egress { host: "${host}" port: ${port} connect_to: "127.0.0.1:${to}" ${fields} }`;
const notices = ({ running }) => running.stderr.match(/^\[truncated\].*/gm) ?? [];

/** Each outcome's value. It fails on one that is an error. */
function values(seen) {
  for (const [name, outcome] of Object.entries(seen)) assert.equal(outcome.message, undefined, name);
  return Object.fromEntries(Object.entries(seen).map(([name, { value }]) => [name, value]));
}

describe("Prometheus", { skip: skipPrometheus }, async () => {
  const prometheus = await startPrometheus({ after }, METRICS, { prefix: "/prom" });
  // For what this Prometheus will not do on demand: cut a result, or hang.
  const standIn = await startStandIn({ after }, ({ url }, response) => {
    const data = url.includes("/query") ? { resultType: "vector", result: [] } : ["job"];
    if (url.includes("hang")) return;
    response.end(JSON.stringify({ status: "success", data, warnings: ["results truncated due to limit"] }));
  });
  const rules = [
    egress("prometheus.test", 9090, prometheus.port),
    egress("narrow.test", 9090, prometheus.port, 'path_prefixes: "/prom/api/v1/query"'),
    egress("stand-in.test", 9090, standIn.port),
  ];
  const user = (await startDaemon({ after }, { policy: grant(ALICE, rules.join(" ")) })).user();
  const CLIENT = `
    import { MetricSearchEngine, PrometheusClient, createMetricSearchEngine } from "@prodisco/prometheus-client";
    const endpoint = "http://prometheus.test:9090/prom/";
    const client = new PrometheusClient({ endpoint, useServiceAccountToken: true, tlsSkipVerify: true });`;

  test("queries give labels and numeric samples", async () => {
    const seen = await probe(
      user,
      `${CLIENT}
      await see("vector", client.execute("sum by (code) (http_requests_total{code='500'})"));
      await see("odd", client.execute(${JSON.stringify(`memory_bytes{pool=${JSON.stringify(ODD)}}`)}));
      await see("special", client.execute("ratio").then(({ data }) => data.map(({ labels, samples }) => labels.of + (samples[0].value + 1))));
      await see("scalar", client.execute("time()", new Date(1_500_250)));
      await see("epoch", client.execute("time()", 0));
      await see("range", client.executeRange("vector(time())", { start: new Date(60_000), end: 180, step: "1m" }));`,
    );
    const { vector, odd, special, scalar, epoch, range } = values(seen);
    assert.deepEqual([vector.resultType, vector.truncated, vector.warnings], ["vector", false, []]);
    assert.deepEqual([vector.data[0].labels, vector.data[0].samples[0].value], [{ code: "500" }, 10]);
    assert.equal(odd.data[0].labels.pool, ODD);
    assert.deepEqual(special.toSorted(), ["aNaN", "bInfinity", "c-Infinity"]);
    assert.deepEqual(scalar.data, [{ labels: {}, samples: [{ time: 1500.25, value: 1500.25 }] }]);
    assert.deepEqual(epoch.data[0].samples, [{ time: 0, value: 0 }]);
    assert.deepEqual(range.data[0].samples, [60, 120, 180].map((time) => ({ time, value: time })));
  });

  test("labels, series, metadata and health", async () => {
    const seen = await probe(
      user,
      `${CLIENT}
      await see("names", client.labelNames());
      await see("codes", client.labelValues("code"));
      await see("path", client.labelValues("../../status/flags?"));
      await see("series", client.series(["http_requests_total", "up"], new Date(Date.now() - 600_000), new Date()));
      await see("past", client.series(["up"], 1, 2));
      await see("metadata", client.metadata());
      await see("metrics", client.listMetrics());
      await see("state", Promise.all([client.isHealthy(), client.getEndpoint()]));`,
    );
    const { names, codes, path, series, past, metadata, metrics, state } = values(seen);
    assert.deepEqual(names, ["__name__", "code", "instance", "job", "of", "pool"]);
    assert.deepEqual([codes, path, past], [["200", "500"], [], []]);
    assert.deepEqual(series.map((labels) => labels.code ?? labels.__name__), ["200", "500", "up"]);
    assert.deepEqual(metadata.ratio, [{ type: "gauge", help: "A quotient.", unit: "" }]);
    assert.deepEqual(metrics[0], { name: "http_requests_total", type: "counter", help: "Requests served." });
    assert.deepEqual(state, [true, "http://prometheus.test:9090/prom/"]);
  });

  test("the search engine ranks metrics, and marks lists that it cut", async () => {
    const running = await startProbe(
      user,
      `${CLIENT}
      const engine = new MetricSearchEngine(client);
      const state = async () => [engine.isReady(), engine.getIndexedCount()];
      const brief = (found: Awaited<ReturnType<typeof engine.list>>) => [found.map(({ name }) => name), found.truncated];
      await see("new", state());
      await see("ranked", engine.search("request").then(brief));
      await see("prefix", engine.search("MEM").then(brief));
      await see("typed", engine.search("requests", { type: "gauge" }).then(brief));
      await see("none", engine.search("disk").then(brief));
      await see("cut", engine.search("requests", { limit: 1 }).then(brief));
      await see("exact", engine.list({ limit: 3 }).then(brief));
      await see("keys", engine.list({ limit: 2 }).then(Object.keys));
      await see("used", state());
      engine.clear();
      await see("cleared", state());
      await see("count", createMetricSearchEngine(endpoint).index(true));`,
    );
    assert.deepEqual(values(await running.seen()), {
      new: [false, 0],
      ranked: [["http_requests_total", "memory_bytes"], false],
      prefix: [["memory_bytes"], false],
      typed: [["memory_bytes"], false],
      none: [[], false],
      cut: [["http_requests_total"], true],
      exact: [["http_requests_total", "memory_bytes", "ratio"], false],
      keys: ["0", "1"],
      used: [true, 3],
      cleared: [false, 0],
      count: 3,
    });
    assert.deepEqual(notices(running).map((line) => line.match(/\d of \d/)[0]), ["1 of 2", "2 of 3"]);
  });

  test("a server's warning that it cut a result is passed on", async () => {
    const running = await startProbe(
      user,
      `${CLIENT}
      const limited = new PrometheusClient({ endpoint: "http://stand-in.test:9090", headers: { "X-Team": "blue" } });
      await see("query", limited.execute("up"));
      await see("list", limited.labelNames().then((names) => names.truncated));`,
    );
    const { query, list } = values(await running.seen());
    assert.deepEqual([query.truncated, query.warnings, list], [true, ["results truncated due to limit"], true]);
    assert.equal(notices(running).length, 2);
    assert.equal(standIn.requests.at(-1).headers["x-team"], "blue");
  });

  test("errors carry the server's or the gateway's reason", async () => {
    const running = await startProbe(
      user,
      `${CLIENT}
      const at = (endpoint: string, timeout?: number) => new PrometheusClient({ endpoint, timeout });
      await see("syntax", client.execute("sum("));
      await see("allowed", at("http://narrow.test:9090/prom").execute("1"));
      await see("path", at("http://narrow.test:9090/prom").labelNames());
      await see("name", at("https://other.test").execute("1"));
      await see("port", at("http://prometheus.test:9091").execute("1"));
      await see("healthy", at("http://unwell.test").isHealthy());
      await see("hang", at("http://stand-in.test:9090", 200).execute("hang"));
      await see("address", (async () => at("prometheus.test:9090"))());`,
    );
    const seen = await running.seen();
    assert.match(seen.syntax.message, /400: .*parse error/);
    assert.equal(seen.allowed.value.resultType, "scalar");
    assert.match(seen.path.message, /403: Sandy refused .*path_prefixes: "/);
    assert.match(seen.name.message, /add it to your grant with: prometheus \{ url: "https:\/\/other.test" \}/);
    assert.match(seen.port.message, /403: this host is granted on port 9090, not on port 9091/);
    assert.equal(seen.healthy.value, false);
    assert.match(running.running.stderr, /add it to your grant.*unwell.test/);
    assert.match(seen.hang.message, /did not answer within 200 ms/);
    assert.match(seen.address.message, /must start with http/);
  });
});

describe("servers that answer in part, or are busy", async () => {
  const EMPTY = { resultType: "vector", result: [] };
  const REPLIES = {
    thanos: { warnings: ["No StoreAPIs matched for this query"] },
    victoria: { isPartial: true },
    whole: { isPartial: false },
    remark: { warnings: ["PromQL info: metric might not be a counter"] },
    older: { data: { ...EMPTY, warnings: ["receive series from store-1: EOF"] } },
  };
  const DATA = { query: EMPTY, query_range: { resultType: "streams", result: [] }, metadata: {}, alerts: {}, rules: {}, targets: {} };
  const RETRY_AFTER = { once: "0", dated: new Date(0).toUTCString(), always: "0", later: "3600" };
  const asked = (name) => server.requests.filter(({ url }) => url.startsWith(`/${name}/`)).length;
  const server = await startStandIn({ after }, ({ url }, response) => {
    const [, name, ...rest] = url.split("?")[0].split("/");
    if (!rest.includes("api")) return response.writeHead(404).end();
    if (!(name in REPLIES) && (asked(name) === 1 || name === "always")) {
      return response.writeHead(429, name in RETRY_AFTER ? { "retry-after": RETRY_AFTER[name] } : {}).end("too many requests");
    }
    return response.end(JSON.stringify({ status: "success", data: DATA[rest.at(-1)] ?? [], ...REPLIES[name] }));
  });
  const user = (await startDaemon({ after }, { policy: grant(ALICE, egress("m.test", 80, server.port)) })).user();
  const CLIENTS = `
    import { LokiClient } from "@prodisco/loki-client";
    import { MetricSearchEngine, PrometheusClient } from "@prodisco/prometheus-client";
    const prometheus = (name: string) => new PrometheusClient({ endpoint: "http://m.test/" + name });
    const loki = (name: string) => new LokiClient({ baseUrl: "http://m.test/" + name });`;

  test("no call makes a partial answer look complete", async () => {
    const running = await startProbe(
      user,
      `${CLIENTS}
      for (const name of ["thanos", "victoria", "whole", "remark"]) {
        const [p, l] = [prometheus(name), loki(name)];
        const lists = [p.labelNames(), p.labelValues("job"), p.series(["up"]), p.listMetrics(), p.alerts(), p.rules(), p.targets()];
        const all = [p.execute("up"), ...lists, new MetricSearchEngine(p).search("up"), l.queryRange("{}"), l.labels(), l.alerts()];
        await see(name, Promise.all(all).then((results) => [...new Set(results.map((one) => one.truncated + " " + one.warnings))]));
      }
      await see("older", prometheus("older").execute("up").then(({ truncated }) => truncated));`,
    );
    assert.deepEqual(values(await running.seen()), {
      thanos: ["true No StoreAPIs matched for this query"],
      victoria: ["true partial results: some storage nodes did not answer"],
      whole: ["false "],
      remark: ["false PromQL info: metric might not be a counter"],
      older: true,
    });
    assert.equal(notices(running).filter((line) => line.includes("No StoreAPIs")).length, 12);
  });

  test("a 429 is tried again a few times, unless Retry-After is beyond the timeout", async () => {
    const names = ["once", "dated", "silent", "always", "later"];
    const seen = await probe(user, `${CLIENTS} for (const name of ${JSON.stringify(names)}) await see(name, prometheus(name).labelNames());`);
    assert.deepEqual(names.map(asked), [2, 2, 2, 4, 1]);
    assert.deepEqual([seen.once.value, seen.dated.value, seen.silent.value], [[], [], []]);
    assert.match(seen.always.message, /429: too many requests \(tried 4 times\)/);
    assert.match(seen.later.message, /429: .*try again in 3600 s/);
  });

  test("a server with no health check is healthy if it answers a query", async () => {
    const seen = await probe(user, `${CLIENTS} await see("both", Promise.all([prometheus("whole").isHealthy(), loki("whole").ready()]));`);
    assert.deepEqual(seen.both.value, [true, true]);
  });
});

describe("Loki, against a stand-in", async () => {
  const SECOND = 1_000_000_000n;
  const minuteAgo = BigInt(Math.floor(Date.now() / 1000) - 60) * SECOND;
  const entry = (labels, nanos, line, tenant) => ({ labels, nanos, line, tenant });
  const loki = await startLoki(
    { after },
    [
      // One nanosecond apart, which a double cannot tell, and in two streams.
      ...[1, 2, 3, 4, 5].map((n) => entry({ app: "api", pod: `p${n % 2}` }, minuteAgo + BigInt(n), `line ${n}`)),
      entry({ app: "api", old: "yes" }, minuteAgo - 7200n * SECOND, "old"),
      entry({ app: "odd" }, minuteAgo, ODD),
      entry({ app: "api" }, minuteAgo, "for blue", "blue"),
      ...Array.from({ length: 150 }, (_, n) => entry({ app: "busy" }, minuteAgo + BigInt(n), `busy ${n}`)),
    ],
    { maxEntries: 120 },
  );
  const user = (await startDaemon({ after }, { policy: grant(ALICE, egress("loki.test", 3100, loki.port)) })).user();
  const CLIENT = `
    import { LokiClient, type QueryRangeOptions } from "@prodisco/loki-client";
    const baseUrl = "http://loki.test:3100";
    const client = new LokiClient({ baseUrl, useServiceAccountToken: "auto" });
    const API = '{app="api"}';
    async function lines(query: string, options?: QueryRangeOptions, from = client) {
      const { logs, truncated } = await from.queryRange(query, options);
      return [logs.map(({ line }) => line.replace("line ", "")).join(), truncated];
    }`;

  test("lines come newest first, with exact times, from the range asked for", async () => {
    const iso = new Date(Number(minuteAgo / 1_000_000n)).toISOString();
    const seen = await probe(
      user,
      `${CLIENT}
      await see("whole", client.queryRange(API));
      await see("since", lines(API, { since: "1d" }));
      await see("ages", lines(API, { start: "1w", end: "30m" }));
      await see("seconds", lines(API, { start: 0, end: ${minuteAgo / SECOND} }));
      await see("date", lines(API, { start: new Date("${iso}") }));
      await see("iso", lines(API, { start: "${iso.replace("Z", "000002Z")}", end: "${minuteAgo + 4n}" }));
      await see("odd", lines(${JSON.stringify(`{app="odd"} |= ${JSON.stringify(ODD)}`)}));
      await see("tenant", lines(API, {}, new LokiClient({ baseUrl, tenantId: "blue" })));`,
    );
    const { whole, ...rest } = values(seen);
    const labels = { app: "api", pod: "p1" };
    assert.deepEqual(whole.logs[0], { timestamp: iso, timestampNanos: String(minuteAgo + 5n), line: "line 5", labels });
    assert.deepEqual(whole.streams.map((stream) => [stream.labels.pod, stream.entries.length]), [["p1", 3], ["p0", 2]]);
    assert.ok(whole.stats.summary.totalLinesProcessed > 0);
    assert.deepEqual(Object.fromEntries(Object.entries(rest).map(([name, [text]]) => [name, text])), {
      since: "5,4,3,2,1,old",
      ages: "old",
      seconds: "old",
      date: "5,4,3,2,1",
      iso: "3,2",
      odd: ODD,
      tenant: "for blue",
    });
  });

  test("one line over the limit is marked, and so is the server's own maximum", async () => {
    const running = await startProbe(
      user,
      `${CLIENT}
      const busy = (limit?: number) => client.queryRange('{app="busy"}', { limit }).then((r) => [r.logs.length, r.truncated]);
      await see("fits", lines(API, { limit: 5 }));
      await see("fitsMaximum", lines(API, { limit: 5000 }));
      await see("cut", lines(API, { limit: 4 }));
      await see("forward", lines(API, { limit: 2, direction: "forward" }));
      await see("streams", client.queryRange(API, { limit: 1 }).then(({ streams }) => streams.map((s) => s.entries.length)));
      await see("byDefault", busy());
      await see("atMaximum", busy(120));
      await see("overMaximum", busy(5000));`,
    );
    assert.deepEqual(values(await running.seen()), {
      fits: ["5,4,3,2,1", false],
      fitsMaximum: ["5,4,3,2,1", false],
      cut: ["5,4,3,2", true],
      forward: ["2,1", true],
      streams: [1],
      byDefault: [100, true],
      atMaximum: [120, true],
      overMaximum: [120, true],
    });
    assert.equal(notices(running).length, 6);
    assert.match(notices(running).at(-1), /at most 120 lines/);
  });

  test("metrics, labels, series and readiness", async () => {
    const at = Number(minuteAgo / SECOND) + 10;
    const seen = await probe(
      user,
      `${CLIENT}
      await see("matrix", client.queryRangeMatrix('count_over_time({pod="p0"}[30s])', { start: ${at}, end: ${at + 10}, step: "10s" }));
      await see("labels", client.labels());
      await see("older", client.labels({ since: "3h" }));
      await see("apps", client.labelValues("app"));
      await see("narrowed", client.labelValues("app", { query: '{pod="p0"}' }));
      await see("none", client.labelValues("absent"));
      await see("series", client.series(['{pod="p0"}', '{app="odd"}']));
      await see("ready", client.ready());`,
    );
    const { matrix, ...rest } = values(seen);
    const counts = [at, at + 10].map((time) => ({ timestamp: new Date(time * 1000).toISOString(), value: 2 }));
    assert.deepEqual(matrix.metrics, [{ labels: { app: "api", pod: "p0" }, values: counts }]);
    assert.deepEqual(rest, {
      labels: ["app", "pod"],
      older: ["app", "old", "pod"],
      apps: ["api", "busy", "odd"],
      narrowed: ["api"],
      none: [],
      series: [{ app: "api", pod: "p0" }, { app: "odd" }],
      ready: true,
    });
  });

  test("bad input gets an error that names the cause", async () => {
    const cases = [
      ['client.queryRange("{")', /400: parse error/],
      ["client.queryRange(`count_over_time(${API}[30s])`)", /use queryRangeMatrix/],
      ["client.queryRangeMatrix(API)", /use queryRange$/],
      ["client.queryRange(API, { limit: 0 })", /limit must be a positive/],
      ["client.queryRange(API, { start: Date.now() })", /start must be a Date, seconds/],
      ['client.labels({ since: "an hour" })', /since must be/],
      ['client.labelValues("../x")', /only letters/],
      ['new LokiClient({ baseUrl, tenantId: "a\\r\\nX-Other: b" })', /invalid header value/],
      ['new LokiClient({ baseUrl: "http://me:word@loki.test" })', /inject_header/],
      ['new LokiClient({ baseUrl: baseUrl + "/prefix" }).labels()', /404: 404 page not found/],
    ];
    const seen = await probe(user, CLIENT + cases.map(([code], n) => `await see("${n}", (async () => ${code})());`).join("\n"));
    cases.forEach(([code, message], n) => assert.match(seen[n].message ?? "", message, code));
    assert.match(loki.requests.at(-1).url, /^\/prefix\/loki\/api\/v1\/labels\?/);
  });
});
