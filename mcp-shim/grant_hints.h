#pragma once

#include <atomic>
#include <vector>

#include "client/rpc/daemon.h"
#include "lib/mcp/tool.h"

namespace sandy::shim {

// Keeps the tools' hints true to the caller's grant. Clients use them to decide which calls need
// the user's consent. They describe what a run can do to the user's infrastructure: a session's
// folder is Sandy's own working space, and does not count. Any thread may use it.
class GrantHints {
 public:
  explicit GrantHints(const client::Daemon& daemon) : daemon_(daemon) {}

  // Leaves the cautious hints in `tools` unless sandyd answers soon.
  void Update(std::vector<mcp::Tool>& tools);

  // Call before each run. If the hints that were last listed no longer hold, has the client told.
  // Fails if they said read-only, because the user may then not have been asked about this call.
  absl::Status Confirm(mcp::Call& call) const;

 private:
  enum class Listed { kNever, kReadOnly, kMayWrite };

  const client::Daemon daemon_;
  std::atomic<Listed> listed_ = Listed::kNever;
};

}  // namespace sandy::shim
