// A stand-in for Loki, written from the documentation of its HTTP API. It is not Loki: of LogQL it knows
// only {name="value",...}, one |= "text" filter, and count_over_time(...[Ns]) around those.
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";
import { listen } from "./process.mjs";

const SECOND = 1_000_000_000n;
const STRING = String.raw`"(?:[^"\\]|\\.)*"`;
const LOG_QUERY = new RegExp(String.raw`^\{((?:\w+=${STRING},?\s*)+)\}(?:\s*\|=\s*(${STRING}))?$`);

/** The entries that a log query selects. */
function select(entries, query) {
  const [, selector, filter = '""'] = query.match(LOG_QUERY) ?? [];
  if (selector === undefined) throw new Error("parse error at line 1, col 1: syntax error");
  const matchers = [...selector.matchAll(new RegExp(String.raw`(\w+)=(${STRING})`, "g"))];
  return entries.filter(
    ({ labels, line }) =>
      matchers.every(([, name, value]) => labels[name] === JSON.parse(value)) && line.includes(JSON.parse(filter)),
  );
}

/** Loki reads up to ten digits as seconds, and more as nanoseconds. */
function parseTime(text) {
  if (!/^\d+$/.test(text)) throw new Error(`could not parse time "${text}"`);
  return text.length <= 10 ? BigInt(text) * SECOND : BigInt(text);
}

const byStream = (entries) => [...Map.groupBy(entries, ({ labels }) => JSON.stringify(labels)).values()];
const distinct = (values) => [...new Set(values)].toSorted((a, b) => a.localeCompare(b));

function matrix(entries, range, { start, end, step }) {
  const result = byStream(entries).map((stream) => {
    const values = [];
    for (let at = start; at <= end; at += step) {
      const count = stream.filter(({ nanos }) => nanos > at - range && nanos <= at).length;
      if (count > 0) values.push([Number(at / 1_000_000n) / 1000, String(count)]);
    }
    return { metric: stream[0].labels, values };
  });
  return { resultType: "matrix", result: result.filter(({ values }) => values.length > 0) };
}

function streams(entries, parameters, maxEntries) {
  const limit = Number(parameters.get("limit") ?? 100);
  if (limit > maxEntries) {
    throw new Error(`max entries limit per query exceeded, limit > max_entries_limit_per_query (${limit} > ${maxEntries})`);
  }
  const sign = parameters.get("direction") === "forward" ? 1 : -1;
  const kept = entries.toSorted((a, b) => sign * Number(a.nanos - b.nanos)).slice(0, limit);
  const result = byStream(kept).map((stream) => ({
    stream: stream[0].labels,
    values: stream.map(({ nanos, line }) => [String(nanos), line]),
  }));
  return { resultType: "streams", result };
}

/** The `data` of the reply, or undefined for an unknown path. Throws for a bad request. */
function answer(entries, path, parameters, maxEntries) {
  const end = parameters.has("end") ? parseTime(parameters.get("end")) : BigInt(Date.now()) * 1_000_000n;
  const start = parameters.has("start") ? parseTime(parameters.get("start")) : end - 3600n * SECOND;
  if (end < start) throw new Error("end timestamp must not be before or equal to start time");
  const inRange = entries.filter(({ nanos }) => nanos >= start && nanos < end);
  const query = parameters.get("query");

  if (path === "/loki/api/v1/query_range") {
    const [, inner, seconds] = query.match(/^count_over_time\((.*)\[(\d+)s\]\)$/) ?? [];
    const stats = { summary: { totalLinesProcessed: inRange.length } };
    if (inner === undefined) return { ...streams(select(inRange, query), parameters, maxEntries), stats };
    const step = BigInt(parseInt(parameters.get("step") ?? "60", 10)) * SECOND;
    return { ...matrix(select(entries, inner), BigInt(seconds) * SECOND, { start, end, step }), stats };
  }
  if (path === "/loki/api/v1/series") {
    const matching = parameters.getAll("match[]").flatMap((selector) => select(inRange, selector));
    return byStream(matching).map(([{ labels }]) => labels);
  }
  const sets = (query ? select(inRange, query) : inRange).map(({ labels }) => labels);
  if (path === "/loki/api/v1/labels") return distinct(sets.flatMap(Object.keys));
  const [, name] = path.match(/^\/loki\/api\/v1\/label\/([^/]+)\/values$/) ?? [];
  return name && distinct(sets.flatMap((labels) => labels[decodeURIComponent(name)] ?? []));
}

function ruler(groups, path) {
  if (path === "/prometheus/api/v1/rules") return { groups };
  if (path !== "/prometheus/api/v1/alerts") return undefined;
  return { alerts: groups.flatMap(({ rules }) => rules.flatMap(({ alerts = [] }) => alerts)) };
}

/**
 * Serves `entries`, each { labels, nanos: bigint, line, tenant? }. An entry is seen only with its tenant in
 * X-Scope-OrgID. `groups` are the ruler's rule groups. Gives { port, url, requests }.
 */
export async function startLoki(scope, entries, { maxEntries = 5000, groups = [] } = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push(request);
    const { pathname, searchParams } = new URL(request.url, "http://loki");
    for (const [name, value] of new URLSearchParams(await readText(request))) searchParams.append(name, value);
    if (pathname === "/ready") return response.end("ready\n");
    if (pathname === "/flush" || pathname === "/ingester/shutdown") return response.writeHead(204).end();
    try {
      const visible = entries.filter(({ tenant }) => tenant === request.headers["x-scope-orgid"]);
      const data = ruler(groups, pathname) ?? answer(visible, pathname, searchParams, maxEntries);
      if (data === undefined) return response.writeHead(404).end("404 page not found\n");
      // Loki leaves out an empty list.
      const body = { status: "success", data: data.length === 0 ? undefined : data };
      return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(body));
    } catch (error) {
      return response.writeHead(400, { "content-type": "text/plain" }).end(`${error.message}\n`);
    }
  });
  scope.after(() => server.close().closeAllConnections());
  const port = await listen(server);
  return { port, url: `http://127.0.0.1:${port}`, requests };
}
