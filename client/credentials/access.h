// What a run is given to reach AWS and Kubernetes with, gathered as the user.
#pragma once

#include <string>
#include <vector>

#include "client/credentials/renewer.h"
#include "client/runs/run.h"

namespace sandy::client {

struct Access {
  std::vector<CredentialSource> sources;
  // If a profile is not the user's, so that sandyd may not know it either: which ones are.
  std::string own_profiles;
};

// Puts into `request` the credentials that `options` name, and fails if they cannot be had. Where
// they name none it offers those of the user's environment and current context. That never fails,
// and runs no helper until a request needs it.
absl::StatusOr<Access> AddAccess(const Daemon& daemon, const RunOptions& options,
                                 v1::StartRunRequest& request);

}  // namespace sandy::client
