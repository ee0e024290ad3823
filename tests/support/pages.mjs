// Hosts that serve the pages, and people who visit them without a real browser.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { startDaemon } from "./daemon.mjs";
import { Agent, startFront } from "./front.mjs";
import { Browser } from "./oauth.mjs";
import { freePorts } from "./rigs.mjs";
import { startSignIn } from "./sign-in.mjs";

export const CLIENT_ID = "sandy-pages";

/**
 * A provider, and `count` hosts behind one `url`. With `isDirect`, a real browser can reach that URL; otherwise it is that of a proxy, whose
 * part a Visitor plays. `policy(grants, oidc)` gives a whole policy for them.
 */
export async function startPages(scope, { people, grants, count = 1, isDirect = false, claim = 'subject_claim: "sub"' }) {
  const ports = await freePorts(count);
  const names = ports.map((port) => `127.0.0.1:${port}`);
  const url = isDirect ? `http://localhost:${ports[0]}` : "https://sandy.example.com";

  const folder = mkdtempSync("/var/tmp/sandy-test-");
  scope.after(() => rmSync(folder, { recursive: true }));
  const [secret, secretFile] = [`${randomBytes(16).toString("hex")}+:%`, join(folder, "secret")];
  writeFileSync(secretFile, `${secret}\n`, { mode: 0o600 });

  const signIn = await startSignIn(scope, people);
  signIn.clients = [{ client_id: CLIENT_ID, client_secret: secret, redirect_uris: [`${url}/signed-in`] }];
  signIn.restart();

  const client = `pages { client_id: "${CLIENT_ID}" client_secret_file: "${secretFile}" scopes: "email" scopes: "groups" }`;
  const listed = count > 1 ? names.map((name) => `hosts: "${name}"`).join(" ") : "";
  const policy = (granted, oidc = "") => signIn.policy(`url: "${url}" ${client} ${listed} ${claim} ${oidc}`) + granted;
  const hosts = await Promise.all(
    names.map(async (name) => {
      const daemon = await startDaemon(scope, { policy: policy(grants) });
      return { name, daemon, front: await startFront(scope, daemon, ["--self", name, ...(isDirect ? [] : ["--behind-proxy"])], name) };
    }),
  );
  return {
    ...hosts[0],
    url,
    hosts,
    signIn,
    secretFile,
    policy,
    agent: (subject, host = hosts[0]) => new Agent(host.front.url, signIn.token(subject)),
    visitor: (subject, host = hosts[0]) => new Visitor(url, host, subject),
  };
}

/** Has an agent run a command whose one request must be left pending, and gives the approval's id. */
export async function askAs(agent, command) {
  const run = await agent.call("sandy_shell", { command });
  assert.deepEqual(run.approvals?.map(({ state }) => state), ["pending"], JSON.stringify(run));
  return run.approvals[0].id;
}

const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', "#39": "'", nbsp: " ", middot: "·" };
const unescaped = (html) => html.replace(/&(#?\w+);/g, (_, name) => ENTITIES[name]);

export class Visitor {
  cookies = new Map();

  /** Their requests to `url` reach `host`. */
  constructor(url, host, subject) {
    Object.assign(this, { url, host, subject });
  }

  /** The same person with the same cookies, whose requests reach another host. */
  at(host) {
    return Object.assign(new Visitor(this.url, host, this.subject), { cookies: this.cookies });
  }

  /** Follows no redirect. Gives { status, headers, location, bytes, html }, and the page's `text`, `links` and hidden `fields`. */
  async open(target, { headers, ...options } = {}) {
    const cookie = [...this.cookies].map((pair) => pair.join("=")).join("; ");
    const response = await fetch(this.host.front.origin + target.replace(this.url, ""), { redirect: "manual", headers: { cookie, ...headers }, ...options });
    for (const line of response.headers.getSetCookie()) {
      const [, name, value] = line.match(/^([^=]+)=([^;]*)/);
      if (value) this.cookies.set(name, value);
      else this.cookies.delete(name);
    }
    const bytes = Buffer.from(await response.arrayBuffer());
    const html = bytes.toString();
    return {
      status: response.status,
      headers: response.headers,
      location: response.headers.get("location"),
      bytes,
      html,
      text: unescaped(html.replace(/<style>.*?<\/style>|<wbr>/g, "").replace(/(<[^>]*>)+/g, " ")),
      links: [...html.matchAll(/href="([^"]*)"/g)].map((match) => unescaped(match[1])),
      fields: Object.fromEntries([...html.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g)].map((match) => match.slice(1))),
    };
  }

  post(target, fields, headers = { origin: this.url }) {
    return this.open(target, { method: "POST", body: new URLSearchParams(fields), headers });
  }

  /** Asks for a page, and signs in at the provider. Gives the URL to which that sends them back. `edit` may change the request to it. */
  async visitProvider(target = "/", edit = () => {}) {
    const request = new URL((await this.open(target)).location);
    edit(request.searchParams);
    return new URL(await new Browser({}, this.subject).approve(request.href));
  }

  async signIn() {
    const back = await this.open((await this.visitProvider()).href);
    assert.equal(back.status, 303, back.text);
    return this;
  }

  /** Reads an approval, and sends its form. */
  async decide(id, decision, more = {}) {
    const { fields } = await this.open(`/approvals/${id}`);
    return this.post(`/approvals/${id}`, { ...fields, decision, ...more });
  }

  async stateOf(id) {
    return (await this.open(`/approvals/${id}`)).html.match(/class="state (\w+)"/)?.[1];
  }
}
