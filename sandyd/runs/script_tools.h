#pragma once

#include <atomic>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "sandy/internal/guest.pb.h"
#include "sandyd/mcp_servers/tool_access.h"

namespace sandy {

class Replayer;

// Makes a run's MCP tool calls, each on its own thread so that the run stays supervised. The
// destructor cancels the remaining calls, and waits until they are recorded.
class ScriptTools {
 public:
  // If `tool_access` is an error, each call is answered with it. A `replayer` answers them all.
  ScriptTools(const absl::StatusOr<std::unique_ptr<ToolAccess>>& tool_access, audit::Log& audit,
              audit::Subject subject, RunEvidence& kept, RunApprovals& approvals,
              uint32_t max_calls, UniqueFd wake, Replayer* replayer);
  ~ScriptTools() { ending_ = true; }

  // Starts a call. OUT_OF_RANGE means that the script exceeded a limit on calls.
  absl::Status Begin(const guest::ToolCall& call);

  // Readable when TakeReplies may have some.
  int fd() const { return wake_.get(); }
  // An error if a call could not be recorded.
  absl::StatusOr<std::vector<guest::ToolReply>> TakeReplies();

  // How many secrets have been masked, by the name of the tool.
  std::map<std::string, uint64_t> masked() const;

 private:
  absl::Status Refuse(const guest::ToolCall& call, const absl::Status& why);
  void CountMasked(const std::string& tool, uint64_t count);
  void Finish(absl::StatusOr<guest::ToolReply> reply);

  const absl::StatusOr<std::unique_ptr<ToolAccess>>& tool_access_;
  audit::Log& audit_;
  const audit::Subject subject_;
  RunEvidence& kept_;
  RunApprovals& approvals_;
  const uint32_t max_calls_;
  const UniqueFd wake_;
  Replayer* const replayer_;
  uint32_t calls_ = 0;
  uint32_t unanswered_ = 0;
  std::atomic<bool> ending_ = false;

  mutable absl::Mutex mutex_;
  std::map<std::string, uint64_t> masked_ ABSL_GUARDED_BY(mutex_);
  std::vector<absl::StatusOr<guest::ToolReply>> finished_ ABSL_GUARDED_BY(mutex_);
  std::list<std::future<void>> threads_;  // Last, as each joins when destroyed.
};

}  // namespace sandy
