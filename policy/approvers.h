#pragma once

#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

// Whether the grant names anything that may be asked for.
bool HasApprovableRequests(const v1::Grant& grant);

// Whether every decision under `before` would also have been valid under `after`.
bool KeepsApprovers(const v1::Approvers& before, const v1::Approvers& after);

// The kinds of block under which something can need approval.
enum class ApprovalKind { kAws, kKubernetes, kEgress, kTool };

// The part of the grant that an approval rests on. The approval stays open while the requester's
// grant keeps this part. That is never enough to send a request, which must also pass the whole
// grant when it is made.
v1::Grant BasisOfApproval(v1::Grant grant, ApprovalKind kind);

}  // namespace sandy::policy
