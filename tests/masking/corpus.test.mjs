// Checks that the corpus can measure a masker. Failures give the case's name and the label's index,
// and never the label, so that they show nothing of the held-out part's text.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { gzipSync } from "node:zlib";
import { heldOut, tuning } from "./corpus/index.mjs";
import { leaks, readable } from "./corpus/readable.mjs";

const failing = (cases, kind, isSound) =>
  cases.flatMap((item) => {
    const text = readable(item.body);
    return item[kind].flatMap((label, index) => (isSound(label, text, item) ? [] : [`${item.name}: ${kind}[${index}]`]));
  });

// Of the characters in secrets, only "&" is ever escaped.
const without = (text, secret) =>
  ["&", "&amp;", "\\u0026"].reduce((rest, ampersand) => rest.replaceAll(secret.replaceAll("&", ampersand), "\0"), text);

for (const [half, build] of Object.entries({ tuning, heldOut })) {
  describe(half, () => {
    const cases = build();

    test("every label is found in the unmasked body", () => {
      for (const kind of ["secrets", "harmless"]) {
        assert.deepEqual(failing(cases, kind, (label, text) => text.includes(label)), []);
      }
    });

    test("removing a secret leaves no eight characters of it, so a perfect masker catches all", () => {
      assert.deepEqual(failing(cases, "secrets", (secret, text) => !leaks(without(text, secret), secret)), []);
    });

    test("no harmless value holds a secret, so a perfect masker keeps all", () => {
      assert.deepEqual(failing(cases, "harmless", (value, _, item) => !item.secrets.some((secret) => leaks(value, secret))), []);
    });

    test("no mark is left in a body", () => {
      assert.deepEqual(cases.filter((item) => /«[ -~]{4}|[ -~]{4}»/.test(item.body.toString())).map((item) => item.name), []);
    });

    test("each build gives the same cases", () => {
      assert.ok(JSON.stringify(build()) === JSON.stringify(cases));
    });
  });
}

test("each case has its own name, which is its seed", () => {
  const names = [...tuning(), ...heldOut()].map((item) => item.name);
  assert.equal(new Set(names).size, names.length);
});

test("readable opens escapes, base64 and gzip, one within another", () => {
  const value = 'a "quoted" <value> & more';
  const packed = gzipSync(JSON.stringify({ inner: JSON.stringify({ value }) })).toString("base64");
  assert.ok(readable(Buffer.from(JSON.stringify({ text: `first line\n${packed}` }))).includes(value));
  assert.ok(readable(Buffer.from("<v>a &quot;quoted&#34; &lt;value&#x3E; &amp; more</v>")).includes(value));
});

test("eight characters of a secret are a leak, and seven are not", () => {
  assert.ok(leaks("[masked]-tree-91", "plum-tree-91"));
  assert.ok(!leaks("[masked]tree-91", "plum-tree-91"));
  assert.ok(leaks("pin 4711", "4711"));
});
