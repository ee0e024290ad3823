// The gateway's far side, against stand-ins that are large, slow, indiscreet or untrusted.
import assert from "node:assert/strict";
import { readFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable, pipeline } from "node:stream";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { assertRefused, gatewayStatus, probe, startProbe, startStandIn } from "../support/aws.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";
import { imagePackage } from "../support/paths.mjs";
import { run, waitFor } from "../support/process.mjs";

const MIB = 1 << 20;
const REAL = {
  accessKeyId: "ASIAREAL0123456789AB",
  secretAccessKey: "wq8Zr/the+real/secret0Jd72hKx",
  sessionToken: "IQoJ/real+session/token+Zk29vLm4Qp7Xc1Rt8Yb3Nf6Hs0Wd5Gj==",
};
const S3 = `
  import { S3 } from "@aws-sdk/client-s3";
  const s3 = new S3({ maxAttempts: 1 });
  const read = async (Key: string) => (await s3.getObject({ Bucket: "photos", Key })).Body!.transformToString();`;

const full = (uid, url) => grant(uid, `aws { access: FULL buckets: "photos*" endpoint_override: "${url}" }`);
const imds = await startImds({ after }, () => REAL);
let handle;
const upstream = await startStandIn({ after }, (request, response) => handle(request, response));
const daemon = await startDaemon({ after }, { policy: full(ALICE, upstream.url) });
const user = daemon.user();

/** Sets how the stand-in answers from now on, and forgets earlier requests. */
function serve(handler) {
  handle = handler;
  upstream.requests.length = 0;
}

const mismatch = (text) => `<Error><Code>SignatureDoesNotMatch</Code><Message>Expected ${text}</Message></Error>`;
const keyOf = ({ url }) => decodeURIComponent(url.slice(1).split("?")[0]);

