// Changing the policy of a running daemon, and holding the work under way to it.
#pragma once

#include "sandyd/daemon.h"

namespace sandy {

// On any error the policy in force stays.
absl::StatusOr<v1::ReloadPolicyResponse> ReloadPolicy(const Daemon& daemon,
                                                      const audit::Subject& who);

// Ends the runs and servers that the policy no longer allows, and holds the rest to their users'
// totals. A reload does this itself; doing it again catches work that was just then starting, and
// users who have passed their share of the audit log.
void EnforcePolicy(const Daemon& daemon);

// RESOURCE_EXHAUSTED if the user has passed that share.
absl::Status CheckAuditShare(const audit::Log& audit, uid_t user, const v1::Limits& limits);

}  // namespace sandy
