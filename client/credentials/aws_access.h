// The AWS part of a run's access.
#pragma once

#include "client/common/environment.h"
#include "client/credentials/access.h"

namespace sandy::client {

absl::Status AddAws(const Daemon& daemon, const RunOptions& options, const Environment& environment,
                    Access& access, v1::StartRunRequest& request);

// Rebuilds the credential sources of a request that AddAws filled in, for the background renewer.
std::vector<CredentialSource> AwsSources(const v1::StartRunRequest& request, uint16_t imds_port,
                                         const Environment& environment);

}  // namespace sandy::client
