// `sandyctl report replay`, on a second host whose grant gives no access, once the first host and its servers have stopped.
import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { Desk } from "../support/clients.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { exportBundle, replayBundle, verdicts } from "../support/replay.mjs";
import { rpcAs } from "../support/rpc.mjs";
import { fixtureEntry, mcpGrant, writeConfig } from "../support/servers.mjs";

const [NO_SHELL, NETWORKED, SMALL] = [21003, 21004, 21005];
const ROLE = "arn:aws:iam::222222222222:role/reader";
const hex = (bytes) => randomBytes(bytes).toString("hex");

function answerAws({ headers }, body, response) {
  if (body.includes("Action=AssumeRole")) {
    const expiry = new Date(Date.now() + (body.includes("brief") ? 60_000 : 3_600_000)).toISOString();
    return response.end(`<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>key-of-role</AccessKeyId><SecretAccessKey>${hex(20)}</SecretAccessKey>
      <SessionToken>${hex(20)}</SessionToken><Expiration>${expiry}</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`);
  }
  const { logGroupName, nextToken } = JSON.parse(body);
  if (logGroupName === "gone") return response.writeHead(400).end('{"__type":"ResourceNotFoundException","message":"no such group"}');
  const message = `${logGroupName}@${headers.authorization.match(/key-of-(\w+)/)[1]}/${nextToken ? 2 : 1}`;
  return response.end(JSON.stringify({ events: [{ message }], nextToken: nextToken ? undefined : randomUUID() }));
}

let polls = 0;
async function answer(request, response) {
  const body = Buffer.concat(await request.toArray()).toString();
  const { pathname, searchParams } = new URL(request.url, "http://any");
  if (request.headers["x-amz-date"]) return answerAws(request, body, response);
  if (pathname === "/poll") return response.end(`poll ${++polls}`);
  if (pathname === "/endless") return response.write("first\n");
  if (pathname === "/broken") return response.write("half\n", () => response.destroy());
  if (pathname === "/login") return response.setHeader("set-cookie", `id=${hex(8)}; Path=/`).end();
  if (pathname === "/noise") return response.end(Buffer.concat([Buffer.alloc(16), randomBytes(1_500_000)]));
  return response.end(`${searchParams.get("query") ?? pathname} is calm`);
}

const endings = [];
const upstream = await startStandIn({ after: (end) => endings.push(end) }, answer);
after(() => endings.forEach((end) => end()));
const egressTo = ({ port }) => `egress { host: "harbour.test" port: 80 connect_to: "127.0.0.1:${port}" }`;
const home = await startDaemon({ after }, {
  policy: grant(ALICE, `${egressTo(upstream)} ${mcpGrant()}
    aws { access: READ_ONLY endpoint_override: "${upstream.url}" assume_roles: "${ROLE}" }
    prometheus { url: "http://prometheus.test:9090" connect_to: "127.0.0.1:${upstream.port}" }
    masking { unmasked_actions: "GET harbour.test:80/open" }`),
});
const desk = new Desk(home);
writeConfig(desk, [fixtureEntry(home)]);
const profile = (name) => `[${name}]\naws_access_key_id = key-of-${name}\naws_secret_access_key = ${hex(20)}\n`;
desk.write(join(desk.user.home, ".aws/credentials"), profile("dev") + profile("prod"));

const PRELUDE = `import { Evidence, mcp } from "sandy";
import { readFileSync, writeFileSync } from "node:fs";
import { CloudWatchLogs, paginateFilterLogEvents } from "@aws-sdk/client-cloudwatch-logs";
import { STS } from "@aws-sdk/client-sts";
const claim = (summary: string, dataFile?: string) => Evidence.append({ hypotheses: [], summary, dataFile });
const get = async (url: string) => { const reply = await fetch(url); if (!reply.ok) throw new Error(await reply.text()); return reply.text(); };
const assume = async (RoleSessionName: string) => (await new STS().assumeRole({ RoleArn: "${ROLE}", RoleSessionName })).Credentials!;
`;

