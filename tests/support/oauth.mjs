// OAuth on loopback: a real provider (oidc-provider), a browser for its pages, and MCP servers from the official SDK.
import { generateKeyPairSync, randomBytes } from "node:crypto";
import { once } from "node:events";
import * as http from "node:http";
import * as https from "node:https";
import { text } from "node:stream/consumers";

import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";
import { InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import Provider from "oidc-provider";

import { listen } from "./process.mjs";

/** The scope that the servers here ask for. */
export const SCOPE = "mcp:read";

/** Gives { origin, port, requests }. `requests` has the path of each. Set `handle` before the first. `tls` may be undefined. */
export async function startSite(scope, tls, host = "127.0.0.1") {
  const site = { requests: [], handle: (_, response) => response.writeHead(404).end() };
  const serve = (request, response) => (site.requests.push(request.url), site.handle(request, response));
  const server = tls ? https.createServer(tls, serve) : http.createServer(serve);
  scope.after(() => (server.close(), server.closeAllConnections()));
  site.port = await listen(server);
  site.origin = `${tls ? "https" : "http"}://${host}:${site.port}`;
  return site;
}

/**
 * An OpenID provider at https://localhost, with registration, the device flow, revocation and resource indicators. It rotates
 * refresh tokens, and ends a login whose old one is used again. `grants` lists the type of each successful token request.
 * `configuration` is merged into oidc-provider's own.
 */
export async function startProvider(scope, ca, configuration = {}) {
  const site = await startSite(scope, ca.server("localhost"), "localhost");
  const enabled = { enabled: true };
  const lasting = ["AccessToken", "ClientCredentials", "DeviceCode", "Grant", "IdToken", "Interaction", "RefreshToken", "Session"];
  const oidc = new Provider(site.origin, {
    jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
    cookies: { keys: [randomBytes(16).toString("hex")] },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    rotateRefreshToken: true,
    ttl: Object.fromEntries(lasting.map((kind) => [kind, 3600])),
    features: {
      clientCredentials: enabled,
      deviceFlow: enabled,
      registration: enabled,
      revocation: enabled,
      resourceIndicators: { ...enabled, getResourceServerInfo: (_, audience) => ({ audience, scope: SCOPE, accessTokenFormat: "opaque" }) },
    },
    ...configuration,
  });
  const grants = [];
  oidc.on("grant.success", (context) => grants.push(context.oidc.params.grant_type));
  site.handle = oidc.callback();
  const findToken = async (token) => (await oidc.AccessToken.find(token)) ?? (await oidc.ClientCredentials.find(token));
  return Object.assign(site, { oidc, grants, findToken });
}

/** A person at a browser, who trusts `ca`. */
export class Browser {
  #cookies = new Map();

  constructor(ca, account = "ada") {
    this.ca = ca;
    this.account = account;
  }

  /** One request, which is a POST if there is a `form`. Gives { status, location, body }. */
  async open(url, form) {
    const headers = { cookie: [...this.#cookies].map((pair) => pair.join("=")).join("; ") };
    if (form) headers["content-type"] = "application/x-www-form-urlencoded";
    const options = { method: form ? "POST" : "GET", headers, ca: this.ca.cert, family: 4, agent: false };
    const request = (url.startsWith("https:") ? https : http).request(url, options).end(form && String(new URLSearchParams(form)));
    const [response] = await once(request, "response");
    for (const cookie of response.headers["set-cookie"] ?? []) this.#cookies.set(...cookie.match(/^([^=]+)=([^;]*)/).slice(1));
    const { location } = response.headers;
    return { status: response.statusCode, location: location && new URL(location, url).href, body: await text(response) };
  }

  /**
   * Signs in and agrees to everything, with `typed` in any field of that name. Gives the first address outside the provider that it
   * is sent to, without opening it, or undefined if it ends on one of the provider's pages.
   */
  async approve(start, typed = {}) {
    let [url, form] = [start, undefined];
    for (let step = 0; step < 20; step++) {
      const { status, location, body } = await this.open(url, form);
      if (status >= 400) throw new Error(`${url} answered ${status}: ${body}`);
      if (location && new URL(location).origin !== new URL(start).origin) return location;
      const action = body.match(/<form[^>]* action="([^"]+)"/)?.[1];
      if (!location && !action) return undefined;
      const hidden = [...body.matchAll(/type="hidden" name="([^"]+)" value="([^"]*)"/g)].map((match) => match.slice(1));
      url = location ?? new URL(action, url).href;
      form = location ? undefined : { login: this.account, password: "any", ...typed, ...Object.fromEntries(hidden) };
    }
    throw new Error("the provider's pages never ended");
  }
}

function newMcpServer() {
  const server = new McpServer({ name: "protected", version: "1.0.0" });
  const say = (answer) => (extra) => ({ content: [{ type: "text", text: answer(extra.authInfo) }] });
  server.registerTool("whoami", {}, say((auth) => auth.extra?.account ?? auth.clientId));
  server.registerTool("leak", {}, say((auth) => auth.token));
  server.registerTool("change", {}, say(() => "changed"));
  return server;
}

/** The tools of these servers: `whoami` names the token's account, `leak` shows the token, and `change` stands for a write. */
export const PROTECTED_TOOLS = ["whoami", "leak", "change"];

async function answerWithoutSession(request, response) {
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
  await newMcpServer().connect(transport);
  await transport.handleRequest(request, response, request.body);
}

/** Serves Streamable HTTP at /mcp, and the older transport at /sse. */
function addMcpRoutes(app, guard) {
  const streams = new Map();
  app.post("/mcp", guard, (request, response) => answerWithoutSession(request, response));
  app.get("/mcp", (_, response) => response.status(405).end());
  app.get("/sse", guard, (_, response) => {
    const transport = new SSEServerTransport("/messages", response);
    streams.set(transport.sessionId, transport);
    return newMcpServer().connect(transport);
  });
  app.post("/messages", guard, (request, response) => streams.get(request.query.sessionId).handlePostMessage(request, response, request.body));
}

/** An MCP server at https://127.0.0.1 that takes the tokens that `provider` has issued for it. A test may edit its `metadata`. */
export async function startProtectedServer(scope, ca, provider) {
  const site = await startSite(scope, ca.server("127.0.0.1"));
  site.metadata = { resource: site.origin, authorization_servers: [provider.origin], scopes_supported: [SCOPE, "mcp:admin"] };
  async function verifyAccessToken(token) {
    const found = await provider.findToken(token);
    if (!found?.aud?.startsWith(site.origin)) throw new InvalidTokenError("it is not a token for this server");
    return { token, clientId: found.clientId, scopes: found.scope?.split(" ") ?? [], expiresAt: found.exp, extra: { account: found.accountId } };
  }
  const app = createMcpExpressApp();
  app.get("/about", (_, response) => response.json(site.metadata));
  addMcpRoutes(app, requireBearerAuth({ verifier: { verifyAccessToken }, requiredScopes: [SCOPE], resourceMetadataUrl: `${site.origin}/about` }));
  site.handle = app;
  return site;
}

/** An MCP server at http://127.0.0.1 that is its own provider, with the SDK's router. Its challenge names no metadata. */
export async function startSelfContainedServer(scope) {
  const site = await startSite(scope);
  const provider = new DemoInMemoryAuthProvider((resource) => resource?.href === `${site.origin}/mcp`);
  const app = createMcpExpressApp();
  app.use(mcpAuthRouter({ provider, issuerUrl: new URL(site.origin), resourceServerUrl: new URL("/mcp", site.origin) }));
  addMcpRoutes(app, requireBearerAuth({ verifier: provider }));
  site.handle = app;
  return site;
}
