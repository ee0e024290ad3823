// What one sandbox can make the gateway hold or wait for. docs/gateway.md states these for users.
#pragma once

#include <chrono>
#include <cstddef>

#include "lib/base/limits.h"

namespace sandy::gateway {

inline constexpr size_t kMaxHeadBytes = 32 * kKiB;
inline constexpr size_t kMaxHeaders = 128;

// Bodies that are buffered whole: requests to identify and hash, and replies to scan for secrets.
inline constexpr size_t kMaxHeldRequestBytes = 16 * kMiB;
inline constexpr size_t kMaxHeldReplyBytes = 1 * kMiB;
// Other bodies of a stated length up to this are read whole too, if there is room.
inline constexpr size_t kMaxShortBodyBytes = 256 * kKiB;
inline constexpr size_t kMaxHeldBytesPerRun = 32 * kMiB;
inline constexpr size_t kMaxHeldBytes = 96 * kMiB;

// What is kept as evidence. Of a longer request's body, only the start is.
inline constexpr size_t kMaxKeptRequestBytes = kMaxShortBodyBytes;
inline constexpr size_t kKeptUploadStartBytes = 16 * kKiB;
inline constexpr size_t kMaxKeptReplyBytes = 16 * kMiB;
// Replies that are collected at once, to be kept when they end.
inline constexpr size_t kMaxRecordingBytesPerRun = 96 * kMiB;
inline constexpr size_t kMaxRecordingBytes = 128 * kMiB;

inline constexpr size_t kMaxConnectionsPerPort = 128;
inline constexpr size_t kMaxImdsConnectionsPerRun = 32;

inline constexpr size_t kMaxIntentStringBytes = 2048;
inline constexpr size_t kMaxAssumedRolesPerRun = 512;
inline constexpr size_t kMaxNamesPerRun = 4096;  // Egress host names that a run may resolve.

// Each takes a thread, of the 32 that sandyd allows a gateway.
inline constexpr size_t kMaxLookupsAtOnce = 16;

// Distinct refused lookups and connections that a run reports.
inline constexpr size_t kMaxNoticesPerRun = 256;

// How many idle connections, and how many TLS sessions, are cached for later runs.
inline constexpr size_t kMaxCachedConnections = 16;
// A server that closes a connection just as it is used again causes a 502. The AWS SDK retries
// that, and Kubernetes servers wait for longer than this.
inline constexpr std::chrono::seconds kCachedConnectionTime{30};
inline constexpr std::chrono::minutes kCachedSessionTime{10};

inline constexpr std::chrono::seconds kHandshakeTimeout{30};
inline constexpr std::chrono::seconds kIdleTimeout{120};   // Until a request's head is complete.
inline constexpr std::chrono::seconds kStallTimeout{300};  // With no byte moving in an exchange.
inline constexpr std::chrono::seconds kResolveTimeout{15};
inline constexpr std::chrono::seconds kConnectTimeout{5};  // For each address.
// For the reads that restore a request's masks, and again for its preview.
inline constexpr std::chrono::seconds kApprovalReadTime{5};
// For an approved request after its run has ended. sandyd waits 20 s for a run to close.
inline constexpr std::chrono::seconds kApprovedGraceTime{10};
// For streams that may rightly be quiet: they end with their run, long before this.
inline constexpr std::chrono::hours kNoTimeout{24 * 365};

}  // namespace sandy::gateway
