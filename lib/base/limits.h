// Fixed limits that clients and the daemon share. Clients check them to refuse quickly; the daemon
// checks them again because it trusts no client. docs/reference.md states them for users.
#pragma once

#include <cstddef>

namespace sandy {

inline constexpr size_t kKiB = 1024;
inline constexpr size_t kMiB = 1024 * kKiB;

// A session's scripts/ folder, as sent with each run.
inline constexpr size_t kMaxScriptBytes = 1 * kMiB;
inline constexpr size_t kMaxSnapshotBytes = 8 * kMiB;
inline constexpr size_t kMaxSnapshotFiles = 1000;
inline constexpr size_t kMaxScriptPathBytes = 255;
inline constexpr size_t kMaxScriptPathDepth = 16;

// A shell command. It is one argument of bash, which the kernel limits to 128 KiB.
inline constexpr size_t kMaxCommandBytes = 120 * kKiB;

// A script's arguments, together.
inline constexpr size_t kMaxArguments = 256;
inline constexpr size_t kMaxArgumentBytes = 64 * kKiB;

// One gRPC message, or one line of JSON-RPC.
inline constexpr size_t kMaxMessageBytes = 10 * kMiB;

// What a run may print, on stdout and stderr together, before it is stopped.
inline constexpr size_t kMaxOutputBytes = 16 * kMiB;

// An output folder that is copied.
inline constexpr size_t kMaxCopyEntries = 10'000;
inline constexpr size_t kMaxCopyPathBytes = 512;
inline constexpr size_t kCopyPartBytes = 1 * kMiB;

// Third-party MCP servers.
inline constexpr size_t kMaxServers = 64;
inline constexpr size_t kMaxServerFolders = 16;
inline constexpr size_t kMaxGoalBytes = 4000;
inline constexpr size_t kMaxGatherTasks = 100;
inline constexpr size_t kMaxTaskNameBytes = 128;  // Its id, its server and its tool.
inline constexpr size_t kMaxToolArgumentBytes = 200 * kKiB;
inline constexpr size_t kMaxReportClaims = 10'000;

// Heads of the audit log that one verification checks.
inline constexpr size_t kMaxAuditHeads = 100'000;

// A search.
inline constexpr size_t kDefaultSearchHits = 10;
inline constexpr size_t kMaxSearchHits = 50;
inline constexpr size_t kMaxSearchOffset = 1000;

// Of a request that needs approval, and of its diff.
inline constexpr size_t kMaxApprovalBytes = 1 * kMiB;

}  // namespace sandy
