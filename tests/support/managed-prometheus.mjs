// A stand-in for Amazon Managed Prometheus. It checks each signature with the SDK's own signer.
import { buffer } from "node:stream/consumers";
import { startStandIn } from "./aws.mjs";
import { imagePackage } from "./paths.mjs";

async function isSignedBy(credentials, region, { method, url, headers }, body) {
  const { SignatureV4 } = imagePackage("@smithy/signature-v4");
  const { Sha256: sha256 } = imagePackage("@smithy/core/checksum");
  const signer = new SignatureV4({ service: "aps", region, credentials, sha256, applyChecksum: false });
  const { pathname: path, searchParams } = new URL(url, "https://aps");
  const query = Object.fromEntries([...searchParams.keys()].map((key) => [key, searchParams.getAll(key)]));
  const names = headers.authorization.match(/SignedHeaders=([^,]+)/)[1].split(";");
  const request = { method, path, query, body, headers: Object.fromEntries(names.map((name) => [name, headers[name]])) };
  const signingDate = new Date(headers["x-amz-date"].replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:"));
  const signed = await signer.sign(request, { signingDate });
  return signed.headers.authorization === headers.authorization && headers["x-amz-security-token"] === credentials.sessionToken;
}

/**
 * Passes requests for /workspaces/ID/... on to `upstream`, a Prometheus's URL, if one of `accounts`, { name: credentials },
 * signed them. `signers` lists their names. A query for `echo_HEADER` is answered with that header instead.
 */
export async function startManagedPrometheus(scope, { upstream, region, accounts, tls }) {
  const signers = [];
  async function serve(request, response) {
    const body = await buffer(request);
    const all = Object.entries(accounts);
    const checks = all.map(([, keys]) => isSignedBy(keys, region, request, body).catch(() => false));
    const [signer] = all[(await Promise.all(checks)).indexOf(true)] ?? [];
    if (signer === undefined) return response.writeHead(403).end('{"message":"The signature does not match."}');
    signers.push(signer);
    const echoed = request.url.match(/query=echo_([\w-]+)/)?.[1];
    if (echoed) return response.end(request.headers[echoed]);
    const form = { method: "POST", body, headers: { "content-type": request.headers["content-type"] } };
    const reply = await fetch(upstream + request.url.replace(/^\/workspaces\/[^/]+/, ""), request.method === "POST" ? form : {});
    return response.writeHead(reply.status).end(await reply.text());
  }
  return { ...(await startStandIn(scope, serve, tls)), signers };
}
