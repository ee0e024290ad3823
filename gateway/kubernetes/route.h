#pragma once

#include "gateway/destination.h"
#include "gateway/kubernetes/cluster.h"

namespace sandy::gateway {

// Addresses `request` to the cluster, with the user's credentials. Its path must be one that
// NameKubernetesCall gave.
UpstreamRoute RouteToCluster(const Cluster& cluster, Request& request);

}  // namespace sandy::gateway
