#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "policy/decision.h"
#include "sandyd/approvals/approvals.h"

namespace sandy {

// The approvals that one run or gather asks for and uses. Thread-safe.
class RunApprovals {
 public:
  RunApprovals(Approvals& approvals, policy::Caller requester, audit::Subject run)
      : approvals_(approvals), requester_(std::move(requester)), run_(std::move(run)) {}

  struct Outcome {
    // If it is allowed, Finish must follow. A refusal tells the script's author what to do next.
    policy::Decision decision;
    std::string id;  // Empty if nothing could be asked for.
    bool is_new = false;
  };
  Outcome Request(const Change& change);

  // See Approvals::Finish.
  absl::Status Finish(const std::string& id, v1::Approval::State state, const std::string& detail);

  absl::Status SetDiff(const std::string& id, const std::string& diff, const std::string& problem) {
    return approvals_.rows().SetDiff(id, diff, problem);
  }

  // As RunResult.approvals describes them.
  std::vector<v1::Approval> met() const;
  std::optional<v1::Approval> Find(const std::string& id) const;

 private:
  void Note(v1::Approval approval);

  Approvals& approvals_;
  const policy::Caller requester_;
  const audit::Subject run_;
  mutable absl::Mutex mutex_;
  std::vector<v1::Approval> met_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
