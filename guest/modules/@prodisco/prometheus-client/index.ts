// A Prometheus client for scripts. The grant needs a `prometheus` block for the server.

export * from "./client.js";
export * from "./search.js";
export type { Listing } from "../common/limits.js";
export type { Alert, Rule, RuleGroup, RuleOptions } from "../common/rules.js";
export type { Labels } from "../common/samples.js";
