// SigV4 for a request that a script sent unsigned, as it does to Amazon Managed Prometheus.
#pragma once

#include <string>
#include <vector>

#include "gateway/aws/identities.h"
#include "gateway/net/server_directory.h"

namespace sandy::gateway {

// Signs a request whose body is held, with the real keys of the identity that `signing` names.
// Returns the secrets to scan its reply for. `now` is the time at AWS.
absl::StatusOr<std::vector<std::string>> SignForScript(const Signing& signing,
                                                       const AdmittedServer& site,
                                                       const Identities& identities,
                                                       Request& request, absl::Time now);

}  // namespace sandy::gateway
