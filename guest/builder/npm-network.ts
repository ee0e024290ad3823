// Loaded into npm before it starts, to choose how each connection is made.
import { createRequire } from "node:module";
import { BlockList, isIP } from "node:net";

type GetAgent = (url: string, options: Record<string, unknown>) => unknown;

// npm has no such limit, and waits for minutes where a firewall drops its packets.
const CONNECT_MS = 10_000;

const family = (address: string) => (isIP(address) === 6 ? "ipv6" : "ipv4");

/** An entry of the policy's `no_proxy` means here what it means to the gateway. */
function covers(entry: string, host: string): boolean {
  const [network = "", length] = entry.split("/");
  if (length === undefined) return entry.startsWith("*.") ? !isIP(host) && host.endsWith(entry.slice(1)) : entry === host;
  const range = new BlockList();
  range.addSubnet(network, Number(length), family(network));
  return isIP(host) !== 0 && range.check(host, family(host));
}

/** The policy's proxy takes the place of any that npm's settings name. */
function route(url: string): Record<string, unknown> {
  const { SANDY_NO_PROXY: exempt, https_proxy: proxy } = process.env;
  if (exempt === undefined) return {};
  const { hostname } = new URL(url);
  const host = hostname.replace(/^\[|\]$/g, "");
  const isDirect = ["localhost", "127.0.0.0/8", "::1", ...exempt.split(",")].some((entry) => covers(entry, host));
  return { proxy, noProxy: isDirect ? [hostname] : [] };
}

// npm reads this as it loads, and would apply it on top of each route.
if (process.env.SANDY_NO_PROXY !== undefined) delete process.env.no_proxy;

const agents: { getAgent: GetAgent } = createRequire("/npm/")("@npmcli/agent");
const { getAgent } = agents;
agents.getAgent = (url, options) => getAgent(url, { ...options, ...route(url), timeouts: { connection: CONNECT_MS } });
