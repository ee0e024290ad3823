// The numeric settings of a policy: their ranges and defaults, which policy.proto states.
#pragma once

#include "policy/config_location.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

absl::Status CompleteLimits(v1::Grant& grant, const ConfigLocation& location);

// The blocks beside the grants. Several files can set one, so its defaults are filled in
// afterwards.
absl::Status CheckSettings(const v1::Policy& part, const ConfigLocation& top);
void FillSettings(v1::Policy& whole);

}  // namespace sandy::policy
