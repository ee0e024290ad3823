// How a person signs in to the pages, and what their cookie is good for.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";

import { Agent, groupGrant } from "../support/front.mjs";
import { CLIENT_ID, startPages } from "../support/pages.mjs";
import { waitFor } from "../support/process.mjs";
import { encode, newKey, signJwt } from "../support/sign-in.mjs";

const COOKIE = "__Host-sandy";
const manyGroups = Array.from({ length: 400 }, (_, index) => `another-team-${index}`);
const people = { ada: { groups: [...manyGroups, "sre"], email: "ada@example.com" }, guest: { groups: ["sales"] } };
const site = await startPages({ after }, { people, grants: groupGrant("sre") });
const { signIn, url } = site;

const isSignedIn = async (visitor) => (await visitor.open("/approvals")).status === 200;

/** Signs in while the provider answers with an ID token of the test's making. Gives the visitor, and Sandy's answer. */
async function signInWithToken(changes, key = signIn.keys[0]) {
  const visitor = site.visitor("ada");
  const request = new URL((await visitor.open("/")).location).searchParams;
  const token = signJwt(key, signIn.claims("ada", { aud: CLIENT_ID, nonce: request.get("nonce"), ...changes }), { typ: "JWT" });
  const real = signIn.site.handle;
  signIn.site.handle = (asked, response) => (asked.url === "/token" ? response.end(JSON.stringify({ id_token: token })) : real(asked, response));
  const answer = await visitor.open(`/signed-in?${new URLSearchParams({ code: "any", state: request.get("state"), iss: signIn.issuer })}`);
  signIn.site.handle = real;
  return { visitor, answer };
}

test("a person signs in, and comes back to the page that they asked for with a small, guarded cookie", async () => {
  const ada = site.visitor("ada");
  const back = await ada.open((await ada.visitProvider("/approvals?next=//elsewhere.test")).href);
  assert.equal(back.location, `${url}/approvals?next=//elsewhere.test`);
  assert.match(back.headers.getSetCookie()[0], /^__Host-sandy=[\w.-]{1,300}; Max-Age=3[56]\d\d; Path=\/; HttpOnly; SameSite=Lax; Secure$/);
  assert.deepEqual([...ada.cookies.keys()], [COOKIE]);

  const page = await ada.open("/approvals");
  assert.match(page.text, /Signed in as ada@example\.com/);
  assert.match(page.headers.get("content-security-policy"), /^default-src 'none'; base-uri 'none'; frame-ancestors 'none'; style-src 'sha256-[^' ]+'; form-action 'self'$/);
  for (const target of ["//elsewhere.test/", "/\\elsewhere.test", "/approvals/a/b", "/favicon.ico"]) {
    const { status, text } = await site.visitor("ada").open(target);
    assert.deepEqual([status, /no such page/.test(text)], [404, true], target);
  }
});

