// The messages that the guest exchanges with sandyd. The build generates their code from the .proto files, and
// replaces this file with a bundle of just what it names (see guest/protobuf/CMakeLists.txt).
export { FromBridge, FromBridge_Kind as Kind, ToBridge } from "sandy-proto/sandy/internal/bridge.js";
export { CheckReply, CheckRequest, Evidence, FromRunner, ToolCall, ToRunner } from "sandy-proto/sandy/internal/guest.js";
export { Answer, Query } from "sandy-proto/sandy/internal/search.js";
export { SnippetResult } from "sandy-proto/sandy/v1/sandy.js";

export type { Call, Start } from "sandy-proto/sandy/internal/bridge.js";
export type { DeepPartial, File, Job, MessageFns, ToolReply } from "sandy-proto/sandy/internal/guest.js";
export type { CachedScript, Facet, SearchHit, SearchRequest, SearchResponse, SearchableTool } from "sandy-proto/sandy/v1/sandy.js";
