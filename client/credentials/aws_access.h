// The AWS part of a run's access.
#pragma once

#include "client/common/environment.h"
#include "client/credentials/access.h"

namespace sandy::client {

absl::Status AddAws(const RunOptions& options, const Environment& environment, Access& access,
                    v1::StartRunRequest& request);

// The sources behind a request that AddAws filled in, for another process of the same user.
std::vector<CredentialSource> AwsSources(const v1::StartRunRequest& request, uint16_t imds_port,
                                         const Environment& environment);

}  // namespace sandy::client
