#pragma once

#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

// Whether the grant names anything that may be asked for.
bool HasApprovableRequests(const v1::Grant& grant);

// Whether every decision under `before` would also have been valid under `after`.
bool KeepsApprovers(const v1::Approvers& before, const v1::Approvers& after);

}  // namespace sandy::policy
