#pragma once

#include <string>

#include "lib/base/status.h"
#include "policy/name_resolver.h"
#include "policy/policy.h"

namespace sandy::policy {

inline constexpr absl::string_view kDefaultPolicyPath = "/etc/sandy/policy.txtpb";

// Reads `path`, then the *.txtpb files of a policy.d folder beside it, in name order. Refuses a
// file that anyone but root can change. Looks up the policy's names, for a few seconds at most, and
// warns of those that do not resolve.
absl::StatusOr<Policy> LoadPolicy(const std::string& path, NameResolver& names);
absl::StatusOr<Policy> LoadPolicy(const std::string& path);

}  // namespace sandy::policy
