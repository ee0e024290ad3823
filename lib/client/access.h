// What a run is given to reach AWS and Kubernetes with, gathered as the user.
#pragma once

#include <string>
#include <vector>

#include "lib/client/renewer.h"
#include "lib/client/run.h"

namespace sandy::client {

struct Access {
  std::vector<CredentialSource> sources;
  // If a profile is not the user's, so that sandyd may not know it either: which ones are.
  std::string own_profiles;
};

// Puts into `request` the credentials that `options` name. If they name no Kubernetes context, the
// current one is added where `snapshot` could use it; that failing is no error.
absl::StatusOr<Access> AddAccess(const Daemon& daemon, const RunOptions& options,
                                 const Snapshot& snapshot, v1::StartRunRequest& request);

// Takes the cluster out again. A script that tries Kubernetes is told `reason`.
void DropCluster(const absl::Status& reason, Access& access, v1::StartRunRequest& request);

}  // namespace sandy::client
