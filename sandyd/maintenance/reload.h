// Changing the policy of a running daemon.
#pragma once

#include "sandyd/daemon.h"

namespace sandy {

// Ends the work that the new policy does not allow. On any error the policy in force stays.
absl::StatusOr<v1::ReloadPolicyResponse> ReloadPolicy(const Daemon& daemon,
                                                      const audit::Subject& who);

// Logs and returns warnings about unknown AWS actions in the current policy. The list of AWS
// operations is in the image, so without an image there are no warnings.
std::vector<std::string> WarnOfUnknownActions(const Daemon& daemon);

}  // namespace sandy