/** The Authorization header that the SDK's own signer gives an S3 request, as it arrived. */
async function expectedAuthorization({ method, url, headers }, credentials) {
  const { SignatureV4 } = imagePackage("@smithy/signature-v4");
  const { Sha256: sha256 } = imagePackage("@smithy/core/checksum");
  const signer = new SignatureV4({ service: "s3", region: "us-west-2", credentials, sha256, uriEscapePath: false });
  const [path, search] = url.split("?");
  const names = headers.authorization.match(/SignedHeaders=([^,]+)/)[1].split(";");
  const request = {
    method,
    path,
    query: Object.fromEntries(new URLSearchParams(search)),
    headers: Object.fromEntries(names.map((name) => [name, headers[name]])),
  };
  const signingDate = new Date(headers["x-amz-date"].replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:"));
  return (await signer.sign(request, { signingDate })).headers.authorization;
}

test("odd S3 keys arrive unchanged and rightly signed, on reused connections", async () => {
  const keys = ["a b", "a+b", "100%", "%2F", "é/日本", "a//b/", "../up", "a/./b", "?acl&x=#1", "it's (*)!~"];
  serve((request, response) => response.end(keyOf(request)));
  const seen = await probe(user, `${S3} for (const key of ${JSON.stringify(keys)}) await see(key, read(key));`, ...imds.flags);
  assert.deepEqual(keys.map((key) => seen[key].value), keys);
  for (const request of upstream.requests) {
    assert.equal(request.headers.authorization, await expectedAuthorization(request, REAL));
    assert.equal(request.headers["x-amz-security-token"], REAL.sessionToken);
    assert.equal(request.headers.host, "photos.s3.us-west-2.amazonaws.com");
  }
  assert.ok(new Set(upstream.requests.map(({ socket }) => socket)).size < keys.length);
});

test("1 GB comes down and 256 MB go up in bounded memory", async (t) => {
  const upload = { bytes: 0, tail: "" };
  serve((request, response) => {
    if (request.method === "GET") {
      response.setHeader("content-length", 1024 * MIB);
      return pipeline(Readable.from(Array(1024).fill(Buffer.alloc(MIB))), response, () => {});
    }
    request.on("end", () => response.end());
    request.on("data", (data) => {
      upload.bytes += data.length;
      upload.tail = (upload.tail + data.subarray(-100)).slice(-100);
    });
  });
  const script = await startProbe(
    user,
    `${S3}
    import { Readable } from "node:stream";
    const object = { Bucket: "photos", Key: "large" };
    const { Body } = await s3.getObject(object);
    await see("size", (Body as Readable).reduce((sum: number, data: Buffer) => sum + data.length, 0));
    const parts = Readable.from(Array(256).fill(Buffer.alloc(${MIB})));
    await see("put", s3.putObject({ ...object, Body: parts, ContentLength: 256 * ${MIB} }));
    await meet("moved");`,
    ...imds.flags,
  );
  // A gateway ends with its last run.
  await waitFor("the transfers", () => script.running.stdout.includes("moved") || script.running.ended, 300);
  const peakKib = Number(gatewayStatus(daemon).match(/^VmHWM:\s+(\d+) kB/m)[1]);
  script.answer("moved");
  const { size, put } = await script.seen();
  assert.deepEqual(size, { value: 1024 * MIB });
  assert.equal(put.value?.$metadata.httpStatusCode, 200, put.message);
  const sent = upstream.requests[1];
  assert.equal(sent.headers["x-amz-content-sha256"], "STREAMING-UNSIGNED-PAYLOAD-TRAILER");
  assert.equal(sent.headers.authorization, await expectedAuthorization(sent, REAL));
  assert.ok(upload.bytes > 256 * MIB);
  assert.match(upload.tail, /\r\n0\r\nx-amz-checksum-crc32:\S+\r\n\r\n$/);
  const completions = daemon.audit().filter(({ type }) => type === "response").slice(-2);
  assert.deepEqual([completions[0].data.responseBytes, completions[1].data.requestBytes], [1024 * MIB, upload.bytes]);
  t.diagnostic(`the gateway's peak memory: ${peakKib} KiB`);
  assert.ok(peakKib < 48 * 1024);
});

test("an error that quotes the real credentials is withheld, and others are not", async () => {
  const echoes = {
    plain: (token) => mismatch(token),
    hex: (token) => mismatch(Buffer.from(token).toString("hex").replace(/../g, "$& ")),
    escaped: (token) => mismatch(token.replace(/./g, (c) => `&#${c.charCodeAt(0)};`)),
    gzip: (token) => gzipSync(mismatch(token)),
    innocent: () => mismatch("better"),
  };
  serve((request, response) => {
    const token = request.headers["x-amz-security-token"];
    if (keyOf(request) === "gzip") response.setHeader("content-encoding", "gzip");
    if (keyOf(request) === "header") return response.writeHead(200, { etag: token, "content-language": "en" }).end();
    response.writeHead(403).end(echoes[keyOf(request)](token));
  });
  const { innocent, header, ...withheld } = await probe(
    user,
    `${S3}
    for (const key of ${JSON.stringify(Object.keys(echoes))}) await see(key, read(key));
    await see("header", s3.headObject({ Bucket: "photos", Key: "header" }));`,
    ...imds.flags,
  );
  assert.equal(innocent.message, "Expected better");
  assert.deepEqual([header.value.ETag, header.value.ContentLanguage], [undefined, "en"]);
  assert.equal(Object.keys(withheld).length, 4);
  for (const [form, outcome] of Object.entries(withheld)) {
    assert.equal(outcome.error, form === "gzip" ? "ErrorWithheld" : "SignatureDoesNotMatch");
    assertRefused(outcome, /^AWS answered 403 \w+; Sandy withheld the text because it [a-z ,]+\. Check [a-z ]+$/);
  }
});

test("an upstream that breaks off is an error, and nothing is sent twice", async () => {
  serve((request, response) => {
    const key = keyOf(request);
    if (key === "dropped") request.socket.destroy();
    else if (key === "cut") response.write("half", () => request.socket.destroy());
    else response.write("who", () => response.end("le"));
  });
  const seen = await probe(user, `${S3} for (const key of ["first", "dropped", "cut", "last"]) await see(key, read(key));`, ...imds.flags);
  assert.deepEqual([seen.first.value, seen.last.value], ["whole", "whole"]);
  assert.equal(seen.dropped.status, 502);
  assert.match(seen.dropped.message, /no usable answer from .*photos\.s3/);
  assert.equal(seen.cut.code, "ECONNRESET");
  assert.deepEqual(upstream.requests.map(keyOf), ["first", "dropped", "cut", "last"]);
});

test("a silent upstream is dropped when the script gives up, or when its run ends", async () => {
  serve(() => {});
  const script = await startProbe(
    user,
    `${S3}
    const patience = new AbortController();
    void see("abandoned", s3.getObject({ Bucket: "photos", Key: "abandoned" }, { abortSignal: patience.signal }));
    void see("pending", read("pending"));
    await meet("waiting");
    patience.abort();
    await meet("aborted");
    process.exit(0);`,
    ...imds.flags,
  );
  await waitFor("both requests", () => upstream.requests.length === 2);
  const sockets = Object.fromEntries(upstream.requests.map((request) => [keyOf(request), request.socket]));
  script.answer("waiting");
  await waitFor("the abandoned request to close", () => sockets.abandoned.destroyed);
  assert.equal(sockets.pending.destroyed, false);
  script.answer("aborted");
  await script.seen();
  await waitFor("the pending request to close", () => sockets.pending.destroyed);
  const completions = daemon.audit().filter(({ session, type }) => session === script.session.name && type === "response");
  assert.deepEqual(completions.map(({ data }) => [data.status, data.error !== ""]), [[0, true], [0, true]]);
});

test("a quiet stream is dropped when the script closes it, even if the TLS alert comes first", async () => {
  serve((request, response) => response.write("first\n"));
  const script = await startProbe(
    user,
    `${S3}
    const body: any = (await s3.getObject({ Bucket: "photos", Key: "k" })).Body;
    await see("first", new Promise((resolve) => body.on("error", () => {}).once("data", (bytes: Buffer) => resolve(String(bytes)))));
    await meet("reading");
    body.socket.end();
    await meet("closed");`,
    ...imds.flags,
  );
  await waitFor("the first bytes", () => script.running.stdout.includes("reading"));
  const [{ socket }] = upstream.requests;
  assert.equal(socket.destroyed, false);
  script.answer("reading");
  await waitFor("the stream to close", () => socket.destroyed);
  script.answer("closed");
  assert.equal((await script.seen()).first.value, "first\n");
});

test("connections beyond the limit wait their turn", async () => {
  const held = [];
  let most = 0;
  serve((request, response) => {
    most = Math.max(most, held.push(response));
    if (upstream.requests.length >= 128) setImmediate(() => held.splice(0).forEach((one) => one.end("ok")));
  });
  const { all } = await probe(
    user,
    `import { S3 } from "@aws-sdk/client-s3";
    const s3 = new S3({ maxAttempts: 1, requestHandler: { httpsAgent: { maxSockets: 300 } } });
    const one = (i: number) => s3.getObject({ Bucket: "photos-" + i, Key: "k" }).then(({ Body }) => Body!.transformToString());
    await see("all", Promise.all(Array.from({ length: 300 }, (_, i) => one(i))));`,
    ...imds.flags,
  );
  assert.deepEqual(all, { value: Array(300).fill("ok") });
  assert.equal(most, 128);
});

test("credentials are renewed during a run, and refused once they lapse", async (t) => {
  serve((request, response) => response.end(request.headers.authorization.match(/Credential=(\w{4})/)[1]));
  let name = "AKID";
  const broker = await startImds(t, () => ({ ...REAL, accessKeyId: `${name}0123456789`, expiration: new Date(Date.now() + 6000) }));
  const script = await startProbe(
    user,
    `${S3}
    import { setTimeout as sleep } from "node:timers/promises";
    await see("before", read("k"));
    await meet("rotate");
    while ((await read("k")) !== "NEXT") await sleep(100);
    await meet("renewed");
    await see("lapsed", (async () => { while (await read("k")) await sleep(100); })());`,
    ...broker.flags,
    "--timeout",
    "60",
  );
  await waitFor("the first request", () => script.running.stdout.includes("rotate"));
  name = "NEXT";
  script.answer("rotate");
  await waitFor("a request under the new keys", () => script.running.stdout.includes("renewed"));
  broker.close();
  script.answer("renewed");
  const { before, lapsed } = await script.seen();
  assert.equal(before.value, "AKID");
  assertRefused(lapsed, /credentials expired/);
});

test("an upstream's certificate must be trusted, and be for its host", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "sandy-certificates-"));
  t.after(() => rmSync(folder, { recursive: true }));
  async function standIn(name) {
    const [key, cert] = [join(folder, `${name}.key`), join(folder, name)];
    const flags = `req -x509 -newkey ed25519 -nodes -subj /CN=${name} -addext subjectAltName=DNS:localhost`;
    const made = await run("openssl", [...flags.split(" "), "-keyout", key, "-out", cert]);
    assert.equal(made.code, 0, made.stderr);
    return startStandIn(t, (request, response) => response.end("hello"), { key: readFileSync(key), cert: readFileSync(cert) });
  }
  const [trusted, stranger] = [await standIn("trusted"), await standIn("stranger")];
  const urls = [`https://localhost:${stranger.port}`, trusted.url, `https://localhost:${trusted.port}`];
  const policy = urls.map((url, i) => full(ALICE + i, url)).join("");
  const own = await startDaemon(t, { policy, env: { SSL_CERT_FILE: join(folder, "trusted") } });
  const attempt = async (i) => (await probe(own.user(ALICE + i), `${S3} await see("got", read("k"));`, ...imds.flags)).got;

  const [unknown, misnamed] = [await attempt(0), await attempt(1)];
  assert.deepEqual([unknown.status, misnamed.status], [502, 502]);
  assert.match(unknown.message, /certificate is not trusted: self.signed/);
  assert.match(misnamed.message, /certificate is not trusted: IP address mismatch/);
  assert.equal(stranger.requests.length + trusted.requests.length, 0);
  assert.deepEqual(await attempt(2), { value: "hello" });
});
