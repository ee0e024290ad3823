#pragma once

#include <stop_token>

#include "client/credentials/kubeconfig.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

// Everything that sandyd needs from `context` except its credentials. An unsupported setting is
// INVALID_ARGUMENT.
absl::StatusOr<v1::KubernetesCluster> DescribeCluster(const KubeContext& context);

// Whether a program may have to run to get the user's credentials, which might start a login. A
// token or a certificate takes precedence over an exec plugin, as in kubectl.
bool NeedsHelper(const KubeUser& user);

// The context's unexpired credentials. A helper's failure is ABORTED.
absl::StatusOr<v1::KubernetesCredentials> ReadKubeCredentials(const KubeContext& context,
                                                              const Environment& environment,
                                                              const std::stop_token& stop);

}  // namespace sandy::client
