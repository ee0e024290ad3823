// How long MCP clients wait for a result, and how much of it they show to the model.
#pragma once

#include <cstddef>
#include <optional>

#include <absl/strings/string_view.h>
#include <absl/time/time.h>

namespace sandy::shim {

struct ClientLimits {
  size_t result_bytes;  // Of a result's text, and of its JSON.
  absl::Duration wait;  // For a run to end. It may be infinite.
};

// What the user set with flags.
struct LimitOverrides {
  std::optional<size_t> result_bytes;
  std::optional<absl::Duration> wait;
};

// `client` is the name that it gave itself.
ClientLimits LimitsOf(absl::string_view client, const LimitOverrides& overrides);

}  // namespace sandy::shim