test("someone whom the policy does not name is told so, and sees nothing", async () => {
  const { status, text } = await (await site.visitor("guest").signIn()).open("/");
  assert.equal(status, 403);
  assert.match(text, /No grant in Sandy's policy names/);
});

test("the way back from the provider must be this browser's own, with its state, issuer, nonce and verifier", async () => {
  const ada = site.visitor("ada");
  const back = await ada.visitProvider();
  const changed = (name, value) => {
    const copy = new URL(back);
    if (value) copy.searchParams.set(name, value);
    else copy.searchParams.delete(name);
    return copy.href;
  };
  assert.match((await site.visitor("ada").open(back.href)).text, /not the sign-in that this browser began/);
  for (const state of ["other", ""]) assert.match((await ada.open(changed("state", state))).text, /not the sign-in that this browser began/);
  for (const issuer of ["http://127.0.0.1:9", ""]) assert.match((await ada.open(changed("iss", issuer))).text, /does not name .* as its issuer/);
  assert.doesNotMatch((await ada.open(changed("error", "<img src=x>"))).html, /<img/);
  assert.equal(ada.cookies.has(COOKIE), false);
  assert.equal((await ada.open(back.href)).status, 303);
  assert.match((await ada.open(back.href)).text, /not the sign-in that this browser began/);

  for (const [name, refusal] of [["nonce", /from another sign-in/], ["code_challenge", /gave no ID token.*invalid_grant/]]) {
    const other = site.visitor("ada");
    const edited = await other.visitProvider("/", (request) => request.set(name, randomBytes(32).toString("base64url")));
    assert.match((await other.open(edited.href)).text, refusal);
    assert.equal(other.cookies.has(COOKIE), false);
  }
});

test("the ID token must be the provider's, for the pages' client, and unexpired", async () => {
  for (const [changes, refusal, key] of [
    [{ aud: "sandy" }, /another audience/],
    [{ azp: "agent" }, /another client/],
    [{ aud: [CLIENT_ID, "agent"] }, /another client/],
    [{ iss: "http://127.0.0.1:9" }, /another issuer/],
    [{ exp: 1 }, /has expired/],
    [{ nonce: undefined }, /another sign-in/],
    [{}, /You are not signed in/, newKey("ec")],
  ]) {
    const { visitor, answer } = await signInWithToken(changes, key);
    assert.match(answer.text, refusal);
    assert.equal(visitor.cookies.has(COOKIE), false);
  }
  assert.ok(await isSignedIn((await signInWithToken({ aud: [CLIENT_ID, "agent"], azp: CLIENT_ID })).visitor));
});

test("a cookie ends with its ID token, and after an hour at most", async () => {
  const now = Math.floor(Date.now() / 1000);
  assert.match((await signInWithToken({ exp: now + 86_400 })).answer.headers.getSetCookie()[0], /Max-Age=3(59\d|600);/);
  const { visitor } = await signInWithToken({ exp: now + 3 });
  assert.ok(await isSignedIn(visitor));
  await waitFor("the token's end", () => Date.now() >= (now + 3) * 1000);
  assert.equal(await isSignedIn(visitor), false);
});

test("a cookie that was changed, or made for something else, is no sign-in; and tokens and cookies do not stand for each other", async () => {
  const ada = await site.visitor("ada").signIn();
  const genuine = ada.cookies.get(COOKIE);
  const [payload, signature] = genuine.split(".");
  const other = encode(Buffer.from(payload, "base64url").toString().replace("subject=ada", "subject=bo"));
  const starter = site.visitor("ada");
  await starter.open("/");
  const token = signIn.token("ada", { groups: ["sre"] });
  for (const value of [`${other}.${signature}`, `${payload}.`, payload, genuine.slice(0, -1), starter.cookies.get(`${COOKIE}-sign-in`), token]) {
    ada.cookies.set(COOKIE, value);
    assert.equal(await isSignedIn(ada), false, value);
  }
  ada.cookies = new Map([["sandy", genuine]]);
  assert.equal(await isSignedIn(ada), false);
  ada.cookies = new Map([[COOKIE, genuine]]);
  assert.ok(await isSignedIn(ada));

  for (const visitor of [site.visitor("ada"), ada]) {
    assert.match((await visitor.open("/approvals", { headers: { authorization: `Bearer ${token}` } })).text, /take no access token/);
  }
  assert.equal((await new Agent(site.front.url).request("ping", {}, { cookie: `${COOKIE}=${genuine}` })).status, 401);
  assert.equal((await new Agent(site.front.url, genuine).request("ping")).status, 401);
  assert.equal((await new Agent(site.front.url, token).request("ping")).status, 200);
});

test("signing out takes the person's own form", async () => {
  const ada = await site.visitor("ada").signIn();
  const { fields } = await ada.open("/approvals");
  assert.equal((await ada.post("/sign-out", {})).status, 403);
  assert.match((await ada.post("/sign-out", fields, { origin: "https://other.example.com", accept: "text/html" })).html, /<h1>Not allowed/);
  assert.equal((await ada.open("/sign-out")).status, 404);
  assert.ok(await isSignedIn(ada));
  assert.match((await ada.open((await ada.post("/sign-out", fields)).location)).text, /You have signed out/);
  assert.equal(await isSignedIn(ada), false);
});

test("new groups in the policy or a new secret end every sign-in, and with a short secret or no client there are no pages", async () => {
  const ada = await site.visitor("ada").signIn();
  const statusBecomes = (status) => waitFor(`status ${status}`, async () => (await ada.open("/approvals")).status === status);
  await site.daemon.reload(site.policy(groupGrant("admins") + groupGrant("sre")));
  await statusBecomes(303);
  assert.ok(await isSignedIn(await ada.signIn()));

  const secret = readFileSync(site.secretFile);
  writeFileSync(site.secretFile, randomBytes(16).toString("hex"));
  await statusBecomes(303);
  writeFileSync(site.secretFile, "x".repeat(31));
  await statusBecomes(404);
  assert.match(site.daemon.log, /must hold at least 32 random characters/);
  assert.match((await ada.open("/")).html, /pages are closed/);
  writeFileSync(site.secretFile, secret);
  await statusBecomes(200);
  await site.daemon.reload(signIn.policy(`url: "${url}"`) + groupGrant("admins") + groupGrant("sre"));
  await statusBecomes(404);
  assert.match((await ada.open("/keys")).html, /BEGIN PUBLIC KEY/);
});

test("strangers are limited by their address", async () => {
  await site.daemon.reload(site.policy(groupGrant("sre")));
  const from = async (address, target) => (await site.visitor("ada").open(target, { headers: { "x-forwarded-for": address } })).status;
  await waitFor("the pages to open", async () => (await from("192.0.2.3", "/")) === 303);
  for (const [address, target] of [["192.0.2.1", "/signed-in"], ["192.0.2.2", "/keys"]]) {
    await waitFor("a refusal", async () => (await Promise.all(Array.from({ length: 40 }, () => from(address, target)))).includes(429));
  }
  assert.equal(await from("192.0.2.4", "/"), 303);
});
