#pragma once

#include "mcp-shim/service.h"

namespace sandy::shim {

// Serves the requests of sandy/internal/shim.proto, in a remote user's jail, until sandyd lets go.
absl::Status ServeRemoteUser(const client::Daemon& daemon, const Settings& settings);

}  // namespace sandy::shim
