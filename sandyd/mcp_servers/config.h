#pragma once

#include <absl/status/status.h>

#include "sandy/v1/sandy.pb.h"

namespace sandy {

// Whether a client's config is well formed and within limits, whatever the grant says of it.
absl::Status CheckMcpConfig(const v1::McpConfig& config);

// The same for what names one call.
absl::Status CheckToolCall(absl::string_view server, absl::string_view tool,
                           absl::string_view arguments);

}  // namespace sandy
