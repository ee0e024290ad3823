#pragma once

#include <absl/status/status.h>

#include "sandy/v1/sandy.pb.h"

namespace sandy {

// Checks that a client's config is well formed and within limits. Does not consult the grant.
absl::Status CheckMcpConfig(const v1::McpConfig& config);

// The same checks for one call's server name, tool name and arguments.
absl::Status CheckToolCall(absl::string_view server, absl::string_view tool,
                           absl::string_view arguments);

}  // namespace sandy
