// Changing the policy of a running daemon.
#pragma once

#include "sandyd/daemon.h"

namespace sandy {

// Ends the work that the new policy does not allow. On any error the policy in force stays.
absl::StatusOr<v1::ReloadPolicyResponse> ReloadPolicy(const Daemon& daemon,
                                                      const audit::Subject& who);

}  // namespace sandy
