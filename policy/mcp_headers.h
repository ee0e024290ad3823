// The headers that a user's config may have the gateway add to a remote server's requests. Clients
// check them so that a bad config fails to load, and sandyd checks them again.
#pragma once

#include <cstddef>

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

namespace sandy::policy {

inline constexpr size_t kMaxMcpHeaders = 16;

// Errors from these two are INVALID_ARGUMENT, start with a verb, and quote nothing.
absl::Status CheckMcpHeaderName(absl::string_view name);
absl::Status CheckMcpHeaderValue(absl::string_view value);

}  // namespace sandy::policy
