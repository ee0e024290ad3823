// What a remote user's shim finds in its jail.
#pragma once

#include <cstddef>

#include "lib/base/limits.h"

namespace sandy::remote {

inline constexpr const char* kShimFlag = "--for-remote-user";
inline constexpr const char* kHome = "home";  // Both are relative to the jail's root.
inline constexpr const char* kSocket = "sandyd.sock";
// The grant's config of MCP servers with its manifest, and a file for each of its variables.
inline constexpr const char* kConfigFolder = "config";
inline constexpr const char* kVariablesFolder = "variables";
inline constexpr const char* kReportsFolder = "reports";  // In the home, for reports of gathers.
// Holds the address of the pages, if the policy has them and a `url`.
inline constexpr const char* kPagesVariable = "SANDY_PAGES_URL";
inline constexpr int kControlFd = 3;

// One reply of the shim.
inline constexpr size_t kMaxReplyBytes = 4 * kMiB;
// Requests that one shim has at a time.
inline constexpr size_t kMaxCallsPerShim = 64;

}  // namespace sandy::remote
