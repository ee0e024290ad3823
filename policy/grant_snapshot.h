// Work outlasts the call that started it, and the policy can change meanwhile.
#pragma once

#include "policy/policy.h"

namespace sandy::policy {

// Whether `after` allows all that `before` did. Names, members and limits do not count. Any change
// but those known to add access gives false, so a new field errs on the side of ending work.
bool KeepsAccess(v1::Grant before, v1::Grant after);

// Who started some work, and under which grant.
struct GrantSnapshot {
  Caller caller;
  v1::Grant grant;
};

inline constexpr const char* kGrantNarrowed = "a new policy withdrew or narrowed your grant";

// The message for a caller whose access `policy` has withdrawn.
std::string WhyAccessEnded(const Policy& policy, const Caller& caller);

}  // namespace sandy::policy
