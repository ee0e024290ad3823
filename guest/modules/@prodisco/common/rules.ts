// Alerts and rules, which Prometheus and Loki's ruler give in one form.
import { type Listing, listing } from "./limits.js";
import type { Labels } from "./samples.js";
import type { Server } from "./server.js";

export interface Alert {
  labels: Labels;
  annotations: Labels;
  /** "firing" or "pending". */
  state: string;
  /** An ISO time. */
  activeAt?: string;
  value: string;
}

export interface Rule {
  name: string;
  query: string;
  /** "alerting" or "recording". */
  type: string;
  /** "ok", "err" or "unknown". */
  health: string;
  lastError?: string;
  lastEvaluation?: string;
  labels?: Labels;
  /** This and the rest are only for alerting rules. "firing", "pending" or "inactive". */
  state?: string;
  /** The rule's `for`, in seconds. */
  duration?: number;
  annotations?: Labels;
  alerts?: Alert[];
}

export interface RuleGroup {
  name: string;
  file: string;
  /** In seconds. */
  interval: number;
  rules: Rule[];
}

export interface RuleOptions {
  /** Only alerting rules, or only recording rules. */
  type?: "alert" | "record";
}

interface RawRules {
  groups: RuleGroup[] | null;
  groupNextToken?: string;
  nextToken?: string;
}

/** `api` is the path that ends in /api/v1. */
export async function fetchAlerts(server: Server, api: string): Promise<Listing<Alert>> {
  const { data, gap, warnings } = await server.get<{ alerts: Alert[] | null }>(`${api}/alerts`);
  return listing(data.alerts ?? [], gap, warnings);
}

export async function fetchRules(server: Server, api: string, { type }: RuleOptions): Promise<Listing<RuleGroup>> {
  const { data, gap, warnings } = await server.get<RawRules>(`${api}/rules`, { type });
  const paged = data.groupNextToken || data.nextToken ? "the server gave only its first page of rule groups" : undefined;
  return listing(data.groups ?? [], gap ?? paged, warnings);
}
