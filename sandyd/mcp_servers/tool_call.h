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
    std::vector<std::string> texts;  // For a gather: the texts whose hashes are in the record.
    std::string json;                // For a script: the whole result.
    bool failed = false;
    std::string detail;    // Why it failed, or gave nothing.
    uint64_t masked = 0;   // How many secrets were masked in these.
    std::string approval;  // Its id, if the tool needs one.
  };

  // Joins the server's queue. `task` must have passed CheckToolCall. A script's call has no
  // `index`.
  ToolCall(ToolAccess& tool_access, audit::Subject subject, RunEvidence& kept,
           RunApprovals& approvals, v1::GatherTask task, std::optional<uint32_t> index);

  // Makes the call. Returns an error only if the call could not be recorded.
  absl::StatusOr<Outcome> Make(const Watcher& watcher) &&;

 private:
  absl::StatusOr<HostedServer::Result> CallWithRetries(const Watcher& watcher);
  absl::StatusOr<HostedServer::Result> Attempt(const Watcher& watcher);
  absl::Status UseApproval(const ToolAccess::VerifiedTool& verified);
  absl::Status FinishApproval(const absl::Status& called) const;
  absl::StatusOr<Outcome> Record(const absl::Status& failure, Outcome outcome) const;
  // Keeps the arguments and the result, and adds the fields that lead to them.
  void Keep(const Outcome& outcome, const std::string& error_text, audit::Fields& fields) const;
  audit::Fields IdentifyingFields() const;

  ToolAccess& tool_access_;
  const audit::Subject subject_;
  RunEvidence& kept_;
  RunApprovals& approvals_;
  const v1::GatherTask task_;
  const std::optional<uint32_t> index_;
  const std::string args_hash_;
  const absl::StatusOr<ToolAccess::Limits> limits_;
  std::optional<CallLimiter::Turn> turn_;  // Empty if the call is refused.

  std::string origin_;
  std::string server_run_;
  std::string tool_sha256_;
  // Masked by the server's gateway, so empty if no server was reached.
  std::string masked_arguments_;
  std::string approval_;
  bool is_approved_ = false;
  int64_t attempts_ = 0;  // Counts only the attempts that were sent.
  absl::Duration in_flight_;
};

// Splits a result into claims, one for each block that is not blank, made safe to display. Blocks
// after the hundredth are appended to it. OUT_OF_RANGE past `max_bytes`.
absl::StatusOr<std::vector<std::string>> SplitBlocks(absl::string_view texts, size_t max_bytes);

}  // namespace sandy
