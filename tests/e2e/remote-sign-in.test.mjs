// sandy-mcp-http as an OAuth resource server, against a real provider.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { startDaemon } from "../support/daemon.mjs";
import { Agent, groupGrant, startFront, startRemote } from "../support/front.mjs";
import { Browser } from "../support/oauth.mjs";
import { makeCa } from "../support/pki.mjs";
import { waitFor } from "../support/process.mjs";
import { AUDIENCE, Login, encode, newKey, signJwt, startSignIn } from "../support/sign-in.mjs";

const people = { ada: { groups: ["sre"], email: "ada@example.com" } };
const setUp = { people, grants: groupGrant("sre") };
const { signIn, daemon, front } = await startRemote({ after }, setUp);

const statusWith = async (token, url = front.url) => (await new Agent(url, token).request("ping")).status;
const keyFetches = (provider) => provider.site.requests.filter((path) => path === "/jwks").length;

test("the official client needs only the URL: it finds the provider, signs in, and renews its token", async (t) => {
  signIn.accessTokenSeconds = 3;
  const authProvider = new Login();
  const newTransport = () => new StreamableHTTPClientTransport(new URL(front.url), { authProvider });
  const first = newTransport();
  await assert.rejects(new Client({ name: "laptop", version: "1" }).connect(first), UnauthorizedError);
  const callback = await new Browser({}, "ada").approve(authProvider.opened);
  await first.finishAuth(new URL(callback).searchParams.get("code"));

  const client = new Client({ name: "laptop", version: "1" });
  t.after(() => client.close());
  await client.connect(newTransport());
  const shell = async () => (await client.callTool({ name: "sandy_shell", arguments: { command: "echo hello" } })).structuredContent.output;
  assert.equal(await shell(), "hello\n");
  assert.equal(daemon.audit().findLast((record) => record.type === "run_end").user, "oidc:ada@example.com");

  const old = authProvider.saved.access_token;
  await waitFor("the token to expire", async () => (await statusWith(old)) === 401 || void (await new Promise((wake) => setTimeout(wake, 200))));
  assert.equal(await shell(), "hello\n");
  assert.notEqual(authProvider.saved.access_token, old);
  for (const token of [old, authProvider.saved.access_token]) {
    assert.ok(!`${front.stderr}${daemon.log}${JSON.stringify(daemon.audit())}`.includes(token.split(".")[2]));
  }
});

test("a request with no token gets a challenge that leads to the resource's metadata", async () => {
  for (const method of ["POST", "GET", "DELETE"]) {
    const response = await fetch(front.url, { method });
    assert.equal(response.status, 401);
    assert.equal(response.headers.get("www-authenticate"), `Bearer resource_metadata="${front.origin}/.well-known/oauth-protected-resource/mcp", scope="sandy"`);
  }
  for (const path of ["", "/mcp"]) {
    const metadata = await (await fetch(`${front.origin}/.well-known/oauth-protected-resource${path}`)).json();
    assert.deepEqual([metadata.resource, metadata.authorization_servers, metadata.scopes_supported], [front.url, [signIn.issuer], ["sandy"]]);
  }
  assert.equal(await statusWith(undefined, `${front.url}?access_token=${signIn.token("ada")}`), 401);
});

test("only a current token of the provider's, for this audience, is accepted", async () => {
  const [key] = signIn.keys;
  const now = Math.floor(Date.now() / 1000);
  const claims = signIn.claims("ada");
  const [head, , signature] = signIn.token("ada").split(".");
  const asHmac = `${encode({ alg: "HS256", kid: key.kid })}.${encode(claims)}`;
  const publicPem = key.publicKey.export({ type: "spki", format: "pem" });
  const refused = {
    "has expired": signIn.token("ada", { exp: now - 1 }),
    "has no expiry": [undefined, String(now + 60)].map((exp) => signIn.token("ada", { exp })),
    "not valid yet": signIn.token("ada", { nbf: now + 600 }),
    "another issuer": [`${signIn.issuer}/`, undefined, [signIn.issuer]].map((iss) => signIn.token("ada", { iss })),
    "another audience": ["other", ["other"], `${AUDIENCE} other`, [[AUDIENCE]], undefined].map((aud) => signIn.token("ada", { aud })),
    "no subject": ["", 7, "a\u0000b", "x".repeat(256), undefined].map((sub) => signIn.token("ada", { sub })),
    "not a bearer token": [signJwt(key, claims, { typ: "logout+jwt" }), signIn.token("ada", { cnf: { jkt: "x" } })],
    "left your groups out": signIn.token("ada", { _claim_names: { groups: "source" } }),
    "not signed by any": [
      signJwt({ ...newKey(), kid: key.kid }, claims),
      `${head}.${encode({ ...claims, sub: "bo" })}.${signature}`,
      `${head}.${encode(claims)}.`,
    ],
    "plain RSA or ECDSA": [
      `${encode({ alg: "none" })}.${encode(claims)}.`,
      `${asHmac}.${createHmac("sha256", publicPem).update(asHmac).digest("base64url")}`,
      signJwt(key, claims, { crit: ["b64"], b64: true }),
    ],
    "not a signed JWT": [
      "opaque",
      "a.b.c",
      `${signIn.token("ada")}.more`,
      // One base64 digit before the padding is an assertion failure in cjose.
      ...["A===", "AAAAA=AA"].flatMap((part) => [`${head}.${part}.${signature}`, `${head}.${encode(claims)}.${part}`]),
    ],
    "not a bearer|another issuer": signJwt(key, JSON.stringify(claims).replace("{", '{"sub":"bo",')),
  };
  for (const [reason, tokens] of Object.entries(refused)) {
    for (const token of [tokens].flat()) {
      const answer = await new Agent(front.url, token).request("ping");
      assert.equal(answer.status, 401, reason);
      assert.match(answer.headers.get("www-authenticate"), /error="invalid_token"/);
      assert.match(answer.error_description, new RegExp(reason));
    }
  }
  for (const changes of [{}, { aud: ["other", AUDIENCE] }, { nbf: now + 20 }, { groups: "sre" }, { groups: [7, "sre"] }]) {
    assert.equal(await statusWith(signIn.token("ada", changes)), 200);
  }
  assert.equal(await statusWith(signJwt(key, claims, { typ: "JWT", kid: undefined })), 200);
});

