// Who may see, explain and decide on approvals.
#pragma once

#include "sandyd/daemon.h"
#include "sandyd/rpc/gate.h"

namespace sandy::handlers {

// `is_over` ends a wait early.
absl::StatusOr<v1::ApprovalList> ListApprovals(const Daemon& daemon, const AdmittedCall& call,
                                               const v1::ListApprovalsRequest& request,
                                               const std::function<bool()>& is_over);

absl::StatusOr<v1::ApprovalDetail> GetApproval(const Daemon& daemon, const AdmittedCall& call,
                                               const std::string& id);

absl::StatusOr<v1::ApprovalList> ExplainApprovals(const Daemon& daemon, const AdmittedCall& call,
                                                  const v1::ExplainApprovalsRequest& request,
                                                  const audit::Abandoned& abandoned);

absl::StatusOr<v1::ApprovalList> DecideApprovals(const Daemon& daemon, const AdmittedCall& call,
                                                 const v1::DecideApprovalsRequest& request);

}  // namespace sandy::handlers
