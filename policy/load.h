#pragma once

#include <string>

#include "lib/base/status.h"
#include "policy/policy.h"

namespace sandy::policy {

inline constexpr absl::string_view kDefaultPolicyPath = "/etc/sandy/policy.txtpb";

// Reads `path`, then the *.txtpb files of a policy.d folder beside it, in name order. Refuses a
// file that anyone but root can change.
absl::StatusOr<Policy> LoadPolicy(const std::string& path);

}  // namespace sandy::policy
