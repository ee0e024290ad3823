// The HTML report of a whole investigation, in Chromium. With SANDY_TEST_SAMPLES=FOLDER, this saves the reports and screenshots.
import assert from "node:assert/strict";
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { openBrowser, skipChromium } from "../support/chromium.mjs";
import { SUMMARY, investigate } from "../support/incident.mjs";
import { skipSlow } from "../support/quick.mjs";

const SAMPLES = process.env.SANDY_TEST_SAMPLES;

test("the report of an incident", { skip: skipSlow || skipChromium }, async (t) => {
  const { desk, session } = await investigate(t);
  const write = (file, summary) => desk.json(["report", "session", session.name, "-o", file, "--summary", summary]);
  const made = await write("sample-report.html", SUMMARY);
  const browser = await openBrowser(t);
  const { send, evaluate } = browser;

  async function view(name, width, { scheme = "light", media = "screen" } = {}) {
    await send("Emulation.setDeviceMetricsOverride", { width, height: 900, deviceScaleFactor: 1, mobile: false });
    await send("Emulation.setEmulatedMedia", { media, features: [{ name: "prefers-color-scheme", value: scheme }] });
    if (!SAMPLES) return;
    const { data } = await send("Page.captureScreenshot", { captureBeyondViewport: true });
    writeFileSync(join(SAMPLES, `${name}.png`), data, "base64");
  }
  const visibleText = () => evaluate(() => document.body.innerText);
  const background = () => evaluate(() => getComputedStyle(document.body).backgroundColor);
  const problems = () => browser.events.filter(({ method }) => method === "Log.entryAdded").map(({ params }) => params.entry.text);
  const requests = () => browser.events.filter(({ method }) => method === "Network.requestWillBeSent").map(({ params }) => params.request.url);

  await t.test("has the findings, the change and the one real gap, and verifies", async () => {
    assert.deepEqual(made.claims.map(({ ref }) => ref), [1, 2, 3]);
    assert.deepEqual(made.changes.map(({ action, outcome }) => [action, outcome]), [["ecs:UpdateService", "applied"]]);
    assert.deepEqual(made.gaps.map(({ resource, errorCode }) => [resource, errorCode]), [["/ecs/checkout", "AccessDeniedException"]]);
    for (const { reportPath } of [made, await write("sample-report.md", SUMMARY)]) {
      assert.equal((await desk.json(["report", "verify", reportPath])).unchecked, undefined);
      if (SAMPLES) copyFileSync(reportPath, join(SAMPLES, reportPath.split("/").at(-1)));
    }
  });

  await t.test("loads nothing else, and its policy allows its style", async () => {
    await browser.open(made.reportPath);
    await view("wide", 1100);
    assert.deepEqual([requests(), problems()], [[`file://${made.reportPath}`], []]);
    assert.equal(await background(), "rgb(255, 255, 255)");
    assert.match(await visibleText(), /in account 111122223333 \(prod\), eu-west-1/);
    assert.equal(await evaluate(() => document.querySelector("#finding-1 .s1").getBoundingClientRect().width > 500), true);
  });

  await t.test("a citation leads to its finding, which opens to its code and calls", async () => {
    const target = await evaluate(() => (document.querySelectorAll(".prose a")[1].click(), document.querySelector(":target .claim").innerText));
    assert.equal(target, "checkout runs 2 tasks");
    assert.doesNotMatch(await visibleText(), /describeServices|NoSuchBucketPolicy/);
    await evaluate(() => document.querySelectorAll(":target details:not([open]) summary").forEach((summary) => summary.click()));
    assert.match(await visibleText(), /describeServices[^]*s3:GetBucketPolicy\s+shop-assets\s+NoSuchBucketPolicy/);
    await view("dark", 1100, { scheme: "dark" });
    assert.equal(await background(), "rgb(18, 22, 27)");
  });

  await t.test("fits a phone, with everything open", async () => {
    await evaluate(() => document.querySelectorAll("details:not(.repeat)").forEach((details) => (details.open = true)));
    await view("narrow", 375);
    assert.equal(await evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth), 0);
  });

  await t.test("prints in dark ink, with each run's code once and what was sent", async () => {
    await browser.open(made.reportPath);
    await view("print", 720, { scheme: "dark", media: "print" });
    assert.equal(await background(), "rgb(255, 255, 255)");
    const shown = await evaluate(() => [...document.querySelectorAll("pre")].filter((pre) => pre.checkVisibility()).map((pre) => pre.textContent));
    assert.deepEqual(shown.map((code) => code.match(/query_range|describeServices|desiredCount/)[0]), ["query_range", "describeServices", "desiredCount"]);
    if (SAMPLES) writeFileSync(join(SAMPLES, "print.pdf"), (await send("Page.printToPDF")).data, "base64");
  });

  await t.test("a hostile summary is only text", async () => {
    const hostile = '<script>document.title = "ran"</script>\n\n<img src=a.png> ![b](b.png) [c](javascript:alert(1)) </div><h2>Findings</h2>';
    const { reportPath } = await write("hostile.html", hostile);
    await browser.open(reportPath);
    assert.deepEqual([requests(), problems()], [[`file://${reportPath}`], []]);
    assert.deepEqual(await evaluate(() => [...document.querySelector(".prose").querySelectorAll("*")].map(({ localName }) => localName)), ["pre", "code", "p"]);
    assert.match(await visibleText(), /<script>[^]*<h2>Findings/);
  });
});
