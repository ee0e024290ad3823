// Holding the work under way to the policy in force.
#pragma once

#include "sandyd/daemon.h"

namespace sandy {

struct EndedWork {
  uint32_t runs = 0;
  uint32_t servers = 0;
};

// Ends the runs and servers that the policy no longer allows, of everyone or of `only` one user,
// and holds the rest to their users' totals. Needs the policy mutex, so that no work is judged by a
// policy older than its own.
EndedWork EndWhatIsNotAllowed(const Daemon& daemon, std::optional<uid_t> only = std::nullopt);

// Gives the policy in force the latest ids of its names, and ends what it does not allow. This also
// catches work that was just starting during a change, and users who have passed their share of the
// audit log.
void EnforcePolicy(const Daemon& daemon);

// RESOURCE_EXHAUSTED if the user has passed that share.
absl::Status CheckAuditShare(const audit::Log& audit, uid_t user, const v1::Limits& limits);

}  // namespace sandy
