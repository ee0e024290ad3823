#pragma once

#include <map>
#include <string>

#include "sandyd/approvals/run_approvals.h"
#include "sandyd/gateways/request_recorder.h"

namespace sandy {

// Connects a run's network requests to their approvals. Not thread-safe.
class RequestApprovals {
 public:
  explicit RequestApprovals(RunApprovals& approvals) : approvals_(approvals) {}

  // Turns a decision that needs approval into one that allows or refuses. The intent has its form,
  // or is a dry run.
  void Resolve(const gateway::Intent& intent, RequestDecision& decided);
  // Call with the final verdict on every request. If a later check refused one that had used an
  // approval, this gives the approval back.
  absl::Status Decided(const gateway::Intent& intent, gateway::Verdict& verdict);

  absl::Status Completed(const gateway::Completion& completion);
  absl::Status Previewed(const gateway::Preview& preview);
  // The outcome of every request in flight is unknown.
  absl::Status Abandon();

 private:
  struct AwaitedPreview {
    std::string request;  // Its method and path.
    bool may_dry_run;
  };

  policy::Decision DecideDryRun(const gateway::Intent& intent);

  RunApprovals& approvals_;
  std::map<uint64_t, std::string> in_flight_;  // Approvals, by the ids of their requests.
  std::map<uint64_t, std::string> just_asked_;
  std::map<std::string, AwaitedPreview> previews_;  // By approval.
};

}  // namespace sandy
