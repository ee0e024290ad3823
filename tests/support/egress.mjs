// For tests of requests that are not for AWS.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { listen } from "./process.mjs";

/**
 * For a probe's source. `get` uses fetch. `send` uses node:http or node:https, and sends `path` exactly as
 * it is written. Both give { status, body }, and `send` the reply's headers too.
 */
export const HTTP = `
  import http from "node:http";
  import https from "node:https";
  import { text } from "node:stream/consumers";
  async function get(url: string, init?: RequestInit) {
    const response = await fetch(url, init);
    return { status: response.status, body: await response.text() };
  }
  async function send(url: string, options: https.RequestOptions = {}, body?: string) {
    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      (url.startsWith("https") ? https : http).request(url, options, resolve).on("error", reject).end(body);
    });
    return { status: response.statusCode, body: await text(response), headers: response.headers };
  }`;

/** Asserts that a `get` or `send` had this status, and a body that is this string or matches this pattern. */
export function assertReply(outcome, status, body) {
  assert.equal(outcome.value?.status, status, JSON.stringify(outcome));
  if (typeof body === "string") assert.equal(outcome.value.body, body);
  else assert.match(outcome.value.body, body);
}

/** The `data` of a session's audit records of requests. */
export function auditedRequests(daemon, session) {
  return daemon
    .audit()
    .filter((record) => record.session === session.name && record.type === "request")
    .map(({ data }) => data);
}

/**
 * A CONNECT proxy that looks nothing up: `routes` maps "HOST:PORT" to a loopback port. With `credentials`
 * ("USER:PASSWORD") it demands them. `targets` lists what it was asked for.
 */
export async function startProxy(scope, routes, credentials) {
  const expected = credentials && `Basic ${Buffer.from(credentials).toString("base64")}`;
  const targets = [];
  const sockets = new Set();
  const server = createServer().on("connect", ({ url, headers }, near) => {
    targets.push(url);
    sockets.add(near.on("error", () => {}));
    if (headers["proxy-authorization"] !== expected) {
      near.end("HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n");
    } else if (!Object.hasOwn(routes, url)) {
      near.end("HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n");
    } else {
      near.write("HTTP/1.1 200 Connection established\r\n\r\n");
      pipeline(near, connect(routes[url], "127.0.0.1"), near, () => {});
    }
  });
  scope.after(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { url: `http://127.0.0.1:${await listen(server)}`, targets };
}
