#pragma once

#include <vector>

#include "client/credentials/renewer.h"
#include "client/runs/run.h"

namespace sandy::client {

// Starts a run and follows it to its end, renewing its credentials and passing on a cancellation.
// An error means that sandyd never accepted it; after that there is always a report, with all the
// output that arrived, uncut. `session` may be null.
absl::StatusOr<RunReport> FollowRun(const Daemon& daemon, const Session* session,
                                    const v1::StartRunRequest& request,
                                    const std::vector<CredentialSource>& sources,
                                    const RunOptions& options);

}  // namespace sandy::client
