// The Kubernetes part of a run's access.
#pragma once

#include "client/common/environment.h"
#include "client/credentials/access.h"

namespace sandy::client {

// Adds the contexts that `options` name, or else offers the current one and those that the code
// names.
absl::Status AddClusters(const Daemon& daemon, const RunOptions& options,
                         const Environment& environment, Access& access,
                         v1::StartRunRequest& request);

// The names of the grant's own Kubernetes credentials.
std::vector<std::string> ContextsOfGrant(const v1::GrantedAccess& granted);

// The context of a run that names none: the kubeconfig's current one, or else the grant's first.
absl::StatusOr<std::string> DefaultContext(const v1::GrantedAccess& granted,
                                           const Environment& environment);

// Whether the grant lists `server`, by the rule that sandyd applies.
bool ListsCluster(const v1::GrantedAccess& granted, const std::string& server);

// Rebuilds the credential source of a cluster that AddClusters added, for the background renewer.
CredentialSource ClusterSource(const v1::KubernetesCluster& cluster,
                               const Environment& environment);

}  // namespace sandy::client
