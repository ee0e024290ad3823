// Warms up the AWS and Kubernetes clients by making a request with dummy settings and no real destination.
import { Readable } from "node:stream";
import { load } from "./libraries.js";
import { withServer } from "./rehearse-network.js";

// oxlint-disable-next-line no-explicit-any -- The libraries' types are in the image, and not here.
const library = (name: string): any => load(name);

const ROLE = JSON.stringify({
  AccessKeyId: "rehearsal",
  SecretAccessKey: "rehearsal",
  Token: "rehearsal",
  Expiration: "2100-01-01T00:00:00Z",
});

/**
 * Points the SDK at other files during `work`. It caches each file by path, and the run's ~/.aws is not written until
 * the job arrives.
 */
async function withoutTheRunsSettings(extra: Record<string, string>, work: () => Promise<unknown>): Promise<void> {
  const settings = { AWS_CONFIG_FILE: "/dev/null", AWS_SHARED_CREDENTIALS_FILE: "/dev/null", ...extra };
  const before = { ...process.env };
  Object.assign(process.env, settings);
  try {
    await work();
  } finally {
    await new Promise(setImmediate); // For any setting that is still being looked up.
    for (const name of Object.keys(settings)) delete process.env[name];
    Object.assign(process.env, before);
  }
}

/** What all clients share: finding credentials, and HTTP. */
export function rehearseAwsTransport(): Promise<void> {
  const imds = (path: string): string => (path.endsWith("/security-credentials/role") ? ROLE : "role");
  return withServer(imds, (url) =>
    withoutTheRunsSettings({ AWS_EC2_METADATA_SERVICE_ENDPOINT: url }, async () => {
      await library("@aws-sdk/credential-provider-node").defaultProvider()();
      const { NodeHttpHandler, streamCollector } = library("@smithy/node-http-handler");
      const { protocol, hostname, port } = new URL(url);
      const request = { protocol, hostname, port, method: "POST", path: "/", headers: {}, body: "{}" };
      const handler = new NodeHttpHandler();
      await streamCollector((await handler.handle(request)).response.body);
      handler.destroy();
    }),
  );
}

/** Serialises, signs and parses. The handler answers by itself, as some operations would dial a subdomain. */
export function rehearseAwsClient(name: string): Promise<void> {
  const sdk = library(name);
  const names = Object.keys(sdk);
  const Client = sdk[names.find((key) => Object.getPrototypeOf(sdk[key] ?? {}) === sdk.__Client) ?? ""];
  // Element 4 of an operation's schema is its input's schema, whose element 6 counts the required members.
  const needsNothing = (key: string): boolean => {
    const input = new sdk[key]({}).schema[4];
    return !(typeof input === "function" ? input() : input)[6];
  };
  const Command = sdk[names.find((key) => /^(Describe|List|Get)\w+Command$/.test(key) && needsNothing(key)) ?? ""];
  const { HttpResponse } = library("@smithy/core/protocols");
  const handle = async ({ headers }: { headers: Record<string, string> }): Promise<object> => {
    const isXml = /urlencoded/.test(headers["content-type"] ?? "") || name.endsWith("-s3");
    const body = Readable.from([Buffer.from(isXml ? '<?xml version="1.0"?><a xmlns="a"><b>c</b></a>' : "{}")]);
    return { response: new HttpResponse({ statusCode: 200, headers: {}, body }) };
  };
  const credentials = { accessKeyId: "rehearsal", secretAccessKey: "rehearsal" };
  return withoutTheRunsSettings({ AWS_REGION: "us-west-2" }, () =>
    new Client({ credentials, requestHandler: { handle }, maxAttempts: 1 }).send(new Command({})),
  );
}

export function rehearseKubernetes(): Promise<void> {
  const { KubeConfig, CoreV1Api } = library("@kubernetes/client-node");
  const pod = { metadata: { name: "a", creationTimestamp: "2000-01-01T00:00:00Z" }, spec: { containers: [{}] } };
  return withServer(
    () => JSON.stringify({ kind: "PodList", items: [pod] }),
    (server) => {
      const config = new KubeConfig();
      config.loadFromString(
        JSON.stringify({
          "current-context": "a",
          contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
          clusters: [{ name: "a", cluster: { server, "insecure-skip-tls-verify": true } }],
          users: [{ name: "a", user: { token: "rehearsal" } }],
        }),
      );
      return config.makeApiClient(CoreV1Api).listNamespacedPod({ namespace: "a" });
    },
  );
}
