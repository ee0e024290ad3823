// Shows that requests from the sandbox reach each target, and that it accepts the credentials. The
// arguments name the targets: aws:PROFILE (or aws: for the run's own), kubernetes:CONTEXT,
// prometheus:URL and loki:URL. With --json, it prints only a JSON array of the findings.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { progress } from "sandy";

const TIMEOUT_SECONDS = 10;

class HttpError extends Error {
  status: number;
  constructor(status: number, body: string) {
    super(`HTTP ${status}: ${messageIn(body).replaceAll(/\s+/g, " ").trim().slice(0, 500)}`);
    this.status = status;
  }
}

function messageIn(body: string): string {
  try {
    const { message, error } = JSON.parse(body);
    return String(message ?? error ?? body);
  } catch {
    return body;
  }
}

async function get(url: string, headers: Record<string, string> = {}): Promise<Record<string, unknown>> {
  const reply = await fetch(url, { headers, redirect: "manual", signal: AbortSignal.timeout(TIMEOUT_SECONDS * 1000) });
  const body = await reply.text();
  if (!reply.ok) throw new HttpError(reply.status, body);
  try {
    return JSON.parse(body);
  } catch {
    throw new HttpError(reply.status, "the reply is not JSON");
  }
}

async function queryApi(base: string, path: string): Promise<string> {
  const { status } = await get(base.replace(/\/+$/, "") + path);
  if (status !== "success") throw new HttpError(200, "the reply is not this API's");
  return "answers queries";
}

async function tryAws(profile: string): Promise<string> {
  const { DescribeRegionsCommand, EC2Client } = await import("@aws-sdk/client-ec2");
  const client = new EC2Client({ profile: profile || undefined });
  progress(`calling ec2:DescribeRegions in ${await client.config.region()}`);
  const { Regions = [] } = await client.send(new DescribeRegionsCommand({}));
  return `${Regions.length} regions are enabled`;
}

// The sandbox's kubeconfig is JSON, and names each cluster and user after its context.
async function tryCluster(context: string): Promise<string> {
  const config = JSON.parse(readFileSync(`${homedir()}/.kube/config`, "utf8"));
  const named = ({ name }: { name: string }) => name === context;
  const user = config.users.find(named)?.user;
  if (!user) throw new Error("the run has no such context");
  const { server } = config.clusters.find(named).cluster;
  const headers = { authorization: `Bearer ${user.token}` };
  // Anyone may read /version, but /api needs a user whom the cluster knows.
  const [{ gitVersion }] = await Promise.all([get(`${server}/version`, headers), get(`${server}/api`, headers)]);
  return `Kubernetes ${gitVersion} accepts the credentials`;
}

async function tryLoki(url: string): Promise<string> {
  try {
    return await queryApi(url, `/loki/api/v1/labels?start=${Date.now() - 60_000}000000`);
  } catch (error) {
    if (String(error).includes("no org id")) return "answers, and needs a tenant with each query";
    throw error;
  }
}

const PROBES: Record<string, (name: string) => Promise<string>> = {
  aws: tryAws,
  kubernetes: tryCluster,
  prometheus: (url) => queryApi(url, "/api/v1/query?query=1"),
  loki: tryLoki,
};

function describe(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if (error.name === "TimeoutError") return `no answer came in ${TIMEOUT_SECONDS} s`;
  if (error.cause instanceof Error) return `${error.message}: ${error.cause.message}`;
  return error.name === "Error" ? error.message : String(error);
}

function remedy(kind: string, error: unknown): string {
  const status = error instanceof HttpError ? error.status : 0;
  if (kind === "aws") return "Fix what the error names. `sandyctl access` lists the profiles that you can use.";
  if (status === 403 && String(error).includes("Sandy")) return "Do as the refusal says.";
  const denied = status === 401 || status === 403;
  if (kind === "kubernetes") {
    return denied
      ? "If the credentials are your own, log in again, so that `kubectl get --raw /api` works outside Sandy. If they are the grant's, ask an operator."
      : "Check the context's server and CA, and that this host can reach the cluster.";
  }
  const block = `the grant's ${kind} block`;
  if (denied) return `An operator fixes inject_header, tenant or sigv4 in ${block}.`;
  if (status > 0 && status < 500) return `An operator fixes the url in ${block}: it is all that comes before ${kind === "loki" ? "/loki" : ""}/api/v1.`;
  return `Check that the server is up. If it is, an operator fixes url, connect_to or private_cidrs in ${block}.`;
}

async function examine(target: string) {
  const [kind, name] = target.split(/:(.*)/s);
  try {
    return { kind, name, ok: true, detail: await PROBES[kind](name), fix: "" };
  } catch (error) {
    return { kind, name, ok: false, detail: describe(error), fix: remedy(kind, error) };
  }
}

const words = process.argv.slice(2);
const targets = words.filter((word) => word !== "--json");
const findings = await Promise.all((targets.length > 0 ? targets : ["aws:"]).map(examine));
if (words.includes("--json")) {
  console.log(JSON.stringify(findings));
} else {
  for (const { kind, name, ok, detail, fix } of findings) {
    const label = `${kind} ${name}`.trim();
    if (ok) console.log(`${label}: ${detail}`);
    else console.error(`sandy: connect failed: ${label}: ${detail}\n  fix: ${fix}`);
  }
  if (findings.every(({ ok }) => ok)) console.log("sandy: connect OK");
  else process.exitCode = 1;
}
