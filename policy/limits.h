// The numeric settings of a policy: their ranges and defaults, which policy.proto states.
#pragma once

#include "policy/config_location.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

absl::Status CompleteLimits(v1::Grant& grant, const ConfigLocation& location);

// Checks the top-level blocks other than grants. Several files can set the same block, so
// FillSettings adds the defaults after merging.
absl::Status CheckSettings(const v1::Policy& part, const ConfigLocation& top);
void FillSettings(v1::Policy& whole);

}  // namespace sandy::policy