test("a new key works at once, a withdrawn one stops working, and unknown keys cannot flood the provider", async (t) => {
  const own = await startRemote(t, setUp);
  const old = own.signIn.token("ada");
  assert.equal(await statusWith(old, own.front.url), 200);
  own.signIn.keys = [newKey("ec"), newKey()];
  own.signIn.restart();
  assert.equal(await statusWith(own.signIn.token("ada"), own.front.url), 200);
  assert.equal(await statusWith(old, own.front.url), 401);

  const [before, started] = [keyFetches(own.signIn), Date.now()];
  for (let count = 0; count < 50; count++) {
    assert.equal(await statusWith(signJwt(newKey("ec"), own.signIn.claims("ada")), own.front.url), 401);
  }
  assert.ok(keyFetches(own.signIn) - before <= 4 + (Date.now() - started) / 5000);
});

test("a provider that is down lets nobody in anew, and its known keys go on serving", async (t) => {
  const own = await startRemote(t, setUp);
  assert.equal(await statusWith(own.signIn.token("ada"), own.front.url), 200);
  own.signIn.site.handle = (_, response) => response.writeHead(500).end();
  assert.equal(await statusWith(signJwt(newKey("ec"), own.signIn.claims("ada")), own.front.url), 401);
  assert.equal(await statusWith(own.signIn.token("ada"), own.front.url), 200);

  const cold = await startFront(t, own.daemon);
  assert.equal(await statusWith(own.signIn.token("ada"), cold.url), 503);
  assert.match(cold.stderr, /cannot get the keys of the provider .* answered with status 500/);
});

test("the provider's certificate must be trusted, and its discovery document must name the policy's issuer", async (t) => {
  const ca = makeCa("company");
  const provider = await startSignIn(t, people, ca);
  const host = await startDaemon(t, { policy: provider.policy() + setUp.grants });
  const attempt = async () => {
    const fresh = await startFront(t, host);
    return [await statusWith(provider.token("ada"), fresh.url), fresh];
  };
  const [untrusted, first] = await attempt();
  assert.equal(untrusted, 503);
  assert.match(first.stderr, /certificate/);

  writeFileSync(join(host.root, "ca.pem"), ca.cert);
  const rest = `${setUp.grants} network { extra_ca_files: "${host.root}/ca.pem" }`;
  await host.reload(provider.policy() + rest);
  assert.equal((await attempt())[0], 200);

  await host.reload(provider.policy().replace(provider.issuer, `${provider.issuer}/`) + rest);
  const [misnamed, last] = await attempt();
  assert.equal(misnamed, 503);
  assert.match(last.stderr, /oidc\.issuer must be exactly that/);
});

test("the policy chooses the claims for groups and names", async (t) => {
  const own = await startRemote(t, { ...setUp, oidc: 'groups_claim: "https://example.com/roles" name_claim: "upn"' });
  assert.equal((await own.agent("ada").request("ping")).status, 403);
  assert.equal((await own.agent("ada", { "https://example.com/roles": ["sre"], upn: "lovelace" }).request("ping")).status, 200);
  assert.equal(own.daemon.audit().findLast((record) => record.type === "remote_sign_in").user, "oidc:lovelace");
});

test("where a provider has another id than `sub`, the policy must say which counts once there are pages", async (t) => {
  const own = await startRemote(t, setUp);
  const [first, second] = ["for-one-app", "for-another"].map((sub) => own.agent("ada", { sub, oid: "lasting" }));
  const pages = 'pages { client_id: "pages" client_secret_file: "/none" }';
  assert.equal((await first.request("ping")).status, 200);

  await own.daemon.reload(own.signIn.policy(pages) + setUp.grants);
  const refused = await waitFor("the refusal", async () => (await first.request("ping")).error_description);
  assert.match(refused, /oidc\.subject_claim/);

  await own.daemon.reload(own.signIn.policy(`${pages} subject_claim: "oid"`) + setUp.grants);
  await waitFor("the new policy", async () => (await first.request("ping")).status === 200);
  const { sessionName } = await first.call("sandy_create_session");
  assert.equal((await second.call("sandy_resume_session", { sessionName })).sessionName, sessionName);
  assert.match((await own.agent("ada").request("ping")).error_description, /has no subject/);
});
