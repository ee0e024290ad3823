// Users whose kubeconfig has `auth-provider: oidc`.
#pragma once

#include <stop_token>

#include "client/credentials/kubeconfig.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

// The id-token that the kubeconfig has now. If that has expired, kubectl is run to refresh it:
// a refresh token may work only once, and only kubectl writes the next one back.
absl::StatusOr<v1::KubernetesCredentials> ReadOidcToken(const KubeContext& context,
                                                        const Environment& environment,
                                                        const std::stop_token& stop);

}  // namespace sandy::client
