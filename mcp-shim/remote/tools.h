#pragma once

#include <functional>

#include "client/rpc/daemon.h"
#include "lib/mcp/server.h"

namespace sandy::shim {

// A remote user's agent cannot open the paths that the tools give. This adds the tools through
// which it reads and deletes those files, and links to reports for its user. `check_room` says
// whether the user's home may grow.
void AdaptToRemoteUser(mcp::Service& service, const client::Daemon& daemon,
                       const std::function<absl::Status()>& check_room);

}  // namespace sandy::shim
