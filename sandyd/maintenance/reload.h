// Changing the policy of a running daemon.
#pragma once

#include "sandyd/daemon.h"

namespace sandy {

// Ends the work that the new policy does not allow. On any error the policy in force stays.
absl::StatusOr<v1::ReloadPolicyResponse> ReloadPolicy(const Daemon& daemon,
                                                      const audit::Subject& who);

// Logs and gives them, for the policy in force. Only the image knows AWS's operations, so there are
// none without one.
std::vector<std::string> WarnOfUnknownActions(const Daemon& daemon);

}  // namespace sandy
