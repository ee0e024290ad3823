// A Prometheus client for scripts. The grant needs an egress rule for the server.

export * from "./client.js";
export * from "./search.js";
export type { Listing } from "../common/limits.js";
export type { Labels } from "../common/samples.js";
