// A user with subordinate uids can act as thousands of uids, and keep their own groups meanwhile.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Daemon, grant } from "../support/daemon.mjs";
import { waitFor } from "../support/process.mjs";

const [STAFF, OPERATORS] = [21510, 21511];
const NOBODY = 65534;
const REFUSED = /your uid has no account, and is another user's subordinate uid/;

test("a group admits no subordinate uid, so its member has each limit once", async (t) => {
  const policy = `operators: "${OPERATORS}" ${grant(300_500)} grant { name: "staff" groups: "${STAFF}" backends: NATIVE }`;
  const daemon = new Daemon({ policy });
  t.after(() => daemon.destroy());
  const ranges = join(daemon.root, "subuid");
  writeFileSync(ranges, `daemon:300000:1000\n21001:${NOBODY - 4}:5\nno-such-account:400000:10\n`);
  // In a mount namespace of its own, so that the host's /etc stays as it is.
  await daemon.start(["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/subuid && exec "$@"', ranges]);
  const list = (uid, group, ...flags) => daemon.user(uid, [group]).ctl("session", "list", ...flags);

  for (const uid of [300_000, 300_999, NOBODY - 1, 400_000]) assert.match((await list(uid, STAFF)).stderr, REFUSED, `${uid}`);
  for (const uid of [21001, 299_999, 301_000]) assert.equal((await list(uid, STAFF)).code, 0, `${uid} is in no range`);
  assert.equal((await list(NOBODY, STAFF)).code, 0, "an account of its own is no subordinate uid");
  assert.equal((await list(300_500, STAFF)).code, 0, "a grant can name one");

  assert.equal((await list(301_000, OPERATORS, "--all")).code, 0);
  assert.equal((await list(300_000, OPERATORS, "--all")).code, 3);

  writeFileSync(ranges, "daemon:301000:1\n");
  await waitFor("a new range to apply", async () => REFUSED.test((await list(301_000, STAFF)).stderr));
});
