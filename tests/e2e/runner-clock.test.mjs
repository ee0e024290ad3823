// The clock and the seed in the Node and Python runners: what they record, and what a replay gives back.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { after, describe, test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { startDaemon } from "../support/daemon.mjs";
import { skipSlow } from "../support/quick.mjs";
import { runInRunner } from "../support/runner.mjs";
import { skipDebianTools, skipTools, TOOLS } from "../support/tools.mjs";

const [SEED, OTHER_SEED] = ["ab".repeat(32), "cd".repeat(32)];
const LONG_AGO = Date.UTC(2001, 8, 9, 1, 46, 40);
const MINUTE = 60_000;

// Answers every other request with an error that clients retry, after a random wait.
const signedAt = [];
const lokiEnds = [];
const server = await startStandIn({ after }, ({ url, headers }, response) => {
  if (url.startsWith("/loki")) {
    lokiEnds.push(new URL(url, "http://loki").searchParams.get("end"));
    return response.end('{"status":"success","data":[]}');
  }
  signedAt.push(Date.parse(headers["x-amz-date"].replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:")));
  response.statusCode = signedAt.length % 2 === 1 ? 503 : 200;
  response.end("{}");
});
const ENDPOINT = server.url;

/** Runs code that prints JSON, and gives that as `value`. */
async function run(language, code, options) {
  const result = await runInRunner(language, code, { seed: SEED, ...options });
  assert.deepEqual([result.exitCode, result.stderr], [0, ""]);
  return { ...result, value: JSON.parse(result.stdout) };
}

const replayOf = (clock, startedAtMs = 0) => ({ replay: { clock: Buffer.from(clock), startedAtMs } });
const assertNear = (time, wanted) => assert.ok(Math.abs(time - wanted) < 10 * MINUTE, `${time} is not near ${wanted}`);
const countReadings = (clock) => [...clock.matchAll(/w-?\d+(?:\*(\d+))? /g)].reduce((sum, [, count = 1]) => sum + Number(count), 0);

/** `code` prints `held`, which starts with the time in milliseconds and a UUID, and `real`. */
async function checkReplay(language, code, options) {
  const recorded = await run(language, code, options);
  assertNear(recorded.value.held[0], Date.now());
  assert.match(recorded.value.held[1], /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/);
  const replayed = await run(language, code, { ...options, preload: undefined, ...replayOf(recorded.clock) });
  assert.deepEqual(replayed.value.held, recorded.value.held);
  for (const [index, value] of recorded.value.real.entries()) assert.notEqual(replayed.value.real[index], value);
  assert.equal(replayed.clock, "");
}

/** `code` prints the time in milliseconds, a random number and a UUID. */
async function checkSeeds(language, code, known) {
  const [seeded, other, unseeded] = await Promise.all([
    run(language, code, replayOf("not readings \xff w1", LONG_AGO)),
    run(language, code, { seed: OTHER_SEED }),
    run(language, code, { seed: "" }),
  ]);
  assertNear(seeded.value[0], LONG_AGO);
  // Recordings depend on these, so no release may change them.
  assert.deepEqual(seeded.value.slice(1), known);
  for (const index of [1, 2]) assert.equal(new Set([seeded, other, unseeded].map(({ value }) => value[index])).size, 3);
  assertNear(unseeded.value[0], Date.now());
  assert.equal(unseeded.clock, "");
}

/** `code` prints the time, calls AWS if it has an argument, and prints the time, a random number and a UUID. */
async function checkClient(language, code, twoReadings, options) {
  const quiet = await run(language, code, { ...options, ...replayOf(twoReadings) });
  signedAt.length = 0;
  const calling = await run(language, code, { ...options, ...replayOf(twoReadings), args: ["call"] });
  assert.deepEqual(calling.value.slice(0, 2), [LONG_AGO, LONG_AGO + 7000]);
  assert.deepEqual(calling.value, quiet.value);
  assert.equal(signedAt.length, 2);
  for (const time of signedAt) assertNear(time, Date.now());
}

describe("Node", () => {
  const READS = `
    import { randomBytes, randomUUID } from "node:crypto";
    import { op } from "arquero";
    import { shuffle } from "simple-statistics";
    class Stamp extends Date {}
    const held = [Date.now(), randomUUID(), crypto.randomUUID(), Math.random(), Array.from({ length: 2 }, Math.random)];
    await new Promise((done) => setTimeout(done, 5));
    held.push(new Date(), Date(), new Stamp(), globalThis.Date.now(), performance.now(), op.now(), op.random(), shuffle([..."abcdefghij"]));
    console.log(JSON.stringify({ held, real: [randomBytes(16).toString("hex"), crypto.getRandomValues(new Uint32Array(4)).join()] }));`;

  test("a script's replay has the same times and numbers, whatever was preloaded", () => checkReplay("ts", READS, { preload: ["arquero"] }));
  test("so has a snippet's", () => checkReplay("snippet", READS));

  test("the numbers follow from the seed, and a run with none is not recorded", () =>
    checkSeeds("ts", "console.log(JSON.stringify([Date.now(), Math.random(), crypto.randomUUID()]))", [0.1944486790834069, "a15724c3-c6e5-465f-aded-6e53fd2381fb"]));

  test("the SDK signs with the real time, and takes none of the user's readings or numbers", () =>
    checkClient("ts", `
      import { DynamoDB } from "@aws-sdk/client-dynamodb";
      const before = Date.now();
      const client = new DynamoDB({ endpoint: "${ENDPOINT}", region: "us-east-1", credentials: { accessKeyId: "a", secretAccessKey: "b" } });
      const call = process.argv[2] && client.listTables({});
      for (let i = 0; i < 5000; i++) Math.random();
      await call;
      console.log(JSON.stringify([before, Date.now(), Math.random(), crypto.randomUUID()]));`, `w${LONG_AGO} w7000 `));

  test("Loki's client counts back from the replayed time, which goes on after the last reading", async () => {
    const { value } = await run("ts", `
      import { LokiClient } from "@prodisco/loki-client";
      await new LokiClient({ baseUrl: "${ENDPOINT}" }).labels({ since: "1h" });
      await new Promise((done) => setTimeout(done, 20));
      console.log(Date.now());`, replayOf(`w${LONG_AGO} `));
    assert.deepEqual(lokiEnds, [`${LONG_AGO}000000`]);
    assert.ok(value > LONG_AGO);
    assertNear(value, LONG_AGO);
  });

  test("Date behaves as it always does", async () => {
    const { value } = await run("ts", `
      import assert from "node:assert/strict";
      import { statSync } from "node:fs";
      import { inspect, types } from "node:util";
      class Stamp extends Date { year() { return this.getUTCFullYear(); } }
      for (const date of [new Date(), new Date(0), statSync("/").mtime, structuredClone(new Date())]) {
        assert.ok(date instanceof Date && date.constructor === Date && types.isDate(date));
        assert.deepEqual(date, new Date(+date));
      }
      assert.ok(new Stamp() instanceof Stamp && new Stamp() instanceof Date);
      assert.deepEqual([new Stamp(0).year(), Stamp.UTC(1970), Date.parse("1970"), +new Date(undefined), +new Date(1970, 0, 2)], [1970, 0, 0, NaN, 864e5]);
      assert.deepEqual([Date.name, Date.length, Date.now.name, Math.random.name, Object.keys(Date)], ["Date", 7, "now", "random", []]);
      assert.equal(inspect([new Date(0), Date]), "[ 1970-01-01T00:00:00.000Z, [Function: Date] ]");
      assert.throws(() => crypto.randomUUID.call(crypto, 1), TypeError);
      assert.match(new Error("x").stack, /^Error: x\\n +at .*main.ts/);
      Date.now = () => 5;
      console.log(Date.now());`);
    assert.equal(value, 5);
  });

  test("the readings arrive however the code ends, and ahead of each claim", async () => {
    const endings = [
      ["ts", "process.exit(3)", 3, 1],
      ["ts", "throw new Error('no')", 1, 1],
      ["snippet", "throw new Error('no')", 1, 1],
      ["ts", "process.on('exit', () => Date.now())", 0, 2],
      ["ts", "(await import('sandy')).Evidence.append({ hypotheses: [], summary: 's' }); process.kill(process.pid, 'SIGKILL')", null, 1],
    ];
    for (const [language, ending, ...wanted] of endings) {
      const { exitCode, clock } = await runInRunner(language, `Date.now(); ${ending}`, { seed: SEED });
      assert.deepEqual([exitCode, countReadings(clock)], wanted, ending);
    }
  });

  test("a hot loop is replayed exactly, and cannot crowd out the other clock", async () => {
    const code = `
      for (let i = 0, last = 0; i < 200_000; ) if (last !== (last = performance.now())) i++;
      let sum = 0;
      for (let i = 0; i < 1e6; i++) sum += Date.now() % 1000;
      console.log(sum);`;
    const { clock, value } = await run("ts", code);
    assert.equal(countReadings(clock), 1e6);
    assert.ok(clock.length > 500_000 && clock.length < 600_000, `${clock.length} bytes`);
    assert.equal((await run("ts", code, replayOf(clock))).value, value);
  });
});

for (const [name, path, skip] of [["Debian's Python", "/usr/bin", skipDebianTools], ["a current Python", `${TOOLS}/bin`, skipTools || skipSlow]]) {
  describe(name, { skip }, () => {
    test("a replay has the same times, numbers and order of sets, whatever was preloaded", () =>
      checkReplay("py", `
import dataclasses, email.utils, json, os, random, secrets, time, uuid
from datetime import date, datetime, timezone
import dateutil.parser, dateutil.utils
@dataclasses.dataclass
class Row:
    at: datetime = dataclasses.field(default_factory=datetime.now)
held = [time.time() * 1000, uuid.uuid4(), time.time_ns(), time.monotonic(), time.perf_counter_ns(), Row(), datetime.now(), datetime.now(tz=timezone.utc),
        datetime.utcnow(), datetime.today(), random.random(), random.sample(range(99), 9), random.choice(range(999)), list(set("abcdefghijkl"))]
print(json.dumps({"held": held, "real": [os.urandom(16).hex(), secrets.token_hex()]}, default=str))`, { path, preload: ["boto3"] }));

    test("every way to ask for the time gives the replayed one, which goes on after the last reading", async () => {
      const { value } = await run("py", `
import datetime, email.utils, json, time, dateutil.utils
print(json.dumps([datetime.date.today(), time.strftime("%F"), time.gmtime()[0], time.localtime(None)[0], time.ctime(), time.asctime(),
                  email.utils.formatdate(), dateutil.utils.today(), time.gmtime(0)[0], time.time_ns() > ${LONG_AGO}000000, time.time() * 1000], default=str))`,
      { path, ...replayOf(`w${LONG_AGO}000000 ${"w0 ".repeat(7)}`) });
      assertNear(value.pop(), LONG_AGO);
      const long = "Sun Sep  9 01:46:40 2001";
      assert.deepEqual(value, ["2001-09-09", "2001-09-09", 2001, 2001, long, long, "Sun, 09 Sep 2001 01:46:40 -0000", "2001-09-09 00:00:00", 1970, true]);
    });

    test("boto3 signs with the real time, and takes none of the user's readings or numbers", () =>
      checkClient("py", `
import json, random, sys, time, uuid
before = time.time() * 1000
if sys.argv[1:]:
    import boto3
    boto3.Session("a", "b", region_name="us-east-1").client("kinesis", endpoint_url="${ENDPOINT}").list_streams()
print(json.dumps([before, time.time() * 1000, random.random(), str(uuid.uuid4())]))`, `w${LONG_AGO}000000 w7000000000 `, { path }));

    test("the classes and functions behave as they always do, and a forked process keeps to itself", async () => {
      const { value, clock } = await run("py", `
import copy, datetime, logging, os, pickle, random, time, uuid, _datetime
class Stamp(datetime.datetime):
    clock = time.time
now = datetime.datetime.now()
assert type(now) is _datetime.datetime and repr(now).startswith("datetime.datetime(") and type(Stamp.now()) is Stamp
assert type(datetime.date.today()) is datetime.date and isinstance(Stamp(1, 1, 1).clock(), float)
for value in [now, time.time, datetime.datetime.now, random.random, uuid.uuid4]:
    assert pickle.loads(pickle.dumps(value)) == value == copy.deepcopy(value), value
assert (time.time.__name__, repr(time.time)) == ("time", "<built-in function time>")
logging.Formatter("%(asctime)s").format(logging.makeLogRecord({}))
random.seed(1)
assert [random.random(), random.randint(a=1, b=1)] == [random.Random(1).random(), 1]
reader, writer = os.pipe()
if os.fork() == 0:
    time.time()
    os.write(writer, uuid.uuid4().bytes)
    os._exit(0)
os.wait()
print(int(os.read(reader, 16) != uuid.uuid4().bytes))`, { path });
      assert.deepEqual([value, countReadings(clock)], [1, 4]);
    });
  });
}

describe("Python", { skip: skipDebianTools }, () => {
  test("the numbers follow from the seed, and a run with none is not recorded", () =>
    checkSeeds("py", "import json, random, time, uuid\nprint(json.dumps([time.time() * 1000, random.random(), str(uuid.uuid4())]))", [0.17261549526960707, "219b1409-5166-4354-86ef-059f701b72fe"]));

  test("the readings arrive however the code ends, and ahead of each claim", async () => {
    for (const [ending, wanted] of [["raise SystemExit(3)", 3], ["1 / 0", 1], ["os._exit(4)", 4], ["os.kill(os.getpid(), 9)", 137]]) {
      const code = `import os, sandy, time\ntime.time()\nsandy.Evidence.append(summary="s")\ntime.time()\n${ending}`;
      const { exitCode, clock, clockAtEvidence } = await runInRunner("py", code, { seed: SEED });
      assert.deepEqual([exitCode, countReadings(clockAtEvidence), countReadings(clock)], [wanted, 1, 2], ending);
    }
  });

  test("a hot loop is bounded, and cannot crowd out the other clock", async () => {
    const code = "import time\nfor _ in range(200_000): time.monotonic()\nprint(time.time())";
    const { clock, value } = await run("py", code);
    assert.ok(clock.length > 500_000 && clock.length < 600_000, `${clock.length} bytes`);
    assert.equal((await run("py", code, replayOf(clock))).value, value);
  });
});

test("in a real sandbox, the run's record has the digest of what the code read", async (t) => {
  const alice = (await startDaemon(t)).user();
  const scripts = { "a.ts": "console.log(String(Date.now()));", "a.py": "import time\nprint(time.time_ns())" };
  const session = await alice.session(scripts);
  for (const script of Object.keys(scripts)) {
    const { output, runId } = await alice.runScript(session, script);
    const [{ data }] = (await alice.ctl("audit", "list", "--json", "--run", runId, "--type", "run_end")).json;
    assert.equal(data.clockSha256, createHash("sha256").update(`w${output.trim()} `).digest("hex"), script);
  }
});
