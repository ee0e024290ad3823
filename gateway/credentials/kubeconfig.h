#pragma once

#include "lib/base/status.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

// Reads one context of a grant's kubeconfig, which must hold all that the context needs. No file
// that it names is opened and no program is run. Errors quote only names.
absl::StatusOr<CredentialsFetched::Context> ReadKubeconfig(
    const FetchCredentials::Kubeconfig& wanted);

}  // namespace sandy::gateway
