import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { listen } from "./process.mjs";

const ROLES = "/latest/meta-data/iam/security-credentials/";

/**
 * An IMDSv2 server on loopback, as a credential broker would run. `credentials()` gives
 * { accessKeyId, secretAccessKey, sessionToken?, expiration? } for each read, or throws.
 */
export async function startImds(scope, credentials) {
  const token = randomUUID();
  const imds = { reads: 0 };
  const answer = ({ method, url, headers }) => {
    if (method === "PUT" && url === "/latest/api/token") return [200, token];
    if (headers["x-aws-ec2-metadata-token"] !== token) return [401, ""];
    if (url === ROLES) return [200, "tester"];
    if (url !== `${ROLES}tester`) return [404, ""];
    imds.reads++;
    const current = credentials();
    const body = {
      Code: "Success",
      AccessKeyId: current.accessKeyId,
      SecretAccessKey: current.secretAccessKey,
      Token: current.sessionToken ?? "",
      Expiration: (current.expiration ?? new Date(Date.now() + 3_600_000)).toISOString(),
    };
    return [200, JSON.stringify(body)];
  };
  const server = createServer((request, response) => {
    try {
      const [status, body] = answer(request);
      response.writeHead(status).end(body);
    } catch {
      response.writeHead(500).end();
    }
  });
  imds.port = await listen(server);
  imds.flags = ["--imds-port", String(imds.port)];
  imds.close = () => server.close().closeAllConnections();
  scope.after(imds.close);
  return imds;
}
