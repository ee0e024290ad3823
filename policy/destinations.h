// Validation of the parts of a policy that say where requests may go.
#pragma once

#include "policy/config_location.h"

namespace sandy::policy {

// Checks a grant's aws, kubernetes and egress, and fills in their defaults.
absl::Status CompleteDestinations(v1::Grant& grant, const ConfigLocation& location);

absl::Status CheckNetwork(const v1::NetworkSettings& network, const ConfigLocation& location);

}  // namespace sandy::policy