const SURVEY = `${PRELUDE}
claim("all is well");
async function read(client: CloudWatchLogs, logGroupName: string) {
  const found = [];
  for await (const page of paginateFilterLogEvents({ client }, { logGroupName, startTime: Date.now() - 60_000 })) found.push(page.events![0]!.message);
  return found.join("+");
}
const keys = await assume("look");
const role = new CloudWatchLogs({ credentials: { accessKeyId: keys.AccessKeyId!, secretAccessKey: keys.SecretAccessKey!, sessionToken: keys.SessionToken! } });
const [dev, prod] = [new CloudWatchLogs({ profile: "dev" }), new CloudWatchLogs({ profile: "prod" })];
const logs = await Promise.all([read(dev, "web"), read(prod, "web"), read(dev, "db"), read(role, "web")]);
writeFileSync("output/logs.json", JSON.stringify({ logs, at: Date.now(), sample: Math.random(), args: process.argv.slice(2) }));
claim(logs.join(" "), "logs.json");
const failures = [dev.filterLogEvents({ logGroupName: "gone" }), dev.deleteLogGroup({ logGroupName: "web" })];
const errors = await Promise.all(failures.map((call) => call.then(() => new Error("none"), (error: Error) => error)));
writeFileSync("output/errors.txt", errors.map(String).join());
claim(errors.map(({ name }) => name).join(), "errors.txt");
claim(await get("http://harbour.test/poll") + ", " + await get("http://harbour.test/poll"));
const echoes = await Promise.all(["a", "b"].map((text) => mcp.call("fixture", "echo", { text })));
writeFileSync("output/failed.txt", await mcp.call("fixture", "fail").then(String, String));
claim("the tool says " + echoes.map(({ text }) => text).join(), "failed.txt");`;

const LATER = `import json, os, random, time, urllib.request
from sandy import Evidence
logs = json.load(open("logs.json"))["logs"]
with urllib.request.urlopen(f"{os.environ['PROMETHEUS_URL']}/api/v1/query?query=up&time={time.time()}") as reply:
    summary = f"{len(logs)} groups, and {reply.read().decode()}"
with open("later.txt", "w") as file:
    file.write(f"{time.time()} {random.random()}")
Evidence.append(summary=summary, data_file="later.txt")`;

// The shell's clock is not held, so these match loosely. In a replay they are also made in the other order.
const COMMAND = `ask() { curl -fs "$PROMETHEUS_URL/api/v1/query?query=$1&time=$(date +%s%N)" >/tmp/$1; }
  if [ -e by-hand ]; then ask east; ask west; else ask west; ask east; fi
  sandy evidence --summary "$(cat /tmp/east), $(cat /tmp/west)"
  curl -s harbour.test/broken >/tmp/broken; broken=$?
  curl -sm 0.3 harbour.test/endless >/tmp/endless; endless=$?
  sandy evidence --summary "$(cat /tmp/broken) $broken, $(cat /tmp/endless) $endless"
  curl -s harbour.test/noise >noise; sandy evidence --summary "the noise is saved" --data-file noise`;

const sh = (session, command) => desk.json(["sh", "--session", session.name, "-c", command]);
const run = (session, script, ...flags) => desk.json(["run", "--session", session.name, "--script", script, ...flags]);

const steady = await desk.user.session({ "survey.ts": SURVEY, "later.py": LATER });
await run(steady, "survey.ts", "--profile", "dev", "--profile", "prod", "--", "two words");
await run(steady, "later.py");
desk.write(join(steady.outputPath, "by-hand"), "");
await sh(steady, COMMAND);
await sh(steady, 'sandy evidence --summary "a mistake at $(date +%N)"');
const mistake = home.audit().findLast(({ type }) => type === "evidence").data;
await desk.json(["report", "withdraw", steady.name, mistake.id, "--reason", "wrong clock"]);

