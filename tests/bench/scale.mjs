// Times start-up and the lists on a state folder that has seen much use.
import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { summarise } from "./figures.mjs";
import { runProgram, timed } from "./program.mjs";
import { milliseconds, table } from "./tables.mjs";

const SIZES = [1000, 10_000]; // Sessions.
const RECORDS_EACH = 100;
const USERS = 40;
const SAMPLES = 5;

const ownerOf = (index) => ALICE + (index % USERS);
const nameOf = (index) => `old-${String(index).replace(/\d/g, (digit) => "abcdefghij"[digit])}`;

/** Adds to the state of a daemon that is stopped. */
function addSessions(daemon, from, to) {
  const database = new DatabaseSync(join(daemon.stateDir, "sandy.db"));
  const insert = database.prepare("INSERT INTO sessions (uid, name, user, directory, created_at_ms) VALUES (?, ?, ?, ?, ?)");
  database.exec("BEGIN");
  for (let i = from; i < to; i++) insert.run(BigInt(ownerOf(i)), nameOf(i), `${ownerOf(i)}`, `/home/${ownerOf(i)}/.sandy/${nameOf(i)}`, BigInt(Date.now()));
  database.exec("COMMIT");
  database.close();

  let { seq, hash: prev } = daemon.audit().at(-1);
  for (let i = from; i < to; i++) {
    const subject = { uid: ownerOf(i), user: `${ownerOf(i)}`, session: nameOf(i), run: hash("md5", `${i}`), scriptSha256: hash("sha256", `${i}`) };
    const lines = Array.from({ length: RECORDS_EACH }, (_, at) => {
      const data = { action: "ec2:DescribeInstances", decision: at === 0 ? "refused" : "allowed", host: "ec2.us-west-2.amazonaws.com", method: "POST", path: "/" };
      const body = JSON.stringify({ seq: ++seq, at: new Date().toISOString(), type: "request", ...subject, data, prev }).slice(0, -1);
      prev = hash("sha256", body);
      return `${body},"hash":"${prev}"}\n`;
    });
    appendFileSync(join(daemon.stateDir, "audit.jsonl"), lines.join(""));
  }
}

/** Each gives a promise, which rejects if the answer is wrong. */
function operations(daemon, sessions) {
  const lists = (uid, count, ...args) => async () => assert.equal((await daemon.user(uid).ctl(...args, "--json")).json.length, count);
  return {
    "`session list`": lists(ALICE, sessions / USERS, "session", "list"),
    "`session list --all`": lists(0, sessions, "session", "list", "--all"),
    "`audit list --limit 100`": lists(ALICE, 100, "audit", "list", "--limit", "100"),
    "`audit list --session`, the oldest": lists(ALICE, RECORDS_EACH, "audit", "list", "--session", nameOf(0)),
    "`audit list --all --outcome refused`": lists(0, sessions, "audit", "list", "--all", "--outcome", "refused"),
  };
}

async function measure(scope) {
  const daemon = await startDaemon(scope, { policy: grant(ALICE) });
  const results = [];
  for (const sessions of SIZES) {
    await daemon.stop();
    addSessions(daemon, results.at(-1)?.sessions ?? 0, sessions);
    const samples = {};
    const sample = async (name, work) => (samples[name] ??= []).push(await timed(work));
    for (let round = 0; round < SAMPLES; round++) {
      await daemon.stop();
      await sample("Start-up", () => daemon.start());
      for (const [name, work] of Object.entries(operations(daemon, sessions))) await sample(name, work);
    }
    // This comes last, because it discards the log's index.
    const verify = async () => assert.ok((await daemon.user(0).ctl("audit", "verify", "--json")).json.records > sessions * RECORDS_EACH);
    for (let round = 0; round < SAMPLES; round++) await sample("`audit verify`", verify);
    const medians = Object.entries(samples).map(([name, times]) => [name, summarise(times).median]);
    results.push({ sessions, records: sessions * RECORDS_EACH, medians: Object.fromEntries(medians) });
  }
  return results;
}

function format([small, large]) {
  const size = ({ sessions, records }) => `${sessions.toLocaleString("en-US")} sessions, ${records.toLocaleString("en-US")} records`;
  const row = (name) => [name, milliseconds(small.medians[name]), milliseconds(large.medians[name]), (large.medians[name] / small.medians[name]).toFixed(1)];
  return table(["Median, ms", size(small), size(large), "Ratio"], Object.keys(small.medians).map(row));
}

await runProgram("scale", measure, format);
