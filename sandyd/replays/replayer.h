#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include <absl/synchronization/mutex.h>

#include "sandy/internal/guest.pb.h"
#include "sandyd/gateways/gateway_link.h"
#include "sandyd/replays/recording.h"
#include "sandyd/runs/run.h"

namespace sandy {

// Stands in for the policy, the MCP servers and the evidence log of one replay. It allows no
// request and asks for no approval. What the code claims goes into the result, and never into the
// audit log, where it could pass for evidence. Thread-safe.
class Replayer final : public TrafficAuthorizer {
 public:
  // Both must outlive this.
  Replayer(Run& run, const Recording& recording, uint32_t max_requests);

  gateway::Verdict Authorize(const gateway::Intent& intent) override;
  void Completed(const gateway::Completion& /*completion*/) override {}
  void GatewayLost() override;

  // The next recorded answer to the same call, or else to another call of that tool.
  absl::StatusOr<guest::ToolReply> Answer(const guest::ToolCall& call);

  void AddEvidence(const guest::Receipt& receipt, const std::string& data_file);

  v1::ReplayResult result() const;

 private:
  // Indexes into the recording's tool_calls.
  struct RecordedTool {
    std::optional<size_t> Take(const std::string& args_sha256);

    std::set<size_t> unanswered;
    std::map<std::string, std::set<size_t>> by_arguments;
  };

  void Count(gateway::Intent::ReplayMatch match, const std::string& action);

  Run& run_;
  const Recording& recording_;
  const uint32_t max_requests_;
  uint64_t requests_ = 0;  // Used only on the gateway link's thread.
  // By server and tool. Used only on the run's thread.
  std::map<std::pair<std::string, std::string>, RecordedTool> tools_;
  mutable absl::Mutex mutex_;
  v1::ReplayResult result_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