const TOKEN = `ghp_${hex(18)}`;
const shaky = await desk.user.session();
await sh(shaky, `sandy evidence --summary "at $(date +%s%N)"
  date +%N >now; sandy evidence --summary "a file" --data-file now
  place=$(tr -dc a-z </dev/urandom | head -c 12)
  curl -fs harbour.test/$place && sandy evidence --summary "a place"`);
await desk.json(["run", "--session", shaky.name, "--profile", "dev", "--code", `const { STS } = require("@aws-sdk/client-sts");
  const { Credentials } = await new STS().assumeRole({ RoleArn: "${ROLE}", RoleSessionName: "brief" });
  require("sandy").Evidence.append({ hypotheses: [], summary: "expires soon: " + (Credentials.Expiration - Date.now() < 600_000) });`]);
await sh(shaky, `sandy evidence --summary "$(curl -so /dev/null -w '%header{set-cookie}' harbour.test/login)"`);
await sh(shaky, 'sandy evidence --summary "open: $(curl -fs harbour.test/open)"');
await sh(shaky, `token=${TOKEN}; sandy evidence --summary "a token of \${#token}"`);

const short = await desk.user.session();
await sh(short, 'curl -s harbour.test/noise >/dev/null; sandy evidence --summary "$(curl -fs harbour.test/tide)"');

desk.write("request.json", JSON.stringify({ goal: "Tides", gather: [{ id: "tide", server: "fixture", tool: "echo", args: { text: "high at noon" } }] }));
await desk.json(["run", "request.json", "--no-progress"]);
const gathered = { report: join("reports", readdirSync(desk.path("reports")).find((name) => name.endsWith(".md"))) };

const bundles = {
  steady: await exportBundle(desk, { session: steady }),
  shaky: await exportBundle(desk, { session: shaky }),
  short: await exportBundle(desk, { session: short }),
  bare: await exportBundle(desk, { session: short }, "--no-bodies"),
  gather: await exportBundle(desk, gathered),
};
await home.stop();
endings.pop()();

const bait = await startStandIn({ after }, (_, response) => response.end("live"));
const away = await startDaemon({ after }, {
  policy: grant(BOB) + grant(NO_SHELL, "languages: TYPESCRIPT") + grant(NETWORKED, egressTo(bait)) + grant(SMALL, "limits { evidence_mb: 1 }"),
});
const reader = new Desk(away, BOB);

test("a session's claims are reproduced, and those that rest on nothing are labelled", async () => {
  const replayed = await replayBundle(reader, bundles.steady, "--json");
  assert.deepEqual(verdicts(replayed), {
    "all is well": "reproduced same",
    "web@dev/1+web@dev/2 web@prod/1+web@prod/2 db@dev/1+db@dev/2 web@role/1+web@role/2": "reproduced",
    "ResourceNotFoundException,AccessDeniedException": "reproduced",
    "poll 1, poll 2": "reproduced",
    "the tool says a,b": "reproduced",
    "4 groups, and up is calm": "reproduced",
    "east is calm, west is calm": "reproduced",
    "half 18, first 28": "reproduced",
    "the noise is saved": "reproduced same-text",
    [mistake.summary]: "withdrawn",
  }, replayed.stdout);
  assert.equal(replayed.code, 0);
  assert.deepEqual([replayed.json.requests.matchedLoosely, replayed.json.requests.unanswered], [2, 0]);
  assert.deepEqual(replayed.json.claims.at(-1).details, ["wrong clock"]);
});

test("a replay leaves only records that say so: no evidence, receipt, session or file", async () => {
  const replayed = await replayBundle(reader, bundles.short);
  assert.match(replayed.stdout, /^reproduced {2}\(command\) {2}\w+\n {2}> \/tide is calm\n[^]*\nRESULT: REPRODUCED\n$/);
  const records = away.audit().filter((record) => record.run);
  assert.deepEqual(new Set(records.map(({ type }) => type)), new Set(["replay_start", "replay_end"]));
  assert.equal(records.at(-2).data.ofRun, home.audit().find(({ session, type }) => session === short.name && type === "run_start").run);
  assert.deepEqual(readdirSync(join(away.stateDir, "evidence")), []);
  assert.deepEqual(await reader.json(["session", "list"]), []);
  assert.deepEqual(readdirSync(reader.tmp), []);
});

