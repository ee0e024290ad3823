#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandyd/mcp_servers/tool_access.h"

namespace sandy {

// One call of a tool, from its place in the server's queue to its audit record.
class ToolCall {
 public:
  struct Outcome {
    std::string record;              // Its mcp_call line.
    std::vector<std::string> texts;  // For a gather: what the record has the hashes of.
    std::string json;                // For a script: the whole result.
    bool failed = false;
    std::string detail;   // Why it failed, or gave nothing.
    uint64_t masked = 0;  // How many secrets were masked in these.
  };

  // Takes its turn. `task` has passed CheckToolCall. A script's call has no `index`.
  ToolCall(ToolAccess& tool_access, audit::Subject subject, v1::GatherTask task,
           std::optional<uint32_t> index);

  // An error only if it could not be recorded.
  absl::StatusOr<Outcome> Make(const Watcher& watcher) &&;

 private:
  absl::StatusOr<HostedServer::Result> Persist(const Watcher& watcher);
  absl::StatusOr<HostedServer::Result> Attempt(const Watcher& watcher);
  absl::StatusOr<Outcome> Record(const absl::Status& failure, Outcome outcome) const;
  audit::Fields Naming() const;

  ToolAccess& tool_access_;
  const audit::Subject subject_;
  const v1::GatherTask task_;
  const std::optional<uint32_t> index_;
  const std::string args_hash_;
  const absl::StatusOr<ToolAccess::Limits> limits_;
  std::optional<CallLimiter::Turn> turn_;  // Unless it is refused.

  std::string origin_;
  std::string server_run_;
  std::string tool_sha256_;
  std::string logged_arguments_;  // Empty unless a server was reached, whose gateway masked them.
  int64_t attempts_ = 0;          // Those that were sent.
  absl::Duration in_flight_;
};

// A result's blocks as claims: displayable, none blank, and the hundredth holding all after it.
// OUT_OF_RANGE past `max_bytes`.
absl::StatusOr<std::vector<std::string>> SplitBlocks(absl::string_view texts, size_t max_bytes);

}  // namespace sandy
