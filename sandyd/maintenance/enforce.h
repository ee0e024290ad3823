// Enforcing the current policy on work that is already running.
#pragma once

#include "sandyd/daemon.h"

namespace sandy {

struct EndedWork {
  uint32_t runs = 0;
  uint32_t servers = 0;
};

// Ends the runs and servers that the policy no longer allows, for all users or `only` one, and
// applies each user's total limits to the rest. Needs the policy mutex, so that no work is checked
// against a policy older than the one that admitted it.
EndedWork EndWhatIsNotAllowed(const Daemon& daemon, std::optional<uid_t> only = std::nullopt)
    ABSL_EXCLUSIVE_LOCKS_REQUIRED(daemon.policy_mutex);

// Refreshes the ids of the policy's user and group names, and ends the work that the policy does
// not allow. This also catches work that was starting during a policy change, and users who have
// exceeded their audit log quota.
void EnforcePolicy(const Daemon& daemon);

// RESOURCE_EXHAUSTED if the user has used up the grant's limits.audit_mb_per_hour.
absl::Status CheckAuditQuota(const audit::Log& audit, uid_t user, const v1::Limits& limits);

}  // namespace sandy
