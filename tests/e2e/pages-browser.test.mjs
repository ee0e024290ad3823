// The pages in Chromium, at a phone's size. With SANDY_SCREENSHOTS=FOLDER, it saves a picture of each.
import assert from "node:assert/strict";
import { globSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { startStandIn } from "../support/aws.mjs";
import { startFlags } from "../support/change-desk.mjs";
import { openBrowser, skipChromium } from "../support/chromium.mjs";
import { groupGrant } from "../support/front.mjs";
import { startPages } from "../support/pages.mjs";
import { waitFor } from "../support/process.mjs";

const BODY = '{"flag":"new-checkout","enabled":false,"comment":"<script>document.title=1</script> Errors began when this was turned on."}';
const FIX = `curl -sS -H 'content-type: application/json' -d '${BODY}' http://flags.test/set; curl -sS -X POST http://flags.test/flush`;

class Phone {
  static async start(scope) {
    const phone = Object.assign(new Phone(), await openBrowser(scope, { loopback: true }));
    await phone.send("Emulation.setDeviceMetricsOverride", { width: 390, height: 760, deviceScaleFactor: 1, mobile: true });
    return phone;
  }

  /** Waits for the page to which `act` leads, and gives its text. */
  async after(act) {
    this.events.length = 0;
    await act();
    await waitFor("the page to load", () => this.events.some(({ method }) => method === "Page.loadEventFired"));
    return this.evaluate(() => document.body.innerText);
  }

  go = (url) => this.after(() => this.send("Page.navigate", { url }));
  press = (selector) => this.after(() => this.evaluate(`() => document.querySelector(${JSON.stringify(selector)}).click()`));
  fill = (name, value) => this.evaluate(`() => void (document.querySelector("[name=${name}]").value = ${JSON.stringify(value)})`);

  async signIn(url, subject) {
    await this.go(url);
    await this.fill("login", subject);
    await this.fill("password", "any");
    await this.press("button[type=submit]");
    return this.press("button[type=submit]");
  }

  /** Checks that the page fits, and that its own policy refused none of it. */
  async look(name) {
    assert.equal(await this.evaluate(() => document.documentElement.scrollWidth), 390, name);
    assert.notEqual(await this.evaluate(() => getComputedStyle(document.body).maxWidth), "none", name);
    for (const value of process.env.SANDY_SCREENSHOTS ? ["light", "dark"] : []) {
      await this.send("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value }] });
      const { data } = await this.send("Page.captureScreenshot", { captureBeyondViewport: true });
      writeFileSync(join(process.env.SANDY_SCREENSHOTS, `${name}-${value}.png`), data, "base64");
    }
  }
}

test("an approver follows a webhook's link on a phone and approves, and the requester reads the report", { skip: skipChromium }, async (t) => {
  const flags = await startFlags(t);
  const messages = [];
  const hook = await startStandIn(t, async (request, response) => (messages.push(JSON.parse(await text(request))), response.end()));
  const approvers = `approvers { oidc_groups: "leads" webhook { url: "${hook.url}" } }`;
  const people = { ada: { groups: ["sre"], email: "ada@example.com" }, lee: { groups: ["leads"], email: "lee@example.com" } };
  const grants = groupGrant("sre", `${flags.egress('approve_methods: "POST"')} ${approvers}`);
  const [site, phone] = await Promise.all([startPages(t, { people, grants, isDirect: true }), Phone.start(t)]);

  const agent = site.agent("ada");
  const { sessionName: session } = await agent.call("sandy_create_session");
  const command = `seq 99 > "$SANDY_OUTPUT/errors.csv"; sandy evidence --summary 'Errors began when new-checkout was turned on'; ${FIX}`;
  const ids = (await agent.call("sandy_shell", { session, command })).approvals.map(({ id }) => id);
  await agent.call("sandy_approval", { ids, reason: "Checkout errors rose to 4% at 13:02, when this flag was turned on." });
  const link = await waitFor("the webhook", () => messages[0]?.approvals[0].url);
  assert.equal(link, `${site.url}/approvals/${ids[0]}`);

  assert.match(await phone.signIn(link, "lee"), /pending[^]*<script>document.title=1<\/script>[^]*Also asked for by the same run/);
  assert.deepEqual(await phone.evaluate(() => [location.href, document.cookie, document.scripts.length]), [link, "", 0]);
  await phone.look("approval");
  await phone.fill("note", "Go ahead.");
  assert.match(await phone.press("[value=approve]"), /oidc:lee@example\.com approved[^]*Go ahead\./);
  await phone.press("header a");
  await phone.look("approver");
  await phone.press("li a");
  await phone.press("[value=deny]");
  const retry = await agent.call("sandy_shell", { session, command: FIX });
  assert.deepEqual([retry.approvals.map(({ state }) => state), flags.bodies], [["applied", "denied"], [BODY]]);
  assert.match(await phone.go(`${site.url}/approvals/apr-0`), /There is no approval/);
  await phone.look("error");
  assert.match(await phone.press("header button"), /You have signed out/);

  await phone.send("Network.clearBrowserCookies");
  const markdown = await agent.call("sandy_report_session", { session, format: "markdown" });
  const html = await agent.call("sandy_report_session", { session, format: "html" });
  assert.match(await phone.signIn(markdown.reportUrl, "ada"), /Errors began when new-checkout was turned on/);
  await phone.look("markdown-report");
  assert.match(await phone.go(html.reportUrl), /Errors began when new-checkout was turned on/);
  await phone.look("html-report");
  await phone.send("Browser.setDownloadBehavior", { behavior: "deny" });
  await phone.evaluate(() => document.querySelector("nav a:last-child").click());
  const download = await waitFor("the download", () => phone.events.find(({ method }) => method === "Page.downloadWillBegin"));
  assert.match(download.params.suggestedFilename, /\.zip$/);
  await phone.press("nav a");
  await phone.look("home");
  await phone.press("a[href^='/session']");
  await phone.look("session");

  // Sandy writes no such report, but a shim that had been taken over could.
  const [file] = globSync(`**/.sandy/${session}/**/${html.reportPath.split("/").at(-1)}`, { cwd: site.daemon.stateDir, exclude: (path) => path === "images" });
  writeFileSync(join(site.daemon.stateDir, file), '<p id="p">inert</p><script>p.textContent = "ran"</script>');
  assert.match(await phone.go(html.reportUrl), /inert/);
  assert.equal(await phone.evaluate(() => window.origin), "null");
});
