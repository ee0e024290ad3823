#pragma once

#include <stop_token>

#include "lib/mcp/server.h"

namespace sandy::mcp {

// Serves one client on stdin and stdout, a message to a line, until stdin ends, stdout fails or
// `stop` is requested. When stdin ends, calls in flight have `grace` to finish by themselves. Any
// that remain are stopped, and answered, before this returns.
absl::Status ServeStdio(Service service, absl::Duration grace, const std::stop_token& stop);

}  // namespace sandy::mcp
