// The user's AWS and Kubernetes credentials for one run, collected with the user's own rights.
#pragma once

#include <string>
#include <vector>

#include "client/credentials/renewer.h"
#include "client/runs/run.h"

namespace sandy::client {

struct Access {
  std::vector<CredentialSource> sources;
  // Lists the user's own profiles, for the error if sandyd does not know a profile either. Set only
  // if the run names a profile that the user does not have.
  std::string own_profiles;
};

// Adds the credentials that `options` name to `request`, and fails if it cannot get them. If
// `options` name none, it offers those of the user's environment and current Kubernetes context
// instead, and those that a shell or Python run's code names, which `request` must already hold.
// That fallback never fails, and runs no helper until a request needs it.
absl::StatusOr<Access> AddAccess(const Daemon& daemon, const RunOptions& options,
                                 v1::StartRunRequest& request);

}  // namespace sandy::client
