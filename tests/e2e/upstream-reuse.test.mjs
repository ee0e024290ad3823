// Which upstream connections and TLS sessions pass from one run to the next.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startStandIn } from "../support/aws.mjs";
import { ALICE, BOB, Daemon, grant } from "../support/daemon.mjs";
import { makeCa } from "../support/pki.mjs";
import { waitFor } from "../support/process.mjs";
import { runnerFor } from "../support/snippets.mjs";

const ca = makeCa("upstreams");
const sockets = [];
const arrivals = [];

function answer({ socket, url }, response) {
  if (!sockets.includes(socket)) sockets.push(socket);
  arrivals.push({ connection: sockets.indexOf(socket), resumed: socket.isSessionReused(), user: socket.getPeerCertificate().subject?.CN });
  if (url.includes("endless")) response.write("partial");
  else response.end("{}");
}

const upstream = await startStandIn({ after }, answer, {
  ...ca.server("127.0.0.1"),
  ca: ca.cert,
  requestCert: true,
  rejectUnauthorized: false,
  keepAliveTimeout: 120_000,
});
const daemon = new Daemon();
after(() => daemon.destroy());
const caPath = join(daemon.root, "ca.pem");
writeFileSync(caPath, ca.cert);
const fields = `aws { access: FULL buckets: "b" endpoint_override: "${upstream.url}" }
  kubernetes { server: "${upstream.url}" access: READ_ONLY }
  egress { host: "127.0.0.1" port: ${upstream.port} }`;
writeFileSync(daemon.policyPath, `${grant([ALICE, BOB], fields)} network { extra_ca_files: "${caPath}" }`);
await daemon.start();
const [alice, bob] = await Promise.all([ALICE, BOB].map((uid) => runnerFor({ after }, daemon.user(uid))));

/** Runs a snippet that makes one request, and gives how that arrived. */
async function arrival({ snippet }, code, request) {
  arrivals.length = 0;
  const { outcome, error } = await snippet(code, request);
  assert.deepEqual([outcome, error, arrivals.length], ["OK", "", 1]);
  return arrivals[0];
}

const profiles = [{ name: "default", credentials: { accessKeyId: "AKIAFIRST00000000000", secretAccessKey: "secret" } }];
const getObject = (key) => `const { Body } = await new (require("@aws-sdk/client-s3").S3)({ maxAttempts: 1 }).getObject({ Bucket: "b", Key: "${key}" });`;
const aws = (user) => arrival(user, `${getObject("k")} require("assert").equal(await Body.transformToString(), "{}");`, { profiles });

test("a user's next run takes over an AWS connection, and another user's does not", async () => {
  const first = await aws(alice);
  assert.equal((await aws(alice)).connection, first.connection);
  const other = await aws(bob);
  assert.notEqual(other.connection, first.connection);
  assert.equal(other.resumed, false);
});

test("a connection that the server has closed is not used, and its TLS session is resumed", async () => {
  const first = await aws(alice);
  sockets[first.connection].end();
  await waitFor("the close", () => sockets[first.connection].writableFinished);
  const next = await aws(alice);
  assert.notEqual(next.connection, first.connection);
  assert.equal(next.resumed, true);
});

test("a connection with an unfinished reply is closed with its run", async () => {
  const first = await arrival(alice, `${getObject("endless")} process.exit();`, { profiles });
  await waitFor("the close", () => sockets[first.connection].destroyed);
  assert.notEqual((await aws(alice)).connection, first.connection);
});

test("a connection or session that showed a client certificate serves only a run with that certificate", async () => {
  const [admin, viewer] = ["admin", "viewer"].map((name) => ca.client(`/CN=${name}`));
  const code = `const k8s = require("@kubernetes/client-node"), config = new k8s.KubeConfig();
    config.loadFromDefault();
    await fetch(config.getCurrentCluster().server + "/version", { headers: { authorization: "Bearer " + config.getCurrentUser().token } }).then((r) => r.text());`;
  const as = (client) => {
    const credentials = client ? { clientCertificatePem: Buffer.from(client.cert), clientKeyPem: Buffer.from(client.key) } : { token: "a-token" };
    return arrival(alice, code, { kubernetes: [{ context: "c", server: upstream.url, caPem: Buffer.from(ca.cert), credentials }] });
  };
  const seen = [await as(admin), await as(viewer), await as(undefined), await as(admin)];
  assert.deepEqual(seen.map(({ user, resumed }) => [user, resumed]), [["admin", false], ["viewer", false], [undefined, false], ["admin", false]]);
  assert.equal(new Set(seen.map(({ connection }) => connection)).size, 3);
});

test("nothing of a connection to any other host passes on", async () => {
  const get = () => arrival(alice, `await (await fetch("${upstream.url}/")).text();`);
  const [first, next] = [await get(), await get()];
  assert.notEqual(next.connection, first.connection);
  assert.equal(next.resumed, false);
});
