#pragma once

#include <stop_token>

#include "lib/client/kubeconfig.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

// All that sandyd needs of `context`, with unexpired credentials. This runs its exec plugin, unless
// it also has a token or a certificate, which kubectl prefers too. A setting that cannot be
// honoured is INVALID_ARGUMENT, and a plugin's failure is ABORTED.
absl::StatusOr<v1::KubernetesCluster> ResolveCluster(const KubeContext& context,
                                                     const Environment& environment,
                                                     const std::stop_token& stop);

}  // namespace sandy::client