test("a claim that comes out otherwise says how, and nothing reaches a host that the reader's grant allows", async () => {
  const networked = new Desk(away, NETWORKED);
  const { code, json } = await replayBundle(networked, bundles.shaky, "--json");
  const [time, file, place, expiry, cookie, open, token] = json.claims.map(({ status, details }) => `${status}: ${details.join("; ")}`);
  assert.match(time, /^differs: the replay says: at \d+/);
  assert.match(file, /^differs: the SHA-256 of the data file now is \w{12}, and was \w{12}/);
  assert.match(place, /^differs: the replay did not make this claim; it ended with script error.*no reply to GET harbour\.test\/[a-z]{12}$/);
  assert.match(expiry, /^differs: the replay says: expires soon: false/);
  assert.equal(cookie, "differs: the replay says: id=[masked]; Path=/");
  assert.match(open, /^cannot-replay: the reply to GET harbour\.test:80\/open is missing: .* not masked/);
  assert.match(token, /^cannot-replay: a secret was masked in its code/);
  assert.deepEqual([code, json.ok, bait.requests.length], [1, false, 0]);
  assert.equal((await networked.ctl(["sh", "-c", "curl -s harbour.test/open"])).stdout, "live");
});

test("a claim cannot be replayed without its bodies, its language, or room for its recording", async () => {
  const cases = [[reader, "bare", /not in the bundle/], [new Desk(away, NO_SHELL), "short", /does not allow the language shell/], [new Desk(away, SMALL), "short", /limits\.evidence_mb/]];
  for (const [who, name, why] of cases) {
    const { code, json } = await replayBundle(who, bundles[name], "--json");
    assert.deepEqual([code, json.claims[0].status], [1, "cannot-replay"]);
    assert.match(json.claims[0].details[0], why);
  }
});

test("a gather's claims are the kept results", async () => {
  assert.deepEqual(verdicts(await replayBundle(reader, bundles.gather, "--json")), { "high at noon": "reproduced" });
});

test("nothing of a bundle runs unless its key is trusted", async () => {
  const before = away.audit().length;
  const { code, stderr } = await replayBundle(reader, { ...bundles.short, key: (await reader.ctl(["key", "show"])).stdout });
  assert.equal(code, 1);
  assert.match(stderr, /nothing was run/);
  assert.equal(away.audit().length, before);
});

test("sandyd refuses a recording that no run can have left", async (t) => {
  const { client } = await rpcAs(t, reader.user);
  const send = (parts) => {
    const stream = client.ReplayRun();
    for (const part of parts) stream.write(part);
    return stream.end().toArray().then((events) => events.at(-1).finished.result.outcome, (error) => error.details);
  };
  const inputs = { accounts: [{ region: "us-west-2" }] };
  const start = (changes) => ({ start: { run: { snippet: { language: "shell", code: "true" } }, inputs, ...changes } });
  assert.equal(await send([start()]), "OK");
  const cases = [
    [[], /must begin with `start`/],
    [[start(), start()], /second `start`/],
    [[start(), { body: Buffer.from("x") }], /belongs to no request/],
    [[start(), { exchange: { requestSha256: "short" } }], /has no digest/],
    [[start({ hosts: [{ host: "*.test", port: 80 }] })], /a host that no run can have/],
    [[start({ inputs: { ...inputs, lokiUrl: "a\nb" } })], /a URL that no run can have/],
    [[start({ inputs: {} })], /a number of profiles/],
  ];
  for (const [parts, why] of cases) assert.match(await send(parts), why);
});
